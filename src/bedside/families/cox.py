"""Cox's partial likelihood, with strata, and with Efron's or Breslow's rule for ties.

The solver sorts rows by stratum and then from the latest time to the earliest, with the deaths last among
ties. A running sum then gives each risk set. Efron's l-th of d tied deaths sees the share l/d of the sum
just before these deaths, and the rest of the sum just after them.
"""

from functools import cached_property

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.compiling import compiled, entry
from bedside.core.elementary import exp, log
from bedside.core.sums import from_the_end, group_max, totals
from bedside.core.vectors import fill
from bedside.families.base import Family
from bedside.families.derivatives import Derivatives
from bedside.families.kernel_contract import CURVE, EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood, NothingToFit
from bedside.families.links import CLOGLOG
from bedside.families.risk_sets import RiskSets, tied_deaths

_BEFORE, _AFTER, _STRATUM_ENDS = range(3)  # the lists in `rows`
_SHARE, _WEIGHT = range(2)  # the table's, with a value for each death
_RISK, _HAZARD, _RUNNING, _RECIPROCAL, _PER_DEATH = range(5)  # the memory's

_SMALLEST_RISK_SET = 1e-280  # of a stratum's highest risk; smaller ones have lost their digits


@compiled
def _sum_at_risk(response: PackedOutcome, values: Floats, out: Floats) -> None:
    """For each death, the sum of the values over its risk set."""
    index, running = response.rows, response.memory[_RUNNING]
    start = 0
    for end in index[_STRATUM_ENDS]:
        part, sums, total = values[start:end], running[start:end], 0.0
        for i in range(len(part)):
            total += part[i]
            sums[i] = total
        start = end
        if end == len(values):
            break
    running[len(values)] = 0.0
    before, after, share = index[_BEFORE], index[_AFTER], response.table[_SHARE]
    for e in range(len(share)):
        out[e] = share[e] * running[before[e]] + (1 - share[e]) * running[after[e]]


@compiled
def _sum_over_deaths(response: PackedOutcome, values: Floats, out: Floats) -> None:
    """For each row, the sum of the values over the deaths at which it was at risk: the transpose."""
    index, steps = response.rows, response.memory[_RUNNING]
    before, after, share = index[_BEFORE], index[_AFTER], response.table[_SHARE]
    fill(steps, 0.0)
    for e in range(len(share)):
        steps[before[e]] += share[e] * values[e]
        steps[after[e]] += (1 - share[e]) * values[e]
    start = 0
    for end in index[_STRATUM_ENDS]:
        part, sums, total = steps[start:end], out[start:end], 0.0
        for back in range(len(part)):
            i = np.uint64(len(part) - 1 - back)
            total += part[i]
            sums[i] = total
        start = end
        if end == len(out):
            break


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    died, weights, memory, n = response.y, response.weights, response.memory, len(eta)
    risk, hazard, reciprocal = memory[_RISK, :n], memory[_HAZARD, :n], memory[_RECIPROCAL]
    per_death, death_weight = memory[_PER_DEATH], response.table[_WEIGHT]
    start = 0
    for end in response.rows[_STRATUM_ENDS]:
        part, centred, highest = eta[start:end], score[start:end], -np.inf
        for i in range(len(part)):
            highest = part[i] if part[i] > highest else highest
        for i in range(len(part)):
            centred[i] = part[i] - highest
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
def _curve(response: PackedOutcome, step: Floats, own_step: Floats, out: Floats, own_out: Floats) -> None:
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


