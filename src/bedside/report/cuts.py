"""The cuts of an ordinal outcome, or the classes, that are shown, and what they are called."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bedside.families.outcomes import Outcome
from bedside.report.results import Results

MOST_CUTS = 6
FEW_CUTS = 4


def shown_cuts(results: Results) -> list[int]:
    """The level that each cut starts at. Of many, those nearest to equal shares of the patients.

    Classes have no cuts, and the largest of them stand in.
    """
    outcome = results.outcome
    sizes = np.bincount(outcome.values.astype(int), minlength=len(outcome.levels))
    if outcome.kind.has_classes:
        return sorted(np.argsort(-sizes, kind="stable")[:MOST_CUTS].tolist())
    cuts, below = np.arange(1, len(sizes)), np.cumsum(sizes)[:-1]
    if len(cuts) > MOST_CUTS:
        wanted = sizes.sum() * np.arange(1, FEW_CUTS + 1) / (FEW_CUTS + 1)
        cuts = cuts[np.unique(np.abs(below - wanted[:, None]).argmin(axis=1))]
    return [int(cut) for cut in cuts]


def shown_classes(results: Results) -> list[tuple[str, str, str | None]]:
    """For a figure that is drawn for each: what its file's name and its title end in, and the class."""
    if not results.outcome.kind.has_classes:
        return [("", "", None)]
    levels = results.outcome.levels
    return [(f"-{k + 1}", f": {levels[k]}", levels[k]) for k in shown_cuts(results)]


def main_cut(results: Results) -> int:
    """For a figure that has room for one: a middle cut, or the largest class."""
    if results.outcome.kind.has_classes:
        return int(np.bincount(results.outcome.values.astype(int)).argmax())
    return shown_cuts(results)[len(shown_cuts(results)) // 2]


def event_at(outcome: Outcome, level: int) -> str:
    """In words, the event of `Sample.dichotomized`."""
    return outcome.levels[level] if outcome.kind.has_classes else from_level(outcome.levels, level)


def from_level(levels: Sequence[str], start: int) -> str:
    """The levels from this one up: `moderate or severe`. Only the user knows whether up is worse."""
    *others, last = levels[start:]
    if len(others) > 2:
        return f"{others[0]} or more" if _are_numbers(levels) else f"any level from {others[0]} to {last}"
    return " or ".join(filter(None, [", ".join(others), last]))


def run_of_levels(levels: Sequence[str], start: int, stop: int) -> str:
    """Neighbouring levels, taken together. The furthest number may be one patient's, and is not named."""
    first, last = levels[start], levels[stop - 1]
    if first == last:
        return first
    if _are_numbers(levels) and (start == 0 or stop == len(levels)):
        return f"{first} or more" if start else f"{last} or less"
    return f"{first} to {last}"


def _are_numbers(levels: Sequence[str]) -> bool:
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    return bool(numbers.notna().all() and numbers.is_monotonic_increasing)
