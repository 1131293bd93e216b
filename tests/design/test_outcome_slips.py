import numpy as np
import pandas as pd
import pytest

import bedside
from bedside.data.slips import meant_by
from bedside.design.build_cohort import build_cohort

BINARY, SURVIVAL = 'status == "Dead" ~ age', 'Surv(years, status == "Dead") ~ age'


def table(*typed):
    rng = np.random.default_rng(0)
    status = np.array([*typed, *["Alive", "Dead"] * 40])
    return pd.DataFrame(
        {"status": status, "years": rng.uniform(1, 9, len(status)), "age": rng.normal(60, 9, len(status))}
    )


@pytest.mark.parametrize(
    ("formula", "typed", "meant"),
    [
        *(
            (formula, typed, "Dead")
            for formula in (BINARY, SURVIVAL)
            for typed in ("Daed", "Ded", "Deadd", "Died")
        ),
        *((SURVIVAL, typed, "Alive") for typed in ("Alvie", "Alve", "Allive", "alivr")),
        (BINARY, "Unkown", "Unknown"),
    ],
)
def test_a_second_spelling_that_would_change_a_patients_outcome_is_refused(formula, typed, meant):
    with pytest.raises(bedside.InputError, match=f"'{typed}' in 1 row .* another outcome than '{meant}'"):
        build_cohort(table(typed), formula)
    assert build_cohort(table(typed), formula, as_is=["status"]).outcome.event.sum() == 40


@pytest.mark.parametrize(
    ("formula", "typed"),
    [(BINARY, "Alvie"), (BINARY, "Unknown"), (SURVIVAL, "Living"), (SURVIVAL, "Transplant")],
)
def test_a_spelling_that_changes_nothing_and_another_outcome_pass(formula, typed):
    assert build_cohort(table(typed), formula).outcome.event.sum() == 40


def test_new_patients_are_checked_too():
    model = bedside.develop(table(), BINARY, penalty="none", validation="none").model
    with pytest.raises(bedside.InputError, match="'Daed' in 2 rows"):
        bedside.validate(table("Daed", "Daed"), model=model)


@pytest.mark.parametrize(
    "pair",
    [
        ("Male", "Female"), ("Normal", "Abnormal"), ("Censored", "Uncensored"), ("Smoker", "Non-smoker"),
        ("Hypotension", "Hypertension"), ("Cardiac death", "Noncardiac death"), ("Stage IIA", "Stage IIIA"),
        ("Ward 7", "Ward 17"), ("Type A", "Type AB"), ("Admitted", "Readmitted"), ("CR", "PR"),
    ],
)  # fmt: skip
def test_other_words_are_no_slips(pair):
    assert meant_by(pair[0], pair[1:]) is None
    assert meant_by(pair[1], pair[:1]) is None


def test_of_several_codes_no_single_one_is_proposed_as_the_event():
    with pytest.raises(bedside.InputError, match=r"status == 1\) or Surv\(years, status == 2\)"):
        build_cohort(table().assign(status=np.arange(80) % 3), "Surv(years, status) ~ age")
