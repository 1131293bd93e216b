"""A penalty as the pieces of a piecewise-quadratic function of t = |b|."""

from typing import NamedTuple

from numba import types

from bedside.core.arrays import Floats
from bedside.core.compiling import VECTOR, entry, ordered

Triple = tuple[float, float, float]


class Pieces(NamedTuple):
    """From t = start·λ₁ to the next piece, the slope is pull·λ₁ − bend·t. It is continuous, and λ₁ at 0."""

    start: Triple
    pull: Triple
    bend: Triple


PIECES = types.NamedUniTuple(types.UniTuple(types.float64, 3), 3, Pieces)


@ordered
def piece_at(pieces: Pieces, t: float, l1: float) -> tuple[float, float]:
    """The pull, times λ₁, and the bend of the piece that holds t."""
    if t >= pieces.start[2] * l1:
        return pieces.pull[2] * l1, pieces.bend[2]
    if t >= pieces.start[1] * l1:
        return pieces.pull[1] * l1, pieces.bend[1]
    return l1, pieces.bend[0]


@ordered
def penalty_slope(pieces: Pieces, b: float, l1: float, l2: float) -> float:
    """The derivative in b, away from 0."""
    pull, bend = piece_at(pieces, abs(b), l1)
    return (pull if b > 0 else -pull) + (l2 - bend) * b


@ordered
def penalty_value(pieces: Pieces, b: float, l1: float, l2: float) -> float:
    t, value = abs(b), 0.5 * l2 * b * b
    for k in (2, 1, 0):
        start = pieces.start[k] * l1
        if t > start:
            value += (t - start) * (pieces.pull[k] * l1 - 0.5 * pieces.bend[k] * (t + start))
            t = start
    return value


@entry(types.void(PIECES, VECTOR, VECTOR, types.float64, types.float64, VECTOR))
def penalty_values(
    pieces: Pieces, coef: Floats, strength: Floats, lasso: float, ridge: float, out: Floats
) -> None:
    for k in range(len(coef)):
        out[k] = penalty_value(pieces, coef[k], lasso * strength[k], ridge * strength[k])


@ordered
def downhill(pieces: Pieces, b: float, q: float, v: float, l1: float) -> float:
    """The minimum of ½vb² − qb + P(|b|) that is reached by going downhill from b."""
    sign = 1.0 if b > 0 or (b == 0 and q > 0) else -1.0
    t, q = sign * b, sign * q
    pull, bend = piece_at(pieces, t, l1)
    if (v - bend) * t + pull > q:
        for k in (2, 1, 0):
            start, pull, firmness = pieces.start[k] * l1, pieces.pull[k] * l1, v - pieces.bend[k]
            if start <= t and firmness * start + pull < q:
                return sign * (q - pull) / firmness
        if -q <= l1:
            return 0.0
        sign, t, q = -sign, 0.0, -q
    for k in (0, 1):
        end, pull, firmness = pieces.start[k + 1] * l1, pieces.pull[k] * l1, v - pieces.bend[k]
        if t < end and firmness * end + pull > q:
            return sign * (q - pull) / firmness
    return sign * (q - pieces.pull[2] * l1) / v
