import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bedside
from bedside.study.simulation.counts import CountStudy
from bedside.study.simulation.cox import CoxStudy


@pytest.mark.parametrize(
    ("options", "neighbours", "two_apart", "far"),
    [
        ({"scenario": 1, "rho": 0.8}, 0.8, 0.64, 0.8**10),
        ({"scenario": 2}, 0.5, 0.5, 0.5),
        ({"scenario": 4}, 0.99, 0.99, 0),
    ],
)
def test_count_predictors_have_their_stated_correlations(options, neighbours, two_apart, far):
    X = CountStudy.of({"n": 50_000, **options}).draw(np.random.default_rng(0))[0].X
    assert_allclose(np.corrcoef(X.T)[0, [1, 2, 10]], [neighbours, two_apart, far], atol=0.015)
    assert_allclose(X.std(axis=0), 1, atol=0.015)


def test_the_oracle_recovers_the_truth_in_a_large_sample():
    options = {"family": "negbin", "n": 20_000, "methods": "oracle", "repetitions": 1, "jobs": 1}
    run = bedside.simulate("counts", **options).runs.iloc[0]
    assert run.mse < 1e-4
    assert_allclose(run.theta, 2, rtol=0.1)


@pytest.mark.parametrize("ratio", [2, 5])
def test_the_cox_study_has_the_events_that_were_asked_for(ratio):
    study, rng = CoxStudy(events_per_parameter=ratio), np.random.default_rng(1)
    assert_allclose(
        np.mean([study.draw(rng)[0].outcome.event.sum() for _ in range(200)]), 17 * ratio, rtol=0.04
    )


def test_a_simulation_is_seeded_and_saves_its_table_and_figure(tmp_path):
    first, second = (bedside.simulate("cox", methods="lasso,none", repetitions=3, jobs=1) for _ in range(2))
    pd.testing.assert_frame_equal(first.runs, second.runs)
    first.save(tmp_path)
    saved = pd.read_csv(tmp_path / "tables/simulation.csv").set_index(["method", "measure"])
    assert_allclose(saved["median"]["lasso", "rmse"], first.runs.rmse[first.runs.method == "lasso"].median())
    assert (tmp_path / "figures/simulation.png").read_bytes().startswith(b"\x89PNG")
