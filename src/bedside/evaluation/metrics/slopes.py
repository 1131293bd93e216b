"""Each family's regression on one covariate and an offset, with an intercept or baseline for each group.

Each has one coefficient of interest, and needs its rows' scores for their influence. So each is a few
lines of Newton's method, which stay quick with hundreds of folds or splits.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_banded
from scipy.special import betaln, digamma, expit, log_expit, logit, polygamma

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Ties
from bedside.core.sums import from_the_end, totals
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, ratio
from bedside.families.outcomes import Outcome

SEPARATED = "The predictions separate the outcomes perfectly, so the slope has no finite value."
_NO_OTHERS = np.empty(0)


class Regression(NamedTuple):
    outcome: Outcome
    x: Floats  # centred in each group
    offset: Floats
    groups: Ints  # numbered from 0
    ties: Ties


class Likelihood(NamedTuple):
    """At one value of the coefficient. Its scores and information are net of any other parameters'."""

    loglik: float
    scores: Floats  # a term for each row, with its weight
    information: float
    others: Floats = _NO_OTHERS  # Newton's step for the parameters that are not at their best already

    @property
    def step(self) -> Floats:
        return np.append(self.scores.sum() / self.information, self.others)


def logistic_intercept(outcome: Outcome, offset: Floats) -> Statistic:
    return _maximize(lambda at: _bernoulli(outcome.values, outcome.weights, offset + at[0]), np.zeros(1))


def _linear(data: Regression) -> Statistic:
    weights, x = data.outcome.weights, data.x
    return ratio(
        weights * x * centre(data.outcome.values - data.offset, weights, data.groups), weights * x**2
    )


def _poisson(data: Regression) -> Statistic:
    y, weights, x, groups = data.outcome.values, data.outcome.weights, data.x, data.groups
    if any((s >= group_max(s, groups))[y > 0].all() for s in (x, -x)):
        raise NotEstimable(SEPARATED)

    def likelihood(at: Floats) -> Likelihood:
        eta = _poisson_eta(data, at[0])
        mu = np.exp(eta)
        z = centre(x, weights * mu, groups)
        return Likelihood(
            float(weights @ (y * eta - mu)), weights * (y - mu) * z, float(weights @ (mu * z**2))
        )

    # Counts are often overdispersed, and then Poisson's own variance is too small.
    return replace(_maximize(likelihood, np.ones(1)), model_variance=np.nan)


def _poisson_eta(data: Regression, slope: float) -> Floats:
    """With the groups' intercepts at their best for this slope."""
    y, weights, groups = data.outcome.values, data.outcome.weights, data.groups
    eta = slope * data.x + data.offset
    eta -= group_max(eta, groups)
    eta += np.log(np.bincount(groups, weights * y) / np.bincount(groups, weights * np.exp(eta)))[groups]
    return eta


def _negative_binomial(data: Regression) -> Statistic:
    """θ is estimated anew, as by R's `glm.nb`. The parameters are the slope, log θ and the intercepts."""
    y, weights, x, groups = data.outcome.values, data.outcome.weights, data.x, data.groups
    poisson = _poisson(data)
    start = _poisson_eta(data, poisson.value)
    excess = weights @ ((y - np.exp(start)) ** 2 - y) / (weights @ np.exp(2 * start))  # 1/θ, by moments
    if excess < 1e-9:
        return poisson
    counts, position = np.unique(y, return_inverse=True)  # the gamma functions are slow, and counts repeat

    def likelihood(at: Floats) -> Likelihood:
        theta, eta = np.exp(at[1]), start + (at[0] - poisson.value) * x + at[2:][groups]
        mu = np.exp(eta)
        growth, residual = np.log1p(mu / theta), (y - mu) / (theta + mu)
        ways = (-betaln(theta, counts + 1) - np.log(theta + counts))[position]
        loglik = weights @ (ways + y * (eta - at[1]) - (y + theta) * growth)
        score, curvature = weights * theta * residual, weights * theta * mu * (theta + y) / (theta + mu) ** 2
        first = (digamma(counts + theta) - digamma(theta))[position] - growth - residual
        second = (polygamma(1, counts + theta) - polygamma(1, theta))[position]
        second += (mu / theta + residual) / (theta + mu)
        cross = -score * mu / (theta + mu)

        # Take out what the intercepts account for, and then what log θ does.
        total = np.bincount(groups, curvature)
        drift, with_x, with_theta = (np.bincount(groups, v) / total for v in (score, curvature * x, cross))
        z, theta_scores = x - with_x[groups], weights * theta * first - score * with_theta[groups]
        own, shared = curvature @ z**2, cross @ z
        bend = -weights @ (theta**2 * second + theta * first) - total @ with_theta**2
        # Far from its maximum the likelihood need not be concave in log θ. There, take short steps uphill.
        bend = max(bend, abs(theta_scores.sum()), 1.1 * shared**2 / own)
        scores, information = score * z - shared / bend * theta_scores, own - shared**2 / bend
        step = scores.sum() / information
        theta_step = (theta_scores.sum() - shared * step) / bend
        others = np.append(theta_step, drift - with_x * step - with_theta * theta_step)
        return Likelihood(loglik, scores, information, others)

    guess = np.r_[poisson.value, -np.log(excess), np.zeros(groups.max() + 1)]
    return replace(_maximize(likelihood, guess), model_variance=np.nan)


