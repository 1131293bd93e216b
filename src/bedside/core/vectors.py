"""Loops over vectors. NumPy's own forms allocate, and are slow to compile."""

from bedside.core.arrays import Floats
from bedside.core.compiling import compiled


@compiled
def total(a: Floats) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i]
    return result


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
