"""Whether these patients can bear out the figures, and what the figures say about calibration."""

from collections.abc import Sequence

import numpy as np

from bedside.core.findings import LEVEL, Calibration, Check, ClassSizes, Events, FollowUp
from bedside.evaluation.metrics import Sample, calibration_tests, metric
from bedside.families.outcomes import Outcome
from bedside.models.inference.checks.clusters import cluster_count
from bedside.models.inference.checks.competing import competing_events
from bedside.models.inference.checks.zeros import zeros_as_predicted
from bedside.models.inference.uncertainty import independent_units

ENOUGH_EVENTS = 100  # the usual rule of thumb for an external validation
FEW_FOLLOWED = 20


def checks_on_patients(sample: Sample, horizons: Sequence[float]) -> list[Check]:
    outcome, horizon = sample.outcome, sample.horizon
    checks: list[Check] = [enough_events(outcome, horizon)] if outcome.kind.has_event else []
    if outcome.kind.has_classes:
        checks.append(enough_of_each_class(outcome))
    checks += checks_on_follow_up(outcome, horizons)
    if competing := competing_events(outcome, horizon):
        checks.append(competing)
    if sample.sampling.clusters is not None:
        checks.append(cluster_count(int(sample.sampling.df) + 1))
    return checks


def enough_events(outcome: Outcome, horizon: float | None) -> Check:
    event = outcome.event if horizon is None else outcome.event & (outcome.values <= horizon)
    events, others = event.sum(), (~event).sum()
    lost = None if horizon is None else _censored_before(outcome, horizon)
    competing = (outcome.competing & (outcome.values <= (horizon or 0))).sum()
    ok = (events if outcome.kind.has_time else min(events, others)) >= ENOUGH_EVENTS
    return Events("events", bool(ok), events, others, lost, ENOUGH_EVENTS, competing)


def enough_of_each_class(outcome: Outcome) -> Check:
    sizes = dict(zip(outcome.levels, outcome.indicators.sum(axis=0), strict=True))
    short = [level for level, size in sizes.items() if 0 < size < ENOUGH_EVENTS]
    absent = [level for level, size in sizes.items() if not size]
    return ClassSizes("classes", not short and not absent, short, absent, ENOUGH_EVENTS)


def checks_on_follow_up(outcome: Outcome, horizons: Sequence[float]) -> list[Check]:
    """At the main horizon, and at any other that too few patients reach."""
    checks = [followed_to_horizon(outcome, horizon) for horizon in horizons]
    return [*checks[:1], *(check for check in checks[1:] if not check.ok)]


def followed_to_horizon(outcome: Outcome, horizon: float) -> Check:
    """The patients still followed at the horizon stand in for all who were lost before it."""
    at_risk, lost = (outcome.values >= horizon).sum(), _censored_before(outcome, horizon)
    ok = at_risk >= max(FEW_FOLLOWED, lost / 10)
    return FollowUp("follow-up", bool(ok), horizon, at_risk, len(outcome))


def _censored_before(outcome: Outcome, horizon: float) -> int:
    return int((~(outcome.event | outcome.competing) & (outcome.values < horizon)).sum())


def checks_on_predictions(sample: Sample) -> list[Check]:
    """Tests of the calibration intercept against 0, of the slope against 1, and of a count's zeros."""
    tests = [(metric(name), float(p)) for name, p in calibration_tests(sample).items()]
    checks: list[Check] = [
        Calibration(each.in_sentence, p >= LEVEL, each(sample).value, float(each.better), p=p)
        for each, p in tests
    ]
    outcome, predictions = sample.outcome, sample.predictions
    if outcome.kind.is_whole and predictions.linear and not np.isnan(predictions.dispersion).any():
        units = independent_units(outcome, sample.sampling.clusters)
        checks.append(zeros_as_predicted(sample.family.name, outcome, predictions, units))
    return checks
