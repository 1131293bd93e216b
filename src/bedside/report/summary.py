"""A study in plain words: for the terminal, a notebook and the report's first screen."""

import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from bedside.core.disclosure import SHOW_ALL
from bedside.report import answers, how_well
from bedside.report.blocks import Table
from bedside.report.fairness import fairness
from bedside.report.results import Results
from bedside.report.templating import TEMPLATES
from bedside.report.updating import updating_answer
from bedside.report.wording import fault, title_of


class Answer(NamedTuple):
    question: str
    lead: str  # the answer in one sentence; without one, the paragraphs are a list of points
    paragraphs: list[str]  # the first runs on from the lead
    table: Table | None = None


@dataclass(frozen=True)
class Summary:
    title: str
    answers: list[Answer]

    def text(self) -> str:
        """Lines are wrapped only for a terminal."""
        width = 100 if sys.stdout and sys.stdout.isatty() else sys.maxsize
        lines = [_printable(self.title)]
        for question, lead, paragraphs, table in self.answers:
            lines += ["", question]
            start = "  " if lead else "  - "
            wrapper = textwrap.TextWrapper(width, start, " " * len(start), break_on_hyphens=False)
            for paragraph in [" ".join([lead, *paragraphs[:1]]).strip(), *paragraphs[1:]]:
                lines += wrapper.wrap(_printable(paragraph))
            lines += _columns(table) if table else []
        return "\n".join(lines)

    def html(self) -> str:
        return TEMPLATES.get_template("templates/notebook.html").render(summary=self)


def summarize(results: Results, medium: Literal["screen", "page", "paper"] = "screen") -> Summary:
    """The analyst's own screen hides no count. A paper gets neither advice nor notes, which name options."""
    cells = SHOW_ALL if medium == "screen" else results.small_cells
    if medium == "screen":
        results = replace(results, analyses={k: own.as_written or own for k, own in results.analyses.items()})
    questions: dict[str, Callable[[Results], answers.Reply]] = {
        "What is predicted": partial(answers.prediction, spell_out=medium != "paper"),
        "Patients": partial(answers.patients, cells=cells),
        "How well": how_well.performance,
        "Updating": updating_answer,
        "Fairness": fairness,
        "Predictors": answers.predictors,
        "Be careful": partial(answers.cautions, cells=cells, advise=medium != "paper"),
    }
    given = []
    for question, answer_from in questions.items():
        try:
            given.append(Answer(question, *answer_from(results)))
        except Exception as error:  # a fault in the wording must not lose a long run
            given.append(Answer(question, fault(question, error), []))
    given.append(Answer("Notes", "", [] if medium == "paper" else list(results.notes)))
    return Summary(title_of(results), [answer for answer in given if answer.lead or answer.paragraphs])


def _columns(table: Table) -> list[str]:
    rows = [[_printable(cell) for cell in row] for row in [table.head, *table.rows]]
    widths = [min(max(map(len, column)), 70) for column in zip(*rows, strict=True)]
    lines = ["    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines + [f"  {_printable(note)}" for note in table.notes]


def _printable(text: str) -> str:
    """A control character in a column's name must not steer the terminal."""
    return text.translate(dict.fromkeys([*range(32), *range(127, 160)], " "))
