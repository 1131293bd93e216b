import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bedside.core.resampling import assign_folds, bootstrap_rows, canonical_order, random_split, round_robin

seeds = st.integers(0, 10**6)


@given(seeds)
def test_the_order_ignores_row_order_units_and_level_names(seed):
    rng = np.random.default_rng(seed)
    y, x, level = rng.integers(2, size=80) * 1.0, rng.integers(4, size=80) * 1.0, rng.integers(3, size=80)
    shuffled, renamed = rng.permutation(80), np.array([2, 0, 1])
    first = canonical_order([y, x], [level])
    second = shuffled[canonical_order([y[shuffled], 1e6 * x[shuffled] + 2000], [renamed[level[shuffled]]])]
    rows = np.column_stack([y, x, level])
    assert np.array_equal(rows[first], rows[second])


@given(
    seeds,
    st.sampled_from([1, 7, 300, 3000]),
    st.lists(st.sampled_from([2, 5, 10**6]), min_size=1, max_size=40),
)
def test_numbers_order_the_rows_as_a_dictionary_would(seed, rows, spans):
    rng = np.random.default_rng(seed)
    originals = rng.integers(rows, size=rows)  # many rows are twins until a late column parts them
    columns = [rng.integers(-1, span, size=rows)[originals] for span in spans]
    columns[1::3] = [np.where(column < 0, np.nan, column / 4) for column in columns[1::3]]
    columns.append(rng.integers(2, size=rows))
    assert np.array_equal(canonical_order(columns), np.lexsort(columns[::-1]))


@given(seeds, st.integers(1, 60), st.integers(2, 10))
def test_folds_share_out_rows_and_events_evenly(seed, events, folds):
    y = (np.arange(123) < events) * 1.0
    fold = assign_folds(y, np.arange(123), folds, np.random.default_rng(seed))
    assert np.ptp(np.bincount(fold)) <= 1
    assert np.ptp(np.bincount(fold, y)) <= 1


@given(seeds, st.integers(4, 30))
def test_clusters_stay_whole(seed, clusters):
    rng = np.random.default_rng(seed)
    units = np.r_[np.arange(clusters), rng.integers(clusters, size=100)]
    y = rng.normal(size=len(units))
    fold = assign_folds(y, units, 10, rng)
    assert len(set(zip(units, fold, strict=True))) == clusters
    assert len(set(fold)) == min(10, clusters)
    train, test = random_split(y, units, 0.3, rng)
    assert not set(units[train]) & set(units[test])
    assert abs(len(set(units[test])) - 0.3 * clusters) <= 1
    drawn = np.bincount(bootstrap_rows(units, rng), minlength=len(units))
    assert len(set(zip(units, drawn, strict=True))) == clusters


@given(seeds, st.integers(4, 21))
def test_in_a_round_robin_every_two_units_meet(seed, count):
    folds = np.array([round_robin(np.arange(count), k, seed) for k in range(count - 1 + count % 2)])
    for fold in folds:
        assert sorted(np.bincount(fold)) == [2] * (count // 2 - 1) + [2 + count % 2]
    assert (folds[:, :, None] == folds[:, None]).any(axis=0).all()


def test_each_seed_splits_a_measurement_differently():
    y = np.arange(100.0)
    tests = {tuple(random_split(y, np.arange(100), 0.3, np.random.default_rng(s)).test) for s in range(50)}
    assert len(tests) == 50
