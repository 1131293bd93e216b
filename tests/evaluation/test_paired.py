"""Differences that are only rounding error."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

import bedside
from bedside import metrics


@pytest.mark.parametrize("rows", [300, 2500])  # with the bootstrap, and without
def test_a_constant_on_the_logit_scale_leaves_the_slope_and_the_auc_alone(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    table = pd.DataFrame({"y": (rng.random(rows) < expit(x)) * 1, "a": expit(x), "b": expit(x + 0.7)})
    tests = bedside.validate(table, outcome="y", risks=["a", "b"]).comparisons.set_index("metric")
    assert tests.loc[["calibration_slope", "auc"], ["difference", "p"]].to_numpy().tolist() == [[0, 1]] * 2
    assert tests.p["observed_expected"] < 0.001


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_rounding_is_told_from_a_real_difference_in_any_unit(unit):
    x, noise = np.random.default_rng(1).normal(size=(2, 2500))
    same, twin, worse = (
        metrics.continuous(unit * (9 + x + noise), unit * mean, variance=unit**2)
        for mean in (9 + x, (9 + x) * (1 + 1e-15), 9 + x / 2)
    )
    assert (metrics.paired_tests(same, twin).p == 1).all()
    assert metrics.paired_tests(same, worse).set_index("metric").p["rmse"] < 0.001


@pytest.mark.parametrize("scheme", ["nested", "split", "site"])
def test_one_model_under_two_names_never_differs_from_itself(scheme):
    rng = np.random.default_rng(2)
    x = rng.normal(size=2400)
    table = pd.DataFrame({"x": x, "y": rng.binomial(6, expit(x / 2)), "centre": rng.integers(5, size=2400)})
    options = {"site": "centre"} if scheme == "site" else {"repeats": 2}
    # These counts vary less than Poisson's, so θ = ∞.
    study = bedside.compare(
        table, "y ~ x", ["poisson:none", "negbin:none"], validation=scheme, retuned=0, **options
    )
    assert (study.comparisons.p == 1).all()


def test_two_least_squares_fits_of_costs_have_the_same_error():
    x, noise = np.random.default_rng(3).normal(size=(2, 300))
    table = pd.DataFrame({"x": x, "cost": 3e4 * (5 + x + noise)})
    study = bedside.compare(table, "cost ~ x", ["simple", LinearRegression()], family="gaussian", retuned=0)
    tests = study.comparisons.set_index("metric").drop("loglik")  # each has a σ² of its own
    assert (tests.p == 1).all()
