"""One drawing as SVG and as PNG, without pyplot or a layout engine."""

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg

from bedside.report.figures.style import SinglePanel, styled

DPI = 300


class Image(NamedTuple):
    svg: bytes
    png: bytes
    width: float  # inches
    height: float
    description: str


@styled()
def export(draw: Callable[[Axes], object]) -> Image:
    sheet = SinglePanel(dpi=DPI)
    FigureCanvasAgg(sheet)
    ax = sheet.add_axes((0, 0, 1, 1))
    svg, png = BytesIO(), BytesIO()
    with warnings.catch_warnings():
        # A script that no installed font covers is still text in the SVG, which the report shows.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(ax)
        box = sheet.get_tightbbox().padded(0.08)
        shared: dict[str, Any] = {"bbox_inches": box, "facecolor": "white", "transparent": False}
        sheet.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3}, **shared)
        sheet.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]), **shared
        )
    return Image(svg.getvalue(), png.getvalue(), box.width, box.height, str(ax.get_label()))
