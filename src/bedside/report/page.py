"""Putting the report together."""

from collections.abc import Iterator
from functools import partial

from bedside.core.parallel import run_quick_tasks
from bedside.report.blocks import Block, Paragraph, Picture, Plot, Section, Table, Writer
from bedside.report.figures.export import Image, export
from bedside.report.figures.style import Undrawable
from bedside.report.results import Results
from bedside.report.sections import sections_of
from bedside.report.sharing import for_sharing
from bedside.report.summary import Summary, summarize
from bedside.report.templating import web_page
from bedside.report.word import word_document
from bedside.report.wording import fault


def render_report(results: Results) -> dict[str, bytes]:
    """report.html, report.docx, and each figure as SVG and PNG, by their paths in a results folder."""
    results = for_sharing(results)
    sections = _sections(results)
    saved = {
        "report.html": _page(summarize(results, "page"), sections, bool(results.analyses)),
        "report.docx": word_document(summarize(results, "paper"), sections),
    }
    for plot, image in (block for *_, blocks in sections for block in blocks if isinstance(block, Picture)):
        saved |= {f"figures/{plot.name}.svg": image.svg, f"figures/{plot.name}.png": image.png}
    return saved


def _sections(results: Results) -> list[Section]:
    """Those that have anything to say, with their plots drawn."""
    written = [
        (anchor, title, blocks)
        for anchor, title, writers in sections_of(results)
        if (blocks := [block for writer in writers for block in _written(writer, results)])
    ]
    plots = [block for *_, blocks in written for block in blocks if isinstance(block, Plot)]
    images = iter(run_quick_tasks(partial(_drawn, results), plots, getattr(results.settings, "jobs", None)))

    def shown(plot: Plot) -> Picture | Paragraph:
        return image if isinstance(image := next(images), Paragraph) else Picture(plot, image)

    return [
        Section(anchor, title, [shown(block) if isinstance(block, Plot) else block for block in blocks])
        for anchor, title, blocks in written
    ]


def _page(summary: Summary, sections: list[Section], has_predictors: bool) -> bytes:
    right = ("Predictors" if has_predictors else "Be careful", "Notes")
    aside = [answer for answer in summary.answers if answer.question in right]
    columns = [[answer for answer in summary.answers if answer not in aside], aside]
    return web_page("templates", summary=summary, columns=columns, sections=sections).encode(errors="replace")


def _written(writer: Writer, results: Results) -> Iterator[Block]:
    """A fault in one part must not lose a long run, so the part is left out with the reason."""
    try:
        for block in writer(results):
            yield block.trimmed() if isinstance(block, Table) else block
    except Exception as error:
        yield Paragraph(fault(getattr(writer, "func", writer).__name__.replace("_", " "), error), "caution")


def _drawn(results: Results, plot: Plot) -> Image | Paragraph:
    try:
        return export(lambda ax: plot.draw(results, ax))
    except Undrawable as reason:
        return Paragraph(f"Not drawn: {plot.title}. {reason}", "aside")
    except Exception as error:
        return Paragraph(fault(plot.title, error), "caution")
