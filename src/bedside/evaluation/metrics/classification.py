"""What happens when patients whose risk is at or above a threshold are called positive."""

from dataclasses import replace

from bedside.core.arrays import Bools
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic, mean, ratio
from bedside.evaluation.metrics.sample import Sample


def positive_calls(sample: Sample) -> Bools:
    return sample.risk >= sample.threshold


def accuracy(sample: Sample) -> Statistic:
    return _share_correct(sample, sample.outcome.weights > 0)


def sensitivity(sample: Sample) -> Statistic:
    sample.require_cases()
    return _share_correct(sample, sample.outcome.event)


def specificity(sample: Sample) -> Statistic:
    sample.require_controls()
    return _share_correct(sample, ~sample.outcome.event)


def ppv(sample: Sample) -> Statistic:
    if not positive_calls(sample).any():
        raise NotEstimable(f"Nobody's risk reached the threshold, {sample.threshold:g}.")
    return _share_correct(sample, positive_calls(sample))


def npv(sample: Sample) -> Statistic:
    if positive_calls(sample).all():
        raise NotEstimable(f"Nobody's risk was below the threshold, {sample.threshold:g}.")
    return _share_correct(sample, ~positive_calls(sample))


def net_benefit(sample: Sample) -> Statistic:
    """True positives for each patient, less false positives at the odds of the threshold."""
    known, odds = sample.known, sample.threshold / (1 - sample.threshold)
    return known.correct(ratio(positive_calls(sample) * (known.cases - odds * known.controls), known.weights))


def _share_correct(sample: Sample, among: Bools) -> Statistic:
    correct = positive_calls(sample) == sample.outcome.event
    share = mean(correct.astype(float), sample.outcome.weights * among)
    return replace(share, size=sample.sampling.copies[among].sum())