def _logistic(data: Regression) -> Statistic:
    y, weights, x, groups = data.outcome.values, data.outcome.weights, data.x, data.groups
    if any((s >= group_max(np.where(y == 0, s, -np.inf), groups))[y == 1].all() for s in (x, -x)):
        raise NotEstimable(SEPARATED)
    events, offset = np.bincount(groups, weights * y), centre(data.offset, weights, groups)
    intercepts = logit(events / np.bincount(groups, weights))

    def likelihood(at: Floats) -> Likelihood:
        """With the groups' intercepts at their best for this slope."""
        eta = at[0] * x + offset
        for limit in 4 * 0.9 ** np.arange(200):  # a shrinking limit on the step ends any cycle
            risk = expit(intercepts[groups] + eta)
            curvature = weights * risk * (1 - risk) + 1e-300
            gradient = events - np.bincount(groups, weights * risk)
            information = np.bincount(groups, curvature)
            step = np.clip(gradient, -limit * information, limit * information) / information
            intercepts[:] += step
            if np.abs(step).max() < 1e-9:
                break
        rows, z = _bernoulli(y, weights, intercepts[groups] + eta), centre(x, curvature, groups)
        return Likelihood(rows.loglik, rows.scores * z, curvature @ z**2)

    return _maximize(likelihood, np.zeros(1))


def _bernoulli(y: Floats, weights: Floats, eta: Floats) -> Likelihood:
    risk = expit(eta)
    loglik = weights @ log_expit((2 * y - 1) * eta)
    return Likelihood(loglik, weights * (y - risk), weights @ (risk * (1 - risk)))


def _proportional_odds(data: Regression) -> Statistic:
    """A cell is a level that occurs in a group. The parameters are the slope and each cell's upper cut."""
    weights, x, levels = data.outcome.weights, data.x, len(data.outcome.levels)
    cells, cell = np.unique(data.groups * levels + data.outcome.values.astype(np.int64), return_inverse=True)
    group, offset = cells // levels, centre(data.offset, weights, data.groups)
    top = np.append(np.diff(group) > 0, True)  # a group's highest level has no upper cut
    bottom = np.roll(top, 1)
    member = np.unique(cell, return_index=True)[1]
    if any(
        (group_max(s, cell)[member] <= -np.roll(group_max(-s, cell)[member], -1))[~top].all() for s in (x, -x)
    ):
        raise NotEstimable(SEPARATED)

    def by_cut(from_below: Floats, from_above: Floats) -> Floats:
        return np.where(top, 0.0, np.bincount(cell, from_below) + np.roll(np.bincount(cell, from_above), -1))

    def likelihood(at: Floats) -> Likelihood:
        eta, cuts = at[0] * x + offset, at[1:]
        upper = np.where(top, np.inf, cuts)[cell] - eta
        lower = np.where(bottom, -np.inf, np.roll(cuts, 1))[cell] - eta
        loglik = weights @ (log_expit(upper) + log_expit(-lower) + np.log(-np.expm1(lower - upper)))
        odds = 1 / np.expm1(upper - lower)
        up, down = weights * (expit(-upper) + odds), -weights * (expit(lower) + odds)  # the cuts' scores
        above, below = (weights * expit(end) * expit(-end) for end in (upper, lower))
        link = weights * odds * (1 + odds)

        # Each cut meets only its neighbours, so their information is tridiagonal.
        beside = -np.bincount(cell, link)
        bands = np.array([beside, by_cut(above + link, below + link) + top, np.roll(beside, -1)])
        cross = by_cut(above * x, below * x)
        sides = np.column_stack([by_cut(up, down), cross])
        drift, with_x = solve_banded((1, 1), bands, sides, check_finite=False).T
        scores = up * (with_x[cell] - x) + down * (with_x[cell - 1] - x)
        information = (above + below) @ x**2 - cross @ with_x
        return Likelihood(loglik, scores, information, drift + with_x * scores.sum() / information)

    share = np.bincount(cell, weights) / np.bincount(data.groups, weights)[group]
    return _maximize(likelihood, np.append(0, logit(np.where(top, 0.5, np.cumsum(share) - group))))


