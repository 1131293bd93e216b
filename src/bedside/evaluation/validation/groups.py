"""Whether any site or subgroup is clearly miscalibrated: by more than chance, and by enough to matter."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammainc, gammaincc, ndtri, stdtrit

from bedside.core.findings import LEVEL, CalibrationByGroup, Miscalibration
from bedside.evaluation.metrics import METRICS, Sample
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, effective_size, mean, wald_p

FACTOR = 1.25  # odds, a mean count or a slope must be wrong by this factor to matter
SHIFT = 0.2  # and a measurement by this many standard deviations
FEWEST_FOR_SLOPE = 30  # with fewer events, Wald's test of a slope cannot be trusted so far into its tail
WORTH_TESTING = 30  # a smaller group's follow-up can end early by chance


class GroupTest(NamedTuple):
    p: float
    matters: bool
    gap: Miscalibration


def calibration_by_group(
    groups: Mapping[str, Sample], noun: str, training: Mapping[str, float] | None = None, common: float = 1
) -> list[CalibrationByGroup]:
    """One check for all the groups and tests, by Bonferroni's rule, or none if there is only one group.

    Where each was scored by a model fitted to the others, that model's error adds to the group's. `training`
    then has the number of patients behind each such model. Where resampling gives all the groups a `common`
    slope other than 1, a group's must differ from that too.
    """
    groups = {name: sample for name, sample in groups.items() if len(sample)}
    if len(groups) < 2:
        return []
    spread, tests = _spread(groups), []
    for name, sample in groups.items():
        inflation = 1 + sample.patients / training[name] if training else 1
        found = _tests(sample, inflation, spread, LEVEL / len(groups), common)
        tests += [(name, test) for test in found if np.isfinite(test.p)]
    clear: dict[str, GroupTest] = {}
    for name, test in sorted(tests, key=lambda pair: pair[1].p):
        if test.matters and test.p * len(tests) < LEVEL:
            clear.setdefault(name, test)

    unfollowed = {name for name, sample in groups.items() if _ends_early(sample)}
    tested = ({name for name, _ in tests} - unfollowed) | set(clear)
    untested = [name for name in groups if name not in tested]
    short = [name for name in untested if name in unfollowed and groups[name].patients >= WORTH_TESTING]
    ok = False if clear or short else True if tested else None
    p = len(tests) * min(test.p for test in clear.values()) if clear else None
    gaps = {name: test.gap for name, test in clear.items()}
    return [CalibrationByGroup(f"calibration by {noun}", ok, noun, len(tested), gaps, untested, short, p=p)]


def _tests(
    sample: Sample, inflation: float, spread: float, level: float, common: float
) -> Iterator[GroupTest]:
    """Of the mean prediction and of the slope: for an outcome with levels, at each cut or class."""
    kind = sample.outcome.kind
    for name, position in sample.outcome.dichotomies.items():
        for test in _tests(sample.dichotomized(position), inflation, spread, level, common):
            yield test._replace(gap=test.gap._replace(cut=name, or_higher=kind.is_ordered))
    if kind.has_levels or sample.sampling.df == 0:
        return
    # Few clusters show their own likeness poorly, which Korn and Graubard charge to the sample's size.
    few = (stdtrit(min(sample.sampling.df, 1e9), level / 4) / ndtri(level / 4)) ** 2
    with suppress(NotEstimable):
        if kind.is_measured:
            yield _mean_residual(sample, inflation, spread)
        elif kind.is_whole:
            yield _mean_count(sample, inflation * few, spread)
        else:
            yield (_early_risk if _ends_early(sample) else _mean_risk)(sample, inflation * few)
    # Uneven sampling weights leave fewer events than are counted, and the training rows may have fewer still.
    events = sample.evidence * sample.patients / sample.sampling.copies.sum() / max(1, inflation - 1)
    if round(events) >= FEWEST_FOR_SLOPE:
        with suppress(NotEstimable):
            slope = METRICS["calibration_slope"](sample)
            gap = slope.value - np.clip(slope.value, *np.sort([1, common]))
            p = wald_p(gap, inflation * sample.sampling.variance(slope), _df(sample, slope))
            yield GroupTest(p, is_far(slope.value, 1), Miscalibration("slope", slope.value))


def _ends_early(sample: Sample) -> bool:
    """Whether the last patient to leave was censored, before the horizon."""
    time, ended = sample.outcome.values, sample.outcome.event | sample.outcome.competing
    return time.max() < (sample.horizon or -np.inf) and not ended[time == time.max()].all()


def _early_risk(sample: Sample, inflation: float) -> GroupTest:
    """Risk only grows. So while a tenth are still followed, it can already show predictions to be too low."""
    time = np.quantile(sample.outcome.values, 0.9, weights=sample.outcome.weights, method="inverted_cdf")
    p, matters, gap = _mean_risk(replace(sample, horizon=float(time)), inflation)
    return GroupTest(p, matters and gap.observed > gap.predicted, gap._replace(measure="early risk"))


def _mean_risk(sample: Sample, inflation: float) -> GroupTest:
    """The exact binomial test at the effective size, which holds for a group with few events or none."""
    known = sample.known
    observed = known.observed_risk.value
    expected = mean(sample.bounded_risk, sample.outcome.weights).value
    size = effective_size(known.weights, sample.sampling.copies)
    effect = sample.design_effect
    if np.isnan(effect):  # all the outcomes are alike, so each cluster counts as one patient
        effect = sample.patients / min(sample.patients, sample.sampling.df + 1)
    events, others = np.array([observed, 1 - observed]) * size / (inflation * max(1, effect))
    if observed > expected:
        tail = betainc(events, others + 1, expected)
    else:
        tail = betainc(others, events + 1, 1 - expected)
    matters = is_far(observed * (1 - expected), expected * (1 - observed))
    return GroupTest(2 * tail, matters, Miscalibration("risk", observed, expected))


def _mean_count(sample: Sample, inflation: float, spread: float) -> GroupTest:
    """The exact Poisson test, with both totals divided by the overdispersion."""
    weights = sample.outcome.weights
    observed, expected = mean(sample.outcome.values, weights), mean(sample.predictions.value, weights)
    if expected.value <= 0:
        raise NotEstimable("Nothing was predicted.")
    # Skewed counts look steady in a group that has missed the large ones, so the others' spread is a floor.
    own = sample.sampling.variance(observed - expected)
    unit = inflation * max(own / expected.value, max(1, spread) / sample.patients)
    count, due = observed.value / unit, expected.value / unit
    tail = gammainc(count, due) if count > due else gammaincc(count + 1, due)
    return GroupTest(2 * tail, is_far(count, due), Miscalibration("count", observed.value, expected.value))


def _mean_residual(sample: Sample, inflation: float, spread: float) -> GroupTest:
    observed, expected = (
        mean(y, sample.outcome.weights) for y in (sample.outcome.values, sample.predictions.value)
    )
    gap = observed - expected
    variance = max(sample.sampling.variance(gap), spread / sample.patients)
    p = wald_p(gap.value, inflation * variance, _df(sample, gap))
    return GroupTest(
        p, abs(gap.value) > SHIFT * np.sqrt(spread), Miscalibration("mean", observed.value, expected.value)
    )


def _spread(groups: Mapping[str, Sample]) -> float:
    """The residuals' variance within groups; for counts, over the mean prediction."""
    squares = total = 0.0
    for sample in groups.values():
        outcome, predicted = sample.outcome, sample.predictions.value
        if not outcome.kind.has_mean:
            return np.nan
        residuals = outcome.values - predicted
        squares += float(outcome.weights @ (residuals - np.average(residuals, weights=outcome.weights)) ** 2)
        total += float(outcome.weights @ predicted if outcome.kind.is_whole else outcome.weights.sum())
    return squares / total if total > 0 else np.nan


def _df(sample: Sample, statistic: Statistic) -> float:
    """Satterthwaite's: a variance that a few large influences make up is itself uncertain."""
    squares = sample.sampling.deviations(statistic.influence) ** 2
    copies = sample.sampling.copies if sample.sampling.clusters is None else 1
    return (
        min(sample.sampling.df, squares.sum() ** 2 / (squares**2 / copies).sum()) if squares.any() else np.nan
    )


def is_far(value: float, ideal: float) -> bool:
    return not ideal / FACTOR <= value <= ideal * FACTOR
