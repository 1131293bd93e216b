"""Several models side by side."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bedside.core.numbers import fixed, number, p_value, signed, with_range
from bedside.core.phrases import capital, only_if
from bedside.evaluation.metrics import metric
from bedside.evaluation.validation.horizons import at_horizon
from bedside.models.analysis.result import Analysis
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Footnotes, Paragraph, Plot, Table
from bedside.report.effects.parts import part_title, parts_of
from bedside.report.effects.ratios import NOT_SELECTED, Ratio, Ratios, ratios, strongest
from bedside.report.estimates import headline, shown_metrics
from bedside.report.how_well import conclusions
from bedside.report.results import Results
from bedside.report.sections.performance import reading_notes
from bedside.report.wording import SHARED, model_kind

MOST_TERMS = 80
_OWN_HAZARD = "the event's own hazard"
FIT = {
    "theta": "θ",
    "loglik": "Log-likelihood",
    "cv_loglik": "Cross-validated log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "df": "Degrees of freedom",
}


def differences(results: Results) -> Blocks:
    if results.has_several_models and (found := conclusions(results)):
        yield Paragraph(" ".join(found))
    if (table := results.tables.get("comparisons")) is None or table.empty:
        return
    table = at_horizon(table, results.horizon)
    table = table[table["metric"].isin(shown_metrics(results))]
    title = partial(names.model_title, results)
    caption = (
        "Paired on the same patients, with 95% intervals that do not allow for the number of comparisons."
    )
    yield Plot("differences", f"Differences in {headline(results).in_sentence}", caption, figures.differences)
    for against, tests in table.groupby("against", sort=False):
        models, notes, rows = list(tests["model"].unique()), Footnotes(), []
        marked = tests["note"].nunique() > 1
        for name, own in tests.groupby("metric", sort=False):
            cells = [metric(name).label]
            for row in own.itertuples():
                cells.append(with_range(row.difference, row.lower, row.upper, 3) or "–")
                cells.append(p_value(row.p) + notes.mark(only_if(marked, row.note)))
            rows.append(cells)
        yield Table(
            f"Each model minus {title(against)}, with 95% intervals.",
            ["Measure", *(heading for name in models for heading in (title(name), "p"))],
            rows,
            [*reading_notes(results, tests["metric"].unique()), *(notes.lines or tests["note"].unique())],
        )


def importance(results: Results) -> Blocks:
    if "importance" in results.tables:
        yield Plot(
            "importance",
            "What each model relies on",
            "How much worse it does on held-out patients when one predictor's values are shuffled. "
            "Predictors that carry the same information share the credit, and none of this shows a cause.",
            figures.importance,
        )


def regressions(results: Results) -> Blocks:
    if len(results.analyses) > 1:
        # A score's bands are set against its own lowest, so they share no line with another model's ratios.
        others = {name: each for name, each in results.analyses.items() if not each.fitted.is_score}
        if others:
            yield from _ratios_of_parts(replace(results, analyses=others))
        yield _coefficients(results)


def fit_cells(values: dict[str, Any]) -> dict[str, str]:
    def cell(key: str, value: float) -> str:
        return number(value) if key in ("theta", "df") or np.isnan(value) else signed(f"{value:,.1f}")

    return {label: cell(key, values[key]) for key, label in FIT.items()}


def _titles(results: Results) -> list[str]:
    return [names.model_title(results, name) for name in results.analyses]


def _ratios_of_parts(results: Results) -> Blocks:
    """A table for each part of the joint models. Any other model stands beside the first."""
    joint = [name for name, each in results.analyses.items() if each.model.is_joint]
    yield _ratios(results, {name: ratios(results, name) for name in results.analyses}, _first_part(results))
    for part in list(parts_of(results, joint[0]))[1:] if joint else ():
        found = {name: ratios(results, name, part) for name in joint}
        yield _ratios(results, found, part_title(results, joint[0], part))


def _first_part(results: Results) -> str:
    joint = (name for name, each in results.analyses.items() if each.model.is_joint)
    return next((part_title(results, name, None) for name in joint), "")


def _ratios(results: Results, found: dict[str, Ratios], part: str) -> Table:
    chosen: dict[str, Ratio] = {}
    for own in found.values():
        chosen |= {row.column: row for row in strongest(own.selected, MOST_TERMS)}
    cells = [{row.column: row for row in own.rows} for own in found.values()]
    listed = dict.fromkeys(column for own in cells for column in own if column in chosen)
    predictors = list(dict.fromkeys(chosen[column].predictor for column in listed))
    order = sorted(listed, key=lambda column: predictors.index(chosen[column].predictor))
    shown = order[:MOST_TERMS]

    def text(row: Ratio | None) -> str:
        return row.text + only_if(row.shared, " †") if row else "–"

    rows = [
        [chosen[key]._replace(shared=False).marked_name, *(text(own.get(key)) for own in cells)]
        for key in shown
    ]
    intervals: dict[str, list[str]] = {}
    for name, own in found.items():
        intervals.setdefault(own.interval, []).append(names.model_title(results, name))
    lacking = any(key not in own for own in cells for key in shown)
    notes = [
        *(f"In brackets for {', '.join(among)}: {kind}." for kind, among in intervals.items() if kind),
        only_if(any(own[key].shared for own in cells for key in shown if key in own), SHARED),
        only_if(len(order) > MOST_TERMS, f"Of {len(order):,} effects, {MOST_TERMS} are shown."),
        only_if(lacking, "A dash marks a term that the model does not have."),
    ]
    measure = capital(max(own.measure for own in found.values()))
    head = ["Predictor", *(names.model_title(results, name) for name in found)]
    return Table(f"{measure}{only_if(part, f' for {part},')} in each regression.", head, rows, notes)


def _coefficients(results: Results) -> Table:
    analyses = results.analyses.values()
    cells = [
        {row.term: _coefficient(row, each) for row in each.coefficients.itertuples()} for each in analyses
    ]
    used = (row.term for each in analyses for row in each.coefficients.itertuples() if row.estimate != 0)
    terms = list(dict.fromkeys(used))
    fits = [fit_cells(each.goodness_of_fit) for each in analyses]
    rows = [[term, *(own.get(term, "–") for own in cells)] for term in terms[:MOST_TERMS]]
    rows += [
        [label, *(fit[label] for fit in fits)] for label in FIT.values() if any(fit[label] for fit in fits)
    ]
    return Table(
        "Coefficients (standard errors) and fit of each regression.",
        ["Term", *_titles(results)],
        rows,
        [
            *(
                f"{capital(names.model_title(results, name))}: {model_kind(results, name)}."
                for name in results.analyses
            ),
            only_if(
                any(each.fitted.tuned and each.fitted.penalized for each in analyses),
                "A penalized model's standard errors, if any, come from the bootstrap. Its cross-validated "
                "log-likelihood is the sum over the tuning folds.",
            ),
            only_if(
                any(
                    part.level and part.level == part.against
                    for each in analyses
                    for column in each.model.design.columns
                    for part in column.parts
                ),
                "Where every level of a category has a coefficient, only their differences compare with "
                "another model's.",
            ),
            only_if(
                any(each.fitted.is_smooth for each in analyses),
                "A smooth model has posterior standard deviations, and effective degrees of freedom.",
            ),
            only_if(
                any(each.parts for each in analyses),
                f"Coefficients are for {_first_part(results) or _OWN_HAZARD}.",
            ),
            only_if(len(terms) > MOST_TERMS, f"These are the first {MOST_TERMS} of {len(terms):,} terms."),
        ],
        folded=len(rows) > 45,
    )


def _coefficient(row: Any, analysis: Analysis) -> str:
    if row.term in analysis.fitted.redundant:
        return "redundant"
    if row.term in analysis.model.main.separated:
        return "separated"
    if row.term.startswith("curve("):
        return "curved"
    if row.estimate == 0:
        return NOT_SELECTED
    return fixed(row.estimate, 3) + only_if(np.isfinite(row.se), f" ({fixed(row.se, 3)})")
