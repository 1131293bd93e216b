"""Putting the report together."""

from collections.abc import Iterator
from typing import NamedTuple

from bedside.report.blocks import Block, Paragraph, Plot, Table, Writer
from bedside.report.figures.export import Image, export
from bedside.report.figures.style import Undrawable
from bedside.report.results import Results
from bedside.report.sections import SECTIONS
from bedside.report.summary import summarize
from bedside.report.templating import web_page
from bedside.report.wording import fault

PIXELS_PER_INCH = 112  # on screen, so that a figure's type is about as large as a caption's
WIDE_INCHES = 5.3


class Picture(NamedTuple):
    plot: Plot
    image: Image

    @property
    def is_wide(self) -> bool:
        return self.image.width > WIDE_INCHES

    @property
    def pixels(self) -> tuple[int, int]:
        return round(self.image.width * PIXELS_PER_INCH), round(self.image.height * PIXELS_PER_INCH)


def render_report(results: Results) -> dict[str, bytes]:
    """report.html, and each of its figures as SVG and PNG, by their paths in a results folder."""
    sections = [
        (anchor, title, blocks)
        for anchor, title, writers in SECTIONS
        if (blocks := [block for writer in writers for block in _written(writer, results)])
    ]
    summary = summarize(results)
    right = ("Predictors" if results.analyses else "Be careful", "Notes")
    aside = [answer for answer in summary.answers if answer.question in right]
    columns = [[answer for answer in summary.answers if answer not in aside], aside]
    page = web_page("templates", summary=summary, columns=columns, sections=sections)
    saved = {"report.html": page.encode(errors="replace")}
    for plot, image in (block for *_, blocks in sections for block in blocks if isinstance(block, Picture)):
        saved |= {f"figures/{plot.name}.svg": image.svg, f"figures/{plot.name}.png": image.png}
    return saved


def _written(writer: Writer, results: Results) -> Iterator[Block | Picture]:
    """A fault in one part must not lose a long run, so the part is left out with the reason."""
    try:
        for block in writer(results):
            if isinstance(block, Plot):
                yield _drawn(block, results)
            else:
                yield block.trimmed() if isinstance(block, Table) else block
    except Exception as error:
        yield Paragraph(fault(writer.__name__.replace("_", " "), error), "caution")


def _drawn(plot: Plot, results: Results) -> Picture | Paragraph:
    try:
        return Picture(plot, export(lambda ax: plot.draw(results, ax)))
    except Undrawable as reason:
        return Paragraph(f"Not drawn: {plot.title}. {reason}", "aside")
    except Exception as error:
        return Paragraph(fault(plot.title, error), "caution")
