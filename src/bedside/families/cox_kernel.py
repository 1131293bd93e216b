"""Cox's partial likelihood and its curvature, compiled for the solver.

The solver sorts rows by stratum and then from the latest time to the earliest, with the deaths last among
ties. A running sum then gives each risk set. Efron's l-th of d tied deaths sees the share l/d of the sum
just before these deaths, and the rest of the sum just after them. An `Amendment` is a second running sum.
"""

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.compiling import compiled, entry
from bedside.core.elementary import exp, log
from bedside.core.sums import from_the_end, totals
from bedside.core.vectors import fill, highest
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.outcomes import EVENT
from bedside.families.risk_sets import amendment, tied_deaths

# The last of each are there only with an amendment.
_BEFORE, _AFTER, _STRATUM_ENDS, _ORDER, _REACH = range(5)  # the lists in `rows`
_SHARE, _WEIGHT, _FACTOR = range(3)  # the table's, with a value for each death
_RISK, _HAZARD, _RUNNING, _RECIPROCAL, _PER_DEATH, _MULTIPLIER, _ADDED = range(7)  # the memory's

_SMALLEST_RISK_SET = 1e-280  # of a stratum's highest risk; smaller ones have lost their digits


def pack(y: Floats, shares: Floats, strata: Ints | None, ties: Ties) -> PackedOutcome:
    n, time, died = len(y), y[:, -2], (y[:, -1] == EVENT).astype(float)
    opens = np.zeros(n, bool)  # a stratum
    opens[0] = True
    if strata is not None:
        opens[1:] = strata[1:] != strata[:-1]
    rows = np.flatnonzero(died)
    leads = opens[rows] | (time[rows] != time[rows - 1]) | (died[rows - 1] == 0)  # a set of tied deaths
    tie = np.cumsum(leads) - 1
    first, size = rows[leads][tie], np.bincount(tie)[tie]
    ends = np.flatnonzero(opens)[1:]
    added = amendment(y, shares, np.cumsum(opens) - 1)
    index = np.full((5, n) if added else (3, max(len(rows), len(ends) + 1)), n, np.uint32)
    index[_BEFORE, : len(rows)] = np.where(opens[first], n, first - 1)  # the running sum at n is 0
    index[_AFTER, : len(rows)] = first + size - 1
    index[_STRATUM_ENDS, : len(ends)] = ends
    table, memory = list(tied_deaths(tie, shares[rows], ties)), np.zeros((7 if added else 5, n + 1))
    if added:
        index[_ORDER], index[_REACH, : len(rows)] = added.order, added.reach[rows]
        memory[_MULTIPLIER, :n] = added.multiplier[added.order]
        table.append(added.factor[rows])
    return PackedOutcome(died, shares, index, np.array(table), memory)


@compiled
def _sum_forwards(response: PackedOutcome, values: Floats, out: Floats) -> None:
    """Running sums within each stratum, and then a 0."""
    start = 0
    for end in response.rows[_STRATUM_ENDS]:
        part, sums, total = values[start:end], out[start:end], 0.0
        for i in range(len(part)):
            total += part[i]
            sums[i] = total
        start = end
        if end == len(values):
            break
    out[len(values)] = 0.0


@compiled
def _sum_backwards(response: PackedOutcome, values: Floats, out: Floats) -> None:
    start = 0
    for end in response.rows[_STRATUM_ENDS]:
        part, sums, total = values[start:end], out[start:end], 0.0
        for back in range(len(part)):
            i = np.uint64(len(part) - 1 - back)
            total += part[i]
            sums[i] = total
        start = end
        if end == len(out):
            break


@compiled
def _sum_at_risk(response: PackedOutcome, values: Floats, out: Floats) -> None:
    """For each death, the sum of the values over its risk set."""
    index, running = response.rows, response.memory[_RUNNING]
    _sum_forwards(response, values, running)
    before, after, share = index[_BEFORE], index[_AFTER], response.table[_SHARE]
    for e in range(len(share)):
        out[e] = share[e] * running[before[e]] + (1 - share[e]) * running[after[e]]
    if len(index) > _ORDER:
        order, reach, factor = index[_ORDER], index[_REACH], response.table[_FACTOR]
        multiplier, added = response.memory[_MULTIPLIER], response.memory[_ADDED, : len(values)]
        for i in range(len(added)):
            added[i] = multiplier[i] * values[order[i]]
        _sum_forwards(response, added, running)
        for e in range(len(factor)):
            out[e] += factor[e] * running[reach[e]]


