"""A study in plain words: for the terminal, a notebook and the report's first screen."""

import sys
import textwrap
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bedside.core.findings import PatientCheck
from bedside.core.numbers import fixed, number, percent, with_range
from bedside.core.phrases import capital, count_of, only_if, some
from bedside.design.census import left_out_sentence
from bedside.evaluation.metrics import metric
from bedside.report import names
from bedside.report.blocks import Table
from bedside.report.effects.ratios import ratios, strongest
from bedside.report.estimates import at_new_site, by_group, estimate_of, estimate_text, headline
from bedside.report.findings import distinct_checks
from bedside.report.results import Results
from bedside.report.templating import TEMPLATES
from bedside.report.wording import SHARED, fault, model_kind, title_of, validation_sentence

MOST_LISTED = 16
_SLOPE_CAVEAT = "This slope describes the way of modelling; in small samples the final model's may differ."


class Answer(NamedTuple):
    question: str
    lead: str  # the answer in one sentence; without one, the paragraphs are a list of points
    paragraphs: list[str]  # the first runs on from the lead
    table: Table | None = None


_Reply: TypeAlias = tuple[str, list[str]] | tuple[str, list[str], Table]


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


def summarize(results: Results) -> Summary:
    questions = {
        "What is predicted": _prediction,
        "Patients": _patients,
        "How well": _performance,
        "Predictors": _predictors,
        "Be careful": _cautions,
    }
    answers = []
    for question, answer_from in questions.items():
        try:
            answers.append(Answer(question, *answer_from(results)))
        except Exception as error:  # a fault in the wording must not lose a long run
            answers.append(Answer(question, fault(question, error), []))
    answers.append(Answer("Notes", "", list(results.notes)))
    return Summary(title_of(results), [answer for answer in answers if answer.lead or answer.paragraphs])


def _cautions(results: Results) -> _Reply:
    """Failed models, then failed checks. In a comparison, one that is about some models names them."""
    cautions = [f"{name} could not be fitted, and is left out: {why}" for name, why in results.failed.items()]
    for text, (check, among) in distinct_checks(results.checks).items():
        general = isinstance(check, PatientCheck) or len(among) == len(results.checks)
        if check.ok is False:
            cautions.append(text if general else f"{some(among)}: {text}")
    return "", cautions


def _prediction(results: Results) -> _Reply:
    response, outcome, what = results.response, names.outcome_name(results), names.prediction_name(results)
    if response.event:
        lead = f"The {names.prediction_name(results, ' of the event')}."
        if results.settings.outcome_label:
            lead = f"{outcome}: the {what}."
        detail = f"The event is: {response.event}."
    elif response.levels:
        lead = f"{outcome}: the chance of each level."
        detail = f"From lowest to highest: {some(response.levels, 12)}."
    else:
        lead = f"{outcome}: the expected {what}."
        detail = only_if(
            response.shift, f"The model is of {response.text}; predictions are on the original scale."
        )
    if response.competing:
        other = f"{response.expression.column} {some(response.competing)}"
        detail += f" This is the risk if the competing event ({other}) could not happen."
    return lead, [detail]


def _patients(results: Results) -> _Reply:
    outcome, census = results.outcome, results.census
    is_sampled, rows = census.weight_kind == "sampling", count_of(len(outcome), "row")
    used = rows if census.cluster or is_sampled else count_of(len(outcome), "patient")
    if census.patients:
        used = f"{count_of(census.patients, 'patient')}, {rows}"
    if census.cluster and census.clusters != census.patients:
        used += f" from {count_of(census.clusters, 'cluster')} ({census.cluster})"
    if results.response.event:
        events = int(outcome.event.sum())
        which = count_of(events, "row") if census.patients else f"{events:,}"
        during = only_if(outcome.kind.has_time, " during follow-up")
        used += f"; {which} ({percent(events / len(outcome))}) had the event{during}"
    detail = left_out_sentence(census.left_out) if census.left_out else "No row was left out."
    detail += only_if(
        is_sampled, f" These counts are not weighted; the analysis is, by {results.settings.weights}."
    )
    return f"{used}.", [detail]


def _performance(results: Results) -> _Reply:
    models, main = names.model_names(results), headline(results)
    if len(models) == 1:
        lead, *paragraphs = _one_model(results, models[0])
        return lead, list(filter(None, paragraphs))
    validated = results.scheme != "apparent"
    rows = [
        [
            name,
            estimate_text(main, estimate_of(results, name, main.name)) or "not estimable",
            only_if(validated, fixed(estimate_of(results, name, main.name, "apparent").estimate)),
        ]
        for name in models
    ]
    measured = f"{main.label} (95% interval){only_if(not validated, ', optimistic')}"
    lead, *rest = filter(None, [results.verdict or _first_difference(results), validation_sentence(results)])
    return lead, rest, Table("", ["Model", measured, names.SCHEMES["apparent"]], rows).trimmed()


