"""Standard errors, and the intervals and tests that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.sums import Groups
from bedside.families.derivatives import Derivatives
from bedside.families.outcomes import Outcome
from bedside.families.weights import are_counts, row_counts
from bedside.models.inference.fit import Fit, inverse_root, leaving_alone, moved
from bedside.models.inference.separation import find_separation


@dataclass(frozen=True)
class Covariance:
    """Over the intercepts and then the coefficients."""

    root: Floats  # times its transpose, the covariance of whatever the data do determine
    unknown: Bools  # which have no finite estimate
    df: float  # of the t distribution; ∞ is the normal
    overdispersed: bool = False  # a sandwich, because the counts vary more than Poisson's
    own_df: Floats | None = None  # each estimate's, where some rest on few of the patients
    theta: Floats | None = None  # the root's row for log θ

    def of(self, places: Ints | slice) -> Self:
        """Some of the estimates."""
        own_df = None if self.own_df is None else self.own_df[places]
        return replace(self, root=self.root[places], unknown=self.unknown[places], own_df=own_df)

    @property
    def interval(self) -> str:
        return "95% confidence interval" + " from sandwich errors" * self.overdispersed

    @property
    def se(self) -> Floats:
        return np.where(self.unknown, np.nan, np.linalg.norm(self.root, axis=1))


@dataclass(frozen=True)
class Test:
    statistic: float  # on the scale of χ²
    df: int
    p: float  # NaN when the test cannot be done

    @classmethod
    def of(cls, statistic: float, df: int, error_df: float) -> Self:
        """By χ², or by F where one column would get t."""
        size = np.maximum(statistic, 0) if df else np.float64(np.nan)
        p = chdtrc(df, size) if np.isinf(error_df) else fdtrc(df, error_df, size / df)
        return cls(statistic, df, float(p))


def independent_units(outcome: Outcome, clusters: Ints | None) -> Ints | None:
    """Each row's cluster, numbered from 0, or −1 if it has no weight. Under sampling weights each row is
    its own. None means that the likelihood's own variance holds."""
    if clusters is None and are_counts(outcome.weights):
        return None
    present = np.flatnonzero(outcome.weights > 0)
    units = np.full(len(outcome), -1)
    units[present] = np.unique(present if clusters is None else clusters[present], return_inverse=True)[1]
    return units


def sandwich_units(fit: Fit, clusters: Ints | None) -> Ints | None:
    """The same, but a family that has no true likelihood takes each row as a unit."""
    if clusters is None and families.family(fit.family).needs_sandwich:
        clusters = np.arange(len(fit.X))
    return independent_units(fit.outcome, clusters)


def unit_scores(fit: Fit, at: Derivatives, clusters: Ints | None) -> tuple[Floats, float] | None:
    """The scores whose squares fill the sandwich, if one is needed, and its degrees of freedom.

    G clusters or sampled rows get the factor G/(G − 1). Fine and Gray's own sandwich has none.
    """
    if (units := sandwich_units(fit, clusters)) is None:
        return None
    scores = sum_by_unit(at.row_scores(fit.X), units)
    if independent_units(fit.outcome, clusters) is None:  # a whole weight repeats its row
        return scores / np.sqrt(sum_by_unit(fit.outcome.weights, units))[:, None], np.inf
    df = len(scores) - 1
    return scores * np.sqrt((df + 1) / df if df else np.nan), df


def sum_by_unit(rows: Floats, units: Ints) -> Floats:
    return Groups(units, units.max() + 1).sum(rows)


def residual_variance(fit: Fit, at: Derivatives) -> tuple[float, float]:
    """σ² and its degrees of freedom. In a family without one it is known to be 1."""
    if families.family(fit.family).dispersion != "variance":
        return 1.0, np.inf
    df = row_counts(fit.outcome.weights).sum() - len(fit.parameters)
    return (-2 * at.loglik / df if df > 0 else np.nan), df


def pearson_dispersion(fit: Fit) -> float:
    """How many times as much the counts vary as this Poisson fit expects."""
    y, mu = fit.outcome.values, np.maximum(np.exp(fit.eta + fit.intercepts[0]), 1e-12)
    used = (1 + np.count_nonzero(fit.coef)) / row_counts(fit.outcome.weights).sum()
    return float(np.average((y - mu) ** 2 / mu, weights=fit.outcome.weights) / (1 - used))


