"""The tables of an external validation."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from bedside.core.progress import track_if_large
from bedside.evaluation import metrics
from bedside.evaluation.validation.horizons import over_horizons
from bedside.evaluation.validation.scoring import scores
from bedside.study.new_patients import NewPatients


def score_tables(by_horizon: Mapping[float | None, NewPatients], seed: int) -> dict[str, pd.DataFrame]:
    def table(of: Callable[[NewPatients], pd.DataFrame]) -> pd.DataFrame:
        return over_horizons(by_horizon, lambda horizon: of(by_horizon[horizon]))

    return {
        "performance": table(_performance),
        "comparisons": table(lambda patients: _comparisons(patients, seed)),
        "decision_curve": table(_decision_curves),
    }


def _performance(patients: NewPatients) -> pd.DataFrame:
    steps = [partial(scores, name, "external", sample) for name, sample in patients.samples.items()]
    steps += [
        partial(scores, name, "external", sample, group)
        for name, own in patients.subgroup_samples.items()
        for group, sample in own.items()
    ]
    tables = [step() for step in track_if_large(steps, "Measuring performance", len(patients.rows))]
    return pd.concat(tables, ignore_index=True)


def _comparisons(patients: NewPatients, seed: int) -> pd.DataFrame:
    samples, pairs = patients.samples, list(combinations(patients.samples, 2))
    tests = {
        (later, earlier): metrics.paired_tests(samples[later], samples[earlier], seed=seed)
        for earlier, later in pairs and track_if_large(pairs, "Comparing the models", len(patients.rows))
    }
    return _keyed(tests, ["model", "against"])


def _decision_curves(patients: NewPatients) -> pd.DataFrame:
    has_event = patients.outcome.kind.has_event
    samples = {name: own for name, own in patients.samples.items() if has_event and not own.only_ranks}
    return _keyed({name: metrics.decision_curve(sample) for name, sample in samples.items()}, ["model"])


def _keyed(tables: dict[Any, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    """One table, whose first columns are the keys."""
    return (
        pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True) if tables else pd.DataFrame()
    )