def _cox(data: Regression) -> Statistic:
    groups = np.split(np.argsort(data.groups, kind="stable"), np.cumsum(np.bincount(data.groups))[:-1])
    strata = [_RiskSets(data, rows) for rows in groups]
    if any(all(stratum.separated(sign) for stratum in strata) for sign in (1, -1)):
        raise NotEstimable(SEPARATED)
    back = np.argsort(np.concatenate(groups))

    def likelihood(at: Floats) -> Likelihood:
        logliks, scores, informations, _ = zip(*(stratum.at(at[0]) for stratum in strata), strict=True)
        return Likelihood(sum(logliks), np.concatenate(scores)[back], sum(informations))

    return _maximize(likelihood, np.ones(1))


class _RiskSets:
    """One stratum of a Cox model with one covariate."""

    def __init__(self, data: Regression, rows: Ints) -> None:
        outcome = data.outcome.take(rows)
        time, died, weights = outcome.values, outcome.event, outcome.weights
        self.died, self.weights, self.x, self.offset = died, weights, data.x[rows], data.offset[rows]
        times, deaths = np.unique(time[died], return_counts=True)
        self.last = np.searchsorted(times, time, side="right")  # how many death times a row is at risk for
        # Efron's rule has a term for each death: the l-th of d tied deaths sees l/d of them gone.
        self.time = np.repeat(np.arange(1, len(times) + 1), deaths)
        tied = deaths[self.time - 1]
        self.gone = (np.arange(len(self.time)) - np.searchsorted(self.time, self.time)) / tied
        self.gone *= data.ties == "efron"
        self.weight = np.bincount(self.last, weights * died)[self.time] / tied

    def separated(self, sign: int) -> bool:
        """Whether every death is of a patient at one extreme of those at risk."""
        top = np.full(self.last.max() + 1, -np.inf)
        np.maximum.at(top, self.last, sign * self.x)
        return bool((sign * self.x >= np.maximum.accumulate(top[::-1])[::-1][self.last])[self.died].all())

    def at(self, slope: float) -> Likelihood:
        x, weights, died = self.x, self.weights, self.died
        eta = slope * x + self.offset
        eta -= eta.max()
        hazard = weights * np.exp(eta)
        total = self._at_risk(hazard)
        centre = self._at_risk(hazard * x) / total
        spread = self._at_risk(hazard * x**2) / total - centre**2
        step = self.weight / total
        mean_centre = np.bincount(self.time, centre) / np.maximum(np.bincount(self.time), 1)
        expected = hazard * (x * self._exposure(step) - self._exposure(step * centre))
        scores = weights * died * (x - mean_centre[self.last]) - expected
        return Likelihood(
            float((weights * died) @ eta - self.weight @ np.log(total)), scores, float(self.weight @ spread)
        )

    def _at_risk(self, values: Floats) -> Floats:
        """For each of Efron's terms, the sum over the rows at risk."""
        later = from_the_end(totals(self.last, values))
        sums: Floats = later[self.time] - self.gone * np.bincount(self.last, values * self.died)[self.time]
        return sums

    def _exposure(self, terms: Floats) -> Floats:
        """For each row, the sum over the terms that it is at risk in."""
        missed = self.died * np.bincount(self.time, terms * self.gone)[self.last]
        return np.cumsum(totals(self.time, terms))[self.last] - missed


BY_FAMILY: dict[str, Callable[[Regression], Statistic]] = {
    "gaussian": _linear,
    "binomial": _logistic,
    "poisson": _poisson,
    "negbin": _negative_binomial,
    "ordinal": _proportional_odds,
    "cox": _cox,
}


def _maximize(likelihood: Callable[[Floats], Likelihood], start: Floats) -> Statistic:
    """The first parameter's estimate by Newton's method, halving any step that does not climb."""
    with np.errstate(all="ignore"):  # a step too far may overflow, and is then halved
        point, at = start, likelihood(start)
        step = at.step
        for _ in range(200):
            if not at.information > 0:
                break
            if abs(step[0]) < 1e-8 * max(1, abs(point[0])):
                value = float(point[0] + step[0])
                return Statistic(value, at.scores / at.information, model_variance=1 / at.information)
            try:
                trial = likelihood(point + step)
            except np.linalg.LinAlgError:
                trial = at._replace(loglik=np.nan)
            if np.isfinite(trial.loglik) and trial.loglik >= at.loglik - 1e-12 * abs(at.loglik):
                point, at, step = point + step, trial, trial.step
            else:
                step /= 2
    raise NotEstimable("The regression of the outcome on these predictions has no finite solution.")


def centre(values: Floats, weights: Floats, groups: Ints) -> Floats:
    centred: Floats = values - (np.bincount(groups, weights * values) / np.bincount(groups, weights))[groups]
    return centred


def group_max(values: Floats, groups: Ints) -> Floats:
    top = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(top, groups, values)
    return top[groups]
