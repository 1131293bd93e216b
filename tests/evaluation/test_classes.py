"""The metrics of unordered classes, against their definitions and other implementations."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn import metrics as sklearn

from bedside import InputError, metrics
from bedside.evaluation.metrics.estimates import Sampling
from bedside.metrics import METRICS


def draw(n, classes, rng, decimals=8, truth=1.0):
    eta = rng.normal(size=(n, classes)).round(decimals)
    return (truth * eta + rng.gumbel(size=eta.shape)).argmax(axis=1), softmax(eta, axis=1)


def pdi_of_every_set(y, chances, weights):
    total = successes = 0
    for rows in map(list, product(*(np.flatnonzero(y == k) for k in range(chances.shape[1])))):
        is_top = chances[rows] == chances[rows].max(axis=0)
        successes += weights[rows].prod() * (is_top.diagonal() / is_top.sum(axis=0)).mean()
        total += weights[rows].prod()
    return successes / total


@pytest.mark.parametrize("classes", [2, 3, 4, 5])
def test_the_pdi_is_the_share_of_successes_in_every_set_with_ties_shared(classes):
    rng = np.random.default_rng(classes)
    y, weights = np.arange(22) % classes, rng.uniform(0.5, 2, 22)
    chances = draw(4, classes, rng)[1][np.where(rng.random(22) < 0.5, y % 4, rng.integers(4, size=22))]
    found = METRICS["pdi"](metrics.nominal(y, chances, weights=weights))
    assert found.value == approx(pdi_of_every_set(y, chances, weights))
    assert METRICS["pdi"].quick(metrics.nominal(y, chances, weights=weights)).value == found.value


def test_with_two_classes_the_metrics_are_the_binary_ones():
    y, chances = draw(80, 2, np.random.default_rng(1), decimals=0)
    chances = chances.round(9)
    classes, binary = metrics.nominal(y, chances), metrics.binary(y, chances[:, 1])
    assert METRICS["pdi"].estimate(classes)[:3] == approx(METRICS["auc"].estimate(binary)[:3])
    for name in ("log_loss", "scaled_brier", "calibration_slope"):
        assert METRICS[name].estimate(classes)[:3] == approx(METRICS[name].estimate(binary)[:3])


def test_equal_predictions_score_as_chance_and_have_no_slope():
    sample = metrics.nominal(np.arange(40) % 4, np.tile([0.1, 0.2, 0.3, 0.4], (40, 1)))
    assert METRICS["pdi"](sample).value == approx(METRICS["pdi"].by_chance(sample.outcome)) == 0.25
    assert "same for everyone" in METRICS["calibration_slope"].estimate(sample).note


def test_predictions_that_separate_the_classes_have_no_slope():
    y = np.arange(30) % 3
    sample = metrics.nominal(y, 0.1 + 0.7 * np.eye(3)[y])
    assert METRICS["pdi"].estimate(sample).estimate == approx(1)
    assert "no finite solution" in METRICS["calibration_slope"].estimate(sample).note


def test_weighted_scores_match_scikit_learn():
    rng = np.random.default_rng(2)
    (y, chances), w, names = draw(200, 3, rng), rng.uniform(0.5, 2, 200), np.array(["b]", ">=10", "=a"])
    sample = metrics.nominal(names[y], chances, classes=names, weights=w)
    table = metrics.evaluate(sample).set_index("metric")["estimate"]
    assert table["log_loss"] == approx(sklearn.log_loss(y, chances, sample_weight=w))
    assert table["brier"] == approx(3 * sklearn.mean_squared_error(np.eye(3)[y], chances, sample_weight=w))
    aucs = table[table.index.str.startswith("auc[")]
    assert aucs.tolist() == approx(
        sklearn.roc_auc_score(np.eye(3)[y], chances, average=None, sample_weight=w)
    )
    assert [metrics.metric(name).level for name in aucs.index] == list(names)


def test_the_slope_maximizes_the_likelihood_with_intercepts_for_each_fold():
    y, chances = draw(300, 3, np.random.default_rng(3), truth=0.6)
    folds = np.where(y == 2, 0, np.arange(300) % 2)  # the second lacks a class

    def loss(point):
        intercepts = np.array([[0, *point[1:3]], [0, point[3], -np.inf]])
        return -log_softmax(point[0] * np.log(chances) + intercepts[folds], axis=1)[np.arange(300), y].sum()

    found = METRICS["calibration_slope"](replace(metrics.nominal(y, chances), folds=folds))
    assert found.value == approx(minimize(loss, np.zeros(4), method="Powell", tol=1e-12).x[0], abs=1e-5)


def test_the_pdi_needs_every_class_but_not_in_every_fold():
    y, chances = draw(60, 3, np.random.default_rng(4))
    sample = metrics.nominal(y, chances)
    assert METRICS["pdi"](replace(sample, folds=y)).value == approx(METRICS["pdi"](sample).value)
    assert "every class" in METRICS["pdi"].estimate(sample.take(y > 0)).note


def test_rivals_of_the_same_cluster_weigh_less_and_the_influences_follow():
    rng = np.random.default_rng(5)
    (y, chances), clusters = draw(45, 3, rng, decimals=0), np.arange(45) % 4
    sample = replace(metrics.nominal(y, chances), same_cluster=0.3)
    sample = replace(sample, sampling=Sampling(np.full(45, 1e9), clusters, False))  # makes DeLong's factor 1
    nudge = 1e-5 * rng.normal(size=45)
    up, down = (METRICS["pdi"](sample.reweighted(np.exp(step))).value for step in (nudge, -nudge))
    assert METRICS["pdi"](sample).influence @ nudge == approx((up - down) / 2, rel=1e-5)
    assert METRICS["pdi"](replace(sample, same_cluster=1)).value != approx(up, abs=1e-4)


def test_the_intervals_of_the_pdi_and_the_slope_cover_the_truth():
    rng = np.random.default_rng(6)
    truth = {"pdi": METRICS["pdi"](metrics.nominal(*draw(100_000, 3, rng))).value, "calibration_slope": 1}
    samples = [metrics.nominal(*draw(150, 3, rng)) for _ in range(300)]
    for name, value in truth.items():
        found = map(METRICS[name].estimate, samples)
        assert 0.92 <= np.mean([each.lower < value < each.upper for each in found]) <= 0.98


def test_a_class_that_is_not_listed_is_refused():
    with pytest.raises(InputError, match="'c' at position 1"):
        metrics.nominal(["a", "c"], [[0.5, 0.5]] * 2, classes=["a", "b"])
