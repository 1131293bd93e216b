"""The faults of a table, as SPSS and Stata files have them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bedside
from bedside.design.build_cohort import build_cohort
from tests.design.tables import assert_same_fit, case, clean, fit, refusal

GRADES = {0: "None", 1: "Mild", 2: "Moderate", 3: "Severe"}


@pytest.fixture
def saved(tmp_path):
    def save(table, **labels):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.sav"
        pyreadstat.write_sav(table, str(path), variable_value_labels=labels)
        return path

    return save


def graded(code):
    return clean().assign(grade=np.where(np.arange(300) < 20, code, np.arange(300) % 4))


@pytest.mark.parametrize(("name", "labels"), [("CNSR", ("Event", "Censored")), ("status", ("Dead", "Alive"))])
def test_a_status_whose_1_is_labelled_censored_is_refused(name, labels, saved):
    path = saved(case("cnsr.csv").rename(columns={"CNSR": name}), **{name: dict(enumerate(labels))})
    assert f'write Surv(AVAL, {name} == "{labels[0]}") instead' in refusal(path, f"Surv(AVAL, {name}) ~ age")


def test_labels_settle_a_doubtful_name_and_an_unknown_reason_is_censoring(saved):
    table, plain = case("cnsr_reasons.csv"), fit("cnsr_reasons.csv", "Surv(AVAL, CNSR == 0) ~ age")
    flag = saved(table.assign(cens=(table.CNSR == 0) * 1), cens={0: "Censored", 1: "Dead"})
    reasons = saved(table, CNSR={0: "Event", 1: "Completed", 2: "Unknown", 3: "Moved"})
    assert_same_fit(fit(flag, "Surv(AVAL, cens) ~ age"), plain)
    assert_same_fit(fit(reasons, "Surv(AVAL, CNSR == 0) ~ age"), plain)


@pytest.mark.parametrize("labels", [GRADES, GRADES | {99: "Elsewhere"}])
@pytest.mark.parametrize("formula", ["ordered(grade) ~ age", "grade >= 2 ~ age"])
def test_a_code_beside_a_labelled_scale_is_refused(labels, formula, saved):
    path = saved(graded(99), grade=labels)
    assert "--na grade=99" in refusal(path, formula)
    assert_same_fit(fit(path, formula, na="grade=99"), fit(graded(np.nan), formula))


@pytest.mark.parametrize(
    "label", ["Unable to assess", "9 - Unknown", "Patient refused", "Not examined", "NE"]
)
def test_an_outcome_that_was_not_assessed_is_missing(label, saved):
    formula = "ordered(grade) ~ age"
    assert_same_fit(fit(saved(graded(9), grade=GRADES | {9: label}), formula), fit(graded(np.nan), formula))


@pytest.mark.parametrize(
    "levels",
    [
        ["Improved", "Stable", "Declined"],
        ["Complete response", "Partial response", "No response"],
        ["Done", "Planned", "Not done"],
        ["Benign", "Indeterminate", "Aggressive"],
        ["Alive", "Died of cancer", "Died of unknown cause"],
    ],
)
def test_an_answer_that_sounds_like_none_is_kept(levels):
    assert (
        len(build_cohort(clean().assign(y=pd.Categorical(levels * 100, levels)), f"y == '{levels[0]}' ~ age"))
        == 300
    )


def test_validation_follows_the_events_label_and_a_numbers_codes(saved):
    table = clean().assign(sex=np.arange(300) % 2 + 1)
    model = fit(saved(table, died={0: "Alive", 1: "Dead"}), "died ~ age + sex").model
    recoded = saved(table.assign(died=1 - table.died), died={0: "Dead", 1: "Alive"}, sex={1: "M", 2: "F"})
    pd.testing.assert_frame_equal(
        *(bedside.validate(given, model=model).performance for given in (recoded, table))
    )
