"""A fit among many codes, made narrow enough for the checks that refit it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bedside.design.compact import MANY_LEVELS, written_out
from bedside.models.inference.checks.assumptions import Terms
from bedside.models.inference.fit import Fit


def condensed(fit: Fit, terms: Terms) -> tuple[Fit, Terms]:
    """A sparse fit on its selected columns, with the same η. A dense one stays as it is.

    A term with many of them becomes one column, its share of η, as in `cox.zph(singledf=TRUE)`.
    """
    if not sparse.issparse(fit.X):
        return fit, terms
    columns, coef, narrow = [np.empty((len(fit.outcome), 0))], list[float](), {}
    for name, own in terms.items():
        selected = np.array([j for j in own if fit.coef[j]], dtype=np.int64)
        X, b = fit.X[:, selected], fit.coef[selected]
        X, b = (X @ b[:, None], np.ones(1)) if len(selected) >= MANY_LEVELS else (written_out(X), b)
        narrow[name] = len(coef) + np.arange(len(b))
        columns.append(X)
        coef += b.tolist()
    return replace(fit, X=np.hstack(columns), coef=np.array(coef)), {
        k: v for k, v in narrow.items() if len(v)
    }
