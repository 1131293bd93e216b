"""Predictors that give the outcome away, as a cause of death does by being blank for the living."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bedside.core.arrays import Floats
from bedside.core.findings import LEVEL, Check, Flag, Giveaways, NearGiveaways
from bedside.design.compact import written_out
from bedside.design.design import Design
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.models.inference.checks.assumptions import Terms
from bedside.models.inference.fit import Fit

_NEARLY = 0.9  # an AUC, or a rank correlation
_MOST_ROWS = 5_000


def giveaways(fit: Fit, design: Design) -> list[Check]:
    """Selected flags that mark many patients who all have the event, or who all lack it.

    A penalty keeps such a flag's coefficient finite, and validation confirms it, so nothing else shows it.
    A score's band of a measurement is no such flag, since it was cut to suit these very outcomes.
    """
    if not fit.outcome.kind.has_event:
        return []
    event, found, names = fit.outcome.event, [], design.names
    for j in np.flatnonzero(fit.coef).tolist():
        if any(part.band and design.numbers[part.column].distinct > 2 for part in design.columns[j].parts):
            continue
        x = written_out(fit.X[:, j : j + 1])[:, 0]
        sides = x == x.max(), x == x.min()
        if not np.all(sides[0] ^ sides[1]):
            continue
        for side in sides:
            events, rows = event[side], int(side.sum())
            chance = np.mean(event == events[0]) ** rows
            if np.all(events == events[0]) and chance < LEVEL / len(names):
                found.append(Flag(rows, bool(events[0]), side is sides[0], names[j]))
    return [Giveaways("outcome given away", False, sorted(found, reverse=True))] if found else []


def near_giveaways(fit: Fit, terms: Terms) -> list[Check]:
    """Terms that alone all but order the outcomes, as a length of follow-up or a copy of the outcome does."""
    rows = np.arange(0, len(fit.outcome), len(fit.outcome) // _MOST_ROWS + 1)
    outcome, found = fit.outcome.take(rows), []
    order, selected = _ranks(outcome.values), fit.selected
    for name, own in terms.items():
        if selected[own := np.asarray(own, int)].any():
            effects = fit.X[:, own][rows] @ np.atleast_2d(fit.coef)[:, own].T
            if outcome.kind.has_classes:
                measure, value, correlation = _agreement_with_classes(effects, outcome)
            else:
                measure, value, correlation = max(_agreement(_ranks(x), order, outcome) for x in effects.T)
            # In a small table, one of many predictors does as well by chance.
            beyond_chance = correlation * np.sqrt(len(rows) - len(own)) > -ndtri(0.001 / len(terms))
            if value >= _NEARLY and beyond_chance:
                found.append((value, name, measure))
    return [NearGiveaways("outcome nearly given", False, sorted(found, reverse=True))] if found else []


def _ranks(values: Floats) -> Floats:
    return np.asarray(pd.Series(values).rank())


def _agreement_with_classes(effects: Floats, outcome: Outcome) -> tuple[str, float, float]:
    """The mean over each two classes, of how the term's effect on their odds tells them apart."""
    effects, found = np.pad(effects, [(0, 0), (1, 0)]), []
    for j, k in combinations(np.unique(outcome.values).astype(int), 2):
        rows = np.isin(outcome.values, (j, k))
        pair = Outcome(Kind.BINARY, (outcome.values[rows] == k).astype(float), outcome.weights[rows])
        found.append(_agreement(_ranks(effects[rows, k] - effects[rows, j]), pair.values, pair)[1:])
    auc, correlation = np.mean(found or [(0.5, 0)], axis=0).tolist()
    return "AUC", auc, correlation * np.sqrt(2 / effects.shape[1])  # each pair has only some of the rows


def _agreement(ranks: Floats, order: Floats, outcome: Outcome) -> tuple[str, float, float]:
    """The measure's name and value, and the rank correlation behind it. `order` ranks the outcome."""

    def correlation(values: Floats) -> float:
        varies = np.ptp(ranks) > 0 and np.ptp(values) > 0
        return abs(float(np.corrcoef(ranks, values)[0, 1])) if varies else 0.0

    likeness = correlation(order)
    by_value = "rank correlation", likeness, likeness
    if not outcome.kind.has_event or outcome.event.all() or not outcome.event.any():
        return by_value
    event = outcome.event
    auc = 0.5 + abs(ranks[event].mean() - ranks[~event].mean()) / len(ranks)
    by_event = "AUC", float(auc), correlation(event.astype(float))
    return by_value if outcome.kind.has_time and likeness > auc else by_event
