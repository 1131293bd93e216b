"""From a table and a formula to a cohort: which rows are used, in what order, and what was left out."""

from collections.abc import Iterable
from itertools import chain
from typing import get_args

import numpy as np
import pandas as pd

from bedside.arrays import Bools, Floats, Ints
from bedside.choices import Family, Missing
from bedside.design.cohort import Cohort
from bedside.design.columns import Category, Columns, as_category, is_category
from bedside.design.formula import Formula, parse_formula
from bedside.design.predictors import Predictors, kept_terms, settle_predictors
from bedside.design.response import (
    Response,
    choose_family,
    column_of,
    read_outcome,
    require_variation,
    without_empty_levels,
)
from bedside.design.syntax import quote_name
from bedside.design.terms import spell_number, transform
from bedside.design.wording import count_of, refuse_rows, some
from bedside.errors import InputError, require_choice
from bedside.outcomes import Outcome
from bedside.resampling import canonical_order
from bedside.tables import read_table


def build_cohort(
    table: object,
    formula: str | Formula,
    *,
    family: Family | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    site: str | None = None,
    missing: Missing = "fill",
    keep: Iterable[str] = (),
) -> Cohort:
    """Check a table against a formula, and keep the usable rows in an order that their contents fix."""
    require_choice("rule for missing values", missing, get_args(Missing))
    formula = formula if isinstance(formula, Formula) else parse_formula(formula)
    frame = read_table(table)
    formula.require_columns(dict.fromkeys(frame.columns.tolist()))
    response, outcome = read_outcome(frame, formula.outcome, family, weights)
    family = choose_family(frame, formula.outcome, family)
    groups = {
        role: as_category(column_of(frame, name, f"--{role}"))
        for role, name in (("cluster", cluster), ("site", site))
        if name is not None
    }
    predictors = settle_predictors(frame, formula, [name for name in (weights, cluster, site) if name])
    _require_suitable(predictors, family, site)
    used, left_out, gaps = _choose_rows(outcome, predictors, groups, missing)
    if not used.any():
        raise InputError(_nothing_left(left_out, gaps))
    require_variation(response, outcome.take(used))
    _require_values(frame, predictors, used)
    rows = _in_canonical_order(used, outcome, predictors, groups)
    outcome = outcome.take(rows)
    listed = response.levels
    if listed:
        response, outcome = without_empty_levels(response, outcome)
    groups = {role: _groups_of(role, group, rows) for role, group in groups.items()}
    right = predictors.right
    notes = [*predictors.notes, *_outcome_notes(response, outcome, listed, bool(right.offsets))]
    notes += _non_event_notes(frame[formula.outcome.column].iloc[rows], outcome)
    return Cohort(
        formula=formula.text,
        family=family,
        response=response,
        outcome=outcome,
        terms=right.terms,
        offsets=right.offsets,
        strata=right.strata,
        kept=kept_terms(keep, right.terms),
        missing=missing,
        columns=Columns.gather(rows, predictors.numbers, predictors.categories),
        # Numbered as they appear, so that the clusters' names change no fold.
        units=pd.factorize(groups["cluster"].codes)[0] if cluster else np.arange(len(rows)),
        clustered=cluster is not None,
        sites=groups.get("site"),
        rows=rows,
        rows_read=len(frame),
        left_out=left_out,
        gaps=gaps,
        notes=(*notes, *_row_notes(left_out, gaps, missing, predictors)),
    )


def _require_suitable(predictors: Predictors, family: Family, site: str | None) -> None:
    if not predictors.right.terms:
        reasons = "".join(f" {note}" for note in predictors.notes)
        raise InputError(f"The formula leaves no predictors.{reasons} Name at least one after the ~.")
    if predictors.right.strata and family != "cox":
        raise InputError("strata(…) belongs to survival models. For this outcome use factor(…) instead.")
    if site in predictors.numbers or site in predictors.categories:
        raise InputError(
            f"Column '{site}' is the --site, so the formula cannot use it: a model fitted without a site "
            "knows nothing about that site. Take it out of the formula."
        )


def _choose_rows(
    outcome: Outcome, predictors: Predictors, groups: dict[str, Category], missing: Missing
) -> tuple[Bools, dict[str, int], dict[str, int]]:
    """The rows to use, how many others each reason left out, and the gaps in each column."""
    used = np.ones(len(outcome), dtype=bool)
    left_out: dict[str, int] = {}

    def leave_out(reason: str, rows: Bools) -> None:
        if count := int(np.count_nonzero(used & rows)):
            left_out[reason] = left_out.get(reason, 0) + count
            used[rows] = False

    leave_out("no outcome", np.isnan(outcome.values))
    leave_out("no weight", np.isnan(outcome.weights))
    leave_out("a weight of 0", outcome.weights == 0)
    empty = {name: rows for name, values in predictors.numbers.items() if (rows := np.isnan(values)).any()}
    empty |= {name: category.codes < 0 for name, category in predictors.categories.items()}
    gaps = {name: count for name, rows in empty.items() if (count := int(np.count_nonzero(rows & used)))}
    for role, group in groups.items():
        leave_out(f"no {role}", group.codes < 0)
    for name in predictors.right.unfillable:
        if name in gaps:
            leave_out(f"no value for {name}", empty[name])
    if missing == "drop":
        for name in gaps:
            leave_out("a missing predictor", empty[name])
    return used, left_out, gaps


