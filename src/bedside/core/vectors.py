"""Loops over vectors. NumPy's own forms allocate, and are slow to compile."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import compiled, ordered
from bedside.core.elementary import as_bits, as_float

_ALL_BUT_SIGN = 2**63 - 1


@compiled
def total(a: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i]
    return result


@compiled
def highest(a: Floats) -> float:
    """By way of integers, since a maximum of floats is not vectorized."""
    result = _in_order(as_bits(-np.inf))
    for i in range(len(a)):
        result = max(result, _in_order(as_bits(a[i])))
    return float(as_float(_in_order(result)))


@ordered
def _in_order(bits: int) -> int:
    """A negative float's bits rise as it falls. This reverses them, and is its own inverse."""
    return bits ^ _ALL_BUT_SIGN if bits < 0 else bits


@compiled
def dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@compiled
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@compiled
def copy(out: Floats, a: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i]


@compiled
def add(out: Floats, amount: float, a: Floats) -> None:
    for i in range(len(out)):
        out[i] += amount * a[i]


@compiled
def multiply(out: Floats, symmetric: Floats, a: Floats) -> None:
    """The matrix's leading block times a vector. Each pass over `out` takes in four rows."""
    fill(out, 0.0)
    odd = len(a) % 4
    for k in range(odd):
        add(out, a[k], symmetric[k])
    for k in range(odd, len(a), 4):
        s, t, u, v = a[k], a[k + 1], a[k + 2], a[k + 3]
        first, second, third, fourth = symmetric[k], symmetric[k + 1], symmetric[k + 2], symmetric[k + 3]
        for i in range(len(out)):
            out[i] += s * first[i] + t * second[i] + u * third[i] + v * fourth[i]


@compiled
def add_outer(symmetric: Floats, amount: float, a: Floats) -> None:
    """Add amount·aaᵀ to the matrix's leading block."""
    for k in range(len(a)):
        if a[k] != 0:
            add(symmetric[k, : len(a)], amount * a[k], a)