def covariance(
    fit: Fit,
    clusters: Ints | None = None,
    separated: Bools | None = None,
    overdispersed: bool = False,
    confined: Bools | None = None,
) -> Covariance:
    """The inverse of the observed information, or the sandwich.

    The sandwich is for clusters, sampling weights, a family that needs it, or an `overdispersed` Poisson fit.
    Separated columns are looked for unless they are given. A `confined` column rests on so few clusters that
    the fit leaves them no residuals, so its error is at least the information's.
    """
    standard, back = fit.well_conditioned()
    at, without_theta = standard.derivatives(), slice(int(fit.has_theta), None)
    # Separated columns stay in: the rows that they fit perfectly then tell nothing about the others.
    information = at.information(standard.X)
    if (held := fit.held_estimates).any():
        free = leaving_alone(np.pad(back[held], [(0, 0), (int(fit.has_theta), 0)]), np.eye(len(information)))
        root, undetermined = (free @ each for each in inverse_root(free.T @ information @ free))
        back[held] = 0
    else:
        root, undetermined = inverse_root(information)
    usual = np.square(back @ root[without_theta]).sum(axis=1) * residual_variance(fit, at)[0]
    filling, own_df = unit_scores(standard, at, clusters), None
    if filling:
        root, df = _sandwich(root, filling[0] @ root), filling[1]
    elif overdispersed:
        df = fit.outcome.weights.sum() - root.shape[1]
        rows = np.column_stack([np.ones(len(fit.X)), standard.X]) @ root
        own_df = np.minimum(_satterthwaite(fit, at, rows @ (back @ root).T), df)
        root = _sandwich(root, _deleted_residuals(fit, at, rows)[:, None] * rows)
    else:
        variance, df = residual_variance(fit, at)
        root *= np.sqrt(variance)

    separation = find_separation(fit, separated)
    unknown = moved(back, undetermined[without_theta]) | np.append(separation.intercepts, separation.columns)
    theta, root = root[:1].ravel(), back @ root[without_theta]
    if filling and confined is not None:
        confined = np.r_[np.zeros(len(fit.intercepts), bool), np.resize(confined, fit.coef.size)]
        lacking = confined * (usual - np.square(root).sum(axis=1))
        root = np.column_stack([root, np.diag(np.sqrt(np.fmax(lacking, 0)))[:, lacking > 0]])
    row = np.pad(theta, (0, root.shape[1] - len(theta))) if fit.has_theta else None
    return Covariance(root, unknown, float(df), overdispersed, own_df, row)


def _sandwich(root: Floats, scores: Floats) -> Floats:
    return np.asarray(root @ np.asarray(np.linalg.qr(scores, mode="r")).T)


def _deleted_residuals(fit: Fit, at: Derivatives, rows: Floats) -> Floats:
    """A Poisson fit's residuals for the HC3 sandwich: each as it would be had the fit not seen that patient.

    `rows` is the design times the root of the inverse information. A whole weight repeats its row.
    """
    copies = np.maximum(fit.outcome.weights, 1)
    free = 1 - at.curvature / copies * np.square(rows).sum(axis=1)
    # A patient who alone fixes a coefficient has no residual, and is taken to vary as the others do.
    typical = np.sqrt(at.curvature * pearson_dispersion(fit))
    return np.asarray(np.divide(at.score / np.sqrt(copies), free, out=typical, where=free > 1e-6))


def _satterthwaite(fit: Fit, at: Derivatives, pull: Floats) -> Floats:
    """About how many patients each sandwich error rests on. `pull` is a count's effect on an estimate."""
    parts = at.curvature[:, None] * pull**2
    with np.errstate(invalid="ignore"):  # a column with no estimate
        return np.asarray(parts.sum(axis=0) ** 2 / (1 / np.maximum(fit.outcome.weights, 1) @ parts**2))


def wald(estimate: Floats, se: Floats, df: float | Floats = np.inf) -> tuple[Floats, Floats, Floats]:
    """The ends of the 95% interval, and the two-sided p-value."""
    reach = stdtrit(df, 0.975) * se
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect linear fit has no error
        return estimate - reach, estimate + reach, 2 * stdtr(df, -np.abs(estimate / se))


def joint_test(fit: Fit, covariance: Covariance, columns: Sequence[int] | Ints) -> Test:
    """Wald's test that these columns' coefficients are all zero, in every part."""
    positions = len(fit.intercepts) + np.arange(fit.coef.size).reshape(fit.coef.shape)[..., columns].ravel()
    positions = positions[~fit.held_estimates[positions]]
    se, q = covariance.se[positions], len(positions)
    if not 0 < q <= covariance.df or not np.all(se > 0):
        return Test(np.nan, q, np.nan)
    vectors, lengths, _ = np.linalg.svd(covariance.root[positions] / se[:, None], full_matrices=False)
    if np.count_nonzero(lengths > 1e-12) < q:  # too few clusters vary in these columns
        return Test(np.nan, q, np.nan)
    z = fit.estimates[positions] / se
    return Test.of(float(np.sum((z @ vectors / lengths) ** 2)), q, covariance.df)