def _nothing_left(left_out: dict[str, int], gaps: dict[str, int]) -> str:
    reasons = some([f"{count:,} with {reason}" for reason, count in left_out.items()])
    worst = f" Column '{max(gaps, key=gaps.__getitem__)}' has the most gaps." if gaps else ""
    return f"No rows are left to fit: {reasons}.{worst} Leave out such columns, or use --missing fill."


def _require_values(frame: pd.DataFrame, predictors: Predictors, used: Bools) -> None:
    """Refuse a column with nothing in it, and a transform that has no value, such as the log of 0."""
    right = predictors.right
    for name, values in predictors.numbers.items():
        if np.isnan(values[used.argmax()]) and np.isnan(values[used]).all():
            raise InputError(f"Column '{name}' is empty in every usable row. Leave it out of the formula.")
    for variable in dict.fromkeys(v for term in (*right.terms, right.offsets) for v in term if v.steps):
        values = predictors.numbers[variable.column]
        undefined = used & ~np.isnan(values) & ~np.isfinite(transform(values, variable.steps))
        remedy = f"add a constant, as in log({quote_name(variable.column)} + 1)"
        if variable in right.offsets:
            remedy = "empty the cell to leave the row out"
        fault = f"has a value for which {variable.quantity} does not exist"
        refuse_rows(frame[variable.column], undefined, fault, f"Correct it, or {remedy}.")


def _in_canonical_order(
    used: Bools, outcome: Outcome, predictors: Predictors, groups: dict[str, Category]
) -> Ints:
    outcome = outcome.take(used)
    rows = slice(None) if used.all() else used
    leading: list[Floats] = [outcome.stratifier]
    categories = (category.codes[rows] for _, category in sorted(predictors.categories.items()))
    last = [] if outcome.status is None else [outcome.status]
    if outcome.kind == "binary" and outcome.values.mean() == 0.5:
        # With neither class the rarer, only the other columns can tell them apart whatever the coding.
        leading = [np.zeros(len(outcome))]
        last = [outcome.values.astype(np.int64)]
    if outcome.status is not None:
        leading.append(outcome.values)
    # Generators, since a few columns usually settle the order.
    codes = chain(categories, last, (group.codes[rows] for group in groups.values()))
    numbers = (predictors.numbers[name][rows] for name in sorted(predictors.numbers))
    return np.flatnonzero(used)[canonical_order(chain(leading, numbers, [outcome.weights]), codes)]


def _groups_of(role: str, group: Category, rows: Ints) -> Category:
    present, codes = np.unique(group.codes[rows], return_inverse=True)
    if len(present) < 2:
        raise InputError(f"--{role} names a column with one value in all usable rows. It needs two or more.")
    return Category(codes, tuple(group.levels[k] for k in present))


def _outcome_notes(response: Response, outcome: Outcome, listed: tuple[str, ...], exposed: bool) -> list[str]:
    notes = [f"The event is: {response.event}."] if response.event else []
    if absent := [level for level in listed if level not in response.levels]:
        notes.append(f"No usable row has the outcome {some(absent)}, so the model gives it no probability.")
    if response.kind == "count" and outcome.values.min() > 0 and not exposed:
        name, least = response.expression.column, spell_number(outcome.values.min() + response.shift)
        notes.append(
            f"{name} is never below {least}, but a count model expects some zeros. It may fit better with "
            f"the minimum subtracted: {quote_name(name)} - {least} ~ …"
        )
    return notes


def _non_event_notes(column: pd.Series, outcome: Outcome) -> list[str]:
    """A misspelt event, or a word for a gap, would otherwise pass unseen for a patient without the event."""
    if outcome.kind != "binary" or not is_category(column):
        return []
    levels = as_category(column[~outcome.event]).levels
    return [f"In {column.name}, {some(levels)} all count as no event."] if len(levels) > 1 else []


def _row_notes(
    left_out: dict[str, int], gaps: dict[str, int], missing: Missing, predictors: Predictors
) -> list[str]:
    notes = []
    if left_out:
        reasons = some([f"{count:,} with {reason}" for reason, count in left_out.items()])
        notes.append(f"Left out {count_of(sum(left_out.values()), 'row')}: {reasons}.")
    unfillable = predictors.right.unfillable
    if counts := [f"{name} ({count:,})" for name, count in gaps.items() if name not in unfillable]:
        how = (
            " Numbers were filled with the median, and categories with Unknown." if missing == "fill" else ""
        )
        notes.append(f"Values are missing in {some(counts)}.{how}")
    return notes
