"""Counting the copies in a bootstrap sample is a saving, and must change no fit."""

import numpy as np
import pytest

import bedside
from bedside.core.resampling import bootstrap_rows
from bedside.design.cohort import Cohort
from bedside.models.recipe import Regression
from benchmarks.commands_tables import FORMULAS, clinical


@pytest.mark.parametrize(
    "family", ["gaussian", "binomial", "negbin", "ordinal", "cox", "multinomial", "hurdle"]
)
def test_a_path_is_tuned_to_the_same_model(family, monkeypatch):
    table, options = clinical(family, 200, 5, 0, 1), {"horizon": 500} if family == "cox" else {}
    cohort = bedside.develop(
        table, FORMULAS.get(family, "y ~ ."), family=family, validation="none", bootstrap=0, jobs=1, **options
    ).cohort
    sample = cohort.take(bootstrap_rows(cohort.units, np.random.default_rng(0)))
    assert (
        np.count_nonzero(sample.counted_repeats) < 0.85 * len(sample) == 0.85 * sample.counted_repeats.sum()
    )
    recipe = Regression("lasso", family, "lasso", folds=3, **options)
    counted = recipe.fit(sample, 0)
    monkeypatch.setattr(Cohort, "counted_repeats", property(lambda self: self.outcome.weights))
    copied = recipe.fit(sample, 0)
    assert counted.tuned.index == copied.tuned.index
    np.testing.assert_allclose(counted.score(cohort).value, copied.score(cohort).value, rtol=1e-4)
    np.testing.assert_allclose(counted.goodness, copied.goodness, rtol=1e-5)
