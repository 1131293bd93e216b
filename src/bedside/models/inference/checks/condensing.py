"""A fit among many codes, made narrow enough for the checks that refit it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bedside.design.compact import MANY_LEVELS, written_out
from bedside.models.inference.checks.assumptions import Terms
from bedside.models.inference.fit import Fit


def condensed(fit: Fit, terms: Terms) -> tuple[Fit, Terms]:
    """A sparse fit on its selected columns, with the same η. A dense one stays as it is.

    A term with many of them becomes one column for each part, its share of η, as in `cox.zph(singledf=TRUE)`.
    """
    if not sparse.issparse(fit.X):
        return fit, terms
    columns, narrow = [np.empty((len(fit.outcome), 0))], {}
    wide, used = np.atleast_2d(fit.coef), fit.selected
    coef = wide[:, :0]
    for name, own in terms.items():
        selected = np.array([j for j in own if used[j]], dtype=np.int64)
        X, b = fit.X[:, selected], wide[:, selected]
        X, b = (X @ b.T, np.eye(len(b))) if len(selected) >= MANY_LEVELS else (written_out(X), b)
        narrow[name] = coef.shape[1] + np.arange(b.shape[1])
        columns.append(X)
        coef = np.hstack([coef, b])
    return replace(fit, X=np.hstack(columns), coef=coef if fit.is_joint else coef[0]), {
        k: v for k, v in narrow.items() if len(v)
    }
