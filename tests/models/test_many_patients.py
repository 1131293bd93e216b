"""A large table is scored in batches, and a design of many codes stays sparse. Neither changes a result."""

import logging

import numpy as np
import pandas as pd
import pytest

from bedside.core import progress
from bedside.design import compact, design
from bedside.design.build_cohort import build_cohort
from bedside.models.portable.external import observe
from bedside.models.portable.file import load_model
from tests.design.test_compact import coded
from tests.models.patients import made_up, model_of, patients
from tests.models.test_file import FROZEN


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_batches_change_no_prediction_and_no_note(frozen, monkeypatch):
    model, table = load_model(frozen), frozen.with_name("patients.csv")
    whole = model.predict(table)
    monkeypatch.setattr(design, "BATCH", len(whole) // 3)
    pd.testing.assert_frame_equal(model.predict(table), whole, rtol=1e-11)


def test_validation_counts_the_notes_of_every_batch(monkeypatch):
    model, table = model_of("binomial"), patients(seed=1)
    table.loc[::7, "age"], table.loc[5::50, "age"] = np.nan, 1e4
    whole, everyone = observe(model, table), np.ones(len(table), bool)
    monkeypatch.setattr(design, "BATCH", 30)
    batched = observe(model, table)
    assert batched.notes.counts(everyone) == whole.notes.counts(everyone)
    assert batched.notes.texts(None) == whole.notes.texts(None)
    assert batched.rows.tolist() == whole.rows.tolist() != list(range(len(table)))
    np.testing.assert_allclose(batched.parts["outcome"].fitted, whole.parts["outcome"].fitted)


def test_many_codes_are_predicted_as_from_the_dense_design(monkeypatch):
    model = made_up(build_cohort(coded(9000, 700, 0), "y ~ .", missing="impute", min_cell=2))
    new = coded(400, 800, 1).set_axis(range(800, 0, -2))
    assert compact.code_flags(model.design)
    predicted = model.predict(new)
    monkeypatch.setattr(compact, "MANY_FLAGS", 10**6)
    pd.testing.assert_frame_equal(predicted, model.predict(new), rtol=1e-12)
    assert predicted.index.equals(new.index)


def test_only_a_large_table_shows_progress(caplog, capsys, monkeypatch):
    caplog.set_level(logging.INFO, "bedside")
    monkeypatch.setattr(progress, "MANY_ROWS", 100)
    for rows, said in ((99, []), (100, ["Predicting"])):
        model_of("binomial").predict(patients(rows))
        assert caplog.messages == said
    assert not capsys.readouterr().out
