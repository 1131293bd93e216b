"""The caution for a miscalibrated site or subgroup, and the counts of a survival outcome."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import binom

import bedside
from bedside import metrics
from bedside.design.build_cohort import build_cohort
from bedside.evaluation.validation.groups import calibration_by_group
from bedside.evaluation.validation.plan import plan_for
from bedside.evaluation.validation.resampling import resample
from bedside.evaluation.validation.site_estimates import by_site
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.report.findings import message
from benchmarks.sites import Logistic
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
    assert "in 1 of the 5 sites, allowing for their number: g0 (" in message(found)


def test_a_difference_too_small_to_matter_is_no_caution():
    sample = true_model("binary", [60_000] * 2, np.random.default_rng(0), shift=0.12)
    assert metrics.calibration_tests(by_site(sample)[0])["calibration_intercept"] < 1e-10
    assert check(sample).ok


def test_a_group_without_events_gets_the_exact_binomial_test():
    groups = {"none": metrics.binary([0] * 40, [0.3] * 40), "right": metrics.binary([0, 1] * 9, [0.5] * 18)}
    (found,) = calibration_by_group(groups, "subgroup")
    assert found.p == approx(2 * 2 * binom.pmf(0, 40, 0.3))
    assert "none (0.0% observed, 30.0% predicted)" in message(found)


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
    said = study.tables["checks"].set_index("check").message["events"]
    assert "by the horizon: 3; free of it at the horizon: 3; censored before it: 4." in said


def followed_briefly(hazard, seed=0):
    """Three groups, of which the first has this hazard ratio and is followed for half of the horizon."""
    rng, groups = np.random.default_rng(seed), {}
    for name, ratio, longest in [("brief", hazard, 0.5), ("b", 1, 3), ("c", 1, 3)]:
        rate = np.exp(rng.normal(size=300)) / 3
        death, loss = rng.exponential(1 / (ratio * rate)), rng.uniform(0, longest, 300)
        outcome = Outcome(Kind.SURVIVAL, np.minimum(death, loss), np.ones(300), (death < loss) * 1)
        groups[name] = metrics.Sample.of(outcome, Predictions.of(-np.expm1(-rate)), horizon=1)
    return calibration_by_group(groups, "site")[0]


@pytest.mark.parametrize("hazard", [0.2, 1])
def test_a_group_that_is_not_followed_to_the_horizon_does_not_pass(hazard):
    found = followed_briefly(hazard)
    assert (found.ok, found.groups, found.short, found.clear) == (False, 2, ["brief"], {})
    assert "2 sites tested" in message(found) and "ends before the horizon in brief" in message(found)


def test_a_risk_that_is_exceeded_before_the_horizon_is_miscalibrated():
    found = followed_briefly(8)
    assert list(found.clear) == ["brief"] and not found.untested
    assert "observed well before the horizon" in message(found)


def test_patients_seen_at_several_sites_get_a_caution_of_their_own_and_blame_no_site():
    rng, blamed = np.random.default_rng(0), 0
    for _ in range(40):
        table = pd.DataFrame({"x": rng.normal(size=600), "patient": np.arange(600) // 6})
        table = table.assign(y=rng.binomial(1, expit(table.x - 1)), place=rng.choice(list("ABC"), 600))
        cohort = build_cohort(table, "y ~ x", cluster="patient", site="place")
        shared, sites = resample([Logistic()], cohort, plan_for(cohort, 1, "site")).checks("model")
        assert shared.removed > 0.7 and "seen at several sites" in message(shared)
        blamed += sites.ok is False
    assert blamed <= 4


def test_uneven_sampling_weights_do_not_make_a_true_slope_look_wrong():
    rng, blamed = np.random.default_rng(0), 0
    for _ in range(400):
        xs = {str(size): rng.normal(size=size) for size in (15, 30, 60, 100, 200)}
        groups = {
            name: metrics.continuous(x + rng.normal(size=len(x)), x, weights=np.exp(x))
            for name, x in xs.items()
        }
        blamed += not calibration_by_group(groups, "subgroup")[0].ok
    assert blamed <= 20
