import warnings
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bedside
from bedside import InputError, figures
from bedside.report.blocks import Plot
from bedside.report.effects.curves import effect_curves, strongest_effects
from bedside.report.effects.ratios import ratios
from bedside.report.figures.export import export
from bedside.report.figures.style import TYPE_SIZE
from bedside.report.sections.model import writers
from tests.report import studies
from tests.report.studies import patients, unvalidated


def test_an_effect_curve_is_the_ratio_of_two_predicted_odds():
    study = unvalidated("binomial", "rcs(age, 4) * sex + log(bili) + stage")
    assert strongest_effects(study, study.analyses["none"]) == [("age", "sex")]
    found = effect_curves(study, "none", "age", "sex")

    def odds(age, sex):
        new = pd.DataFrame({"age": age, "sex": sex, "bili": 2.0, "stage": "II"})
        risk = study.model.predict(new)["prediction"].to_numpy()
        return risk / (1 - risk)

    for sex, (estimate, lower, upper) in found.curves.items():
        np.testing.assert_allclose(estimate, odds(found.values, sex) / odds([patients().age.median()], "f"))
        assert np.all((lower <= estimate) & (estimate <= upper))


def test_a_straight_effect_has_the_band_of_its_coefficient():
    study = unvalidated("ordinal", "age + sex")
    found, row = effect_curves(study, "none", "age", None), study.coefficients.set_index("term").loc["age"]
    years = found.values[-1] - patients().age.median()
    expected = np.exp(years * row[["estimate", "lower", "upper"]].to_numpy(float))
    np.testing.assert_allclose(found.curves[""][:, -1], expected)


def test_expected_counts_are_the_mean_of_each_patients_distribution(ax):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": [0, 1] * 200, "stay": rng.poisson([2, 4] * 200) + 2})
    study = bedside.develop(table, "stay - 2 ~ group", "poisson", "none", validation="none", jobs=1)
    x, expected = figures.counts(study, ax).lines[0].get_data()
    means = table.groupby("group").stay.mean().to_numpy() - 2
    assert x[0] == 2 and expected.sum() == pytest.approx(1)
    np.testing.assert_allclose(expected[:-1], stats.poisson.pmf(x[:-1, None] - 2, means).mean(1), rtol=1e-4)
    assert ax.patches[0].get_height() == pytest.approx(np.mean(table.stay == 2))
    assert "optimistic" in ax.get_title("left")


def test_the_path_names_each_line_and_passes_through_the_model(ax):
    study = unvalidated("binomial", "year + age + days", "ridge")
    legend = figures.path(study, ax).get_legend()
    for text, line in zip(legend.get_texts()[:3], ax.lines, strict=False):
        name, (lambdas, values) = text.get_text(), line.get_data()
        standardized = study.model.coefficients[name] * patients()[name].std(ddof=0)
        assert values[lambdas == study.fit["lambda"][0]] == pytest.approx([standardized])


def test_the_path_shades_where_it_is_not_convex(ax):
    study = bedside.develop(
        patients(), "died ~ age + year", penalty="mcp", gamma=1.5, validation="none", bootstrap=0, jobs=1
    )
    assert not study.analyses["mcp"].convex.all()
    assert "Not locally convex" in [t.get_text() for t in figures.path(study, ax).get_legend().get_texts()]


def test_a_negative_binomials_tuning_is_shown_by_log_likelihood(ax):
    study = studies.comparison()
    lambdas, scores = figures.cross_validation(study, ax, model="negbin:mcp").lines[0].get_data()
    assert lambdas[np.nanargmax(scores)] == study.fit.set_index("model").loc["negbin:mcp", "lambda"]


def test_a_distribution_by_group_has_each_groups_shares(ax):
    study, table = studies.survival(), patients()
    figures.distribution(study, ax, column="stage", by="sex")
    shares = pd.crosstab(table.sex, table.stage, normalize="index").to_numpy().ravel()
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], shares)
    ax.clear()
    figures.distribution(study, ax, column="age", by="sex")
    step = float(ax.get_ylabel().removeprefix("Share of patients, per "))
    for sex, (heights, edges, _) in zip("fm", (steps.get_data() for steps in ax.patches), strict=True):
        ages = table.age[table.sex == sex].clip(edges[0], edges[-1])
        np.testing.assert_allclose(heights / step, np.histogram(ages, edges, density=True)[0])


