"""Outcomes with unordered classes, from the table to the results folder."""

# ruff: noqa: F811
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import bedside
from bedside import InputError
from bedside.design.build_cohort import build_cohort
from bedside.estimators import PenalizedClassifier
from bedside.report.blocks import Equation, Plot, Table
from bedside.report.sections import curves, model, performance
from bedside.report.sections.added_value import added_value
from bedside.report.sections.groups import groups
from bedside.report.sharing import for_sharing
from bedside.report.summary import summarize
from tests.browser import browser, enter, page, scrolls_sideways, show  # noqa: F401
from tests.report.test_calculator_models import assert_equals_predict, with_gaps
from tests.study.patients import QUICK

CLASSES = np.array(["bacterial", "fungal", "viral"])
LEFT = "factor(cause)"
FORMULA = f"{LEFT} ~ age + crp + sex"
FEW = {"folds": 3, "repeats": 1, "bootstrap": 0, "retuned": 0, "jobs": 1}


def true_chances(table, slope=1.0, shift=0.0):
    age, crp, man = (table.age - 60) / 12, np.log(table.crp), table.sex == "m"
    eta = slope * np.column_stack([0 * age, 0.8 * age + 0.7 * man, -crp - 0.4 * age])
    return softmax(eta + np.array([0, shift - 0.8, 0.2]), axis=1)


