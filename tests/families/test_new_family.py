"""A family that is defined in one file, and registered, gives a whole study."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import norm

import bedside
from bedside import families
from bedside.core.errors import InputError
from tests.families.probit import Probit

COLUMNS = ["age", "marker", "noise"]
QUICK = {"family": "probit", "repeats": 1, "bootstrap": 5, "jobs": 1}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(families.FAMILIES, "probit", Probit())


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(600, 3)), columns=COLUMNS)
    return table.assign(died=(table @ [0.8, -0.5, 0] - 0.4 + rng.normal(size=600) > 0).astype(int))


def loglik(parameters, X, y):
    return norm.logcdf((2 * y - 1) * (parameters[0] + X @ parameters[1:])).sum()


def by_scipy(X, y):
    """The intercept and coefficients, and their standard errors from a numerical Hessian."""
    best = minimize(lambda b: -loglik(b, X, y), np.zeros(X.shape[1] + 1), jac="3-point", tol=1e-9).x
    steps, signs = 1e-4 * np.eye(len(best)), [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [sum(s * t * loglik(best + s * a + t * b, X, y) for s, t in signs) for a in steps] for b in steps
    ]
    return best, np.sqrt(np.diag(np.linalg.inv(-np.array(hessian) / 4e-8)))


def test_an_unpenalized_study_agrees_with_scipy(table, tmp_path):
    X, y = table[COLUMNS].to_numpy(), table.died.to_numpy()
    best, se = by_scipy(X, y)
    bedside.develop(table, "died ~ age + marker + noise", penalty="none", **QUICK).save(tmp_path / "study")

    coefficients = pd.read_csv(tmp_path / "study/tables/coefficients.csv")
    assert_allclose(coefficients.estimate, best, atol=1e-6)
    assert_allclose(coefficients.se, se, rtol=1e-4)
    assert_allclose(coefficients.effect[1:], best[1:], atol=1e-6)
    predicted = bedside.load_model(tmp_path / "study").predict(table).prediction
    assert_allclose(predicted, norm.cdf(best[0] + X @ best[1:]), atol=1e-6)

    report = (tmp_path / "study/report.html").read_text(encoding="utf-8")
    assert "probit regression" in report and "risk = Φ(η)" in report and Probit.reading in report
    assert "odds ratio" not in report.lower() and "error in bedside" not in report


def test_a_penalized_study_is_stationary_and_validated(table, tmp_path):
    X, y = table[COLUMNS].to_numpy(), table.died.to_numpy()
    bedside.develop(table, "died ~ age + marker + noise", penalty="lasso", **QUICK).save(tmp_path / "study")

    found = pd.read_csv(tmp_path / "study/tables/coefficients.csv").estimate.to_numpy()
    strength = pd.read_csv(tmp_path / "study/tables/fit.csv")["lambda"].item()
    steps = 1e-6 * np.eye(4)
    gradient = np.array([loglik(found + h, X, y) - loglik(found - h, X, y) for h in steps]) / 2e-6 / len(y)
    assert strength > 1e-4
    assert_allclose(gradient[:3], strength * np.r_[0, X.std(0)[:2] * [1, -1]], atol=2e-5)

    performance = pd.read_csv(tmp_path / "study/tables/performance.csv")
    nested = performance[performance.scheme == "nested"].set_index("metric").estimate
    assert 0.75 < nested["auc"] < 0.85
    assert 0.9 < nested["calibration_slope"] < 1.2  # on the logit's scale it would be 1.7
    assert "error in bedside" not in (tmp_path / "study/report.html").read_text(encoding="utf-8")


def test_a_saved_model_is_validated_and_recalibrated(table, tmp_path):
    old, new = table[:300], table[300:]
    bedside.develop(old, "died ~ age + marker", penalty="none", validation="none", family="probit").save(
        tmp_path / "old"
    )
    bedside.validate(new, model=tmp_path / "old", recalibrate="slope").save(tmp_path / "new")

    eta = norm.ppf(bedside.load_model(tmp_path / "old").predict(new).prediction.to_numpy())
    (intercept, slope), _ = by_scipy(eta[:, None], new.died.to_numpy())
    predicted = bedside.load_model(tmp_path / "new").predict(new).prediction
    assert_allclose(predicted, norm.cdf(intercept + slope * eta), atol=1e-6)


def test_an_unknown_family_is_refused():
    with pytest.raises(InputError, match=r"Unknown family 'probbit'\. Did you mean 'probit'"):
        families.family("probbit")
