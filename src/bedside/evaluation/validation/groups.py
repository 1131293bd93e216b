"""Whether any site or subgroup is clearly miscalibrated: by more than chance, and by enough to matter."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammainc, gammaincc, ndtri, stdtrit

from bedside.core.phrases import some
from bedside.evaluation.metrics import METRICS, Sample
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, mean, ratio, wald_p
from bedside.models.inference import Check

LEVEL = 0.05  # for all the groups and tests together, by Bonferroni's rule
FACTOR = 1.25  # odds, a mean count or a slope must be wrong by this factor to matter
SHIFT = 0.2  # and a measurement by this many standard deviations
FEWEST_FOR_SLOPE = 30  # with fewer events, Wald's test of a slope cannot be trusted so far into its tail
MOST_NAMED = 5


class Finding(NamedTuple):
    p: float
    matters: bool
    text: str


def calibration_by_group(groups: Mapping[str, Sample], noun: str, held_out: bool = False) -> list[Check]:
    """One check for all the groups, or none if there is only one.

    With `held_out` each was scored by a model fitted to the others, whose own error adds to the group's.
    """
    groups = {name: sample for name, sample in groups.items() if len(sample)}
    if len(groups) < 2:
        return []
    total, spread = sum(sample.patients for sample in groups.values()), _spread(groups)
    findings = [
        (name, finding)
        for name, sample in groups.items()
        for finding in _findings(
            sample, total / (total - sample.patients) if held_out else 1, spread, LEVEL / len(groups)
        )
        if np.isfinite(finding.p)
    ]
    about, among = f"calibration by {noun}", f"of the {len(groups):,} {noun}s"
    if not findings:
        return [Check(about, None, f"None {among} is large enough for a test of its calibration.")]
    findings.sort(key=lambda pair: pair[1].p)
    clear: dict[str, Finding] = {}
    for name, finding in findings:
        if finding.matters and finding.p * len(findings) < LEVEL:
            clear.setdefault(name, finding)
    if not clear:
        return [Check(about, True, f"None {among} is clearly miscalibrated, allowing for their number.")]
    named = some([f"{name} ({finding.text})" for name, finding in clear.items()], MOST_NAMED)
    message = (
        f"The predictions are clearly miscalibrated in {len(clear):,} {among}, allowing for their number: "
        f"{named}. Recalibrate them before they are used on such patients."
    )
    return [Check(about, False, message, len(findings) * min(finding.p for finding in clear.values()))]


def _findings(sample: Sample, inflation: float, spread: float, level: float) -> Iterator[Finding]:
    """Tests of the mean prediction and of the slope: for an ordinal outcome, at each cut."""
    kind = sample.outcome.kind
    for position, name in enumerate(sample.outcome.levels[1:], start=1):
        for finding in _findings(sample.at_least(position), inflation, spread, level):
            yield finding._replace(text=f"{name} or higher: {finding.text}")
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
            yield _mean_risk(sample, inflation * few)
    if sample.evidence >= FEWEST_FOR_SLOPE:
        with suppress(NotEstimable):
            slope = METRICS["calibration_slope"](sample)
            p = wald_p(slope.value - 1, inflation * sample.sampling.variance(slope), _df(sample, slope))
            yield Finding(p, _far(slope.value, 1), f"calibration slope {slope.value:.2f}")


def _mean_risk(sample: Sample, inflation: float) -> Finding:
    """The exact binomial test at the effective size, which holds for a group with few events or none."""
    known = sample.known
    observed = ratio(known.cases, known.weights).value
    expected = mean(sample.bounded_risk, sample.outcome.weights).value
    size = known.weights.sum() ** 2 / (known.weights**2 / sample.sampling.copies).sum()
    effect = sample.design_effect
    if np.isnan(effect):  # all the outcomes are alike, so each cluster counts as one patient
        effect = sample.patients / min(sample.patients, sample.sampling.df + 1)
    events, others = np.array([observed, 1 - observed]) * size / (inflation * max(1, effect))
    if observed > expected:
        tail = betainc(events, others + 1, expected)
    else:
        tail = betainc(others, events + 1, 1 - expected)
    matters = _far(observed * (1 - expected), expected * (1 - observed))
    return Finding(2 * tail, matters, f"{observed:.1%} observed, {expected:.1%} predicted")


def _mean_count(sample: Sample, inflation: float, spread: float) -> Finding:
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
    return Finding(2 * tail, _far(count, due), f"observed / expected {count / due:.2f}")


def _mean_residual(sample: Sample, inflation: float, spread: float) -> Finding:
    gap = mean(sample.outcome.values - sample.predictions.value, sample.outcome.weights)
    variance = max(sample.sampling.variance(gap), spread / sample.patients)
    text = f"{abs(gap.value):.3g} too {'low' if gap.value > 0 else 'high'} on average"
    return Finding(
        wald_p(gap.value, inflation * variance, _df(sample, gap)),
        abs(gap.value) > SHIFT * np.sqrt(spread),
        text,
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


def _far(value: float, ideal: float) -> bool:
    return not ideal / FACTOR <= value <= ideal * FACTOR
