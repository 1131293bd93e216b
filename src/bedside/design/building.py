"""From a table and a formula to a cohort: which rows are used, in what order, and what was left out."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import get_args

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Family, Missing, WeightKind
from bedside.core.errors import InputError, Problems, require_choice
from bedside.core.phrases import some
from bedside.core.resampling import canonical_order
from bedside.data import quote_name, read_table, reading_notes
from bedside.data.checks import has_faulty_numbers
from bedside.data.declared import require_columns
from bedside.design.census import take_census
from bedside.design.cohort import Cohort
from bedside.design.columns import Category, Columns, as_category, is_category
from bedside.design.events import refuse_doubtful_status
from bedside.design.exclusions import exclude, left_out_sentence, outcome_faults, reasons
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
from bedside.design.screening import INDEPENDENT, screen_rows
from bedside.design.terms import spell_number, transform
from bedside.design.weights import settle_weighting
from bedside.design.wording import refuse_rows
from bedside.families.outcomes import Outcome


def build_cohort(
    table: object,
    formula: str | Formula,
    *,
    family: Family | None = None,
    weights: str | None = None,
    weight_kind: WeightKind | None = None,
    cluster: str | None = None,
    site: str | None = None,
    missing: Missing = "fill",
    keep: Iterable[str] = (),
    as_is: Collection[str] = (),
) -> Cohort:
    """Check a table against a formula, and keep the usable rows in an order that their contents fix."""
    require_choice("rule for missing values", missing, get_args(Missing))
    formula = formula if isinstance(formula, Formula) else parse_formula(formula)
    frame = read_table(table)
    columns = dict(frame.items())  # pandas is slow to hand out a column, and there may be very many
    formula.require_columns(columns)
    for role, name in (("weights", weights), ("cluster", cluster), ("site", site)):
        if name is not None and (role, name) != ("cluster", INDEPENDENT):
            column_of(frame, name, f"--{role}")
    require_columns("--as-is", as_is, columns)

    problems, observed = Problems(), None
    with problems.gathered():
        weighting = settle_weighting(None if weights is None else columns[weights], weight_kind, len(frame))
    with problems.gathered():
        if formula.outcome.column not in as_is:
            refuse_doubtful_status(columns[formula.outcome.column], formula.outcome)
        observed = read_outcome(frame, formula.outcome, family, weights)
    reserved = [name for name in (weights, site) if name]
    screen = screen_rows(
        columns, formula.outcome, observed, cluster, [*reserved, *formula.expand().strata], as_is, problems
    )
    identity = screen.identity
    predictors = settle_predictors(columns, formula, [*reserved, identity.cluster or ""], screen, problems)
    with problems.gathered():
        screen.refuse_strays(
            [*predictors.numbers, *filter(lambda name: has_faulty_numbers(columns[name]), predictors.faulty)]
        )
    _check_values(frame, predictors, observed.usable if observed else np.ones(len(frame), bool), problems)
    problems.refuse()
    assert observed is not None

    family = choose_family(frame, formula.outcome, family)
    _require_suitable(predictors, family, site)
    groups = {"cluster": identity.clusters(frame), "site": as_category(columns[site]) if site else None}
    present = {role: group for role, group in groups.items() if group}
    used, left_out, gaps = _choose_rows(observed.outcome, predictors, present, missing, weighting.copies)
    if not used.any():
        raise InputError(_nothing_left(left_out, gaps))
    response = observed.response
    require_variation(response, observed.outcome.take(used))
    rows = weighting.expanded(np.flatnonzero(used))
    outcome = replace(observed.outcome.take(rows), weights=weighting.scaled(observed.outcome.weights[rows]))
    order = _canonical_order(rows, outcome, predictors, present)
    rows, outcome, listed = rows[order], outcome.take(order), response.levels
    if listed:
        response, outcome = without_empty_levels(response, outcome)
    present = {role: _groups_of(role, group, rows) for role, group in present.items()}
    right = predictors.right
    notes = [
        *predictors.notes,
        *observed.notes,
        *_outcome_notes(response, outcome, listed, bool(right.offsets)),
        *_non_event_notes(columns[formula.outcome.column].iloc[rows], outcome),
        *identity.notes,
        *weighting.notes(weights),
        *reading_notes(frame, [*formula.outcome.columns, *predictors.numbers, *predictors.categories]),
        *_row_notes(left_out, gaps, missing, predictors),
    ]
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
        units=pd.factorize(present["cluster"].codes)[0] if identity.cluster else np.arange(len(rows)),
        clustered=identity.cluster is not None,
        sites=present.get("site"),
        rows=rows,
        census=take_census(frame, rows, identity, weighting, left_out),
        gaps=gaps,
        notes=tuple(notes),
        time_unit=observed.time_unit,
    )


def _require_suitable(predictors: Predictors, family: Family, site: str | None) -> None:
    if not predictors.right.terms:
        why = "".join(f" {note}" for note in predictors.notes)
        raise InputError(f"The formula leaves no predictors.{why} Name at least one after the ~.")
    if predictors.right.strata and family != "cox":
        raise InputError("strata(…) belongs to survival models. For this outcome use factor(…) instead.")
    if site in predictors.numbers or site in predictors.categories:
        raise InputError(
            f"Column '{site}' is the --site, so the formula cannot use it: a model fitted without a site "
            "knows nothing about that site. Take it out of the formula."
        )


def _choose_rows(
    outcome: Outcome, predictors: Predictors, groups: dict[str, Category], missing: Missing, copies: Ints
) -> tuple[Bools, dict[str, int], dict[str, int]]:
    """The rows to use, how many others each reason left out, and the gaps in each column."""
    faults = outcome_faults(outcome)
    known, _ = exclude(faults, copies)
    empty = {name: rows for name, values in predictors.numbers.items() if (rows := np.isnan(values)).any()}
    empty |= {name: category.codes < 0 for name, category in predictors.categories.items()}
    gaps = {name: count for name, rows in empty.items() if (count := int(copies[rows & known].sum()))}
    faults |= {f"no {role}": group.codes < 0 for role, group in groups.items()}
    faults |= {f"no value for {name}": empty[name] for name in predictors.right.unfillable if name in gaps}
    if missing == "drop" and gaps:
        faults["a missing predictor"] = np.any([empty[name] for name in gaps], axis=0)
    return *exclude(faults, copies), gaps


def _nothing_left(left_out: dict[str, int], gaps: dict[str, int]) -> str:
    worst = f" Column '{max(gaps, key=gaps.__getitem__)}' has the most gaps." if gaps else ""
    return (
        f"No rows are left to fit: {reasons(left_out)}.{worst} Leave out such columns, or use --missing fill."
    )


def _check_values(frame: pd.DataFrame, predictors: Predictors, used: Bools, problems: Problems) -> None:
    """Refuse a column with nothing in it, and a transform that has no value, such as the log of 0."""
    right = predictors.right
    for name, column in predictors.numbers.items():
        if used.any() and np.isnan(column[used.argmax()]) and np.isnan(column[used]).all():
            problems.add(
                InputError(f"Column '{name}' is empty in every usable row. Leave it out of the formula.")
            )
    for variable in dict.fromkeys(v for term in (*right.terms, right.offsets) for v in term if v.steps):
        if (values := predictors.numbers.get(variable.column)) is None:
            continue  # it has another fault
        undefined = used & ~np.isnan(values) & ~np.isfinite(transform(values, variable.steps))
        remedy = f"add a constant, as in log({quote_name(variable.column)} + 1)"
        if variable in right.offsets:
            remedy = "empty the cell to leave the row out"
        fault = f"has a value for which {variable.quantity} does not exist"
        with problems.gathered():
            refuse_rows(frame[variable.column], undefined, fault, f"Correct it, or {remedy}.")


def _canonical_order(
    rows: Ints, outcome: Outcome, predictors: Predictors, groups: dict[str, Category]
) -> Ints:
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
    return canonical_order(chain(leading, numbers, [outcome.weights]), codes)


def _groups_of(role: str, group: Category, rows: Ints) -> Category:
    present, codes = np.unique(group.codes[rows], return_inverse=True)
    if len(present) < 2:
        raise InputError(f"--{role} names a column with one value in all usable rows. It needs two or more.")
    return Category(codes, tuple(group.levels[k] for k in present))


def _outcome_notes(response: Response, outcome: Outcome, listed: tuple[str, ...], exposed: bool) -> list[str]:
    notes = []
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
    notes = [left_out_sentence(left_out)] if left_out else []
    unfillable = predictors.right.unfillable
    if counts := [f"{name} ({count:,})" for name, count in gaps.items() if name not in unfillable]:
        how = (
            " Numbers were filled with the median, and categories with Unknown." if missing == "fill" else ""
        )
        notes.append(f"Values are missing in {some(counts)}.{how}")
    return notes
