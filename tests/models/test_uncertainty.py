import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bedside.models.inference.checks import run_checks
from bedside.models.inference.uncertainty import covariance, joint_test, wald
from tests.models.fits import FAMILIES, fitted, has_time, matrix, public, simulate, skewed_spline

HERE = Path(__file__).parent
CASES = json.loads((HERE.parent / "reference" / "statistics.json").read_text())
# R's survival 3.8: coxph and cox.zph on the data of `veteran_with_ties`; sandwiches times G/(G − 1).
COXPH = json.loads((HERE / "coxph.json").read_text())


def reference_fit(case):
    family, names = case["family"], list(case["expected"]["se"])
    plain = [name.replace("[", "=").rstrip("]") for name in names if name not in ("log(lwt)", "age:smoke")]
    table, X = public(*case["data"], plain)
    if family == "gaussian":
        return fitted(family, np.c_[X, np.log(table.lwt), X.prod(1)], table.bwt), table
    if has_time(family):
        strata = table.celltype.factorize()[0] if "strata" in case["formula"] else None
        return fitted(family, X, (table.time, table.status), strata=strata), table
    offset = np.log(table.n.to_numpy(float)) if "offset" in case["formula"] else None
    return fitted(family, X, table[case["formula"].split()[0]], offset=offset), table


@pytest.mark.parametrize("case", [c for c in CASES if "se" in c["expected"]], ids=lambda c: c["family"])
def test_standard_errors_match_r(case):
    fit, table = reference_fit(case)
    expected = case["expected"]
    errors = list(expected["se"].values())
    if fit.family == "negbin":  # glm.nb's come from the expected information; these from R's optimHess
        errors = [0.0533247985, 0.0685161748, 0.0465370486, 0.0505899665, 0.076164057]
    clusters = table[case["cluster"]].to_numpy() if "cluster" in case else None
    assert_allclose(fit.coef, list(expected["estimate"].values()), rtol=1e-5)
    # glm stops a step early. polr differentiates numerically, which costs age's error its fourth digit.
    tolerance = 2e-4 if fit.family == "ordinal" else 2e-5
    assert_allclose(covariance(fit, clusters).se[len(fit.intercepts) :], errors, rtol=tolerance)
    if "proportional_hazards_p" in expected:
        assert run_checks(fit, {})[-1].p == pytest.approx(expected["proportional_hazards_p"], rel=1e-5)


def test_linear_model_matches_lm():
    table, X = public("MASS", "birthwt", ["age", "lwt", "race=2", "race=3"])
    fit = fitted("gaussian", X, table.bwt)
    errors = covariance(fit)
    lower, upper, p = wald(fit.parameters, errors.se, errors.df)
    assert_allclose(lower, [1840.219043743, -18.643062474, 1.092461322, -765.986744997, -466.617404916])
    assert_allclose(upper, [3082.075920162, 21.2407236, 8.146628188, -129.242637774, -12.095625251])
    assert_allclose(p, [3.968682198e-13, 0.8978943461, 0.01054065839, 0.006110757047, 0.03910220395])
    assert joint_test(fit, errors, [2, 3]).p == pytest.approx(0.0094675, rel=1e-5)  # anova


def test_weighted_logistic_model_matches_glm():
    table, X = public("MASS", "birthwt", ["age", "lwt", "smoke"])
    fit = fitted("binomial", X, table.low, 1 + np.arange(189) % 3)
    errors = covariance(fit)
    p = wald(fit.parameters, errors.se, errors.df)[2]
    assert_allclose(p, [0.04035407952, 0.04675807913, 0.01063006822, 0.05155872299], rtol=1e-5)


def veteran_with_ties(case):
    table, X = public("survival", "veteran", ["trt", "karno", "age"])
    row = np.arange(len(X))
    weights = {"one": None, "int": 1 + row % 3, "frac": 0.5 + row % 7 / 4}[case["weights"]]
    return fitted(
        "cox",
        X,
        (np.ceil(table.time / 10), table.status),
        weights,
        offset=table.diagtime.to_numpy() / 50,
        strata=table.celltype.factorize()[0] if case["strata"] else None,
        ties=case["ties"],
    )


@pytest.mark.parametrize("case", COXPH, ids=lambda c: f"{c['ties']}-{c['weights']}-{c['strata']}")
def test_cox_matches_coxph(case):
    fit = veteran_with_ties(case)
    assert_allclose(fit.coef, case["coef"], rtol=1e-4)
    assert_allclose(covariance(fit).se, case["se"], rtol=1e-6)
    assert_allclose(covariance(fit, np.arange(137) % 40).se, case["cluster_se"], rtol=1e-6)
    if "zph" in case:
        check = run_checks(fit, {"trt": [0], "karno": [1], "age": [2], "all": [0, 1, 2]})[-1]
        assert_allclose([test.statistic for test in check.by_term.values()], case["zph"], rtol=1e-5)


