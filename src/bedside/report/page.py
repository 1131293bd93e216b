"""Putting the report together."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from bedside import __version__
from bedside.report.blocks import Block, Paragraph, Plot, Table, Writer
from bedside.report.figures.export import export
from bedside.report.figures.style import Undrawable
from bedside.report.results import Results
from bedside.report.sections import SECTIONS
from bedside.report.summary import summarize
from bedside.report.templating import template
from bedside.report.wording import fault

PIXELS_PER_INCH = 112  # on screen, so that a figure's type is about as large as a caption's
WIDE_INCHES = 5.3
POLICY = "default-src 'none'; style-src 'sha256-{}'; img-src data:; base-uri 'none'; form-action 'none'"


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    alt: str
    source: str
    width: int
    height: int
    wide: bool


class Section(NamedTuple):
    anchor: str
    title: str
    blocks: list[Block | Picture]


def render(results: Results) -> dict[str, bytes]:
    saved: dict[str, bytes] = {}
    sections = [
        Section(anchor, title, blocks)
        for anchor, title, writers in SECTIONS
        if (blocks := [block for writer in writers for block in _written(writer, results, saved)])
    ]
    summary = summarize(results)
    style = files("bedside.report").joinpath("templates/page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    right = ("Predictors" if results.analyses else "Be careful", "Notes")
    aside = [answer for answer in summary.answers if answer.question in right]
    page = template("page.html").render(
        summary=summary,
        columns=[[answer for answer in summary.answers if answer not in aside], aside],
        sections=sections,
        style=style,
        policy=POLICY.format(digest),
        version=__version__,
    )
    return {"report.html": page.encode(errors="replace")} | saved


def _written(writer: Writer, results: Results, saved: dict[str, bytes]) -> Iterator[Block | Picture]:
    """A fault in one part must not lose a long run, so the part is left out with the reason."""
    try:
        for block in writer(results):
            if isinstance(block, Plot):
                yield _drawn(block, results, saved)
            else:
                yield block.trimmed() if isinstance(block, Table) else block
    except Exception as error:
        yield Paragraph(fault(writer.__name__.replace("_", " "), error), "caution")


def _drawn(plot: Plot, results: Results, saved: dict[str, bytes]) -> Picture | Paragraph:
    try:
        image = export(lambda ax: plot.draw(results, ax))
    except Undrawable as reason:
        return Paragraph(f"Not drawn: {plot.title}. {reason}", "aside")
    except Exception as error:
        return Paragraph(fault(plot.title, error), "caution")
    saved |= {f"figures/{plot.name}.svg": image.svg, f"figures/{plot.name}.png": image.png}
    return Picture(
        plot.name,
        plot.title,
        plot.caption,
        f"{plot.title}. {image.description}",
        f"data:image/svg+xml;base64,{base64.b64encode(image.svg).decode()}",
        round(image.width * PIXELS_PER_INCH),
        round(image.height * PIXELS_PER_INCH),
        image.width > WIDE_INCHES,
    )
