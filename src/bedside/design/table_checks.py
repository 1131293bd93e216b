"""Checking a table against a formula. All that is wrong with it is refused in one message."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools
from bedside.core.choices import WeightKind
from bedside.core.errors import InputError, Problems
from bedside.core.option_names import option
from bedside.data.declared import require_columns
from bedside.data.names import quote_name
from bedside.data.origin import refuse_rows
from bedside.design.events import refuse_doubtful_status
from bedside.design.formula import Formula
from bedside.design.non_predictors import INDEPENDENT, Identity, screen_rows
from bedside.design.outcome_slips import refuse_slips
from bedside.design.predictors import Predictors, settle_predictors
from bedside.design.response import Observed, column_of, read_outcome
from bedside.design.terms import is_monotone, measure
from bedside.design.weights import Weighting, settle_weighting
from bedside.families.kinds import Kind


class Roles(NamedTuple):
    """What the user said of the columns, beside the formula."""

    weights: str | None = None
    weight_kind: WeightKind | None = None
    cluster: str | None = None
    site: str | None = None
    as_is: Collection[str] = ()

    def require_columns(self, frame: pd.DataFrame) -> None:
        cluster = None if self.cluster == INDEPENDENT else self.cluster
        for role, name in (("weights", self.weights), ("cluster", cluster), ("site", self.site)):
            if name is not None:
                column_of(frame, name, option(role))
        require_columns("as_is", self.as_is, frame.columns)


def vet(
    frame: pd.DataFrame, formula: Formula, family: str | None, roles: Roles
) -> tuple[Observed, Predictors, Identity, Weighting]:
    weights, weight_kind, cluster, site, as_is = roles
    columns = dict(frame.items())  # pandas is slow to hand out a column, and there may be very many
    formula.require_columns(columns)
    roles.require_columns(frame)

    problems, observed = Problems(), None
    with problems.gathered():
        weighting = settle_weighting(None if weights is None else columns[weights], weight_kind, len(frame))
    with problems.gathered():
        if formula.outcome.column not in as_is:
            refuse_doubtful_status(columns[formula.outcome.column], formula.outcome)
        observed = read_outcome(frame, formula.outcome, family, weights)
        if formula.outcome.column not in as_is:
            refuse_slips(columns[formula.outcome.column], observed.outcome)
    reserved = [name for name in (weights, site) if name]
    screen = screen_rows(
        columns, formula.outcome, observed, cluster, [*reserved, *formula.expand().strata], as_is, problems
    )
    identity = screen.identity
    predictors = settle_predictors(columns, formula, [*reserved, identity.cluster or ""], screen, problems)
    numbers = [*predictors.numbers, *predictors.misread]
    with problems.gathered():
        # A design has few weights, and any of them may stand apart. Counts may be anything.
        is_varied = weights and weight_kind != "counts" and columns[weights].nunique() > 10
        screen.refuse_strays([*numbers, weights] if weights and is_varied else numbers)
    _check_values(frame, predictors, observed.usable if observed else np.ones(len(frame), bool), problems)
    problems.refuse()
    assert observed is not None
    _require_suitable(predictors, observed.outcome.kind, site)
    return observed, predictors, identity, weighting


def _check_values(frame: pd.DataFrame, predictors: Predictors, used: Bools, problems: Problems) -> None:
    """Refuse a column with nothing in it, and a transform that has no value, such as the log of 0."""
    right = predictors.right
    for name, column in predictors.numbers.items():
        if used.any() and np.isnan(column[used.argmax()]) and np.isnan(column[used]).all():
            problems.add(
                InputError(f"Column '{name}' is empty in every usable row. Leave it out of the formula.")
            )
    for variable in dict.fromkeys(v for term in (*right.terms, right.offsets) for v in term if v.steps):
        if not predictors.numbers.keys() >= set(variable.inputs):
            continue  # it has another fault
        values = {name: predictors.numbers[name].astype(float) for name in variable.inputs}
        undefined = used & ~np.isnan(list(values.values())).any(axis=0)
        undefined &= ~np.isfinite(measure(variable.column, variable.steps, values.__getitem__))
        culprit = min(variable.inputs[::-1], key=lambda name: (values[name][undefined] > 0).all())
        remedy = f"add a constant, as in log({quote_name(variable.column)} + 1)"
        if variable in right.offsets or not is_monotone(variable.steps):
            remedy = "empty the cell" + " to leave the row out" * (variable in right.offsets)
        fault = f"has a value for which {variable.quantity} does not exist"
        with problems.gathered():
            refuse_rows(frame[culprit], undefined, fault, f"Correct it, or {remedy}.")


def _require_suitable(predictors: Predictors, kind: Kind, site: str | None) -> None:
    if not predictors.right.terms:
        why = "".join(f" {note}" for note in predictors.notes)
        raise InputError(f"The formula leaves no predictors.{why} Name at least one after the ~.")
    if predictors.right.strata and not kind.has_time:
        raise InputError("strata(…) belongs to survival models. For this outcome use factor(…) instead.")
    if predictors.right.offsets and kind.has_classes:
        raise InputError(
            "An offset would add the same to every class, and so do nothing. Make it a predictor."
        )
    is_used = site in predictors.numbers or site in predictors.categories
    if is_used and site not in predictors.right.random:
        raise InputError(
            f"Column '{site}' is the site, so the formula cannot use it: a model fitted without a site "
            f"knows nothing about that site. Leave it out, or write (1 | {quote_name(str(site))})."
        )
