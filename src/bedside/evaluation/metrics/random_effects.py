"""Random-effects meta-analysis: REML for the variance between sites, and Hartung and Knapp's interval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import scipy

from bedside.core.arrays import Floats
from bedside.evaluation.metrics.estimates import quantile

# From each site's effect to the mean of what is observed there, and that mean's derivative.
InverseLink: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
_MANY_SITES = 10


@dataclass(frozen=True)
class RandomEffects:
    """Two or more sites' true values, as draws from a normal distribution."""

    mean: float
    tau: float  # the standard deviation between sites
    hartung_knapp: float  # the mean's variance, from the sites' scatter
    wald: float  # the same, from their weights
    effects: Floats  # each site's value, shrunk toward the mean

    @classmethod
    def of(cls, values: Floats, variances: Floats) -> Self:
        between = _reml(values, variances)
        weights = 1 / (variances + between)
        mean = float(np.average(values, weights=weights))
        scatter = float(np.average((values - mean) ** 2, weights=weights)) / (len(values) - 1)
        effects = mean + between * weights * (values - mean)
        return cls(mean, float(np.sqrt(between)), scatter, 1 / weights.sum(), effects)

    @classmethod
    def linked(cls, observed: Floats, precision: Floats, inverse: InverseLink, start: float) -> Self:
        """The same on a link's scale, by penalized quasi-likelihood (Breslow and Clayton).

        An observation's variance is the derivative of its mean, over `precision`. The link is linearized at
        each site's shrunken value. So a large site enters with its own transformed estimate, while a small
        one's weight owes little to its luck, and a site with no events or an AUC of 1 still counts.
        """
        effects = np.full(len(observed), start)
        for limit in 2 * 0.95 ** np.arange(200):  # a shrinking limit on the step ends any cycle
            mean, slope = inverse(effects)
            slope = np.maximum(slope, 1e-12 * slope.max())
            fit = cls.of(effects + (observed - mean) / slope, 1 / (precision * slope))
            if np.abs(step := fit.effects - effects).max() < 1e-7:
                break
            effects = effects + np.clip(step, -limit, limit)
        return fit

    def error(self, inflation: float = 1) -> tuple[float, float]:
        """The mean's variance and degrees of freedom.

        Sites that agree by chance would give Hartung and Knapp's interval no width, so it is never narrower
        than Wald's, whose variance is multiplied by `inflation`. Many sites seldom agree so, and for them the
        whole of that floor would make the interval too wide.
        """
        floor = self.wald * inflation * (0.7 if len(self.effects) >= _MANY_SITES else 1)
        options = [(self.hartung_knapp, len(self.effects) - 1.0), (floor, np.inf)]
        return max(options, key=lambda option: option[0] * quantile(option[1]) ** 2)

    def confidence(self, inflation: float = 1) -> Floats:
        """The ends of the mean's 95% interval."""
        variance, df = self.error(inflation)
        return self._around(quantile(df) * np.sqrt(variance))

    def prediction(self, inflation: float = 1) -> Floats:
        """The ends of the 95% interval for a new site's true value."""
        reach = np.hypot(quantile(len(self.effects) - 1) * self.tau, np.ptp(self.confidence(inflation)) / 2)
        return self._around(reach)

    def _around(self, reach: float) -> Floats:
        return np.array([self.mean - reach, self.mean + reach])


def _reml(values: Floats, variances: Floats) -> float:
    """The variance between sites. Unequal sites can give the likelihood two peaks, so a grid comes first."""
    if (widest := float(np.ptp(values)) ** 2) == 0:
        return 0.0

    def score(between: float) -> float:
        weights = 1 / (variances + between)
        residuals = values - weights @ values / weights.sum()
        return float(weights**2 @ (residuals**2 + 1 / weights.sum()) - weights.sum())

    grid = np.r_[0, widest * np.logspace(-8, 0, 81)]
    weights = 1 / (variances + grid[:, None])
    total = weights.sum(axis=1)
    squares = (weights * (values - (weights @ values / total)[:, None]) ** 2).sum(axis=1)
    best = int(np.argmax(np.log(weights).sum(axis=1) - np.log(total) - squares))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    if score(low) <= 0 or score(high) >= 0:
        return float(low if score(low) <= 0 else high)
    return float(scipy.optimize.brentq(score, low, high, xtol=1e-12 * high))
