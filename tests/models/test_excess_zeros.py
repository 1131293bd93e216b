"""A count model's chance of zero: its check, its bar in the figures, and its columns in `predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import bedside
from bedside import figures
from bedside.core.disclosure import SmallCells
from bedside.core.findings import ExcessZeros
from bedside.families.counts import Counts
from bedside.models.inference.checks.zeros import zeros_as_fitted
from bedside.report.findings import message
from tests.models.fits import fitted

QUICK = {"validation": "none", "retuned": 0, "bootstrap": 0, "jobs": 1}


def visits(rows=800, mean=4.0, never=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = rng.poisson(mean * np.exp(0.4 * x) * rng.gamma(3, 1 / 3, rows)) * (rng.random(rows) >= never)
    return pd.DataFrame({"x": x, "y": y})


def finding(study):
    return next(
        check for checks in study.checks.values() for check in checks if isinstance(check, ExcessZeros)
    )


@pytest.mark.parametrize("family", ["poisson", "negbin"])
@pytest.mark.parametrize("penalty", ["none", "smooth", "ridge"])
def test_excess_zeros_are_found_and_the_remedy_is_named(family, penalty):
    table = visits(never=0.3)
    study = bedside.develop(table, "y ~ x", family, penalty, **QUICK)
    check = finding(study)
    assert check.ok is False and check.observed == approx(np.mean(table.y == 0))
    assert "hurdle" in message(check) and "zinb" in message(check)


def test_false_alarms_are_rare_but_not_absent():
    tables = (visits(400, seed=seed) for seed in range(300))
    alarms = [not zeros_as_fitted(fitted("negbin", t[["x"]], t.y), None).ok for t in tables]
    assert 0.015 < np.mean(alarms) < 0.08


def test_shrinkage_does_not_move_the_test():
    table = visits(200, never=0.05)
    fit = fitted("negbin", table[["x"]], table.y)
    plain, shrunken = (zeros_as_fitted(replace(fit, coef=fit.coef * share), None) for share in (1, 0.5))
    assert shrunken.p == approx(plain.p, rel=1e-3)
    assert shrunken.expected < plain.expected - 0.003


def test_whole_weights_equal_repeated_rows_and_clusters_count_once():
    table, copies = visits(300, never=0.1), np.arange(300) % 4
    long = table.loc[table.index.repeat(copies)]
    repeated = fitted("negbin", long[["x"]], long.y)
    p = zeros_as_fitted(repeated, None).p
    assert zeros_as_fitted(fitted("negbin", table[["x"]], table.y, copies), None).p == approx(p, rel=1e-5)
    assert zeros_as_fitted(repeated, long.index.to_numpy()).p > 10 * p


def test_a_count_that_cannot_be_zero_is_told_to_shift():
    check = finding(bedside.develop(visits(mean=1).eval("y = y + 1"), "y ~ x", "negbin", "none", **QUICK))
    assert "No count is zero" in message(check) and "- 1 ~" in message(check)


def test_a_few_zeros_are_not_counted_in_a_shared_file():
    check = ExcessZeros("excess zeros", True, "negbin", 0.003, 0.01, 3, 1000, p=0.2)
    assert "fewer than 5 are zero" in message(check, SmallCells(5))


def test_new_patients_are_checked_too():
    model = bedside.develop(visits(), "y ~ x", "negbin", "none", **QUICK).model
    assert finding(bedside.validate(visits(seed=1), model=model)).ok
    assert finding(bedside.validate(visits(seed=1, never=0.1), model=model)).ok is False


@pytest.mark.parametrize("draw", [figures.counts, figures.outcome])
def test_zero_has_a_bar_of_its_own_however_long_the_tail(draw):
    table = visits(mean=25, never=0.2)
    table.loc[:40, "y"] = 1
    ax = draw(bedside.develop(table, "y ~ x", "negbin", "none", **QUICK), Figure().add_subplot())
    zero, after = ax.patches[:2]
    assert zero.get_height() == approx(np.mean(table.y == 0))
    assert after.get_x() == 0.5 and after.get_width() > 1
    assert after.get_height() == approx(table.y.between(1, after.get_width()).mean())
    assert ax.get_xticklabels()[0].get_text() == "0" and ax.get_xticks()[0] == zero.get_center()[0]


@pytest.mark.parametrize("theta", [0.02, 1.3, 1e7, np.inf])
def test_quantiles_are_scipys(theta):
    mu = np.exp(np.random.default_rng(0).uniform(-8, 12, 300))
    counts = Counts.plain(mu, np.full(300, theta))
    peer = stats.poisson(mu) if np.isinf(theta) else stats.nbinom(theta, theta / (theta + mu))
    assert counts.zero == approx(peer.pmf(0), rel=1e-6) and counts.mean == approx(mu)
    for share in (0.05, 0.95):
        np.testing.assert_array_equal(counts.quantile(share), peer.ppf(share))


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_predict_gives_the_chance_of_the_lowest_count_and_a_likely_range(family):
    table = visits().eval("y = y + 2")
    model = bedside.develop(table, "y - 2 ~ x", family, "none", missing="drop", **QUICK).model
    found = model.predict(pd.DataFrame({"x": [-1, 0.5, None]}))
    assert list(found.columns[-3:]) == ["zero", "likely_low", "likely_high"]
    assert found.iloc[2, -3:].isna().all()
    mean = found.prediction[:2].to_numpy() - 2
    theta = model.main.theta or mean / (model.main.dispersion - 1)
    peer = stats.nbinom(theta, theta / (theta + mean))
    expected = np.column_stack([peer.pmf(0), peer.ppf(0.05) + 2, peer.ppf(0.95) + 2])
    np.testing.assert_allclose(found.iloc[:2, -3:].to_numpy(float), expected)
