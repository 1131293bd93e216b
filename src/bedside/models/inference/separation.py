"""Coefficients whose maximum-likelihood value is infinite.

The likelihood has no maximum exactly when some direction d makes no row less likely and some row more
likely: A·d ≥ 0 with A·d ≠ 0, for a matrix A that depends on the data but not on the fit (Albert and
Anderson, 1984). The sum of A's rows, projected onto the cone A·d ≥ 0, is such a direction if there is
one, and otherwise zero. That projection is a non-negative least squares problem.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from scipy import sparse

from bedside.core.arrays import Bools, Floats, Ints
from bedside.families.stacked import Stacked
from bedside.models.inference.fit import Fit, in_any_part, leaving_alone, moved

CHUNK = 20_000  # rows of A that are held at once


@dataclass(frozen=True)
class Separation:
    """`directions` has a row for each intercept and then each coefficient, in the user's units. The data
    say nothing about a linear function of them, such as a prediction, that changes along its columns."""

    intercepts: Bools
    columns: Bools
    directions: Floats


@dataclass(frozen=True)
class Constraints:
    """The matrix A = [on_intercepts, on_rows·X], which is never formed whole.

    In a joint model `on_rows` has the rows of one part after another, and each part has its own X.
    """

    on_intercepts: sparse.csr_array
    on_rows: sparse.csr_array
    X: Floats
    rounding: float  # outcomes that overlap by less than this, in standard deviations, do not overlap

    def __len__(self) -> int:
        return int(self.on_rows.shape[0])

    @property
    def parts(self) -> int:
        return int(self.on_rows.shape[1] // len(self.X))

    def take(self, which: Ints | slice) -> Self:
        return replace(self, on_intercepts=self.on_intercepts[which], on_rows=self.on_rows[which])

    def times(self, direction: Floats) -> Floats:
        own, coef = np.split(direction, [self.on_intercepts.shape[1]])
        return np.asarray(
            self.on_intercepts @ own + self.on_rows @ (coef.reshape(self.parts, -1) @ self.X.T).ravel()
        )

    def total(self) -> Floats:
        return np.append(self.on_intercepts.sum(0), self.on_rows.sum(0).reshape(self.parts, -1) @ self.X)

    def dense(self) -> Floats:
        n = len(self.X)
        parts = (self.on_rows[:, k * n : (k + 1) * n] @ self.X for k in range(self.parts))
        return np.column_stack([self.on_intercepts.toarray(), *parts])

    def chunks(self) -> Iterator[Floats]:
        return (self.take(slice(start, start + CHUNK)).dense() for start in range(0, len(self), CHUNK))


def find_separation(fit: Fit, free: Bools | None = None) -> Separation:
    """What has no finite estimate, among the columns that no penalty holds back (by default, all).

    The result's `columns` have the shape of the coefficients.
    """
    free = np.ones(fit.X.shape[1], bool) if free is None else in_any_part(free)
    k = len(fit.intercepts)
    movable = np.r_[np.ones(k, bool), np.resize(free, fit.coef.size)]
    infinite, directions = np.zeros(len(movable), bool), np.empty((len(movable), 0))
    if not fit.outcome.kind.is_measured and free.any():
        constraints, back = _constraints(_holding_others(fit, free))
        found = leaving_alone(back[fit.held_estimates[movable]], _unbounded_directions(constraints))
        directions = np.zeros((len(movable), found.shape[1]))
        infinite[movable] = moved(back, found)
        directions[infinite] = (back @ found)[infinite[movable]]
    return Separation(infinite[:k], infinite[k:].reshape(fit.coef.shape), directions)


def separating_columns(fit: Fit, separated: Bools) -> Bools:
    """Which of the separated columns cause it. One column that predicts every outcome leaves all the others
    without an estimate too, so take the largest effects until they fit the same rows perfectly."""
    sizes = np.ptp(
        np.vstack([np.zeros(separated.sum()), fit.with_columns(separated).standardized()[0].coef]), axis=0
    )
    largest = np.flatnonzero(separated)[np.argsort(-sizes)]

    def first(count: int) -> Bools:
        return np.isin(np.arange(len(separated)), largest[:count])

    def freed(count: int) -> int:
        everything = _constraints(_holding_others(fit, first(count)))[0]
        return len(everything) - len(_binding(everything))

    return first(bisect_left(range(len(largest)), freed(len(largest)), key=freed))


def _holding_others(fit: Fit, columns: Bools) -> Fit:
    """With only these columns, and the same η."""
    own = fit.with_columns(columns)
    return replace(own, offset=fit.eta - (own.X @ own.coef.T).T) if fit.is_joint else own


def _constraints(fit: Fit) -> tuple[Constraints, Floats]:
    """On well-conditioned columns, and the matrix that takes a direction back to the user's."""
    (standard, back), k = fit.well_conditioned(), len(fit.intercepts)
    magnified = np.resize(np.maximum(fit.X.max(0), -fit.X.min(0)), fit.coef.size) @ np.abs(back[k:, k:])
    rounding = float(np.clip(1e-15 * magnified.max(initial=0), 1e-9, 1e-7))
    return Constraints(*_orderings(fit), np.ascontiguousarray(standard.X), rounding), back


