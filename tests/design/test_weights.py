import numpy as np
import pandas as pd
import pytest

import bedside
from tests.design.tables import CASES, assert_same_fit, case, fit, refusal
from tests.study.patients import OUTCOMES, formula, patients

COUNTS = pd.DataFrame(
    {
        "stage": np.repeat(["I", "II", "III"], 4),
        "sex": ["f", "f", "m", "m"] * 3,
        "died": [0, 1] * 6,
        "n": [90, 10, 80, 15, 60, 30, 55, 40, 25, 60, 20, 70],
    }
)


def expanded(table):
    return table.loc[table.index.repeat(table.n)].drop(columns="n")


def test_whole_weights_need_their_kind():
    message = refusal("survey_weights_whole.csv", weights="w")
    assert "--weight-kind sampling" in message and "706,989 patients" in message
    assert "needs --weights" in refusal("survey_weights_whole.csv", weight_kind="counts")
    assert "no count" in refusal(COUNTS.assign(n=COUNTS.n / 3), weights="n", weight_kind="counts")


def test_sampling_weights_get_the_sandwich():
    table = case("survey_weights_whole.csv")
    study = fit(table, "died ~ age", weights="w", weight_kind="sampling")
    X, w = np.column_stack([np.ones(150), table.age]), table.w.to_numpy()
    p = study.model.predict(table).prediction.to_numpy()
    bread, scores = np.linalg.inv(X.T * (w * p * (1 - p)) @ X), X * (w * (table.died.to_numpy() - p))[:, None]
    sandwich = bread @ scores.T @ scores @ bread * 150 / 149
    np.testing.assert_allclose(study.coefficients.se, np.sqrt(np.diag(sandwich)), rtol=1e-6)


def test_a_table_of_counts_is_the_expanded_table():
    options = {"penalty": "lasso", "validation": "nested", "repeats": 1, "bootstrap": 10}
    counted, whole = (
        fit(COUNTS, weights="n", weight_kind="counts", **options),
        fit(expanded(COUNTS), **options),
    )
    for name in ("performance", "coefficients", "fit", "patients"):
        pd.testing.assert_frame_equal(counted.tables[name], whole.tables[name])
    assert counted.model.performance.lower > 0.65 and "555 patients" in str(counted)
    first = bedside.validate(COUNTS, model=whole.model, weights="n", weight_kind="counts")
    pd.testing.assert_frame_equal(
        first.performance, bedside.validate(expanded(COUNTS), model=whole.model).performance
    )


@pytest.mark.parametrize("family", OUTCOMES)
def test_the_scale_of_sampling_weights_changes_nothing(family):
    table = patients().assign(w=np.arange(300) % 7 + 1)
    options = {"family": family, "flexible": True, "weights": "w", "weight_kind": "sampling"}
    whole, tiny = (
        fit(table.assign(w=table.w / scale), formula(family, "age + sex"), **options)
        for scale in (1, table.w.sum())
    )
    for name in ("fit", "coefficients", "performance"):
        pd.testing.assert_frame_equal(whole.tables[name], tiny.tables[name], rtol=1e-6)


@pytest.mark.parametrize("name", ["counts", "sampling", "repeated"])
def test_a_study_of_format_1_repeats_its_numbers(name, tmp_path):
    """The files and their coefficients are as version 0.1.0 saved them."""
    saved = CASES.parent / "format1"
    study = bedside.run(saved / f"{name}.toml", jobs=1)
    expected = pd.read_csv(saved / f"{name}_coefficients.csv")
    np.testing.assert_allclose(
        study.coefficients[["estimate", "se"]], expected[["estimate", "se"]], rtol=1e-6
    )
    study.save(tmp_path / "again")
    assert "format = 4" in (tmp_path / "again/study.toml").read_text()
    assert_same_fit(bedside.run(tmp_path / "again/study.toml", jobs=1), study)