@compiled
def _sum_over_deaths(response: PackedOutcome, values: Floats, out: Floats) -> None:
    """For each row, the sum of the values over the deaths at which it was at risk: the transpose."""
    index, steps = response.rows, response.memory[_RUNNING]
    before, after, share = index[_BEFORE], index[_AFTER], response.table[_SHARE]
    fill(steps, 0.0)
    for e in range(len(share)):
        steps[before[e]] += share[e] * values[e]
        steps[after[e]] += (1 - share[e]) * values[e]
    _sum_backwards(response, steps, out)
    if len(index) > _ORDER:
        order, reach, factor = index[_ORDER], index[_REACH], response.table[_FACTOR]
        multiplier, added = response.memory[_MULTIPLIER], response.memory[_ADDED, : len(out)]
        fill(steps, 0.0)
        for e in range(len(factor)):
            steps[reach[e]] += factor[e] * values[e]
        _sum_backwards(response, steps, added)
        for i in range(len(added)):
            out[order[i]] += multiplier[i] * added[i]


@entry(EVALUATE)
def evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    died, weights, memory, n = response.y, response.weights, response.memory, len(eta)
    risk, hazard, reciprocal = memory[_RISK, :n], memory[_HAZARD, :n], memory[_RECIPROCAL]
    per_death, death_weight = memory[_PER_DEATH], response.table[_WEIGHT]
    start = 0
    for end in response.rows[_STRATUM_ENDS]:
        part, centred = eta[start:end], score[start:end]
        top = highest(part)
        for i in range(len(part)):
            centred[i] = part[i] - top
        start = end
        if end == n:
            break
    loss = lost = 0.0
    for i in range(n):
        risk[i] = weights[i] * exp(score[i])
        loss -= weights[i] * died[i] * score[i]
    _sum_at_risk(response, risk, per_death)
    for e in range(len(death_weight)):
        at_risk = per_death[e]
        lost += not at_risk > _SMALLEST_RISK_SET
        loss += death_weight[e] * log(at_risk)
        reciprocal[e] = 1 / at_risk
        per_death[e] = death_weight[e] * reciprocal[e]
    _sum_over_deaths(response, per_death, hazard)
    for i in range(n):
        score[i] = weights[i] * died[i] - risk[i] * hazard[i]
    return np.inf if lost else loss


@entry(CURVE)
def curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
    memory, death_weight = response.memory, response.table[_WEIGHT]
    risk, hazard = memory[_RISK], memory[_HAZARD]
    reciprocal, per_death = memory[_RECIPROCAL], memory[_PER_DEATH]
    for i in range(len(out)):
        out[i] = risk[i] * step[i]
    _sum_at_risk(response, out, per_death)
    for e in range(len(death_weight)):
        per_death[e] *= reciprocal[e]  # the step's mean over the risk set
    for e in range(len(death_weight)):
        per_death[e] *= death_weight[e] * reciprocal[e]
    _sum_over_deaths(response, per_death, out)
    for i in range(len(out)):
        out[i] = risk[i] * (hazard[i] * step[i] - out[i])


def saturated_loss(response: PackedOutcome) -> float:
    """Tied deaths share a risk set however well they are predicted."""
    share, weight = response.table[:_FACTOR]
    last = response.rows[_AFTER, : len(share)]
    return float(weight @ np.log((1 - share) * np.bincount(last, weight)[last]))


def share_of_deaths(response: PackedOutcome) -> float:
    return float(response.table[_WEIGHT].sum())


def curvature(response: PackedOutcome, counts: Floats) -> Floats:
    """In each row's η, at the point last evaluated."""
    n, (share, weight), index, memory = (
        len(response.y),
        response.table[:_FACTOR],
        response.rows,
        response.memory,
    )
    before, after = index[:_STRATUM_ENDS, : len(share)]
    ends = index[_STRATUM_ENDS]
    ends = (
        n if ends[0] == n else ends[np.searchsorted(ends, np.arange(n), side="right")]
    )  # of each row's stratum

    def onward(steps: Floats) -> Floats:
        sums = np.concatenate([from_the_end(steps[:n]), [0.0]])
        return np.asarray(sums[:n] - sums[ends])

    # Each death takes away the square of the row's chance of being the one.
    squares = weight * memory[_RECIPROCAL, : len(share)].clip(max=1e150) ** 2
    kept = squares * (1 - share) ** 2
    within = onward(totals(after, kept, n + 1) + totals(before, squares - kept, n + 1))
    if len(index) > _ORDER:
        multiplier = memory[_MULTIPLIER, :n]
        reach = index[_REACH, : len(share)].astype(np.int64)
        steps = totals(reach, squares * response.table[_FACTOR] ** 2, n + 1)
        within[index[_ORDER]] += multiplier * np.abs(multiplier) * onward(steps)
    risk = memory[_RISK, :n]
    # Each patient whom a row stands for has an η of their own.
    return np.asarray(np.maximum(risk * memory[_HAZARD, :n] - risk**2 * within / counts, 0))