def patients(n=400, seed=0, **truth):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 12, n).round(), "crp": rng.lognormal(size=n)})
    table = table.assign(sex=rng.choice(["f", "m"], n), ward=rng.choice(list("ABCD"), n))
    drawn = (np.log(true_chances(table, **truth)) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return table.assign(cause=CLASSES[drawn])


def chances(fitted, table):
    return fitted.predict(table)[[f"prediction[{level}]" for level in CLASSES]].to_numpy()


def figure(study, metric, name=None):
    table = study.performance
    rows = table[(table.metric == metric) & (table.scheme == study.scheme) & (table.group == "")]
    return (rows[rows.model == name] if name else rows).estimate.iloc[0]


def cohort_of(words, left="y", **options):
    table = pd.DataFrame({"y": words * 10, "x": np.random.default_rng(0).normal(size=10 * len(words))})
    return build_cohort(bedside.read_table(table), f"{left} ~ x", min_cell=5, **options)


@pytest.fixture(scope="module")
def plain():
    return bedside.develop(
        patients(3000), "factor(cause) ~ age + log(crp) + sex", penalty="none", **QUICK
    ).model


@pytest.mark.parametrize(
    ("words", "classes"),
    [
        (["Viral", "viral ", "Viral", "Bacterial", "Fungal", "Unknown"], ("Bacterial", "Fungal", "Viral")),
        (["No cancer", "Lung", "Bowel"], ("Bowel", "Lung", "No cancer")),
        (["Home", "Rehab", "Died", "Lost to follow-up"], ("Died", "Home", "Rehab")),
    ],
)
def test_classes_are_read_without_their_case_or_their_gaps(words, classes):
    cohort = cohort_of(words, "factor(y)")
    assert (cohort.family, cohort.outcome.levels) == ("multinomial", classes)


@pytest.mark.parametrize(
    "words",
    [
        ["mild", "moderate", "severe"],
        ["I", "II", "IIIa"],
        ["CR", "PR", "SD", "PD"],
        ["<1", "1-5", ">5"],
        ["Alive", "Dead", "Transplant"],
        ["yes", "no", "maybe"],
        ["ja", "nein", "unbekannt"],
        ["Robust", "Pre-frail", "Frail"],
        ["Dead", "Discharged", "Still in hospital"],
        ["Viral", "Bacterial", "Fungal"],
        [1, 2, 3],
    ],
)
def test_classes_are_never_guessed(words):
    with pytest.raises(InputError, match="multinomial"):
        cohort_of(words)
    assert len(cohort_of(words, family="multinomial").outcome.levels) == len(words)


@pytest.mark.parametrize("doubtful", ["Undetermined", "Fever of unknown origin"])
def test_a_word_that_may_be_a_class_or_a_gap_must_be_settled(doubtful):
    words = ["Embolic", "Lacunar", "Thrombotic", doubtful]
    with pytest.raises(InputError, match="could be a class or a missing") as refusal:
        cohort_of(words, "factor(y)")
    suggested = str(refusal.value).partition("classes: ")[2].partition(". To leave")[0]
    assert sorted(cohort_of(words, suggested).outcome.levels) == sorted(words)


def test_a_class_of_two_patients_is_refused_by_name():
    table = patients()
    table.loc[:1, "cause"] = "parasitic"
    with pytest.raises(InputError, match="fewer than 5 patients in the class 'parasitic'"):
        bedside.develop(table, FORMULA, **QUICK)


@pytest.mark.parametrize("penalty", ["smooth", "lasso", "ridge", "mcp"])
def test_no_prediction_depends_on_which_class_is_first(penalty):
    table, other = patients(), 'factor(cause, "viral", "bacterial", "fungal") ~ age + crp + sex'
    first, second = (bedside.develop(table, f, penalty=penalty, **QUICK).model for f in (FORMULA, other))
    assert second.response.levels[0] == "viral"
    assert chances(first, table) == approx(chances(second, table), abs=1e-7)


def test_the_default_model_comes_near_the_truth_and_its_intervals_cover_it():
    new, fitted = patients(500, 1), bedside.develop(patients(2000), FORMULA, **QUICK).model
    found, truth = fitted.predict(new), true_chances(new)
    assert np.abs(chances(fitted, new) - truth).mean() < 0.02
    assert ((found.filter(like="lower") < truth).to_numpy() & (truth < found.filter(like="upper"))).mean(
        axis=None
    ) > 0.85


def test_a_class_that_only_one_site_has_does_not_stop_its_being_left_out():
    table = patients(500)
    table = table[(table.cause != "fungal") | (table.ward == "A")]
    study = bedside.develop(table, FORMULA, penalty="ridge", site="ward", **FEW | {"repeats": None})
    assert "failures" not in study.tables
    assert 0.65 < figure(study, "auc[viral]") < 0.9


def test_learners_are_compared_on_the_same_folds(monkeypatch):
    monkeypatch.setattr("bedside.models.learners.forest.TREES", (20, 40))
    monkeypatch.setattr("bedside.models.learners.boosting.SHRINKAGES", (0.3,))
    monkeypatch.setattr("bedside.models.learners.svm.GRID", [(1.0, 0.1), (1000.0, 100.0)])
    models = ["simple", "forest", "boosting", "svm", ("own", LogisticRegression(max_iter=500))]
    study = bedside.compare(patients(), FORMULA, models, **FEW)
    assert figure(study, "log_loss", "own") == approx(figure(study, "log_loss", "simple"), abs=0.01)
    assert all(figure(study, "pdi", name) > 0.45 for name in ("forest", "boosting", "svm"))


@pytest.mark.parametrize("weighted", [False, True])
def test_recalibration_finds_the_new_slope_and_shares(plain, weighted):
    new = patients(2000, 2, slope=0.5, shift=1).assign(w=lambda table: 1 + weighted * (table.sex == "m"))
    study = bedside.validate(new, model=plain, weights="w", weight_kind="counts", recalibrate="slope")
    assert figure(study, "calibration_slope") == approx(0.5, abs=0.08)
    assert figure(study, "observed_expected[fungal]") > 1.4
    again = bedside.validate(new, model=study.model, weights="w", weight_kind="counts")
    for metric in ("calibration_slope", *(f"observed_expected[{level}]" for level in CLASSES)):
        assert figure(again, metric) == approx(1, abs=1e-4)


def test_a_refit_moves_one_classs_effect_whichever_class_is_first(plain):
    new = patients(1500, 3)
    truth = true_chances(new) * np.exp(np.outer(new.sex == "m", [1.5, 0, 0]))
    truth /= truth.sum(axis=1, keepdims=True)
    new["cause"] = CLASSES[(np.log(truth) + np.random.default_rng(0).gumbel(size=truth.shape)).argmax(axis=1)]
    other = 'factor(cause, "viral", "bacterial", "fungal") ~ age + log(crp) + sex'
    reordered = bedside.develop(patients(3000), other, penalty="none", **QUICK).model
    first, second = (
        bedside.validate(new, model=own, recalibrate="refit").model for own in (plain, reordered)
    )
    assert np.abs(chances(first, new) - truth).mean() < 0.025 < np.abs(chances(plain, new) - truth).mean()
    assert chances(first, new) == approx(chances(second, new), abs=5e-3)


@pytest.mark.parametrize("missing", [None, "multiple"])
def test_models_with_their_classes_in_other_orders_are_validated_together(plain, missing):
    other = 'factor(cause, "viral", "bacterial", "fungal") ~ age + log(crp) + sex'
    reordered = bedside.develop(patients(3000), other, penalty="none", **QUICK).model
    new = patients(200, 5)
    new = new.assign(cause=new.cause.mask(new.index % 17 == 0), age=new.age.mask(new.index % 19 == 0))
    study = bedside.validate(new, model=[plain, reordered], missing=missing)
    first, second = study.samples.values()
    assert first.predictions.value == approx(second.predictions.value, abs=0.1 if missing else 1e-6)
    alone = bedside.validate(new, model=reordered, missing=missing)
    for metric in ("pdi", "auc[viral]", "observed_expected[fungal]"):
        assert figure(study, metric, "saved model 2") == approx(figure(alone, metric))


def test_figures_by_group_and_of_added_value_are_drawn_for_each_class():
    study = bedside.compare(patients(600), f"{LEFT} ~ age", add="crp", by="sex", **FEW)
    plots = {b.name: b for w in (groups, added_value) for b in w(study) if isinstance(b, Plot)}
    for k, level in enumerate(CLASSES, start=1):
        assert f"chance of {level}" in plots[f"before-after-{k}"].draw(study).get_xlabel()
        legend = plots[f"groups-calibration-{k}"].draw(study).get_legend()
        assert sum(level in text.get_text() for text in legend.get_texts()) == 2


def test_a_refit_keeps_a_smooth_models_curves():
    table = patients(900)
    table["cause"] = table.cause.mask((abs(table.age - 60) < 4) & (table.index % 4 > 0), "fungal")
    curved = bedside.develop(table, FORMULA, **QUICK).model
    assert any(column.is_curve for column in curved.design.columns)
    updated = bedside.validate(table, model=curved, recalibrate="refit").model
    assert np.abs(chances(updated, table) - chances(curved, table)).mean() < 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "lasso", "weights": "w", "cluster": "family", "by": "ward"},
        {
            "penalty": "none",
            "missing": "multiple",
            "formula": 'factor(cause, "viral", "fungal", "bacterial")',
        },
    ],
)
def test_the_whole_folder_is_written_and_its_model_predicts_alike(options, tmp_path):
    table = patients(200).assign(w=np.linspace(0.5, 2, 200), family=np.arange(200) // 4)
    table["crp"] = table.crp.mask(table.index % 9 == 0)
    study = bedside.develop(
        table, **FEW | options | {"formula": FORMULA.replace(LEFT, options.get("formula", LEFT))}
    )
    study.save(tmp_path / "out")
    assert "after an error" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "out/report.docx").exists()
    saved = bedside.load_model(tmp_path / "out/model.json")
    assert chances(saved, table) == approx(chances(study.model, table))