def test_without_axes_a_figure_makes_its_own_and_leaves_the_style_alone():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = dict(matplotlib.rcParams)
    ax = bedside.figures.calibration(studies.survival())
    assert pyplot.gca() is ax and ax.get_xlabel() == "Predicted risk by 4 years"
    pyplot.close(ax.figure)
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("family", ["gaussian", "poisson", "hurdle"])
def test_a_model_with_one_prediction_has_room_around_it(ax, family):
    table = pd.DataFrame({"y": np.tile([0, 0, 0, 0, 0, 0, 0, 1, 3, 7], 30), "x": np.arange(300) // 10 % 2})
    study = bedside.develop(table, "y ~ x", family, "lasso", validation="none", bootstrap=0, jobs=1)
    low, high = figures.calibration(study, ax).get_xlim()
    assert low < 1.05 and high > 1.15


def test_a_metric_is_drawn_at_each_horizon(ax):
    options = {"horizon": (4, 1, 2), "validation": "none", "bootstrap": 0, "jobs": 1}
    study = bedside.develop(patients(), "Surv(time, status == 1) ~ days + age", penalty="none", **options)
    x, y = figures.horizons(study, ax, metric="scaled_brier").lines[0].get_data()
    scores = study.performance.query("metric == 'scaled_brier'").set_index("horizon").estimate
    assert list(x) == [1, 2, 4] and list(y) == list(scores[[1, 2, 4]])


@pytest.mark.parametrize("name", sorted(set(figures.__all__) - {"horizons", "before_after"}))
def test_every_figure_is_drawn_or_refused_with_a_reason(name, ax):
    drawn = 0
    for study in [studies.survival(), studies.comparison(), studies.external()]:
        ax.clear()
        options = {"column": "age"} if name in ("effect", "distribution") else {}
        try:
            with warnings.catch_warnings(action="error"):
                assert getattr(figures, name)(study, ax, **options) is ax
        except InputError as reason:
            assert str(reason).endswith((".", "?"))
            continue
        assert len(ax.get_label()) > 15, "it describes itself"
        assert ax.get_xlabel() or name == "nomogram"
        drawn += 1
    assert drawn


def test_an_unknown_model_is_refused_by_name(ax):
    with pytest.raises(InputError, match="poisson:lasso"):
        figures.calibration(studies.comparison(), ax, model="poisson:laso")


def test_an_outcome_with_many_levels_gets_a_few_cuts(ax):
    table = patients(400).assign(points=lambda table: (table.score * 9).round())
    study = bedside.develop(table, "points ~ age + sex", "ordinal", "none", validation="none", jobs=1)
    assert len(study.outcome.levels) > 60
    cuts = [text.get_text() for text in figures.calibration(study, ax).get_legend().get_texts()[:-1]]
    shares = [np.mean(table.points >= float(cut.removesuffix(" or more"))) for cut in cuts]
    np.testing.assert_allclose(shares, [0.8, 0.6, 0.4, 0.2], atol=0.03)
    ax.clear()
    lines = [text.get_text() for text in figures.nomogram(study, ax).texts if "Chance" in text.get_text()]
    assert lines == [f"Chance of {cut}" for cut in cuts]


def test_a_curves_band_between_its_quartiles_is_the_ratio_in_the_table():
    study = bedside.develop(patients(400), "died ~ age + sex", validation="none", bootstrap=0, jobs=1)
    row, (low, high) = ratios(study, "smooth").rows[0], study.analyses["smooth"].quartiles["age"]
    assert row.marked_name == f"age, {high:g} vs {low:g} (curved)"
    found = effect_curves(study, "smooth", "age", None)
    estimate, lower, upper = found.curves[""]
    assert row.ends[0] == pytest.approx(
        estimate[found.values.index(high)] / estimate[found.values.index(low)]
    )
    assert np.all(lower <= estimate) and upper[0] > 1.5 * estimate[0]


def test_forest_plots_and_nomograms_fit_a_phone():
    long = {"age": "Age when first seen in the outpatient clinic, by the patient's own account"}
    table = patients().replace(
        {"II": "Spread to the regional lymph nodes", "III": "Spread to distant organs"}
    )
    options = {"labels": long, "validation": "none", "jobs": 1}
    study = bedside.develop(table, "died ~ age + log(bili) + stage", penalty="none", **options)
    for figure in (figures.forest, figures.nomogram):
        inches = export(partial(figure, study)).width
        assert TYPE_SIZE / 72 * 358 / inches > 9.5, "pixels, in the 358 between a 390-pixel page's margins"


def test_each_regression_and_part_has_figures_of_its_own_name():
    options = {"horizon": 4, "validation": "none", "bootstrap": 0, "jobs": 1, "folds": 3}
    study = bedside.compare(
        patients(), "Surv(time, status == 1) ~ rcs(age, 3) + sex", ["none", "ridge"], **options
    )
    plots = [
        b for name in study.analyses for write in writers(name) for b in write(study) if isinstance(b, Plot)
    ]
    assert len({plot.name for plot in plots}) == len(plots)
    (plot,) = (plot for plot in plots if plot.name == "forest-ridge-competing")
    drawn = plot.draw(study, Figure().add_subplot()).lines[0].get_xdata()
    own = next(each for each in study.models["ridge"].linear_predictors if each.part == "competing")
    assert drawn == pytest.approx([np.exp(own.coefficients["sex[m]"])])
