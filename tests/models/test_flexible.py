import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from bedside import FitError, develop, load_model
from bedside.design.build_cohort import build_cohort
from bedside.design.terms import term_label
from bedside.models.analysis.marginal import marginal_effects
from bedside.models.analysis.regression import analyse
from bedside.models.inference.score_tests import Additions
from bedside.models.inference.uncertainty import wald
from bedside.models.learners.flexible import Flexible
from bedside.models.learners.stepwise import choose_interactions, with_splines
from bedside.models.recipe import Regression
from tests.models import fits
from tests.models.fits import fitted, matrix, simulate

# Fine–Gray is chosen by an option and not by a formula. Without competing events it is Cox's model.
FAMILIES = [family for family in fits.FAMILIES if family != "finegray"]


def patients(n, rng):
    flags = {name: rng.random(n) < 0.4 for name in ("diabetes", "smoker")}
    table = {"age": rng.normal(size=n), "bmi": rng.normal(size=n), "ward": rng.choice(list("abc"), n)}
    return pd.DataFrame(table | {name: flag.astype(int) for name, flag in flags.items()})


def cohort_of(table, family, y, right=".", **options):
    if family == "cox":
        return build_cohort(table.assign(t=y[0], d=y[1].astype(int)), f"Surv(t, d) ~ {right}", **options)
    return build_cohort(table.assign(y=np.asarray(y, float)), f"y ~ {right}", family=family, **options)


def drawn(table, family, eta, rng, right=".", **options):
    return cohort_of(table, family, simulate(family, np.asarray(eta, float), rng), right, **options)


def chosen(cohort):
    return [term_label(term) for term in choose_interactions(with_splines(cohort), "efron").terms]


def test_a_planted_curve_and_interaction_beat_the_simple_model(tmp_path):
    rng = np.random.default_rng(0)
    table = patients(6000, rng)
    y = simulate("binomial", (0.6 * table.age**2 + 1.5 * table.bmi * table.smoker - 1).to_numpy(), rng)
    train, test = cohort_of(table[:3000], "binomial", y[:3000]), cohort_of(table[3000:], "binomial", y[3000:])
    flexible = Flexible("flexible", "binomial").fit(train, 1)
    simple = Regression("simple", "binomial", "none").fit(train, 1)
    assert flexible.stepwise[0] == "bmi:smoker"
    assert_allclose(
        flexible.model.design.columns[1].parts[0].knots, table.age[:3000].quantile(np.arange(1, 10) / 10)
    )
    auc = [roc_auc_score(test.outcome.values, each.score(test).value) for each in (flexible, simple)]
    assert auc[0] > auc[1] + 0.05

    flexible.model.save(tmp_path / "model.json")
    assert_allclose(
        load_model(tmp_path / "model.json").predict(table[3000:].iloc[test.rows]).prediction,
        flexible.score(test).value,
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_an_interaction_enters_whole_in_every_family(family):
    rng = np.random.default_rng(1)
    table = patients(900, rng)
    cohort = drawn(table, family, 1.5 * table.smoker * (table.ward == "c") - 0.5, rng)
    found = Flexible("flexible", family).fit(cohort, 1)
    assert found.stepwise[0] == "smoker:ward"
    assert len(found.model.design.terms["smoker:ward"]) == 2


def test_a_curve_that_differs_between_groups():
    rng = np.random.default_rng(2)
    table = patients(1500, rng)
    assert chosen(drawn(table, "gaussian", table.age**2 * table.smoker, rng))[0] == "rcs(age):smoker"
    both = chosen(drawn(table, "gaussian", (table.age**2 + 4 * table.age) * table.smoker, rng))
    assert "rcs(age):smoker" in both
    assert "age:smoker" not in both


@pytest.mark.parametrize("case", ["binomial", "cox", "overdispersed", "clustered"])
def test_chance_adds_no_more_than_one_pair_in_a_hundred(case):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.random((1000, 30)) < 0.4, dtype=int).add_prefix("x")
    y = simulate(
        {"cox": "cox", "overdispersed": "negbin"}.get(case, "binomial"), table.x0.to_numpy() - 0.5, rng
    )
    if case == "clustered":
        cohort = cohort_of(pd.concat([table.reset_index()] * 3), "binomial", np.tile(y, 3), cluster="index")
    else:
        cohort = cohort_of(table, "poisson" if case == "overdispersed" else case, y)
    assert len(chosen(cohort)) <= stats.binom.ppf(0.99, 435, 0.01)


