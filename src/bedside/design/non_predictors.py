"""Which of a table's columns are no predictors, and whether its rows are different patients."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.errors import InputError, Problems
from bedside.core.option_names import option
from bedside.data.checks import has_faulty_numbers, known_values, unusable_reason
from bedside.data.identifiers import identified_by, is_named_as_quantity, numbers_the_rows
from bedside.data.levels import Category, as_category
from bedside.data.names import quote_name, words_of
from bedside.data.origin import level_codes
from bedside.data.screening.groups import Grouping, grouping
from bedside.data.screening.patients import (
    as_patients,
    refuse_stacked_imputations,
    refuse_unfilled_identifiers,
    repeated_patients,
    the_patient,
)
from bedside.data.screening.strays import refuse_strays
from bedside.design.events import known_outcomes
from bedside.design.follow_up import is_follow_up
from bedside.design.formula import OutcomeExpression
from bedside.design.response import Observed
from bedside.design.terms import spell_number
from bedside.families.outcomes import Outcome

INDEPENDENT = "none"  # as the cluster: every row is another patient
_MOST_CODES = 100
_STATUS = re.compile(r"died|dead|death|mortal|event|status|outcome|recur|relapse|readm")


class Identity(NamedTuple):
    """Who the rows are."""

    cluster: str | None = None  # the column that keeps rows together, given or found
    patient: Grouping | None = None  # where patients have several rows
    identifiers: tuple[str, ...] = ()  # every column that tells such patients apart
    found: bool = False  # whether the cluster was not given

    def clusters(self, frame: pd.DataFrame) -> Category | None:
        """Each row's cluster. If that was not asked for, a row that lacks it is a patient alone."""
        if self.cluster is None:
            return None
        if not self.found:
            return as_category(frame[self.cluster])
        _, codes, values = as_patients(frame[self.cluster])
        alone = codes < 0
        return Category(
            np.where(alone, len(values) + np.cumsum(alone) - 1, codes), ("",) * (len(values) + alone.sum())
        )

    @property
    def notes(self) -> list[str]:
        if self.patient is None or not (self.found or self.cluster is None):
            return []
        name, none = self.patient.name, option("cluster", INDEPENDENT)
        if self.found:
            return [
                f"{name} identifies the patients, and some have several rows. Their rows stay together in "
                f"resampling, and intervals allow for that. If each row is another patient, give {none}."
            ]
        return [f"Values of {name} repeat, but the rows are taken as independent, as {none} asks."]


def _identify(
    columns: Mapping[str, pd.Series],
    outcome: Collection[str],
    cluster: str | None,
    passed_over: Collection[str],
    problems: Problems,
) -> Identity:
    """Find the patient in the rows that have an outcome. If patients repeat, they are the cluster."""
    if cluster in (None, INDEPENDENT):
        with problems.gathered():
            refuse_stacked_imputations(columns, passed_over)
    if cluster is None:
        with problems.gathered():
            refuse_unfilled_identifiers(columns, passed_over)
    if cluster == INDEPENDENT and INDEPENDENT in columns:
        problems.add(
            InputError(f"{option('cluster', cluster)} means no clusters, so rename the column '{cluster}'.")
        )
    given = None if cluster == INDEPENDENT else cluster
    candidates = repeated_patients(columns, outcome, set(passed_over) - {given})
    names = tuple(group.name for group in candidates)
    if candidates and cluster is None:
        with problems.gathered():
            patient = the_patient(candidates, columns)
            return Identity(patient.name, patient, names, found=True)
    likeliest = min(candidates, key=lambda group: group.name != given, default=None)
    return Identity(given, likeliest, names)


