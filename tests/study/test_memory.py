"""A study is sized before it starts."""

import tracemalloc

import pytest

import bedside
from bedside.core import memory, parallel
from bedside.design.build_cohort import build_cohort
from bedside.models.recipe import Regression
from bedside.study.candidates import candidate_for
from bedside.study.memory_need import budget, bytes_needed
from tests.design.test_compact import coded

TABLE = coded(20_000, 600, 0)


def need(formula, model):
    return bytes_needed(build_cohort(TABLE, formula, missing="impute"), candidate_for(model))


def test_a_study_that_cannot_fit_is_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr(memory, "room", lambda: memory.Room(1e8, 1e8))
    monkeypatch.delattr(Regression, "fit")
    said = r"20,000 rows and 5\d\d design columns needs about \d+ MB of memory, and 100 MB is free"
    with pytest.raises(bedside.InputError, match=said):
        bedside.develop(TABLE, "y ~ .", penalty="none", missing="impute")
    with pytest.raises(bedside.InputError, match=said):
        bedside.compare(TABLE, "y ~ .", models="lasso,simple")


def test_codes_need_little_where_they_stay_sparse_or_are_pooled():
    dense = need("y ~ age + code", "simple")
    assert dense > 8 * 20_000 * 550
    assert need("y ~ age + code", "lasso") < dense / 10
    assert need("y ~ age + factor(code, min=300)", "simple") < dense / 10


@pytest.mark.parametrize(("fits", "workers"), [(0.8, 1), (3.5, 2), (100, 4)])
def test_fewer_workers_are_used_if_that_is_enough(fits, workers, monkeypatch):
    free = fits * need("y ~ .", "simple")
    monkeypatch.setattr(memory, "room", lambda: memory.Room(free, free))
    monkeypatch.setattr("bedside.core.startup.may_fork", True)
    with parallel.workers(4):
        budget(build_cohort(TABLE, "y ~ .", missing="impute"), [candidate_for("simple")])
        assert parallel.count() == workers


@pytest.mark.parametrize("study", [bedside.develop, bedside.compare])
def test_memory_that_runs_out_in_a_fold_stops_the_study_with_a_message(study, monkeypatch):
    def fit(self, cohort, seed, whole=Regression.fit):
        if len(cohort) < 300:
            raise MemoryError
        return whole(self, cohort, seed)

    monkeypatch.setattr(Regression, "fit", fit)
    options = {"penalty": "none"} if study is bedside.develop else {"models": "simple"}
    with pytest.raises(bedside.InputError, match="The memory ran out"):
        study(TABLE.head(300), "y ~ age", missing="impute", jobs=1, **options)


def test_a_fit_among_many_codes_never_holds_the_dense_design():
    cohort = build_cohort(coded(20_000, 1000, 0), "y ~ age + code", missing="impute")
    recipe = Regression("lasso", "binomial", "lasso", folds=2)
    recipe.fit(cohort.take(cohort.rows[:500]), 0)  # loads the solver
    tracemalloc.start()
    recipe.fit(cohort, 0).score(cohort)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 1000 / 4
