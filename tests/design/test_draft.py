"""A very wide table's numbers are described only once a path has selected them."""

import numpy as np
import pandas as pd
import pytest

from bedside.design import draft
from bedside.design.build_cohort import build_cohort
from bedside.models.recipe import Regression


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(draft, "MANY_NUMBERS", 20)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("g")
    table["g1"] = table["g0"] + 0.4 * table["g1"]
    table["y"] = table["g0"] + table["g1"] - table["g2"] + rng.normal(size=200)
    return table.assign(sex=rng.choice(["f", "m"], 200))


def fitted(table, formula="y ~ .", **options):
    cohort = build_cohort(table, formula, family="gaussian", min_cell=5, **options)
    return Regression("lasso", "gaussian", "lasso").fit(cohort, 0).model


@pytest.mark.parametrize("missing", ["impute", "fill", "drop"])
def test_the_model_is_that_of_a_design_learned_in_full(table, missing, monkeypatch):
    options = {"formula": "y ~ . + rcs(g3, 3) + g4:sex + offset(g6)", "missing": missing, "keep": ["g5"]}
    model = fitted(table, **options)
    assert not all(number.has_range for number in model.design.numbers.values())
    monkeypatch.setattr(draft, "MANY_NUMBERS", 1000)
    whole = fitted(table, **options)
    assert list(model.coefficients.items()) == list(whole.coefficients.items())
    assert model.pruned().design.numbers == whole.pruned().design.numbers
    pd.testing.assert_frame_equal(model.predict(table), whole.predict(table))


def test_a_new_patients_gap_is_imputed_from_the_selected_numbers(table):
    table.loc[:3, "g0"] = np.nan
    model, patients = fitted(table, missing="impute"), table.iloc[10:]
    known, guessed = (model.predict(rows)["prediction"] for rows in (patients, patients.assign(g0=np.nan)))
    # The mean in its place would miss by the whole of its effect.
    assert np.std(known - guessed) < 0.6 * model.coefficients["g0"] * patients["g0"].std()


def test_a_number_with_many_gaps_is_imputed_from_its_correlate_while_the_path_is_fitted(table):
    truth, table.loc[:59, "g0"] = table["g0"].to_numpy().copy(), np.nan
    cohort = build_cohort(table, "y ~ .", family="gaussian", missing="impute")
    design, gaps = draft.draft_design(cohort), cohort.rows < 60
    assert set(design.imputer.margins) == {"g0", "g1", "sex"}
    assert np.corrcoef(design.encode(cohort).X[gaps, 0], truth[cohort.rows][gaps])[0, 1] > 0.85


def test_a_flag_of_too_few_patients_is_left_out_of_a_wide_table_too(table):
    table["rare"] = (table["y"].rank() > 198).astype(float)
    assert "rare" not in fitted(table).coefficients


def test_a_few_gaps_do_not_weaken_a_selected_number(table, monkeypatch):
    table.loc[table["g0"].abs().nlargest(10).index, "g0"] = np.nan
    model = fitted(table, missing="impute")
    monkeypatch.setattr(draft, "MANY_NUMBERS", 1000)
    whole = fitted(table, missing="impute")
    assert model.coefficients["g0"] == pytest.approx(whole.coefficients["g0"], abs=0.1)