class Screen(NamedTuple):
    """Judges columns by the rows that have an outcome."""

    columns: Mapping[str, pd.Series]
    outcome: Outcome | None  # None if it could not be read
    expression: OutcomeExpression
    identity: Identity
    as_is: Collection[str]

    def objection(self, name: str, *, named: bool) -> str | None:
        """Why a column is no predictor, in words that follow its name. It takes more if it was `named`."""
        column = self.columns[name]
        if not named and pd.isna(column.array[0]) and column.isna().all():
            return "is empty"
        if name in self.as_is:
            return "holds dates" if column.dtype.kind == "M" else None
        if name in self.identity.identifiers:
            return "identifies the patients"
        if reason := unusable_reason(column):
            return reason
        if self._names_patients(column):
            return "is nearly unique to each patient, as names and record numbers are"
        if not named and column.dtype.kind in "if" and numbers_the_rows(name, known_values(column)):
            return "holds record numbers"
        if not named and self.holds_codes(name) and column.nunique() > _MOST_CODES:
            return "is an identifier with too many values to learn from"
        if not self.outcome or not is_follow_up(column, self.outcome, self.expression.column, named=named):
            return None
        if self._is_visit(column):
            return None
        if self.outcome.kind.has_time:
            return "is a time of follow-up too, which is not known when the prediction is made"
        return (
            "is the time of follow-up, which is not known when the prediction is made. To use it, make it "
            f"part of the outcome, as in Surv({quote_name(name)}, {self.expression.text})"
        )

    def holds_codes(self, name: str) -> bool:
        """Whether a number is an identifier of something that patients share, such as their hospital."""
        column = self.columns[name]
        if name in self.as_is or column.dtype.kind not in "if" or identified_by(name) in (None, "row"):
            return False
        return bool(column.nunique() > 2 and not np.any(column % 1 > 0) and not is_named_as_quantity(name))

    def refuse_strays(
        self, predictors: Iterable[str], ranges: Mapping[str, tuple[float, float]] = {}
    ) -> None:
        """In the outcome and these numbers. A value within a column's known range is real."""
        expression = self.expression
        names = [*expression.columns, *predictors]
        labels = level_codes(self.columns[expression.column])

        def is_real(name: str, value: float) -> bool:
            low, high = ranges.get(name, (np.nan, np.nan))
            return low <= value <= high or (
                name == expression.column
                and not {spell_number(value), labels.get(value)}.isdisjoint(expression.named_values)
            )

        # A death cannot be −1, though a change can.
        is_status = expression.time is not None or _STATUS.search(words_of(expression.column))
        checked = {name: self.columns[name] for name in names if name not in self.as_is}
        if expression.column in checked:
            checked[expression.column] = known_outcomes(checked[expression.column], expression)[0]
        refuse_strays(checked, is_real, never_negative=[expression.column] if is_status else [])

    def _names_patients(self, column: pd.Series) -> bool:
        patient = self.identity.patient
        if patient is None or not (identified_by(column.name) or column.dtype.kind == "O"):
            return False
        levels = column.nunique()
        if levels < max(0.8 * len(patient.values), 10) or has_faulty_numbers(column):
            return False
        return grouping(column).lies_within(patient) or patient.lies_within(grouping(column))

    def _is_visit(self, column: pd.Series) -> bool:
        """Where patients repeat, a time may be that of a visit."""
        patient = self.identity.patient
        if patient is None or patient.size <= 2:
            return False
        return bool(column.iloc[:2000].groupby(patient.codes[:2000]).nunique().mean() > 1.5)


def screen_rows(
    columns: Mapping[str, pd.Series],
    expression: OutcomeExpression,
    observed: Observed | None,
    cluster: str | None,
    reserved: Collection[str],
    as_is: Collection[str],
    problems: Problems,
) -> Screen:
    """A screen for the rows that have an outcome; for all of them, if the outcome could not be read."""
    outcome = None
    if observed and (usable := observed.usable).any():
        outcome = observed.outcome.take(usable)
        columns = columns if usable.all() else {name: column[usable] for name, column in columns.items()}
    identity = _identify(columns, expression.columns, cluster, [*reserved, *as_is], problems)
    return Screen(columns, outcome, expression, identity, as_is)