@pytest.mark.parametrize(("events", "expected"), [(9, []), (10, ["a:b"])])
def test_each_cell_needs_ten_events(events, expected):
    cells = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1] * 4, "n": [100, 100, 100, events] + [100] * 4})
    assert (
        chosen(cohort_of(cells, "binomial", np.arange(8) < 4, weights="n", weight_kind="counts")) == expected
    )


def test_too_few_rows_for_the_splines():
    rng = np.random.default_rng(12)
    with pytest.raises(FitError, match="20 columns, too many for 20 rows"):
        chosen(drawn(patients(20, rng), "gaussian", np.zeros(20), rng))


def test_a_refit_must_be_finite():
    rng = np.random.default_rng(4)
    table = patients(400, rng)[["diabetes", "smoker"]]
    y = rng.poisson(3, 400) * (1 - table.diabetes * table.smoker)
    assert chosen(cohort_of(table, "poisson", y)) == []
    y[y.index[table.all(axis=1)][0]] = 1
    assert chosen(cohort_of(table, "poisson", y)) == ["diabetes:smoker"]


def test_awkward_columns_and_the_formulas_own_terms():
    rng = np.random.default_rng(5)
    table = patients(1500, rng)
    y = simulate(
        "binomial", (2 * table.diabetes * table.smoker + table.bmi * table.smoker - 1).to_numpy(), rng
    )
    table = table.assign(
        copy=table.ward, one=1, rare=(np.cumsum(~y) < 5) & ~y, age=table.age.where(table.age < 2)
    )
    cohort = cohort_of(table, "binomial", y, ". + diabetes:smoker + rcs(bmi, 3)")
    found = Flexible("flexible", "binomial").fit(cohort, 1)
    assert found.stepwise[0] == "bmi:smoker"
    assert "diabetes:smoker" not in found.stepwise
    assert len(found.model.design.terms["rcs(bmi)"]) == 2


def test_order_and_units_do_not_matter():
    rng = np.random.default_rng(6)
    table = patients(1000, rng)
    y = simulate("binomial", (table.age * table.bmi + table.diabetes * table.smoker).to_numpy(), rng)
    other = table.assign(age=table.age * 1e-6, bmi=table.bmi + 2000, smoker=1 - table.smoker).iloc[::-1, ::-1]
    first, second = (
        Flexible("f", "binomial").fit(cohort_of(t, "binomial", v), 1)
        for t, v in ((table, y), (other, y[::-1]))
    )
    assert first.stepwise == second.stepwise
    assert_allclose(
        first.model.predict(table).prediction, second.model.predict(other).prediction[::-1], atol=1e-4
    )


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in ("gaussian", "poisson")])
def test_the_screen_is_the_score_test_of_the_wider_model(family):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(200, 4))
    y, options = (
        simulate(family, X[:, 0], rng),
        {"weights": rng.integers(1, 3, 200), "strata": np.arange(200) % 2 if family == "cox" else None},
    )
    narrow, wide = fitted(family, X[:, :2], y, **options), fitted(family, X, y, **options)
    at = wide.derivatives(
        np.append(narrow.parameters[: -narrow.coef.size], np.append(narrow.coef, 0 * narrow.coef, axis=-1))
    )
    expected = at.gradient(X) @ np.linalg.solve(at.information(X), at.gradient(X))
    size = options["weights"][y[1]].sum() if family == "cox" else options["weights"].sum()
    expected *= 1 - len(narrow.parameters) / size
    assert Additions(narrow).scores(X[:, 2:]).test(np.arange(2)).statistic == pytest.approx(
        expected, rel=1e-6
    )


