"""Predictors that give the outcome away, as a cause of death does by being blank for the living."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import norm, rankdata

from bedside.core.arrays import Floats
from bedside.core.phrases import some
from bedside.families.outcomes import Outcome
from bedside.models.inference.checks import LEVEL, Check, Terms
from bedside.models.inference.fit import Fit

_MOST_NAMED = 5
_NEARLY = 0.9  # an AUC, or a rank correlation
_MOST_ROWS = 5_000


def giveaways(fit: Fit, names: Sequence[str]) -> list[Check]:
    """Selected flags that mark many patients who all have the event, or who all lack it.

    A penalty keeps such a flag's coefficient finite, and validation confirms it, so nothing else shows it.
    """
    if fit.outcome.kind not in ("binary", "survival"):
        return []
    event, found = fit.outcome.event, []
    for j in np.flatnonzero(fit.coef).tolist():
        x = fit.X[:, j]
        sides = x == x.max(), x == x.min()
        if not np.all(sides[0] ^ sides[1]):
            continue
        for side in sides:
            events, rows = event[side], int(side.sum())
            chance = np.mean(event == events[0]) ** rows
            if np.all(events == events[0]) and chance < LEVEL / len(names):
                marked = "with" if side is sides[0] else "without"
                found.append((rows, f"{'all' if events[0] else 'none'} of the {rows:,} {marked} {names[j]}"))
    if not found:
        return []
    listed = some([text for _, text in sorted(found, reverse=True)], _MOST_NAMED)
    message = (
        f"A predictor may give the outcome away. The event occurred in {listed}. If it is recorded, or left "
        "blank, only once the outcome is known, the performance is not real: take it out of the formula."
    )
    return [Check("outcome given away", False, message)]


def near_giveaways(fit: Fit, terms: Terms) -> list[Check]:
    """Terms that alone all but order the outcomes, as a length of follow-up or a copy of the outcome does."""
    rows = np.arange(0, len(fit.X), len(fit.X) // _MOST_ROWS + 1)
    outcome, found = fit.outcome.take(rows), []
    for name, own in terms.items():
        if fit.coef[own := np.asarray(own, int)].any():
            measure, value, correlation = _agreement(
                rankdata(fit.X[np.ix_(rows, own)] @ fit.coef[own]), outcome
            )
            # In a small table, one of many predictors does as well by chance.
            if value >= _NEARLY and correlation * np.sqrt(len(rows) - len(own)) > norm.isf(
                0.001 / len(terms)
            ):
                found.append((value, f"{name} ({measure} {value:.2f})"))
    if not found:
        return []
    listed = some([text for _, text in sorted(found, reverse=True)], _MOST_NAMED)
    message = (
        f"One predictor alone nearly gives the outcome: {listed}. If it is known only after the time of "
        "prediction, the performance is not real: take it out of the formula."
    )
    return [Check("outcome nearly given", False, message)]


def _agreement(ranks: Floats, outcome: Outcome) -> tuple[str, float, float]:
    """The measure's name and value, and the rank correlation behind it."""

    def correlation(values: Floats) -> float:
        varies = np.ptp(ranks) > 0 and np.ptp(values) > 0
        return abs(float(np.corrcoef(ranks, rankdata(values))[0, 1])) if varies else 0.0

    likeness = correlation(outcome.values)
    by_value = "rank correlation", likeness, likeness
    if outcome.kind not in ("binary", "survival") or outcome.event.all() or not outcome.event.any():
        return by_value
    event = outcome.event
    auc = 0.5 + abs(ranks[event].mean() - ranks[~event].mean()) / len(ranks)
    by_event = "AUC", float(auc), correlation(event.astype(float))
    return by_value if outcome.kind == "survival" and likeness > auc else by_event
