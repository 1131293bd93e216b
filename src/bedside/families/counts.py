"""Each patient's distribution of a count: a chance of zero, and a negative binomial's shape above it.

That describes every count family. A zero-inflated count is a hurdle with another chance of zero.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, expit, gammainc, log_expit, logsumexp

from bedside.core.arrays import Bools, Floats, Ints
from bedside.families.predictions import Predictions

LIKELY = (0.05, 0.95)


def log_chance_of_zero(mu: Floats, theta: Floats | float) -> Floats:
    """The negative binomial's, or Poisson's where θ is not finite."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(theta), -theta * np.log1p(mu / theta), -mu)


class Counts(NamedTuple):
    mu: Floats  # the negative binomial's own mean
    theta: Floats
    log_odds: Floats  # of a count above zero

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        """A model with a zero part gives all three as its dispersion."""
        spread = predictions.dispersion
        return cls(*spread.T) if spread.ndim == 2 else cls.plain(predictions.value, spread)

    @classmethod
    def plain(cls, mu: Floats, theta: Floats) -> Self:
        none = log_chance_of_zero(mu, theta)
        with np.errstate(divide="ignore"):
            return cls(mu, theta, np.log(-np.expm1(none)) - none)

    @classmethod
    def averaged(cls, copies: Sequence[Self]) -> Self:
        """Over imputations: the mean chance of zero, and the mean μ given a count above it."""
        logs = log_expit([[each.log_odds, -each.log_odds] for each in copies])
        above, zero = logsumexp(logs, axis=0)
        mu = np.sum(np.exp(logs[:, 0] - above) * [each.mu for each in copies], axis=0)
        return cls(mu, copies[0].theta, above - zero)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(each[rows] for each in self))

    @property
    def zero(self) -> Floats:
        return np.asarray(expit(-self.log_odds))

    @property
    def log_scale(self) -> Floats:
        """Of what the negative binomial's chances of 1, 2, … are multiplied by."""
        rest = -np.expm1(log_chance_of_zero(self.mu, self.theta) - 1e-300)
        return np.asarray(log_expit(self.log_odds) - np.log(rest))

    @property
    def mean(self) -> Floats:
        return np.asarray(np.exp(self.log_scale) * self.mu)

    def above(self, count: Floats | float) -> Floats:
        """The chance of a higher count than this one."""
        least, mu, theta = np.broadcast_arrays(count + 1, self.mu, self.theta)
        tail, spread = np.empty(len(mu)), np.isfinite(theta)
        # Not by `where=`, under which SciPy 1.17's gammainc reads and writes in the wrong places.
        tail[spread] = betainc(least[spread], theta[spread], (mu / (mu + theta))[spread])
        tail[~spread] = gammainc(least[~spread], mu[~spread])
        return np.asarray(np.exp(self.log_scale) * tail)

    def quantile(self, share: float) -> Floats:
        """The lowest count with this share at or below it: by doubling from the mean, and then by halving."""
        low = np.zeros(len(self.mu))
        high = np.where(self.zero >= share, 0, np.where(self.mean < 1e15, np.inf, np.nan))
        while len(rows := np.flatnonzero(high - low > 1)):
            own, halfway = self.take(rows), (low[rows] + high[rows]) / 2
            guess = np.ceil(np.where(np.isinf(halfway), np.maximum(2 * low[rows], own.mu + 1e-9), halfway))
            is_short = (own.above(guess) > 1 - share) & (guess < 2**52)
            low[rows[is_short]], high[rows[~is_short]] = guess[is_short], guess[~is_short]
        return high
