"""From a table and a formula to a cohort: which rows are used, in what order, and what was left out."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import get_args

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Missing, WeightKind
from bedside.core.errors import InputError, require_choice
from bedside.core.option_names import option
from bedside.core.resampling import canonical_order
from bedside.data.levels import Category, as_category
from bedside.data.names import quote_name
from bedside.data.origin import reading_notes
from bedside.data.reading import read_table
from bedside.data.screening.groups import Grouping
from bedside.design.census import (
    MISSING_PREDICTOR,
    exclude,
    groups_among,
    outcome_faults,
    reasons,
    take_census,
)
from bedside.design.classes import refuse_rare_classes
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.family_choice import choose_family
from bedside.design.formula import Formula, parse_formula
from bedside.design.non_predictors import INDEPENDENT, Identity
from bedside.design.predictors import Predictors, kept_terms
from bedside.design.response import (
    non_event_notes,
    outcome_notes,
    require_variation,
    without_empty_levels,
)
from bedside.design.table_checks import Roles, vet
from bedside.families.outcomes import Outcome


def build_cohort(
    table: object,
    formula: str | Formula,
    *,
    family: str | None = None,
    weights: str | None = None,
    weight_kind: WeightKind | None = None,
    cluster: str | None = None,
    site: str | None = None,
    missing: Missing = "fill",
    keep: Iterable[str] = (),
    as_is: Collection[str] = (),
    min_cell: int = 1,
) -> Cohort:
    """Check a table against a formula, and keep the usable rows in an order that their contents fix."""
    require_choice("rule for missing values", missing, get_args(Missing))
    formula = formula if isinstance(formula, Formula) else parse_formula(formula)
    frame = read_table(table)
    roles = Roles(weights, weight_kind, cluster, site, as_is)
    observed, predictors, identity, weighting = vet(frame, formula, family, roles)

    if missing == "drop":
        _refuse_gap_flags(predictors)

    groups = {"cluster": identity.clusters(frame), "site": as_category(frame[site]) if site else None}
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
    patients = _patients(frame, rows, None if cluster == INDEPENDENT else identity.patient)
    if outcome.kind.has_classes:
        refuse_rare_classes(frame[formula.outcome.column], outcome, patients, min_cell)
    present = {role: groups_among(role, group, rows) for role, group in present.items()}

    right = predictors.right
    notes = [
        *predictors.notes,
        *observed.notes,
        *outcome_notes(response, outcome, listed, bool(right.offsets)),
        *non_event_notes(frame[formula.outcome.column].iloc[rows], outcome),
        *identity.notes,
        *weighting.notes(weights),
        *reading_notes(frame, [*formula.outcome.columns, *predictors.numbers, *predictors.categories]),
    ]
    return Cohort(
        formula=formula.text,
        family=choose_family(frame, formula.outcome, family).name,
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
        patients=patients,
        sites=present.get("site"),
        rows=rows,
        census=take_census(frame, rows, identity, weighting, left_out),
        gaps=gaps,
        notes=tuple(notes),
        time_unit=observed.time_unit,
        min_cell=min_cell,
    )


def _choose_rows(
    outcome: Outcome, predictors: Predictors, groups: dict[str, Category], missing: Missing, copies: Ints
) -> tuple[Bools, dict[str, int], dict[str, int]]:
    """The rows to use, how many others each reason left out, and the gaps in each column."""
    faults = outcome_faults(outcome)
    known, _ = exclude(faults, copies)
    empty = {name: rows for name, values in predictors.numbers.items() if (rows := np.isnan(values)).any()}
    empty |= {
        name: category.codes < 0
        for name, category in predictors.categories.items()
        if name not in predictors.right.random
    }
    gaps = {name: count for name, rows in empty.items() if (count := int(copies[rows & known].sum()))}
    faults |= {f"no {role}": group.codes < 0 for role, group in groups.items()}
    faults |= {f"no value for {name}": empty[name] for name in predictors.right.unfillable if name in gaps}
    if missing == "drop" and gaps:
        faults[MISSING_PREDICTOR] = np.any([empty[name] for name in gaps], axis=0)
    return *exclude(faults, copies), gaps


def _refuse_gap_flags(predictors: Predictors) -> None:
    if flagged := [variable.column for term in predictors.right.terms for variable in term if variable.gap]:
        raise InputError(
            f"missing({quote_name(flagged[0])}) needs the rows that lack a value, and they would be left "
            f"out. Give {option('missing', 'impute')}."
        )


def _patients(frame: pd.DataFrame, rows: Ints, patient: Grouping | None) -> Ints:
    """A row is a patient, unless an identifier shows that patients repeat."""
    named = patient and Identity(patient.name, found=True).clusters(frame)
    return pd.factorize(named.codes[rows])[0] if named else np.arange(len(rows))


def _nothing_left(left_out: dict[str, int], gaps: dict[str, int]) -> str:
    worst = f" Column '{max(gaps, key=gaps.__getitem__)}' has the most gaps." if gaps else ""
    return (
        f"No rows are left to fit: {reasons(left_out)}.{worst} Leave out such columns, or use "
        f"{option('missing', 'impute')}."
    )


def _canonical_order(
    rows: Ints, outcome: Outcome, predictors: Predictors, groups: dict[str, Category]
) -> Ints:
    leading: list[Floats] = [outcome.stratifier]
    categories = (category.codes[rows] for _, category in sorted(predictors.categories.items()))
    last = [] if outcome.status is None else [outcome.status]
    if outcome.kind.is_yes_or_no and outcome.values.mean() == 0.5:
        # With neither class the rarer, only the other columns can tell them apart whatever the coding.
        leading = [np.zeros(len(outcome))]
        last = [outcome.values.astype(np.int64)]
    if outcome.kind.has_classes:  # likewise for classes of one size
        last = [outcome.values.astype(np.int64)]
        leading = [np.bincount(last[0])[last[0]].astype(float)]
    if outcome.status is not None:
        leading.append(outcome.values)
    # Generators, since a few columns usually settle the order.
    codes = chain(categories, last, (group.codes[rows] for group in groups.values()))
    numbers = (predictors.numbers[name][rows] for name in sorted(predictors.numbers))
    return canonical_order(chain(leading, numbers, [outcome.weights]), codes)