def _first_difference(results: Results) -> str:
    """Between the first two scores of an external validation."""
    tests = results.tables.get("comparisons")
    if tests is None or tests.empty or np.isnan((test := tests.iloc[0])["p"]):
        return ""
    gap = with_range(test["difference"], test["lower"], test["upper"], 3, "95% interval")
    return f"The {metric(test['metric']).label} of {test['model']} minus that of {test['against']} is {gap}."


def _one_model(results: Results, name: str) -> list[str]:
    main, how = headline(results), validation_sentence(results)
    honest = estimate_of(results, name, main.name)
    figure = estimate_text(main, honest, "95% interval")
    if results.scheme == "apparent" and figure:
        return [f"The apparent {main.label}, which is optimistic, is {figure}.", how]
    if apparent := fixed(estimate_of(results, name, main.name, "apparent").estimate):
        how += (
            f" The apparent {main.label}, on the rows that the model learned from, is optimistic: {apparent}."
        )
    if not figure:
        return [f"The {main.label} could not be estimated.", honest.note, how]
    chance = main.is_rank and honest.lower <= 0.5 <= honest.upper
    reading = [
        _reading(results, name, honest.estimate),
        only_if(chance, "These data do not show that it does better than chance."),
        _spread(results, name),
    ]
    return [
        f"The {main.label} is {figure}.",
        " ".join(filter(None, reading)),
        how,
        _calibration(results, name),
    ]


def _reading(results: Results, name: str, value: float) -> str:
    """What the headline figure means."""
    if task := results.outcome.kind.words.pair:
        return f"Given two patients, {task} {percent(value)} of the time; chance would give 50%."
    miss = f"a prediction misses by {number(estimate_of(results, name, 'mae').estimate, 2)} on average"
    if value <= 0:
        whose = "their site's" if results.scheme == "site" else "the"
        return f"The model does no better than giving everyone {whose} average, and {miss}."
    return f"The model explains {percent(value)} of the variation between patients, and {miss}."


def _calibration(results: Results, name: str) -> str:
    ratio, slope = (
        fixed(estimate_of(results, name, key).estimate) for key in ("observed_expected", "calibration_slope")
    )
    found = [only_if(ratio, f"observed / expected is {ratio}"), only_if(slope, f"the slope is {slope}")]
    caveat = only_if(slope and results.scheme == "nested", f" {_SLOPE_CAVEAT}")
    return only_if(ratio or slope, f"Calibration: {some(list(filter(None, found)))}; 1 is ideal.{caveat}")


def _spread(results: Results, name: str) -> str:
    main, groups = headline(results), by_group(results)
    if np.isfinite((new := at_new_site(results, name, main.name)).lower):
        return (
            f"This is for patients of one site, averaged over the sites. At a new site, expect "
            f"{fixed(new.lower)} to {fixed(new.upper)} (95% prediction interval)."
        )
    values = groups.loc[(groups["model"] == name) & (groups["metric"] == main.name), "estimate"].dropna()
    if len(values) < 2:
        return ""
    across = count_of(len(values), "site" if results.scheme == "site" else "subgroup")
    return f"Across {across} the {main.label} runs from {fixed(values.min())} to {fixed(values.max())}."


def _predictors(results: Results) -> _Reply:
    if (name := names.main_regression(results)) is None or results.cohort is None:
        return "", []
    analysis, found = results.analyses[name], ratios(results, name)
    candidates = len(results.cohort.predictors)
    used = len({part.column for column in analysis.model.pruned().design.columns for part in column.parts})
    subject = names.main_model(results)
    lead = f"{subject} uses {count_of(used, 'predictor')}."
    if analysis.fitted.penalized and candidates:
        lead = f"{subject} kept {f'{used:,}' if used else 'none'} of {count_of(candidates, 'predictor')}."
    kind = [f"It is a {model_kind(results, name)}."]
    if not (shown := strongest(found.selected, MOST_LISTED)):
        return lead, kind
    notes = [
        results.family_of(name).reading + only_if(found.interval, f" In brackets: {found.interval}."),
        only_if(any(row.shared for row in shown), SHARED),
        only_if(
            len(shown) < len(found.selected),
            f"These are the {len(shown)} strongest of {len(found.selected):,} effects.",
        ),
    ]
    rows = [[row.marked_name, row.text] for row in shown]
    table = Table("", ["Predictor", capital(found.measure)], rows, notes)
    return lead, kind, table.trimmed()


def _columns(table: Table) -> list[str]:
    rows = [[_printable(cell) for cell in row] for row in [table.head, *table.rows]]
    widths = [min(max(map(len, column)), 70) for column in zip(*rows, strict=True)]
    lines = ["    " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines + [f"  {_printable(note)}" for note in table.notes]


def _printable(text: str) -> str:
    """A control character in a column's name must not steer the terminal."""
    return text.translate(dict.fromkeys([*range(32), *range(127, 160)], " "))
