"""Each patient's distribution of a count."""

import numpy as np
from scipy import stats

from bedside.families.counts import Counts


def test_tails_are_right_where_only_some_folds_found_extra_spread():
    rng = np.random.default_rng(0)
    mu, count, is_poisson = rng.uniform(0.5, 6, 60), rng.integers(8, size=60), rng.random(60) < 0.5
    counts = Counts.plain(mu, np.where(is_poisson, np.inf, 2.0))
    poisson, negbin = stats.poisson(mu), stats.nbinom(2, 2 / (2 + mu))
    np.testing.assert_allclose(counts.above(count), np.where(is_poisson, poisson.sf(count), negbin.sf(count)))
    assert (counts.quantile(0.95) == np.where(is_poisson, poisson.ppf(0.95), negbin.ppf(0.95))).all()
