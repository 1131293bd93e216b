"""The kinds of outcome, in one table. Code asks a kind what it has, and never for its name."""

from enum import StrEnum
from typing import NamedTuple, Self


class Words(NamedTuple):
    """How a report speaks of a kind of outcome."""

    predicts: str
    measures: str  # "We measured …"
    outcome: str = ""  # "The outcome was …"
    pair: str = ""  # what a rank statistic counts: "Given two patients, … 70% of the time"
    level: str = "intercept"  # what recalibration fits anew


_BINARY = Words(
    "risk",
    "discrimination by the area under the ROC curve (AUC) and average precision; overall accuracy by the "
    "Brier score, plain and scaled; calibration by its intercept and slope, a lowess curve and that curve's "
    "mean (ICI) and 90th percentile (E90) distance from the ideal; and usefulness by net benefit",
    outcome="binary",
    pair="one with the event and one without, the model gives the first the higher risk",
)
_SURVIVAL = Words(
    "risk",
    "discrimination by the C-index, Uno's C-index, the time-dependent AUC and average precision; overall "
    "accuracy by the Brier score, plain and scaled; calibration by the ratio of observed to expected risk, "
    "the slope, a lowess curve and that curve's mean (ICI) and 90th percentile (E90) distance from the "
    "ideal; and usefulness by net benefit, all with follow-up to the horizon",
    outcome="the time to an event",
    pair="the model gives the higher risk to the one who has the event sooner",
    level="baseline hazard",
)
_COUNT = Words(
    "count",
    "accuracy by R², the root mean square and mean absolute errors and the log-likelihood, "
    "and calibration by the ratio of observed to expected, the slope and a lowess curve",
)
_CONTINUOUS = _COUNT._replace(predicts="value")
_ORDINAL = Words(
    "probability",
    "discrimination by the C-index, overall accuracy by the ranked probability score, "
    "and calibration at each cut of the scale",
    outcome="ordinal",
    pair="at different levels, the model puts them in the right order",
    level="thresholds",
)
_NOMINAL = Words(
    "probability",
    "discrimination by the polytomous discrimination index (PDI) and each class's AUC against the rest; "
    "overall accuracy by the Brier score and log loss; and each class's calibration by its intercept and "
    "slope and a lowess curve",
    outcome="one of several classes with no order",
    level="intercepts",
)


class Kind(StrEnum):
    """A member equals its name, which is how files and messages spell it."""

    has_event: bool  # the prediction is a risk
    has_time: bool  # with censoring, a horizon and perhaps strata
    has_levels: bool  # the prediction is a chance for each
    is_ordered: bool  # its levels are a scale, with a threshold at each cut
    is_whole: bool  # a count
    words: Words

    # fmt: off
    #                          event  time   levels order  whole  words
    BINARY     = "binary",     True,  False, False, False, False, _BINARY
    SURVIVAL   = "survival",   True,  True,  False, False, False, _SURVIVAL
    COUNT      = "count",      False, False, False, False, True,  _COUNT
    CONTINUOUS = "continuous", False, False, False, False, False, _CONTINUOUS
    ORDINAL    = "ordinal",    False, False, True,  True,  False, _ORDINAL
    NOMINAL    = "nominal",    False, False, True,  False, False, _NOMINAL
    # fmt: on

    def __new__(
        cls, name: str, event: bool, time: bool, levels: bool, order: bool, whole: bool, words: Words
    ) -> Self:
        kind = str.__new__(cls, name)
        kind._value_ = name
        kind.has_event, kind.has_time, kind.has_levels, kind.is_whole = event, time, levels, whole
        kind.is_ordered, kind.words = order, words
        return kind

    @property
    def is_yes_or_no(self) -> bool:
        """Whether every patient either had the event or did not."""
        return self.has_event and not self.has_time

    @property
    def has_classes(self) -> bool:
        """Whether its levels have no order, as a diagnosis has none."""
        return self.has_levels and not self.is_ordered

    @property
    def has_mean(self) -> bool:
        """Whether the prediction is an expected value, on the outcome's own scale."""
        return not (self.has_event or self.has_levels)

    @property
    def is_measured(self) -> bool:
        return self.has_mean and not self.is_whole


WITH_EVENT = tuple(kind for kind in Kind if kind.has_event)
WITH_MEAN = tuple(kind for kind in Kind if kind.has_mean)