class CoxLikelihood(Likelihood):
    evaluate = _evaluate
    curve = _curve

    @staticmethod
    def invalid(y: Floats) -> tuple[Bools, str]:
        wrong = (y[:, 0] < 0) | ((y[:, 1] != 0) & (y[:, 1] != 1))
        return wrong, "A time must be 0 or more, and an event must be 0 or 1"

    @staticmethod
    def order(y: Floats, strata: Ints | None) -> Ints:
        return np.lexsort((y[:, 1], -y[:, 0]) if strata is None else (y[:, 1], -y[:, 0], strata))

    @cached_property
    def response(self) -> PackedOutcome:
        n, time, died = len(self.y), self.y[:, 0], self.y[:, 1].copy()
        opens = np.zeros(n, bool)  # a stratum
        opens[0] = True
        if self.strata is not None:
            opens[1:] = self.strata[1:] != self.strata[:-1]
        rows = np.flatnonzero(died)
        leads = opens[rows] | (time[rows] != time[rows - 1]) | (died[rows - 1] == 0)  # a set of tied deaths
        tie = np.cumsum(leads) - 1
        first, size = rows[leads][tie], np.bincount(tie)[tie]
        ends = np.flatnonzero(opens)[1:]
        index = np.full((3, max(len(rows), len(ends) + 1)), n, np.uint32)
        index[_BEFORE, : len(rows)] = np.where(opens[first], n, first - 1)  # the running sum at n is 0
        index[_AFTER, : len(rows)] = first + size - 1
        index[_STRATUM_ENDS, : len(ends)] = ends
        table = np.array(tied_deaths(tie, self.shares[rows], self.ties))
        return PackedOutcome(died, self.shares, index, table, np.zeros((5, n + 1)))

    def null_intercepts(self, offset: Floats) -> Floats:
        if not self.informative.any():
            raise NothingToFit("There are no events, so there is nothing to predict.")
        return np.empty(0)

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.y[:, 0], self.informative, self.weights, self.strata, self.ties)

    def derivatives(self, eta: Floats, own: Floats) -> "CoxDerivatives":
        return CoxDerivatives(self.sets, self.weights, eta)

    def orderings(self) -> tuple[Ints, Ints]:
        """Together they say that each death has the highest η in its risk set."""
        sets, leader = self.sets, self.sets.leader
        rows, followed = np.flatnonzero(sets.last >= 0), np.flatnonzero(np.diff(sets.stratum) == 0)
        higher = np.r_[leader[sets.last[rows]], sets.deaths, leader[followed]]
        lower = np.r_[rows, leader[sets.set_of_death], leader[followed + 1]]
        return higher[higher != lower], lower[higher != lower]

    @property
    def saturated_loss(self) -> float:
        """Tied deaths share a risk set however well they are predicted."""
        share, weight = self.response.table
        last = self.response.rows[_AFTER, : len(share)]
        return float(weight @ np.log((1 - share) * np.bincount(last, weight)[last]))

    @property
    def informative(self) -> Bools:
        return np.asarray(self.y[:, 1] == 1)

    def curvature(self) -> Floats:
        n, (share, weight) = len(self.y), self.response.table
        before, after = self.response.rows[:_STRATUM_ENDS, : len(share)]
        memory, ends = self.response.memory, self.response.rows[_STRATUM_ENDS]
        risk = memory[_RISK, :n]
        # Each death takes away the square of the row's chance of being the one.
        squares = weight * memory[_RECIPROCAL, : len(share)].clip(max=1e150) ** 2
        kept = squares * (1 - share) ** 2
        steps = totals(after, kept, n + 1) + totals(before, squares - kept, n + 1)
        onward = np.append(from_the_end(steps[:n]), 0)
        within = onward[:n] - onward[ends[np.searchsorted(ends, np.arange(n), side="right")]]
        # Each patient whom a row stands for has an η of their own.
        own_share = risk**2 * within / self.counts
        return np.asarray(np.maximum(risk * memory[_HAZARD, :n] - own_share, 0))

    def intercept(self, own: Floats, shift: Floats) -> Floats:
        return np.zeros(len(own))

    def own(self, intercept: Floats, dispersion: Floats, shift: Floats) -> Floats:
        return np.empty((len(shift), 0))

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        return -self.total * (loss + float(self.response.table[_WEIGHT].sum() * np.log(self.total)))


class CoxDerivatives(Derivatives):
    def __init__(self, sets: RiskSets, weights: Floats, eta: Floats) -> None:
        top = group_max(np.where(sets.last < 0, -np.inf, eta), sets.row_stratum)
        eta = np.clip(eta - top, -600, 0)  # only complete separation reaches the floor
        self.sets, self.risk, self.died = sets, weights * np.exp(eta), weights[sets.deaths]
        self.total = sets.over_rows_at_risk(self.risk)
        expected = self._expected(np.ones(len(self.total)))
        loglik = self.died @ eta[sets.deaths] - sets.weight @ np.log(self.total)
        super().__init__(float(loglik), np.bincount(sets.deaths, self.died, len(eta)) - expected, expected)

    def curved(self, X: Floats) -> Floats:
        return super().curved(X) - self._expected(self._means(X))

    def gram(self, X: Floats, factor: Floats | None = None) -> Floats:
        """The sum over deaths of X's covariance among those at risk, each times its `factor`."""
        expected, means = self.curvature if factor is None else self._expected(factor), self._means(X)
        weight = self.sets.weight * (1 if factor is None else factor)
        return np.asarray((X.T * expected) @ X - (means.T * weight) @ means)

    def coefficient_scores(self, X: Floats, factor: Floats | None = None) -> Floats:
        """Score residuals of X, or of X times a `factor` that changes from one time of death to the next."""
        sets, means, ones = self.sets, self._means(X), np.ones(len(self.total))
        factor = ones if factor is None else factor
        scores = self._expected((factor * means.T).T) - (self._expected(factor) * X.T).T
        surprise = X[sets.deaths].T - sets.over_ties(means).T / sets.over_ties(ones)
        scores[sets.deaths] += (self.died * factor * surprise).T
        return scores

    def _means(self, X: Floats) -> Floats:
        """For each death, the mean of X among those at risk, weighted by their hazards."""
        return (self.sets.over_rows_at_risk((self.risk * X.T).T).T / self.total).T

    def _expected(self, by_death: Floats) -> Floats:
        """For each row, the sum of `by_death` over the deaths, each times its chance of being this row's."""
        hazard = (by_death.T * (self.sets.weight / self.total)).T
        return (self.risk * self.sets.over_deaths_faced(hazard).T).T


class Cox(Family):
    name, kind, link, likelihood = "cox", Kind.SURVIVAL, CLOGLOG, CoxLikelihood
    title, measure = "Cox regression", "hazard ratio"
    reading = "A hazard ratio above 1 means a higher risk."
    assumption = "proportional hazards"
