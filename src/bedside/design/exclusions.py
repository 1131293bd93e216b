"""Which rows are used, and how many others each reason left out."""

from collections.abc import Mapping

import numpy as np

from bedside.core.arrays import Bools, Ints
from bedside.core.phrases import count_of, some
from bedside.families.outcomes import Outcome

ZERO_WEIGHT = "a weight of 0"


def outcome_faults(outcome: Outcome) -> dict[str, Bools]:
    return {
        "no outcome": np.isnan(outcome.values),
        "no weight": np.isnan(outcome.weights),
        ZERO_WEIGHT: outcome.weights == 0,
    }


def exclude(faults: Mapping[str, Bools], copies: Ints) -> tuple[Bools, dict[str, int]]:
    """A row counts under the first reason that applies to it."""
    used, left_out = np.ones(len(copies), dtype=bool), {}
    for reason, faulty in faults.items():
        if count := int(copies[used & faulty].sum()):
            left_out[reason] = count
            used &= ~faulty
    return used, left_out


def reasons(left_out: Mapping[str, int]) -> str:
    return some([f"{count:,} with {reason}" for reason, count in left_out.items()])


def left_out_sentence(left_out: Mapping[str, int]) -> str:
    return f"Left out {count_of(sum(left_out.values()), 'row')}: {reasons(left_out)}."
