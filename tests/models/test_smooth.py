"""The smooth model, against closed forms and simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import bedside
from bedside.core.resampling import bootstrap_rows
from bedside.design.build_cohort import build_cohort
from bedside.design.cohort import Cohort
from bedside.models.analysis import regression
from bedside.models.smooth import information, posterior
from bedside.models.smooth.recipe import Smooth, suits

QUICK = {"validation": "none", "bootstrap": 0, "jobs": 1}


def normals(rows, columns, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def with_events(table, eta, rng):
    return table.assign(y=(rng.random(len(table)) < expit(eta)) * 1)


def fit(table, formula="y ~ .", **options):
    cohort = build_cohort(table, formula, **{"missing": "impute", "min_cell": 5} | options)
    return Smooth("smooth", cohort.family).fit(cohort, 0).model


def kept(model):
    return model.pruned().design.names


def test_it_finds_a_curve_and_an_interaction_and_matches_boosting():
    X, rng = normals(12_000, 8, 0)
    # Neither half of the pair has an effect of its own.
    table = with_events(X, 0.7 * X.x0 + 0.6 * X.x1**2 + 0.7 * X.x2 * X.x3 - 1, rng)
    train, new = table[:6000], table[6000:]
    model = fit(train)
    assert {"x0", "curve(x1)", "x2:x3"} <= set(kept(model))
    assert model.coefficients["x2:x3"] == pytest.approx(0.7, abs=0.1)
    boosting = HistGradientBoostingClassifier(max_depth=3, random_state=0).fit(train[list(X)], train.y)
    theirs = roc_auc_score(new.y, boosting.predict_proba(new[list(X)])[:, 1])
    assert roc_auc_score(new.y, model.predict(new).prediction) > theirs - 0.005


def test_straight_effects_get_few_curves_and_pairs():
    names = []
    for seed in range(10):
        X, rng = normals(1000, 10, seed)
        names += kept(fit(with_events(X, X.x0 - 0.7 * X.x1 + 0.5 * X.x2, rng)))
    assert sum("curve" in name for name in names) <= 15  # of 100
    assert sum(":" in name for name in names) <= 5


def test_on_noise_nothing_predicts():
    tables = [with_events(X, 0, rng) for X, rng in (normals(500, 15, seed) for seed in range(20))]
    empty = [table for table in tables if not kept(fit(table))]
    assert len(empty) >= 17
    study = bedside.develop(empty[0], "y ~ .", **QUICK)
    assert "kept none of 15 predictors" in str(study)
    given = study.model.predict(empty[0].head(3))
    np.testing.assert_allclose(given.prediction, empty[0].y.mean())
    assert (given.lower < given.prediction).all()


def test_repeated_patients_count_once():
    def size(table, cluster):
        """Of the effects before pruning, which is all or nothing."""
        cohort = build_cohort(table, "y ~ . - patient", cluster=cluster, min_cell=5)
        return np.linalg.norm(Smooth("smooth", "binomial").fit(cohort, 0).mode.coef)

    for seed in range(8):
        X, rng = normals(150, 10, seed)
        once = with_events(X, 0, rng).rename_axis("patient").reset_index()
        table = once.loc[once.index.repeat(5)]
        table[list(X)] += rng.normal(scale=0.1, size=(750, 10))
        assert size(table, "patient") == pytest.approx(size(once, "none"), rel=0.25, abs=0.05)
        assert size(table, "none") > 2 * size(table, "patient")


def test_a_u_shape_in_one_group_is_found():
    X, rng = normals(3000, 3, 11)
    table = X.assign(group=rng.integers(2, size=3000))
    assert "group:curve(x0)" in kept(fit(with_events(table, table.group * (X.x0**2 - 1), rng)))


def test_the_scale_of_sampling_weights_does_not_count_and_uneven_ones_fit_no_noise():
    X, rng = normals(600, 6, 1)
    table = with_events(X, X.x0, rng).assign(w=rng.lognormal(size=600))
    one, other = (fit(table.assign(w=table.w * scale), weights="w") for scale in (1, 1000))
    assert one.coefficients == pytest.approx(other.coefficients)
    noise = [with_events(X, 0, rng).assign(w=table.w) for _ in range(10)]
    assert sum(not kept(fit(each, weights="w")) for each in noise) >= 8


def test_gaps_that_depend_on_the_outcome_put_no_bump_in_a_curve():
    X, rng = normals(5000, 3, 2)
    table = with_events(X, X.x0 - 1, rng)
    table["x1"] = table.x1.mask(rng.random(5000) < np.where(table.y, 0.5, 0.15))
    grid = pd.DataFrame({"x0": 0.0, "x1": np.linspace(-1, 1, 21), "x2": 0.0})
    assert np.ptp(fit(table).predict(grid).prediction) < 0.05


@pytest.mark.parametrize(
    ("left", "family"),
    [
        ("y", "binomial"),
        ("m", "gaussian"),
        ("k", "poisson"),
        ("k", "negbin"),
        ("ordered(o)", "ordinal"),
        ("Surv(time, y)", "cox"),
    ],
)
def test_kept_terms_are_the_maximum_likelihood_ones_with_its_errors(left, family):
    X, rng = normals(400, 2, 3)
    eta = 0.5 * X.x0 + X.x1 / 4
    table = with_events(X, eta, rng).assign(
        g=rng.choice(list("abc"), 400),
        m=eta + rng.normal(size=400),
        k=rng.poisson(np.exp(eta) * (rng.gamma(2, 0.5, 400) if family == "negbin" else 1)),
        o=np.digitize(eta + rng.logistic(size=400), [-1, 1]),
        time=rng.exponential(np.exp(-eta)),
        s=rng.choice(["north", "south"], 400),
    )
    formula = f"{left} ~ x0 + g + offset(x1)" + " + strata(s)" * (family == "cox")
    ours, plain = (
        bedside.develop(table, formula, family=family, **options, **QUICK).tables["coefficients"]
        for options in ({"keep": ["x0", "g"]}, {"penalty": "none"})
    )
    np.testing.assert_allclose(ours.estimate, plain.estimate, atol=2e-3)
    if family != "poisson":  # whose errors allow for overdispersion, with no test
        np.testing.assert_allclose(ours.se, plain.se, rtol=0.02)
    assert ours.p.isna().all()
    assert set(ours.interval) == {"95% credible interval"}


@pytest.mark.parametrize("cluster", ["none", "site"])
def test_sites_are_shrunk_as_the_restricted_likelihood_says(cluster):
    rng = np.random.default_rng(4)
    site = np.arange(30).repeat(8)
    y = rng.normal(scale=0.6, size=30)[site] + rng.normal(size=240)
    table = pd.DataFrame({"site": [f"s{k:02}" for k in site], "y": y})
    model = fit(table, "y ~ (1 | site)", family="gaussian", cluster=cluster)
    # In a balanced design it is the analysis of variance.
    means = table.groupby("site").y.mean()
    share = 1 - table.groupby("site").y.var().mean() / (8 * means.var())
    np.testing.assert_allclose(model.coef, share * (means - y.mean()), atol=0.01)
    unseen = model.predict(pd.DataFrame({"site": ["elsewhere"]})).prediction
    assert unseen.item() == pytest.approx(y.mean())


def test_written_terms_stay_as_written():
    X, rng = normals(1500, 4, 5)
    X["x0"] = np.exp(X.x0)
    table = with_events(X, np.log(X.x0) + X.x1**2 / 2 + X.x2 * X.x3, rng)
    names = kept(fit(table, "y ~ log(x0) + rcs(x1, 4) + x2:x3"))
    assert names == ["log(x0)", "x1", "rcs(x1)[1]", "rcs(x1)[2]", "x2:x3"]


def test_a_measurement_keeps_small_effects_and_long_lines():
    X, rng = normals(3000, 3, 6)
    X["x0"] = np.exp(X.x0)
    model = fit(X.assign(y=10 * X.x0 + 0.3 * X.x1 + rng.normal(size=3000)), family="gaussian")
    new = pd.DataFrame({"x0": [1, X.x0.max()], "x1": [2, 0], "x2": 0})
    np.testing.assert_allclose(model.predict(new).prediction, 10 * new.x0 + 0.3 * new.x1, atol=0.5)


def test_knots_are_round_and_have_patients_beyond_them_and_the_effect_goes_on():
    X, rng = normals(300, 1, 7)
    table = with_events(X, X.x0**2 - 1, rng).assign(x0=60 + 12 * X.x0)
    model = fit(table, min_cell=10)
    (part,) = model.design.parts
    assert all(knot == round(knot) for knot in part.knots)
    assert min((table.x0 <= part.knots[0]).sum(), (table.x0 >= part.knots[-1]).sum()) >= 10
    last, limit = part.knots[-1], part.limits[1]
    risks = model.predict(pd.DataFrame({"x0": [last, limit, limit + 5]})).prediction
    assert risks[0] < risks[1] == risks[2]


def test_the_table_gives_a_curve_the_ratio_between_its_quartiles():
    X, rng = normals(3000, 2, 8)
    study = bedside.develop(with_events(X, 2 * np.maximum(X.x0, 0) + X.x1 / 2 - 1, rng), "y ~ .", **QUICK)
    row = study.tables["coefficients"].set_index("term").loc["curve(x0)"]
    quartiles = study.analyses["smooth"].quartiles["x0"]
    risks = study.model.predict(pd.DataFrame({"x0": quartiles, "x1": 0.0})).prediction
    odds = risks / (1 - risks)
    assert row.effect == pytest.approx(odds[1] / odds[0])
    assert row.effect_lower < np.exp(2 * quartiles[1]) < row.effect_upper


def test_patients_intervals_hold_their_true_risk():
    covered = []
    for seed in range(8):
        X, rng = normals(1500, 6, seed)
        eta = 0.5 * X.x0**2 + 0.6 * X.x1 - 0.2 * X.x2 - 1
        given = bedside.develop(with_events(X, eta, rng)[:1000], "y ~ .", **QUICK).model.predict(X[1000:])
        covered.append(expit(eta[1000:]).between(given.lower.to_numpy(), given.upper.to_numpy()).mean())
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize("seed", range(6))
def test_awkward_tables_fit_whatever_the_order_of_rows_and_columns(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([25, 80, 500]))
    x = rng.normal(size=n)
    table = pd.DataFrame(
        {
            "x": x,
            "twin": x * 1e6,
            "same": 0.1,
            "rare": np.r_[3.0, 7.0, np.zeros(n - 2)],
            "count": rng.poisson(1, n),
            "gappy": np.where(rng.random(n) < 0.4, np.nan, rng.lognormal(size=n)),
            "level": rng.choice(list("abcd"), n, p=[0.6, 0.3, 0.08, 0.02]),
            "y": (x + seed % 2 * rng.normal(size=n) > 0) * 1,
        }
    )
    risks = fit(table, as_is=list(table)).predict(table).prediction
    assert risks.mean() == pytest.approx(table.y.mean())
    assert roc_auc_score(table.y, risks) > 0.7
    turned = fit(table.iloc[::-1, ::-1], as_is=list(table)).predict(table).prediction
    np.testing.assert_allclose(turned, risks, atol=0.02)


@pytest.mark.parametrize("formula", ["y ~ . - time", "Surv(time, y) ~ .", "y ~ . - time + I(x0 / 3)"])
def test_a_large_tables_shortcuts_move_no_prediction(formula, monkeypatch):
    X, rng = normals(300, 6, 10)
    table = with_events(X, X.x0**2 - 1, rng).assign(time=rng.exponential(np.exp(-X.x1)).round(1) + 0.1)
    cohort = build_cohort(table, formula)
    exact = Smooth("smooth", cohort.family).fit(cohort, 0)
    monkeypatch.setattr(information, "LARGE", 100)
    quick = Smooth("smooth", cohort.family).fit(cohort, 0)
    assert (quick.stays == exact.stays).all()
    errors = np.linalg.norm(exact.mode.root, axis=1)
    assert (np.abs(quick.mode.parameters - exact.mode.parameters) < 0.02 * errors).all()
    assert np.linalg.norm(quick.mode.root, axis=1) == pytest.approx(errors, rel=0.03)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x0 + x1 + x2 + ward", {}),
        ("y ~ x0 + x1 + x2 + ward", {"cluster": "ward"}),
        ("time ~ x0 + x1 + x2 + ward", {"family": "gaussian"}),
        ("Surv(time, y) ~ x0 + x1 + x2 + strata(ward)", {}),
        ("ordered(count) ~ x0 + x1 + x2", {}),
        ("factor(count) ~ x0 + x1 + x2", {}),
        ("count ~ x0 + x1 + x2", {"family": "poisson"}),
        ("count ~ x0 + x1 + x2", {"family": "hurdle"}),
    ],
)
def test_a_bootstrap_sample_is_fitted_as_if_its_copies_were_written_out(formula, options, monkeypatch):
    X, rng = normals(700, 3, 11)
    table = with_events(X, X.x0**2 + X.x1 * X.x2 - 1, rng).assign(
        time=rng.exponential(np.exp(-X.x1 / 2)).round(1) + 0.1,
        count=rng.poisson(np.exp(X.x0 * X.x1 / 3)).clip(0, 3),
        ward=rng.choice(list("ABCDEFGH"), 700),
        x2=X.x2.mask(rng.random(700) < 0.1),
    )
    cohort = build_cohort(table, formula, missing="impute", min_cell=5, as_is=list(table), **options)
    sample, recipe = cohort.take(bootstrap_rows(cohort.units, rng)), Smooth("smooth", cohort.family)
    assert (len(sample.with_repeats_counted()) < len(sample)) != cohort.clustered
    counted = recipe.fit(sample, 0)
    monkeypatch.setattr(Cohort, "with_repeats_counted", lambda self: self)
    written = recipe.fit(sample, 0)
    assert counted.goodness[:4] == pytest.approx(written.goodness[:4], rel=1e-8)
    np.testing.assert_allclose(counted.score(cohort, 1).value, written.score(cohort, 1).value, rtol=1e-7)


def test_a_large_tables_intervals_come_from_the_exact_information(monkeypatch):
    X, rng = normals(300, 3, 10)
    table = with_events(X, 2 * X.x0, rng)
    monkeypatch.setattr(information, "LARGE", 100)
    monkeypatch.setattr(information, "DRIFT", 1e9)  # so the fit keeps its first information
    real, seen = regression.posterior_of, []
    monkeypatch.setattr(regression, "posterior_of", lambda *given: seen.append(given) or real(*given))
    bedside.develop(table, "y ~ x0", keep=["x0"], **QUICK)
    fitted, _, cohort = seen[0]
    Z = posterior._parameter_columns(fitted.candidates, cohort)
    Z = np.column_stack([np.ones(300), Z - Z.mean(axis=0)])
    risk = expit(Z @ fitted.mode.parameters)
    covariance = np.linalg.inv(Z.T * (risk * (1 - risk)) @ Z + np.diag(fitted.mode.penalty))
    scale = fitted.candidates.blocks[0].loading[0, 0]
    error = np.linalg.norm(real(*seen[0]).coefficient_root[0])
    assert error == pytest.approx(scale * covariance[1, 1] ** 0.5, rel=1e-6)


def test_a_kept_column_that_separates_is_reported():
    X, rng = normals(300, 2, 9)
    table = with_events(X, X.x0, rng)
    table["flag"] = table.y * (rng.random(300) < 0.1)
    study = bedside.develop(table, "y ~ .", keep="flag", **QUICK)
    assert study.model.main.separated == ("flag",)
    assert study.model.coefficients["x0"] == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(
    ("rows", "columns", "expected"), [(600, 500, True), (600, 501, False), (40, 40, False)]
)
def test_when_it_is_the_default(rows, columns, expected):
    X, rng = normals(rows, columns, 0)
    assert suits(build_cohort(with_events(X, 0, rng), "y ~ .")) == expected