def test_two_classes_are_a_logistic_regression():
    table = patients().query("cause != 'viral'")
    study = bedside.develop(table, "factor(cause) ~ age", penalty="none", **QUICK)
    binary = bedside.develop(table, 'cause == "fungal" ~ age', penalty="none", **QUICK)
    assert study.model.coef == approx(binary.model.coef, rel=1e-4)
    assert "no nomogram" in next(model.nomogram(study)).text


def test_new_patients_may_lack_a_class_but_not_have_another(plain):
    new = patients(seed=4)
    lacking = new[new.cause != "fungal"]
    study = bedside.validate(lacking, model=plain)
    assert "No patient here is in the class fungal" in summarize(study).text()
    assert np.isnan(figure(study, "pdi"))
    assert figure(study, "auc[viral]") > 0.7
    with pytest.raises(InputError, match="fungal"):
        bedside.validate(lacking, model=plain, recalibrate="intercept")
    with pytest.raises(InputError, match=r"parasitic.*leave its rows out"):
        bedside.validate(new.assign(cause=new.cause.mask(new.age > 80, "parasitic")), model=plain)


def test_a_shared_file_says_nothing_of_a_class_of_two_new_patients(plain):
    new = patients(seed=4)
    study = bedside.validate(
        new[(new.cause != "fungal") | ((new.cause == "fungal").cumsum() <= 2)], model=plain
    )
    assert "fungal 2;" in summarize(study).text()
    shared = for_sharing(study)
    assert summarize(shared, "page").text().count("withheld") == 2  # or subtraction would give it
    table = shared.tables["performance"]
    assert table[table.metric.str.endswith("[fungal]")].estimate.isna().all()
    with pytest.raises(InputError, match="Too few"):
        bedside.figures.calibration(shared, level="fungal")


