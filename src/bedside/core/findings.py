"""What a study can find, as values that carry their figures. `report/findings.py` has the words for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, dataclass_transform

LEVEL = 0.05  # of every test behind a finding
BASE, ADDED = "base", "added"  # the models without and with further terms


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class _Value:
    """Every subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class Check(_Value):
    """About one model, unless it is a `PatientCheck`. One that is not `ok` is a caution."""

    name: str  # as in checks.csv
    ok: bool | None  # None: it could not be told
    p: float | None = field(default=None, kw_only=True)


class PatientCheck(Check):
    """It holds whichever model is fitted to these patients."""


class RowsLeftOut(PatientCheck):
    lost: Mapping[str, int]  # by reason
    of: int
    fillable: bool


class DividedPatients(PatientCheck):
    column: str


class SharedPatients(PatientCheck):
    removed: float  # the share of the training rows, for belonging to patients of the held-out site


class Clusters(PatientCheck):
    count: int
    needed: int
    confined: Sequence[str]  # terms with a level that fewer than `needed_by_level` clusters have
    needed_by_level: int


class Events(PatientCheck):
    events: float
    others: float
    censored: float | None  # those of the others who were lost before the horizon, if there is one
    needed: int
    competing: float = 0  # those of the others who had a competing event by the horizon


class ClassSizes(PatientCheck):
    short: Sequence[str]  # the classes with fewer patients than are needed
    absent: Sequence[str]
    needed: int


class FollowUp(PatientCheck):
    horizon: float
    at_risk: float
    patients: float


class CompetingEvents(PatientCheck):
    rows: int
    time: float
    kaplan_meier: float
    aalen_johansen: float


class EventsPerParameter(Check):
    count: float
    counted: str  # events, non-events or rows
    parameters: int
    needed: int
    is_private: bool = False  # whether the count, taken from the rows, would leave a small one


class RequiredRows(Check):
    parameters: int
    rows: int
    clusters: int | None
    needed: int | None  # None where the criteria do not apply


class ConstantEffects(Check):
    over_time: bool  # or else over the cuts of an ordinal scale
    by_term: Mapping[str, Any]  # each term's statistic, df and p
    suspects: Sequence[str]  # the clearest first
    departing: Sequence[str] = ()  # the terms whose effects the model lets differ between cuts


class Overdispersion(Check):
    dispersion: float
    sandwich: bool = False  # whether the intervals allow for it


class FittedDispersion(Check):
    theta: float


class ExcessZeros(Check):
    family: str
    observed: float  # the share of the counts that are zero
    expected: float
    zeros: int
    rows: int
    is_external: bool = False


class IdleZeroPart(Check):
    """It adds nothing to the zeros that the count part expects."""


class Untested(Check):
    error: str


class Flag(NamedTuple):
    """The patients with a flag, or without it, who all had the event or all escaped it."""

    patients: int
    event: bool
    present: bool
    column: str


class Giveaways(Check):
    flags: Sequence[Flag]


class NearGiveaways(Check):
    terms: Sequence[tuple[float, str, str]]  # the agreement with the outcome, the term, and the measure


class Separated(Check):
    causes: Sequence[str]
    others: Sequence[str]  # columns that have no finite estimate because of those
    in_a_part: bool = False  # of a count model, which need not predict anyone's count perfectly


class InformativeGaps(Check):
    tested: int
    columns: Sequence[str]  # whose gaps predict the outcome, the clearest first


class OfPart(Check):
    """A check on one of the model's further parts."""

    part: str
    check: Check


class LocalSolution(Check):
    """The penalty is not convex at the chosen tuning."""


class FailedBootstraps(Check):
    failed: int
    drawn: int


class FailedValidation(Check):
    errors: Sequence[str]  # one for each fit that failed
    fits: int
    unscored: int
    held_out: int


class Calibration(Check):
    value: float
    ideal: float  # 0 for an intercept, and 1 for a slope


class Miscalibration(NamedTuple):
    """A slope has no `predicted`. An early risk was observed before the horizon that it is predicted for."""

    measure: Literal["risk", "early risk", "count", "mean", "slope"]
    observed: float
    predicted: float = float("nan")
    cut: str = ""  # a class, or a level of a scale
    or_higher: bool = True


class CalibrationByGroup(Check):
    noun: str  # site or subgroup
    groups: int
    clear: Mapping[str, Miscalibration]  # by group, the clearest first
    untested: Sequence[str] = ()  # the further groups, which could not be tested
    short: Sequence[str] = ()  # those of them that are large, but not followed as far as the horizon
    unnamed: int = 0  # groups too small for a shared file to name, which are in none of these lists


class Recommendation(NamedTuple):
    """Which model of a comparison to use."""

    model: str | None  # None: none is fit for use, since none predicts better than the average outcome
    regression: str | None  # the one that the folder holds: the same, unless a learner won or none is fit
    score: str  # the name of the proper score that they were judged by
    best: str  # by that score; `model` differs if it is as good, and simpler or better calibrated
    # By model. One without a fault is an equal of the best.
    faults: Mapping[str, Literal["uninformative", "worse score", "worse ranking", "miscalibrated"]]


class Winners(NamedTuple):
    """Whether any model of a comparison beat the simplest."""

    simplest: str
    metric: str  # its name
    tests: int  # how many models could be tested against it; several are adjusted by Holm's method
    gains: Mapping[str, float]  # of those that clearly did better