def _orderings(fit: Fit) -> tuple[sparse.csr_array, sparse.csr_array]:
    """What each constraint takes from the intercepts, and from the rows' η."""
    n, k = len(fit.X), len(fit.intercepts)
    if fit.is_joint and isinstance(fit.likelihood, Stacked):
        on_rows = _differences(*fit.likelihood.part_orderings(fit.eta + fit.intercepts[:, None]), k * n + 1)[
            :, :-1
        ]
        return sparse.csr_array(on_rows @ sparse.kron(sparse.eye_array(k), np.ones((n, 1)))), on_rows
    A = _differences(*fit.likelihood.orderings(), n + k)
    return -fit.sign * A[:, n:], A[:, :n]


def _differences(higher: Ints, lower: Ints, size: int) -> sparse.csr_array:
    """A row for each pair. The number −1 is the last."""
    pairs = np.column_stack([higher, lower]).ravel() % size
    signs, starts = np.tile([1.0, -1.0], len(higher)), np.arange(0, len(pairs) + 1, 2)
    return sparse.csr_array((signs, pairs, starts), (len(higher), size))


def _unbounded_directions(everything: Constraints) -> Floats:
    """An orthonormal basis of the directions that move only rows which can be fitted perfectly."""
    width = everything.on_intercepts.shape[1] + everything.parts * everything.X.shape[1]
    binding = _binding(everything)
    if len(binding) == len(everything):
        return np.empty((width, 0))

    # Whitening leaves out collinear directions, which move no row at all.
    values, vectors = np.linalg.eigh(sum(chunk.T @ chunk for chunk in everything.chunks()))
    real = values > 1e-13 * values.max()
    whiten = vectors[:, real] / np.sqrt(values[real])
    gram = np.zeros((real.sum(), real.sum()))
    for chunk in binding.chunks():
        white = chunk @ whiten
        gram += white.T @ white
    share, vectors = np.linalg.eigh(gram)
    return np.asarray(np.linalg.qr(whiten @ vectors[:, share < 1e-10])[0])


def _binding(A: Constraints) -> Constraints:
    """The rows that no separating direction moves."""
    while (freed := _freed_rows(A)).any():
        A = A.take(np.flatnonzero(~freed))
    return A


def _freed_rows(A: Constraints) -> Bools:
    """The rows that one separating direction makes more likely; none if there is no such direction.

    The projection rests on no more rows than A has columns. So solve it for a few rows, add those that
    the answer violates most, and repeat: each round reads X once.
    """
    total = A.total()
    batch = max(4 * len(total), 400)
    working = np.arange(0, len(A), len(A) // batch + 1)
    while len(working):
        rows = A.take(working).dense()
        multipliers = _projection_weights(rows, total, A.rounding)
        direction = total + multipliers @ rows
        noise = 1e-13 * (len(A) + multipliers.sum()) * np.sqrt(len(total))
        length = np.linalg.norm(direction)
        if length <= 100 * noise:
            break
        margins, slack = A.times(direction), noise + A.rounding * length
        if margins.min() >= -slack:
            return np.asarray(margins > 10 * slack)
        violated = np.setdiff1d(np.flatnonzero(margins < -slack), working, assume_unique=True)
        if not len(violated):
            break
        working = np.r_[working, violated[np.argsort(margins[violated])[:batch]]]
    return np.zeros(len(A), bool)


def _projection_weights(rows: Floats, total: Floats, rounding: float) -> Floats:
    """Non-negative multiples of the rows that cancel as much of the total as they can."""
    multipliers = _nonnegative_least_squares(rows.T, -total)
    # Huge ones may rest on rounding errors in X, which a slight ridge penalty puts out of their reach.
    if multipliers.max() * rounding > 1e-3:
        ridge = np.vstack([rows.T, rounding * np.eye(len(rows))])
        multipliers = _nonnegative_least_squares(ridge, np.r_[-total, np.zeros(len(rows))])
    return multipliers


def _nonnegative_least_squares(A: Floats, b: Floats) -> Floats:
    """SciPy's `nnls` is quick, but among linearly dependent columns it now and then misses the minimum."""
    x = scipy.optimize.nnls(A, b, maxiter=100 * A.shape[1])[0]
    slope = A.T @ (A @ x - b)
    if np.where(x > 0, np.abs(slope), -slope).max() > 1e-6 * np.linalg.norm(b) + 1e-12 * x.sum():
        x = scipy.optimize.lsq_linear(A, b, (0, np.inf), method="bvls").x
    return np.asarray(x)
