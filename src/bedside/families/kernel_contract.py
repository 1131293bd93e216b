"""What the solver asks of a family.

A family has its *own* unpenalized parameters (an intercept, thresholds, θ), and two compiled functions:

- `evaluate(response, eta, own, score, own_score)` returns the loss −Σ wᵢℓᵢ, and writes minus its derivatives
  in η and in the own parameters. Where the parameters are impossible, the loss is infinite.
- `curve(response, eta_step, own_step, out, own_out)` writes the product of a step with the loss's Hessian,
  or with a positive stand-in for it, at the point last evaluated.

Where a row has several linear predictors, η holds all the rows of the first part, then those of the next.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from bedside.core.arrays import Floats
from bedside.core.compiling import MATRIX, VECTOR


class PackedOutcome(NamedTuple):
    """One type for all families, so that the solver is compiled once. Each lays out its own tables."""

    y: Floats
    weights: Floats  # sum to 1
    rows: NDArray[np.uint32]
    table: Floats
    memory: Floats  # what `evaluate` leaves for `curve`


Evaluate: TypeAlias = Callable[[PackedOutcome, Floats, Floats, Floats, Floats], float]
Curve: TypeAlias = Callable[[PackedOutcome, Floats, Floats, Floats, Floats], None]

RESPONSE = types.NamedTuple([VECTOR, VECTOR, types.uint32[:, ::1], MATRIX, MATRIX], PackedOutcome)
EVALUATE = types.float64(RESPONSE, VECTOR, VECTOR, VECTOR, VECTOR)
CURVE = types.void(RESPONSE, VECTOR, VECTOR, VECTOR, VECTOR)
