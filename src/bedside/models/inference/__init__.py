"""Standard errors, tests and checks for a fitted model. Arrays in, arrays out."""

from bedside.models.inference.checks import run_checks
from bedside.models.inference.fit import Fit
from bedside.models.inference.planning import SampleSize, sample_size
from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.separation import (
    Separation,
    find_separation,
    separated_columns,
    separating_columns,
)
from bedside.models.inference.uncertainty import (
    Covariance,
    Test,
    covariance,
    joint_test,
    pearson_dispersion,
    wald,
)

__all__ = [
    "Covariance",
    "Fit",
    "SampleSize",
    "Separation",
    "Test",
    "covariance",
    "find_separation",
    "joint_test",
    "pearson_dispersion",
    "redundant_columns",
    "run_checks",
    "sample_size",
    "separated_columns",
    "separating_columns",
    "wald",
]