def test_the_report_has_every_class_and_an_equation_that_gives_the_predictions():
    table = patients().replace({"cause": {"fungal": "f/../<b>$x$"}})
    study = bedside.develop(table, "factor(cause) ~ age + crp", penalty="none", **FEW)
    blocks = [b for w in (performance.metrics, curves.performance, *model.writers()) for b in w(study)]
    plots = [block for block in blocks if isinstance(block, Plot)]
    assert all(plot.name.replace("-", "").isalnum() for plot in plots)
    assert len({plot.name for plot in plots}) == len(plots) == 6
    for plot in plots:
        plot.draw(study)
    captions = " ".join(block.caption for block in blocks if isinstance(block, Table))
    assert "for viral against bacterial" in captions

    (lines,) = [block.lines for block in blocks if isinstance(block, Equation)]
    text = "\n".join(lines).replace("\n  ", " ").replace("−", "-").replace("×", "*")
    for k, level in enumerate(study.outcome.levels):
        text = text.replace(f"η({level})", f"eta{k}").replace(f"chance of {level}", f"p{k}")
    exec(text, known := {"exp": np.exp, "age": 70, "crp": 2.5})
    expected = study.model.predict(pd.DataFrame({"age": [70], "crp": [2.5]})).iloc[0, :3]
    assert [known[f"p{k}"] for k in range(3)] == approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize("penalty", ["smooth", "none", "lasso"])
def test_the_calculator_equals_predict(show, penalty):
    table = patients(600)
    table["crp"] = table.crp.mask(table.index % 9 == 0) * np.exp(table.age / 40)
    fitted = bedside.develop(table, FORMULA, penalty=penalty, **QUICK).model
    tab = show(fitted)
    found = assert_equals_predict(tab, fitted, with_gaps(fitted, table))
    assert found.filter(like="lower").notna().any(axis=None) == (penalty != "lasso")
    enter(tab, {"age": 40, "crp": 0.5, "sex": "f"})
    assert "viral" in tab.inner_text("#measure")
    assert not scrolls_sideways(tab)


def test_the_classifier_matches_scikit_learns_ridge():
    table = patients()
    X = np.column_stack([table.age, np.log(table.crp)])
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ours = PenalizedClassifier(penalty="ridge", lam=0.1).fit(X, table.cause)
    theirs = LogisticRegression(C=1 / 40, tol=1e-10).fit(X, table.cause)
    assert ours.coef_ == approx(theirs.coef_, abs=1e-4)
    assert ours.predict_proba(X) == approx(theirs.predict_proba(X), abs=1e-4)
