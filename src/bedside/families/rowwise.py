"""The shortest way to a new family: one function of one row, from which all else follows."""

from collections.abc import Callable

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import Entry, ordered
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.likelihood import Likelihood


def rowwise(
    row: Callable[[float, float], tuple[float, float, float]], like: type[Likelihood]
) -> type[Likelihood]:
    """`row(y, η)` gives the log-likelihood, its derivative in η, and minus the second, in code that Numba can
    compile. The outcome's range, the start and the rule for separation are those of `like`.

    Numba cannot save the result, so each process compiles it anew.
    """
    compiled_row = ordered(row)

    def loop(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
        loss = own_score[0] = 0.0
        for i, weight in enumerate(response.weights):
            loglik, slope, curvature = compiled_row(response.y[i], eta[i] + own[0])
            score[i], response.memory[0, i] = weight * slope, weight * curvature
            loss -= weight * loglik
            own_score[0] += score[i]
        return loss

    members = {
        "evaluate": Entry(loop, EVALUATE, saved=False),
        "terms": lambda self, eta: np.vectorize(row)(self.y, eta),
    }
    return type(like.__name__, (like,), members)
