"""The kinds of outcome, in one table. Code asks a kind what it has, and never for its name."""

from enum import StrEnum
from typing import Self


class Kind(StrEnum):
    """A member equals its name, which is how files and messages spell it."""

    has_event: bool  # the prediction is a risk
    has_time: bool  # with censoring, a horizon and perhaps strata
    has_levels: bool  # the prediction is a chance for each
    is_whole: bool  # a count
    predicts: str

    # fmt: off
    #                          event  time   levels whole  predicts
    BINARY     = "binary",     True,  False, False, False, "risk"
    SURVIVAL   = "survival",   True,  True,  False, False, "risk"
    COUNT      = "count",      False, False, False, True,  "count"
    CONTINUOUS = "continuous", False, False, False, False, "value"
    ORDINAL    = "ordinal",    False, False, True,  False, "probability"
    # fmt: on

    def __new__(cls, name: str, event: bool, time: bool, levels: bool, whole: bool, predicts: str) -> Self:
        kind = str.__new__(cls, name)
        kind._value_ = name
        kind.has_event, kind.has_time, kind.has_levels, kind.is_whole = event, time, levels, whole
        kind.predicts = predicts
        return kind

    @property
    def is_yes_or_no(self) -> bool:
        """Whether every patient either had the event or did not."""
        return self.has_event and not self.has_time

    @property
    def has_mean(self) -> bool:
        """Whether the prediction is an expected value, on the outcome's own scale."""
        return not (self.has_event or self.has_levels)

    @property
    def is_measured(self) -> bool:
        return self.has_mean and not self.is_whole


KIND_OF: dict[str, Kind] = {
    "gaussian": Kind.CONTINUOUS,
    "binomial": Kind.BINARY,
    "poisson": Kind.COUNT,
    "negbin": Kind.COUNT,
    "ordinal": Kind.ORDINAL,
    "cox": Kind.SURVIVAL,
}
