# ruff: noqa: F811
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bedside.design.build_cohort import build_cohort
from bedside.design.inputs import NumberInput
from bedside.families import FAMILIES
from bedside.families.links import Link
from bedside.models.portable.build_model import with_separation
from bedside.models.portable.model import Performance
from bedside.report.calculator.page import render_calculator
from tests.browser import browser, enter, page, predicted, scrolls_sideways, show, shown  # noqa: F401
from tests.models.patients import (
    FORMULAS,
    GRID,
    PUBLISHED,
    made_up,
    model_of,
    new_patients,
    patients,
    published_mean,
)

TABLE = patients()


@pytest.mark.parametrize(("family", "missing"), [*((family, "fill") for family in FORMULAS), ("cox", "drop")])
def test_the_calculator_equals_predict(show, family, missing):
    model = model_of(family, missing=missing)
    tab, new = show(model), new_patients()
    table = model.predict(new).drop(columns="note")
    of_counts = [name for name in ("zero", "likely_low", "likely_high") if name in table]
    expected = table.to_numpy(float)
    assert 3 <= np.isnan(expected[:, 0]).sum() <= 12
    for patient, values in zip(new[model.design.inputs].to_dict("records"), expected, strict=True):
        found = enter(tab, patient)
        if of_counts:
            found = [found, *(shown(tab, name) for name in of_counts)]
        np.testing.assert_allclose(values, found, rtol=1e-9, atol=0)
    assert not scrolls_sideways(tab)


def test_the_horizon_can_be_changed_within_follow_up(show):
    model = made_up(build_cohort(TABLE, "Surv(time, status == 1) ~ age + strata(sex)"))
    tab = show(model.updated(time_unit="days"))
    enter(tab, {"age": 70, "sex": "m"})
    for horizon in (0, model.main.baselines[1].times[3], 100):
        tab.fill("#horizon", str(horizon))
        assert shown(tab) == predicted(model, horizon, age=70, sex="m")
    assert "by 100 days" in tab.inner_text(".headline")
    assert "could not happen" in tab.inner_text(".headline")
    for horizon in ("", "-1", str(model.main.baselines[1].follow_up + 1)):
        tab.fill("#horizon", horizon)
        assert np.isnan(shown(tab))


@pytest.mark.parametrize(("model", "horizons"), [(GRID, (0, 7, 50, 133, 200)), (PUBLISHED, (20, 60))])
def test_curves_grids_and_published_baselines_equal_predict(show, model, horizons):
    tab, new = show(model), new_patients()[model.design.inputs]
    for horizon in horizons:
        tab.fill("#horizon", str(horizon))
        entered = [enter(tab, patient) for patient in new.to_dict("records")]
        assert np.isfinite(entered).sum() >= 8
        np.testing.assert_allclose(entered, model.predict(new, horizon).prediction, rtol=1e-9, atol=0)


def test_without_development_data_nothing_is_assumed(show):
    tab = show(PUBLISHED)
    assert np.isnan(enter(tab, {"age": 60}))
    assert tab.inner_text("#status") == "A value is needed for days, sex."
    assert tab.inner_text("#horizon-hint") == "20 or 60"
    assert enter(tab, {"age": 130, "days": 2, "sex": "f"}) > 0
    assert tab.inner_text("#status") == ""
    assert not any(
        word in tab.inner_text("body").lower() for word in ("typical", "rows of data", "over time")
    )
    tab.fill("#horizon", "40")
    assert np.isnan(shown(tab))
    assert tab.inner_text("#status") == "The model has a baseline only for time 20 or 60."
    tab = show(published_mean())
    assert enter(tab, {"age": 50}) == pytest.approx(5.2)
    assert tab.locator("#range").count() == 0


def unbounded(model):
    """No value is far outside a range that is not known."""
    numbers = dict.fromkeys(model.design.numbers, NumberInput())
    return model.with_main(design=model.design.updated(numbers=numbers))


@pytest.fixture
def linked(monkeypatch):
    """A model with η = age, whose family has the link of this distribution."""

    def model(family, left, name, distribution):
        link = Link(name, distribution.ppf, distribution.cdf, distribution.pdf, "F(η)")
        monkeypatch.setattr(FAMILIES[family], "link", link)
        cohort = build_cohort(TABLE, f"{left} ~ age", missing="drop")
        return unbounded(made_up(cohort, {"age": 1}, intercept=[0] * (1 + (left != "died"))))

    return model


def test_the_probit_link_is_exact_into_the_tails(show, linked):
    model = linked("binomial", "died", "probit", stats.norm)
    tab, etas = show(model), [-30, -8, -2.001, -2, -1.999, -0.5, 0, 1, 2, 5, 50]
    entered = [enter(tab, {"age": eta}) for eta in etas]
    np.testing.assert_allclose(entered, stats.norm.cdf(etas), rtol=1e-12)
    np.testing.assert_allclose(entered, model.predict(pd.DataFrame({"age": etas})).prediction, rtol=1e-12)


@pytest.mark.parametrize(
    ("family", "left", "link"),
    [("binomial", "died", "constructor"), ("ordinal", "ordered(grade, low, mid, high)", "probit")],
)
def test_a_link_that_the_calculator_lacks_gives_no_number(show, linked, family, left, link):
    tab = show(linked(family, left, link, stats.cauchy))
    assert np.isnan(enter(tab, {"age": 1}))
    assert f"cannot compute the {link} link" in tab.inner_text("#status")


