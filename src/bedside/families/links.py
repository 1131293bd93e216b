"""The links between a prediction and its linear predictor η. The calculator has a table of the same names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from bedside.core.arrays import Floats


class Link(NamedTuple):
    name: str
    link: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # of the inverse
    equation: str  # the inverse, as a reader sees it


IDENTITY = Link("identity", lambda mean: mean, lambda eta: eta, np.ones_like, "η")
LOG = Link("log", np.log, np.exp, np.exp, "exp(η)")
LOGIT = Link("logit", logit, expit, lambda eta: expit(eta) * expit(-eta), "1 / (1 + exp(−η))")
CLOGLOG = Link(
    "cloglog",
    lambda risk: np.log(-np.log1p(-risk)),
    lambda eta: -np.expm1(-np.exp(eta)),
    lambda eta: np.exp(eta - np.exp(eta)),
    "1 − exp(−exp(η))",
)
