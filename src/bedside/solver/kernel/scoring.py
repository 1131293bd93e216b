"""Score many fits on one set of rows."""

import numpy as np
from numba import types

from bedside.core.arrays import Floats, Ints
from bedside.core.compiling import MATRIX, VECTOR, entry
from bedside.core.vectors import copy
from bedside.families.kernel_contract import EVALUATE, RESPONSE, Evaluate, PackedOutcome
from bedside.families.likelihood import Likelihood
from bedside.solver.kernel.columns import COLUMNS, POSITIONS, PackedColumns, combine


def score_fits(
    likelihood: Likelihood, columns: PackedColumns, offset: Floats, own: Floats, coef: Floats
) -> Floats:
    """Two rows: each fit's loss and, which has a meaning for a binary outcome, its share of wrong calls."""
    out, family = np.empty((2, len(own))), (likelihood.evaluate.address, likelihood.response)
    scratch = np.empty_like(offset), np.empty_like(offset), np.empty(own.shape[1])
    score_each.run(*family, columns, np.arange(coef.shape[1]), offset, *scratch, own, coef, out)
    return out


@entry(types.void(types.FunctionType(EVALUATE), RESPONSE, COLUMNS, POSITIONS, *[VECTOR] * 4, *[MATRIX] * 3))
def score_each(
    evaluate: Evaluate,
    response: PackedOutcome,
    columns: PackedColumns,
    which: Ints,
    offset: Floats,
    eta: Floats,
    score: Floats,
    own_score: Floats,
    own: Floats,
    coef: Floats,
    out: Floats,
) -> None:
    weights = response.weights
    for at in range(len(own)):
        copy(eta, offset)
        combine(columns, which, coef[at], eta)
        out[0, at] = evaluate(response, eta, own[at], score, own_score)
        wrong = 0.0
        for i in range(len(weights)):
            # The score is the weight times outcome minus risk. A risk of one half is half wrong.
            miss, weight = abs(score[i]), weights[i]
            wrong += weight if miss > 0.500001 * weight else 0.5 * weight if miss > 0.499999 * weight else 0.0
        out[1, at] = wrong
