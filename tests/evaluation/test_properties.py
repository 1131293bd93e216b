"""Metrics against their definitions, and what must hold on any data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as sklearn

from bedside import metrics
from bedside.evaluation.metrics.estimates import Sampling
from bedside.metrics import METRICS

KINDS = ["binary", "survival", "competing", "count", "continuous", "ordinal", "nominal"]
seeds = st.integers(0, 10**6)


def simulate(kind, seed, n=60, **options):
    """Calibrated predictions, with ties among them and among the outcomes."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round(1)
    if kind == "binary":
        return metrics.binary(rng.random(n) < expit(x), expit(x), **options)
    if kind == "survival":
        death, loss = np.ceil(8 * rng.exponential(np.exp(-x))), np.ceil(rng.exponential(14, n))
        risk = 1 - np.exp(-np.exp(x) * 6 / 8)
        return metrics.survival(np.minimum(death, loss), death <= loss, risk, 6, **options)
    if kind == "competing":
        death, loss = np.ceil(8 * rng.exponential(size=n)), np.ceil(rng.exponential(14, n))
        ended, own = death <= loss, rng.random(n) < expit(x)
        risk, options = expit(x) * (1 - np.exp(-6 / 8)), options | {"competing": ended & ~own}
        return metrics.survival(np.minimum(death, loss), ended & own, risk, 6, **options)
    if kind == "count":
        return metrics.counts(rng.negative_binomial(2, 2 / (2 + np.exp(x))), np.exp(x), theta=2, **options)
    if kind == "continuous":
        return metrics.continuous(5 + x + rng.normal(size=n), 5 + x, variance=1, **options)
    if kind == "nominal":
        chances = softmax(np.column_stack([0 * x, x, rng.normal(size=n).round() / 2]), axis=1)
        return metrics.nominal((rng.random((n, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances, **options)
    at_most = expit(np.array([-np.inf, -0.7, 0.7, np.inf]) - x[:, None])
    return metrics.ordinal((rng.random((n, 1)) > at_most[:, 1:]).sum(axis=1), np.diff(at_most), **options)


def numbers(sample):
    return metrics.evaluate(sample).set_index("metric").drop(columns="note")


def share_in_order(score, pair_weights):
    return (pair_weights * (np.sign(score[:, None] - score) + 1) / 2).sum() / pair_weights.sum()


@given(st.sampled_from(["survival", "competing"]), seeds, st.integers(1, 4))
def test_survival_metrics_follow_their_definitions(kind, seed, folds):
    rng = np.random.default_rng(seed)
    w, fold = rng.uniform(0.2, 3, 60), rng.integers(folds, size=60)
    sample = replace(simulate(kind, seed, weights=w), folds=fold)
    time, died, risk = sample.outcome.values, sample.outcome.event, sample.risk
    other = sample.outcome.competing

    def uncensored(t):
        lost = [
            (w[(time == s) & ~died & ~other].sum(), w[time > s].sum()) for s in np.unique(time[time <= t])
        ]
        return np.prod([stay / (stay + leave) for leave, stay in lost])

    before = np.array([uncensored(min(t - 0.5, 6)) for t in time])
    case, control = (died & (time <= 6)) / before, ((time > 6) | other) / before
    pairs = np.outer(w, w) * (fold[:, None] == fold)
    outlived = died[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~died))
    ruled_out = other & (time[:, None] > time)
    expected = {
        "c_index": share_in_order(risk, pairs * (case[:, None] > 0) * (outlived | ruled_out)),
        "uno_c": share_in_order(
            risk, pairs * case[:, None] * (outlived * case[:, None] + ruled_out / before)
        ),
        "auc": share_in_order(risk, pairs * np.outer(case, control)),
        "brier": w @ (case * (1 - risk) ** 2 + control * risk**2) / w.sum(),
        "net_benefit": w @ ((case - control) * (risk >= 0.5)) / w.sum(),
    }
    assert {name: METRICS[name](sample).value for name in expected} == approx(expected)


@given(seeds)
def test_ordinal_metrics_follow_their_definitions(seed):
    sample = simulate("ordinal", seed)
    y, chances, table = sample.outcome.values, sample.predictions.value, numbers(sample).estimate
    assert table["c_index"] == approx(share_in_order(chances[:, 2], y[:, None] > y))
    assert table["loglik"] == approx(-sklearn.log_loss(y, chances))
    cuts = [numbers(metrics.binary(y >= k, chances[:, k:].sum(axis=1))).estimate for k in (1, 2)]
    assert table["rps"] == approx((cuts[0]["brier"] + cuts[1]["brier"]) / 2)
    assert table["calibration_slope[>=2]"] == approx(cuts[1]["calibration_slope"])


def test_weighted_metrics_match_scikit_learn():
    w = np.random.default_rng(0).uniform(0.2, 3, 60)
    sample = simulate("continuous", 0, weights=w)
    y, mean, table = sample.outcome.values, sample.predictions.value, numbers(sample).estimate
    assert table["r2"] == approx(sklearn.r2_score(y, mean, sample_weight=w))
    assert table["rmse"] == approx(sklearn.root_mean_squared_error(y, mean, sample_weight=w))
    assert table["mae"] == approx(sklearn.mean_absolute_error(y, mean, sample_weight=w))
    assert table["loglik"] == approx(np.average(stats.norm.logpdf(y, mean), weights=w))
    assert table["calibration_slope"] == approx(np.polyfit(mean, y, 1, w=np.sqrt(w))[0])
    sample = simulate("binary", 0, weights=w)
    y, table = sample.outcome.values, numbers(sample).estimate
    assert table["auc"] == approx(sklearn.roc_auc_score(y, sample.risk, sample_weight=w))
    precision = sklearn.average_precision_score(y, sample.risk, sample_weight=w)
    assert table["average_precision"] == approx(precision)
    assert table["scaled_brier"] == approx(sklearn.r2_score(y, sample.risk, sample_weight=w))
    assert table["log_loss"] == approx(sklearn.log_loss(y, sample.risk, sample_weight=w))


@pytest.mark.parametrize("kind", KINDS)
def test_influence_is_the_derivative_by_the_log_weight(kind):
    rng = np.random.default_rng(1)
    sample = replace(simulate(kind, 1, 90, weights=rng.uniform(0.5, 2, 90)), folds=rng.integers(3, size=90))
    if kind == "survival":  # Efron's score residuals are derivatives only where no deaths tie
        jittered = sample.outcome.values - sample.outcome.event * rng.random(90) / 2
        sample = replace(sample, outcome=replace(sample.outcome, values=jittered))
    sample = replace(sample, sampling=Sampling(np.full(90, 1e9), None, False))  # makes DeLong's factor 1
    nudge = 1e-4 * rng.normal(size=90)
    for metric in metrics.metrics_for(sample.outcome, sample.horizon):
        if metric.form == "curve":
            continue
        up, down = (metric(sample.reweighted(np.exp(step))).value for step in (nudge, -nudge))
        assert metric(sample).influence @ nudge == approx((up - down) / 2, rel=1e-4), metric.name


@pytest.mark.parametrize("kind", KINDS)
def test_whole_weights_equal_repeated_rows(kind):
    w = np.random.default_rng(2).integers(1, 4, 60)
    weighted, repeated = simulate(kind, 2, weights=w), simulate(kind, 2).take(np.repeat(np.arange(60), w))
    efron = ["calibration_slope"] if kind == "survival" else []  # there, weights follow R's coxph
    pd.testing.assert_frame_equal(numbers(weighted).drop(efron), numbers(repeated).drop(efron))
    pd.testing.assert_frame_equal(metrics.calibration_curve(weighted), metrics.calibration_curve(repeated))


@pytest.mark.parametrize("kind", KINDS)
def test_the_scale_of_sampling_weights_does_not_matter(kind):
    w = np.random.default_rng(3).uniform(0.5, 2, 60)
    small, large = simulate(kind, 3, weights=w), simulate(kind, 3, weights=1000 * w)
    pd.testing.assert_frame_equal(numbers(small), numbers(large))
    pd.testing.assert_frame_equal(metrics.calibration_curve(small), metrics.calibration_curve(large))


@pytest.mark.parametrize("kind", KINDS)
def test_copies_within_a_cluster_add_no_precision(kind):
    single = simulate(kind, 4, 400, clusters=np.arange(400))
    rows = np.repeat(np.arange(400), 5)
    copied = replace(single.take(rows), sampling=Sampling.of(np.ones(2000), rows))
    once, five_times = numbers(single), numbers(copied)
    assert (five_times.upper - five_times.lower).tolist() == approx(
        (once.upper - once.lower).tolist(), rel=0.01, nan_ok=True
    )


@given(st.sampled_from(KINDS), seeds, st.integers(1, 25))
@pytest.mark.filterwarnings("error")
def test_any_few_rows_give_a_number_or_a_reason_in_any_order(kind, seed, rows):
    sample = simulate(kind, seed).take(np.arange(rows))
    table = metrics.evaluate(sample)
    assert (((table.lower <= table.estimate) & (table.estimate <= table.upper)) | (table.note != "")).all()
    shuffled = sample.take(np.random.default_rng(seed).permutation(rows))
    pd.testing.assert_frame_equal(numbers(sample), numbers(shuffled), atol=1e-6)
    assert not metrics.calibration_curve(sample)["observed"].isna().any()


@pytest.mark.parametrize("kind", KINDS)
def test_true_predictions_are_calibrated_and_curves_stay_small(kind):
    sample = simulate(kind, 5, 20_000)
    curve = metrics.calibration_curve(sample)
    standard_error = (curve.upper - curve.lower) / 3.92
    assert (abs(curve.observed - curve.predicted) < 3.5 * standard_error).all()
    assert (standard_error / curve.predicted).median() < 0.03
    assert ((curve.lower < curve.observed) & (curve.observed < curve.upper)).all()
    assert curve.groupby("cut").size().max() <= 50


def test_roc_curve_is_thinned_and_encloses_the_auc():
    rng = np.random.default_rng(6)
    risk = rng.random(20_000)
    sample = metrics.binary(rng.random(20_000) < risk, risk)
    curve = metrics.roc_curve(sample)
    assert len(curve) <= 301
    assert curve.iloc[[0, -1], 1:].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert np.trapezoid(curve.sensitivity, curve.specificity) == approx(5 / 6, abs=0.01)


def test_decision_curve_agrees_with_the_metric_under_censoring():
    sample = simulate("survival", 7, 200, threshold=0.3)
    curve = metrics.decision_curve(sample).set_index("threshold")
    assert curve.net_benefit[0.3] == approx(METRICS["net_benefit"](sample).value)
    risk = 1 - metrics.kaplan_meier(sample.outcome).set_index("time").survival[6]
    assert curve.treat_all[0.3] == approx(risk - (1 - risk) * 3 / 7)


def test_risk_groups_are_ordered_and_keep_ties_together():
    sample = simulate("survival", 8, 600)
    curves = metrics.survival_by_risk_group(sample)
    assert curves[curves.time == 4].survival.is_monotonic_decreasing
    assert curves[curves.time == 0].at_risk.tolist() == approx([200, 200, 200], abs=25)
    same = metrics.survival(sample.outcome.values, sample.outcome.event, np.full(600, 0.3), 6)
    assert set(metrics.survival_by_risk_group(same).group) == {1}


def test_the_paired_bootstrap_agrees_with_the_paired_t_test():
    first = simulate("binary", 9, 300)
    y, other = first.outcome.values, first.risk**1.5
    test = metrics.paired_tests(first, metrics.binary(y, other)).set_index("metric").loc["brier"]
    exact = stats.ttest_rel((y - first.risk) ** 2, (y - other) ** 2).confidence_interval()
    assert test.upper - test.lower == approx(exact.high - exact.low, rel=0.1)
    assert test.difference == approx((exact.high + exact.low) / 2)