def test_whatever_is_assumed_or_doubtful_is_said(show):
    cohort = build_cohort(TABLE, "died ~ crp + sex", missing="fill")
    tab = show(with_separation(made_up(cohort), ["sex[m]"], cohort).updated(labels={"crp": "CRP"}))
    assert enter(tab, {"crp": None, "sex": "f"}) > 0
    assert "the median, adjusted for not being measured" in tab.inner_text("form")
    assert tab.inner_text("#status") == "Not entered, and so assumed: CRP."
    assert enter(tab, {"crp": 1.1 * TABLE.crp.max(), "sex": "m"}) > 0
    assert "Outside the development range: CRP. Unreliable: it rests on sex[m]" in tab.inner_text("#status")
    assert np.isnan(enter(tab, {"sex": None}))
    assert tab.inner_text("#status") == "A value is needed for sex."


def test_influences_compare_each_value_with_the_typical_one(show):
    model = made_up(build_cohort(TABLE, "died ~ age * sex"), {"age": 0.02, "sex[m]": -1, "age:sex[m]": 0.01})
    tab = show(model)
    typical = {"age": round(TABLE.age.median(), 1), "sex": TABLE.sex.mode()[0]}
    patient = {"age": 88, "sex": "f" if typical["sex"] == "m" else "m"}
    risk = enter(tab, patient)
    for name in patient:
        other = model.predict(pd.DataFrame([patient | {name: typical[name]}])).prediction[0]
        row = tab.locator("#influences li", has_text=name)
        assert row.locator("b").inner_text() == f"{100 * (risk - other):+.1f}".replace("-", "−")
    assert tab.locator("#picture circle.strong").count() == round(100 * risk)


@pytest.mark.parametrize("theta", [0.4, 3, np.inf])
def test_the_likely_range_of_a_count_is_its_central_90_percent(show, theta):
    cohort = build_cohort(TABLE, "stay - 1 ~ age + offset(log(days))", family="negbin")
    tab = show(unbounded(made_up(cohort, {}, intercept=0.0, theta=theta)))
    for mean in (0.7, 12, 2500):
        enter(tab, {"days": mean})
        counts = stats.poisson(mean) if theta == np.inf else stats.nbinom(theta, theta / (theta + mean))
        assert tab.inner_text("#range") == "{:,.0f} to {:,.0f}".format(*counts.ppf([0.05, 0.95]) + 1)


def test_an_overdispersed_poisson_model_has_a_wider_likely_range(show):
    cohort = build_cohort(TABLE, "stay ~ age + offset(log(days))", family="poisson")
    tab = show(unbounded(made_up(cohort, {}, intercept=0.0).with_main(dispersion=6)))
    for mean in (0.7, 12, 2500):
        enter(tab, {"days": mean})
        counts = stats.nbinom(mean / 5, 1 / 6)
        assert counts.stats() == pytest.approx((mean, 6 * mean))
        assert tab.inner_text("#range") == "{:,.0f} to {:,.0f}".format(*counts.ppf([0.05, 0.95]))


def test_the_likely_range_of_a_measurement_is_its_central_90_percent(show):
    tab = show(made_up(build_cohort(TABLE, "score ~ age", family="gaussian"), {}, intercept=10, variance=4))
    assert tab.inner_text("#range") == "{:.2f} to {:.2f}".format(*stats.norm(10, 2).ppf([0.05, 0.95]))


def test_hostile_names_stay_text(show):
    attack = "</script><img src=x onerror=alert(1)>\"'{{7*7}}<!--"
    levels = [attack, "=1+1", "__proto__", "重度" * 40]
    numbers = ["constructor", "__proto__", "elements", "horizon", "prediction", "ضغط الدم", "W" * 200]
    table = pd.DataFrame({name: TABLE.age.to_numpy()[::-1] + k for k, name in enumerate(numbers)})
    table = table.assign(**{attack: levels * 50, "y": levels[:3] * 66 + levels[:2]})
    table["y"] = pd.Categorical(table.y, levels[:3], ordered=True)
    model = made_up(build_cohort(table, "ordered(y) ~ ."))
    tab = show(
        model.updated(title=attack, outcome_label=attack, labels={"elements": attack}, units={"y": attack})
    )
    for row, values in enumerate(model.predict(table.head(4)).drop(columns="note").to_numpy()):
        np.testing.assert_allclose(enter(tab, table.drop(columns="y").iloc[row]), values, rtol=1e-9)
    assert tab.inner_text("h1") == attack
    assert tab.locator("img").count() == 0
    assert not scrolls_sideways(tab)


def test_a_model_that_kept_nothing_has_no_fields_and_states_its_performance(show):
    model = made_up(build_cohort(TABLE, "died ~ age + sex"), {})
    assert "has not been validated" in render_calculator(model)
    performance = Performance(scheme="nested", metric="auc", estimate=0.5, lower=0.41, upper=0.62)
    tab = show(model.updated(performance=performance))
    assert shown(tab) == predicted(model, age=1)
    assert tab.locator("input, select").count() == 0
    assert "was 0.50 (95% interval 0.41 to 0.62) in cross-validation" in tab.inner_text("footer")
    assert "research tool" in tab.inner_text("header")


def test_a_declared_code_is_a_gap(show):
    model = model_of("binomial").updated(na={"age": ("999", "unknown")})
    tab, patient = show(model), new_patients()[model.design.inputs].dropna().iloc[0].to_dict()
    gap = enter(tab, patient | {"age": np.nan})
    assert gap != enter(tab, patient | {"age": 998})
    assert gap == enter(tab, patient | {"age": 999}) == predicted(model, **patient | {"age": 999})
    assert "999 is the code for a missing value" in tab.inner_text("[data-column=age] .note")