def sample(family, seed, n=80):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, simulate(family, X @ [0.5, -0.5, 0] + 0.5, rng), rng


@pytest.mark.parametrize("family", FAMILIES)
def test_derivatives_match_finite_differences(family):
    X, y, rng = sample(family, 0)
    fit = fitted(
        family,
        X,
        y,
        rng.uniform(0.5, 2, 80),
        offset=rng.normal(0, 0.2, 80),
        strata=np.arange(80) % 3 if has_time(family) else None,
    )
    fit = fit.at(fit.parameters + rng.normal(0, 0.1, len(fit.parameters)))
    steps = 1e-5 * np.eye(len(fit.parameters))
    ends = [(fit.derivatives(fit.parameters + h), fit.derivatives(fit.parameters - h)) for h in steps]
    at = fit.derivatives()
    assert_allclose(at.gradient(X), [(a.loglik - b.loglik) / 2e-5 for a, b in ends], atol=1e-6)
    assert_allclose(at.information(X), [(b.gradient(X) - a.gradient(X)) / 2e-5 for a, b in ends], atol=1e-6)
    assert_allclose(at.row_scores(X).sum(0), at.gradient(X), atol=1e-10)
    if not fit.is_joint:
        assert_allclose(X.T @ at.curved(X), at.gram(X), atol=1e-10)


@given(st.sampled_from(FAMILIES), st.integers(0, 1000), st.booleans())
def test_integer_weights_are_repeated_rows(family, seed, clustered):
    X, y, rng = sample(family, seed)
    weights, clusters = rng.integers(0, 4, 80), np.arange(80) // 2
    rows = np.repeat(np.arange(80), weights)
    weighted = covariance(fitted(family, X, y, weights, ties="breslow"), clusters if clustered else None)
    fit = fitted(family, X[rows], np.asarray(y)[..., rows], ties="breslow")
    repeated = covariance(fit, clusters[rows] if clustered else None)
    assert_allclose(weighted.se, repeated.se, rtol=1e-4)
    assert weighted.df == repeated.df


@given(st.sampled_from(FAMILIES), st.integers(0, 1000))
def test_units_and_origin_do_not_matter(family, seed):
    X, y, _ = sample(family, seed)
    units = np.array([1e-9, 1e9, 1])
    plain, moved = fitted(family, X, y), fitted(family, X * units + [0, 0, 1e8], y)
    assert_allclose(covariance(moved).se[-3:] * units, covariance(plain).se[-3:], rtol=1e-5)
    tests = [joint_test(fit, covariance(fit), [0, 1, 2]).statistic for fit in (plain, moved)]
    assert tests[0] == pytest.approx(tests[1], rel=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_scale_of_sampling_weights_does_not_matter(family):
    X, y, rng = sample(family, 1)
    weights = rng.uniform(0.2, 3, 80)
    small, large = (covariance(fitted(family, X, y, weights * scale)) for scale in (0.001, 1000))
    assert_allclose(small.se, large.se, rtol=1e-5)
    assert small.df == 79


def test_negbin_without_overdispersion_is_poisson():
    X, y, _ = sample("poisson", 2)
    negbin, poisson = fitted("negbin", X, y, theta=np.inf), fitted("poisson", X, y)
    assert_allclose(matrix(covariance(negbin)), matrix(covariance(poisson)))


def test_a_joint_test_needs_more_clusters_than_columns():
    X, y, _ = sample("gaussian", 3)
    fit = fitted("gaussian", X, y)
    assert np.isnan(joint_test(fit, covariance(fit, np.arange(80) % 3), [0, 1, 2]).p)
    assert np.isnan(covariance(fit, np.zeros(80, int)).se).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("clusters", [None, np.arange(400) // 2])
def test_the_basis_of_a_skewed_spline_does_not_matter(family, clusters):
    rng = np.random.default_rng(4)
    _, nearly_collinear, orthonormal = skewed_spline(rng)
    z = rng.normal(size=400)
    y, results = simulate(family, z / 2, rng), []
    for X in (nearly_collinear, orthonormal):
        fit = fitted(family, np.c_[X, z], y)
        errors, check = covariance(fit, clusters), run_checks(fit, {"x": range(8)}, clusters=clusters)[-1]
        results.append([errors.se[-1], joint_test(fit, errors, range(8)).statistic, check.p or 0])
        assert np.isfinite(errors.se).all()
    assert_allclose(*results, rtol=1e-3)
