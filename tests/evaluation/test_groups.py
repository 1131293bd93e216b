"""The caution for a miscalibrated site or subgroup, and the counts of a survival outcome."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import binom

import bedside
from bedside import metrics
from bedside.evaluation.validation.groups import calibration_by_group
from bedside.evaluation.validation.site_estimates import by_site
from tests.evaluation.samples import KINDS, true_model


def check(sample):
    (found,) = calibration_by_group({f"g{k}": each for k, each in by_site(sample).items()}, "site")
    return found


def cautions(study):
    return repr(study).partition("Be careful")[2].partition("\nNotes")[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_true_model_is_rarely_cautioned_however_many_the_groups(kind):
    rng = np.random.default_rng(0)
    assert sum(not check(true_model(kind, [6, 15, 60, 150] * 4, rng)).ok for _ in range(60)) <= 5


@pytest.mark.parametrize("fault", [{"shift": 1}, {"shift": -1}, {"slope": 0.2}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_the_miscalibrated_group_is_named(kind, fault):
    found = check(true_model(kind, [900] * 5, np.random.default_rng(0), **fault))
    assert found.ok is False
    assert "in 1 of the 5 sites, allowing for their number: g0 (" in found.message


def test_a_difference_too_small_to_matter_is_no_caution():
    sample = true_model("binary", [60_000] * 2, np.random.default_rng(0), shift=0.12)
    assert metrics.calibration_tests(by_site(sample)[0])["calibration_intercept"] < 1e-10
    assert check(sample).ok


def test_a_group_without_events_gets_the_exact_binomial_test():
    groups = {"none": metrics.binary([0] * 40, [0.3] * 40), "right": metrics.binary([0, 1] * 9, [0.5] * 18)}
    (found,) = calibration_by_group(groups, "subgroup")
    assert found.p == approx(2 * 2 * binom.pmf(0, 40, 0.3))
    assert "none (0.0% observed, 30.0% predicted)" in found.message


@pytest.mark.parametrize("shift", [0, 1.2])
def test_the_summary_names_the_site_and_the_subgroup(shift):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=2400), "place": np.repeat(list("ABCDEFGH"), 300)})
    table["risk"] = expit(table.x - 1)
    table["y"] = rng.binomial(1, expit(table.x - 1 + shift * (table.place == "C")))
    for study in [
        bedside.develop(table, "y ~ x", penalty="none", site="place", bootstrap=0, jobs=1),
        bedside.validate(table, outcome="y", risks="risk", by="place"),
    ]:
        assert ("their number: C (" in cautions(study)) == bool(shift)
        assert study.tables["checks"].query("check.str.startswith('calibration by')").ok.item() != bool(shift)


def test_patients_censored_before_the_horizon_are_not_called_free_of_the_event():
    time, died = [1, 2, 5, 1, 2, 3, 4, 5, 6, 9], [1, 1, 1, 0, 0, 0, 0, 0, 1, 0]
    table = pd.DataFrame({"time": time, "died": died, "risk": np.linspace(0.8, 0.1, 10)})
    study = bedside.validate(table, outcome="Surv(time, died)", risks="risk", horizon=5)
    message = study.tables["checks"].set_index("check").message["events"]
    assert "by the horizon: 3; free of it at the horizon: 3; censored before it: 4." in message
