"""A solution, with the rows that it was fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bedside import families
from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import Ties
from bedside.design.compact import written_out
from bedside.families.derivatives import Derivatives
from bedside.families.likelihood import Likelihood
from bedside.families.newton import maximize
from bedside.families.outcomes import Outcome

POISSON_THETA = 1e6  # beyond this, rounding swamps the difference from Poisson's likelihood


@dataclass(frozen=True)
class Fit:
    """Coefficients in the units of X. For an ordinal outcome, `intercept` has a threshold between each two
    neighbouring levels that occur; Cox ignores it. In a joint model each part has an intercept, and a row of
    `coef`."""

    family: str
    X: Floats  # sparse for a path among many codes
    outcome: Outcome
    coef: Floats
    intercept: float | Floats
    theta: float = np.nan
    offset: Floats | None = None
    strata: Ints | None = None
    ties: Ties = "efron"
    held: Bools | None = None  # the coefficients that were not estimated, but held at 0

    @property
    def intercepts(self) -> Floats:
        return np.empty(0) if self.outcome.kind.has_time else np.asarray(self.intercept, float).ravel()

    @property
    def has_theta(self) -> bool:
        return families.family(self.family).dispersion == "theta" and self.theta <= POISSON_THETA

    @property
    def is_joint(self) -> bool:
        return self.coef.ndim == 2

    @property
    def selected(self) -> Bools:
        """The columns with a coefficient other than 0, in any part."""
        return in_any_part(self.coef)

    @property
    def sign(self) -> int:
        """With which the intercepts add to η. Thresholds have the opposite one."""
        return 1 if families.family(self.family).has_intercept else -1

    @property
    def offsets(self) -> Floats | float:
        return 0.0 if self.offset is None else offset_by_part(self.offset, self.family, self.outcome)

    @property
    def eta(self) -> Floats:
        """The linear predictor, without the intercept."""
        return np.asarray((self.X @ self.coef.T).T + self.offsets)

    @property
    def estimates(self) -> Floats:
        """The intercepts, and then the coefficients of one part after another."""
        return np.append(self.intercepts, self.coef)

    @property
    def parameters(self) -> Floats:
        """In the order of the information matrix: log θ if it is finite, intercepts, coefficients."""
        return np.append([np.log(self.theta)] if self.has_theta else [], self.estimates)

    @cached_property
    def likelihood(self) -> Likelihood:
        family = families.family(self.family)
        return family.likelihood_of(family.y(self.outcome), self.outcome.weights, self.strata, self.ties)

    @property
    def held_estimates(self) -> Bools:
        held = np.zeros(self.coef.size, bool) if self.held is None else self.held.ravel()
        return np.pad(held, (len(self.intercepts), 0))

    def derivatives(self, parameters: Floats | None = None) -> Derivatives:
        """At this fit, or at other parameters."""
        fit = self if parameters is None else self.at(parameters)
        return self.likelihood.derivatives(fit.eta, fit.parameters[: len(fit.parameters) - fit.coef.size])

    def at(self, parameters: Floats) -> Self:
        own, coef = np.split(parameters, [len(parameters) - self.coef.size])
        theta = min(float(np.exp(own[0])), POISSON_THETA) if self.has_theta else self.theta
        return replace(
            self, coef=coef.reshape(self.coef.shape), intercept=own[int(self.has_theta) :], theta=theta
        )

    def with_columns(self, columns: Bools) -> Self:
        """They are dense, whatever X is."""
        X = written_out(self.X if columns.all() else self.X[:, columns])
        held = None if self.held is None else self.held[..., columns]
        return self if X is self.X else replace(self, X=X, coef=self.coef[..., columns], held=held)

    def condensed_to_eta(self) -> Self:
        """With one standardized column for each part: what its coefficients give."""
        coef = np.eye(len(self.coef)) if self.is_joint else np.ones(1)
        return replace(self, X=self.X @ np.atleast_2d(self.coef).T, coef=coef, held=None).standardized()[0]

    def standardized(self) -> tuple[Self, Floats]:
        """The same model on columns of mean 0 and variance 1, and the matrix that takes its intercepts
        and coefficients back to the user's units."""
        X, centre, scale = standardize(self.X, self.outcome.weights)
        shift, k = self.sign * centre, len(self.intercepts)
        back = np.diag(np.r_[np.ones(k), np.resize(1 / scale, self.coef.size)])
        back[:k, k:] = self._for_each_part(-shift / scale)
        return replace(self, X=X, coef=self.coef * scale, intercept=self.intercepts + self.coef @ shift), back

    def well_conditioned(self) -> tuple[Self, Floats]:
        """As `standardized`, but nearly collinear columns give way to uncorrelated combinations of them."""
        fit, back = self.standardized()
        rotation = whitening(fit.X, self.outcome.weights)
        if rotation is None:
            return fit, back
        k = len(self.intercepts)
        back[:, k:] = back[:, k:] @ self._for_each_part(rotation)
        lengths = np.linalg.norm(rotation, axis=0)  # its columns are orthogonal
        return replace(fit, X=fit.X @ rotation, coef=fit.coef @ rotation / lengths**2), back

    def _for_each_part(self, block: Floats) -> Floats:
        return np.asarray(np.kron(np.eye(len(self.coef)), block), float) if self.is_joint else block