def effects(cohort):
    found = Regression("plain", cohort.family, "none").fit(cohort, 1)
    model, errors = found.model, analyse(found, cohort, samples=0, seed=1).covariance
    return model, errors, marginal_effects(model, cohort, errors).set_index(["predictor", "value"])


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "binomial"])
def test_without_interactions_a_collapsible_effect_is_the_coefficient(family):
    rng = np.random.default_rng(8)
    table = patients(300, rng)
    model, covariance, found = effects(
        drawn(table, family, table.smoker, rng, 'age + smoker + factor(ward, ref="b")')
    )
    expected = np.c_[model.coef, *wald(model.coef, covariance.se[-4:], covariance.df)[:2]][1:]
    rows = found.loc[["smoker", "ward"]]
    assert rows.reference.tolist() == ["0", "b", "b"]
    assert_allclose(
        rows[["estimate", "lower", "upper"]], expected if family == "gaussian" else np.exp(expected)
    )


def test_a_marginal_odds_ratio_compares_averaged_risks():
    rng = np.random.default_rng(9)
    table = patients(800, rng).round(2)
    cohort = drawn(table, "binomial", table.age * (1 + table.smoker), rng, "rcs(age, 4) * smoker + ward")
    model, covariance, found = effects(cohort)
    row = found.loc["age"].iloc[-1]
    settings = [
        cohort_of(table.assign(age=age), "binomial", cohort.outcome.values)
        for age in (row.x, float(row.reference))
    ]
    high, median = (np.c_[np.ones(800), model.design.encode(each).X] for each in settings)

    def log_ratio(parameters):
        return logit(expit(high @ parameters).mean()) - logit(expit(median @ parameters).mean())

    best = np.r_[model.main.intercept, model.coef]
    gradient = np.array([log_ratio(best + h) - log_ratio(best - h) for h in 1e-6 * np.eye(len(best))]) / 2e-6
    reach = stats.norm.ppf(0.975) * np.sqrt(gradient @ matrix(covariance) @ gradient)
    expected = np.exp(log_ratio(best) + np.array([0, -reach, reach]))
    assert_allclose([row.estimate, row.lower, row.upper], expected, rtol=1e-6)


@pytest.mark.parametrize(("level", "lost"), [("c", [False, False, True]), ("a", [False, True, True])])
def test_only_a_separated_level_loses_its_marginal_effect(level, lost):
    rng = np.random.default_rng(10)
    table = patients(400, rng)
    y, rest = rng.poisson(1, 400), table.ward != level
    found = effects(cohort_of(table, "poisson", y * rest, "smoker + ward"))[2]
    without = effects(cohort_of(table[rest], "poisson", y[rest], "smoker + ward"))[2]
    assert found.upper.isna().tolist() == lost
    assert found.upper.iloc[0] == pytest.approx(without.upper.iloc[0], rel=1e-4)


def test_a_study_reports_the_search_honestly():
    rng = np.random.default_rng(11)
    table = patients(1500, rng)[["age", "diabetes", "smoker"]]
    table["y"] = simulate("binomial", (2 * table.diabetes * table.smoker - 1).to_numpy(), rng)
    study = develop(table, "y ~ .", flexible=True, validation="none", bootstrap=0)
    assert study.coefficients.set_index("term").p.isna().to_dict()["diabetes:smoker"]
    assert set(study.tables["marginal"].predictor) == {"age", "diabetes", "smoker"}
    assert study.tables["marginal"].interval.str.endswith("ignoring the selection").all()
    assert any(note.startswith("Of 3 possible interactions") for note in study.notes)
    # Ten columns of main effects, one product of flags, and the whole spline times each flag.
    assert "27 candidate parameters" in study.tables["checks"].message[0]
