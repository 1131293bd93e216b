import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from bedside.models.inference.redundancy import redundant_columns
from bedside.models.inference.separation import find_separation, separating_columns
from bedside.models.inference.uncertainty import covariance
from tests.models.fits import fitted, public, simulate, skewed_spline, start

SEPARABLE = ["binomial", "poisson", "negbin", "ordinal", "cox"]


def separated_columns(fit, free=None):
    return find_separation(fit, free).columns


def without_events(family, y, rows):
    return (y[0], y[1] & ~rows) if family == "cox" else np.where(rows, 0, y)


def by_linear_programme(fit):
    """Push each coefficient each way as far as the definition allows, with every pair spelt out for Cox."""
    X, y, k = fit.X, fit.outcome.values, len(fit.intercepts)
    if fit.family == "cox":
        A = [X[i] - X[j] for i in np.flatnonzero(fit.outcome.event) for j in np.flatnonzero(y >= y[i])]
    elif fit.family == "ordinal":
        level, cut = np.unique(y, return_inverse=True)[1], np.eye(k)
        A = [
            np.r_[cut[c], -x] * (1 if at <= c else -1)
            for x, at in zip(X, level, strict=True)
            for c in range(k)
        ]
    else:
        Z = np.c_[np.ones(len(X)), X]
        A = np.r_[Z[y > 0], -Z[y == 0] if fit.family == "binomial" else -Z]
    A = np.array(A)
    pushes = np.eye(A.shape[1])[k:]
    reach = [[linprog(s * c, -A, np.zeros(len(A)), bounds=(-1, 1)).fun for s in (1, -1)] for c in pushes]
    return np.min(reach, axis=1) < -1e-7


@settings(max_examples=60)
@given(st.sampled_from(SEPARABLE), st.integers(0, 10_000))
# On these, SciPy's nnls can miss its minimum.
@example("binomial", 830)
@example("cox", 390)
@example("cox", 697)
@example("ordinal", 981)
@example("ordinal", 1391)
def test_agrees_with_the_definition_on_small_tables(family, seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.random((16, 3)) < 0.25, rng.integers(0, 4, 16)].astype(float)
    fit = start(family, X, simulate(family, X @ [-2, 2, 0, 0.5] - 1, rng))
    fit = fit.with_columns(~redundant_columns(X, fit.outcome))
    assert separated_columns(fit).tolist() == by_linear_programme(fit).tolist()


@pytest.mark.parametrize("family", SEPARABLE)
@pytest.mark.parametrize("clustered", [False, True])
def test_other_errors_are_those_of_the_remaining_rows(family, clustered):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(300, 2)), np.arange(300) % 50 == 0]
    flagged, clusters = X[:, 2] == 1, np.arange(300) // 5
    y = without_events(family, simulate(family, X[:, 0], rng), flagged)
    whole = covariance(fitted(family, X, y), clusters if clustered else None).se
    rest = fitted(family, X[~flagged, :2], np.asarray(y)[..., ~flagged])
    assert np.isnan(whole[-1])
    assert_allclose(whole[:-1], covariance(rest, clusters[~flagged] if clustered else None).se, rtol=1e-5)


@pytest.mark.parametrize("family", SEPARABLE)
def test_a_reference_level_without_events(family):
    rng = np.random.default_rng(1)
    level = np.r_[0, 0, rng.integers(1, 3, 4998)]
    X = np.c_[level == 1, level == 2, rng.normal(2000, 3, 5000)]
    y = without_events(family, simulate(family, np.zeros(5000), rng), level == 0)
    found = find_separation(start(family, X, y))
    assert found.columns.tolist() == [True, True, False]
    assert found.intercepts.all()
    assert not separated_columns(start(family, X, y), np.array([True, False, True])).any()


def test_one_overlapping_pair_is_not_separation():
    rng = np.random.default_rng(2)
    x = np.sort(rng.normal(size=20_000))
    y = np.arange(20_000) >= 12_000
    assert separated_columns(start("binomial", x[:, None], y)).all()
    y[[11_999, 12_000]] = True, False
    assert not separated_columns(start("binomial", x[:, None], y)).any()


@pytest.mark.parametrize("family", ["binomial", "ordinal", "cox"])
def test_complete_separation_is_traced_to_its_cause(family):
    X = np.random.default_rng(5).normal(size=(60, 4))
    X[:, 2] = np.arange(60) // (30 if family == "binomial" else 20)
    fit = fitted(family, X, (3 - X[:, 2], np.ones(60)) if family == "cox" else X[:, 2])
    separated = separated_columns(fit)
    assert separated.tolist() == ([0, 0, 1, 0] if family == "cox" else [1, 1, 1, 1])
    assert separating_columns(fit, separated).tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("family", SEPARABLE)
@pytest.mark.parametrize("outlier", [1e3, 1e5, 1e7])
def test_an_outlier_is_not_separation(family, outlier):
    rng = np.random.default_rng(6)
    X = rng.normal(size=(200, 2))
    y = without_events(family, simulate(family, X[:, 1], rng), np.arange(200) == 0)
    X[0, 0] = outlier
    assert not separated_columns(start(family, X, y)).any()


def test_a_combination_of_columns():
    rng = np.random.default_rng(3)
    before, age, y = rng.normal(size=2000), rng.normal(size=2000), rng.random(2000) < 0.3
    after = before + y * (rng.random(2000) < 0.01)
    assert separated_columns(start("binomial", np.c_[before, age, after * 1e-6], y)).tolist() == [1, 0, 1]


def test_collinear_columns_and_weightless_rows_do_not_confuse_it():
    rng = np.random.default_rng(4)
    x, flag, y = rng.normal(size=100), np.arange(100) < 5, rng.random(100) < 0.5
    y[:5] = [1, 0, 0, 0, 0]
    X = np.c_[x, x, flag, np.ones(100)]
    assert not separated_columns(start("binomial", X, y)).any()
    assert separated_columns(start("binomial", X, y, np.arange(100) > 0)).tolist() == [0, 0, 1, 0]


def test_arthritis_is_separated_only_in_the_binary_model():
    table, X = public("multgee", "arthritis", ["sex", "trt", "age", *(f"baseline={k}" for k in range(2, 6))])
    assert separated_columns(start("binomial", X, table.y >= 3)).tolist() == [0, 0, 0, 0, 0, 0, 1]
    assert not separated_columns(start("ordinal", X, table.y)).any()


def test_cox_compares_rows_within_strata():
    time, x = np.array([1, 2, 3, 4, 5, 6]), np.array([[3], [2], [1], [6], [5], [4]])
    assert not separated_columns(start("cox", x, (time, np.ones(6)))).any()
    assert separated_columns(start("cox", x, (time, np.ones(6)), strata=time // 4)).all()


@pytest.mark.parametrize("family", SEPARABLE)
def test_a_stretch_of_a_skewed_spline_without_events(family):
    rng = np.random.default_rng(7)
    x, X, _ = skewed_spline(rng)
    X, y = np.c_[X, rng.normal(size=400)], simulate(family, np.zeros(400), rng)
    assert not separated_columns(start(family, X, y)).any()
    found = separated_columns(start(family, X, without_events(family, y, x < np.quantile(x, 0.32))))
    assert found[:2].all()
    assert not found[-1]