def offset_by_part(offset: Floats, family: str, outcome: Outcome) -> Floats:
    """A joint model's has a row for each part."""
    parts = families.family(family).parts(outcome.levels)
    return np.outer([part.has_offset for part in parts], offset) if parts and offset.ndim == 1 else offset


def in_any_part(by_column: Floats | Bools) -> Bools:
    return np.asarray(np.atleast_2d(by_column).any(axis=0))


def places_of(part: int, parts: int, columns: int) -> Ints:
    """Where a part's intercept and coefficients stand among a joint model's estimates."""
    return np.append(part, parts + part * columns + np.arange(columns))


def null_fit(
    family: str, X: Floats, outcome: Outcome, offset: Floats | None, strata: Ints | None, ties: Ties
) -> Fit:
    """A place to start: no effects, and intercepts that about match the outcome's mean."""
    fit = Fit(family, X, outcome, np.zeros(X.shape[1]), 0.0, 1.0, offset, strata, ties)
    if families.family(family).is_joint:
        fit = replace(fit, coef=np.zeros((fit.likelihood.parts - fit.likelihood.is_symmetric, X.shape[1])))
    return replace(fit, intercept=fit.likelihood.null_intercepts(fit.eta))


def refit(fit: Fit) -> Fit:
    """By maximum likelihood, on standardized columns."""

    def climb(at: Derivatives) -> tuple[Floats, float]:
        root = inverse_root(at.information(fit.X))[0]
        whitened = at.gradient(fit.X) @ root
        return root @ whitened, float(whitened @ whitened)

    return fit.at(maximize(fit.parameters, fit.derivatives, climb)[0])


def inverse_root(information: Floats) -> tuple[Floats, Floats]:
    """R such that R·Rᵀ is a generalized inverse, and the directions that it leaves undetermined.

    The columns must be standardized, so that only rounding makes an eigenvalue tiny.
    """
    values, vectors = np.linalg.eigh(information)
    size = np.abs(values)  # far from the maximum the likelihood need not be concave in θ
    known = size > 1e-14 * size.max(initial=0)
    return vectors[:, known] / np.sqrt(size[known]), vectors[:, ~known]


def whitening(Z: Floats, weights: Floats) -> Floats | None:
    """T such that Z·T has uncorrelated columns of variance 1, or None if the standardized Z will do as it is.

    A spline of a skewed marker needs this: its columns differ in the seventh digit, and their cross products
    in the fourteenth. Combinations that are 0 up to rounding stay so.
    """
    rooted = Z if np.ptp(weights) == 0 else Z * np.sqrt(weights / weights.mean())[:, None]
    variances, vectors = np.linalg.eigh(rooted.T @ rooted / len(Z))
    if variances.min(initial=1) > 1e-4:
        return None
    if variances.min() < 1e-10:
        _, lengths, transposed = np.linalg.svd(np.linalg.qr(rooted, mode="r"))
        variances, vectors = np.pad(lengths**2 / len(Z), (0, len(vectors) - len(lengths))), transposed.T
    return np.asarray(vectors / np.sqrt(np.where(variances > 1e-23, variances, 1)))


def leaving_alone(rows: Floats, directions: Floats) -> Floats:
    """Those combinations of some orthonormal directions along which these linear functions do not change."""
    if not (len(rows) and directions.size):
        return directions
    _, sizes, combinations = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True) @ directions)
    return np.asarray(directions @ combinations[np.count_nonzero(sizes > 1e-6) :].T)


def moved(back: Floats, directions: Floats) -> Bools:
    """Which of the user's parameters change, beyond rounding, along some orthonormal directions."""
    return np.asarray(np.linalg.norm(back @ directions, axis=1) > 1e-6 * np.linalg.norm(back, axis=1))


def standardize(X: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Scaled columns, their centres and their scales. A column that is constant up to rounding becomes 0."""
    share = weights / weights.sum()
    anchor = X[weights.argmax()].astype(float)  # taking off one row first leaves a constant exactly 0
    Z = X - anchor
    mean = share @ Z
    Z -= mean
    scale = np.sqrt(np.einsum("i,ij,ij->j", share, Z, Z))
    constant = scale <= 1e-14 * np.abs(anchor)
    scale[constant] = 1
    Z /= scale
    Z[:, constant] = 0
    return Z, anchor + mean, scale
