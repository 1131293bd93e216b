"""A metric and its interval from many resamples: of cross-validation, of splits, or of the bootstrap."""

import numpy as np

from bedside.evaluation.metrics import Estimate, Metric
from bedside.evaluation.metrics.estimates import NotEstimable, interval, noted, quantile
from bedside.evaluation.validation.repeats import OverRepeats
from bedside.evaluation.validation.resampling import Attempt, Repeat, Validation

# The folds train on fewer rows than the final model does, so its true AUC tends to lie above the estimate.
UPPER_STRETCH = 1.5
RULE_632 = "By the .632+ rule, from the clusters that each bootstrap sample left out."


def over_repeats(metric: Metric, repeats: list[Repeat], validation: Validation, model: str) -> Estimate:
    plan, sampling = validation.plan, validation.sampling
    try:
        pooled = OverRepeats.of(metric, repeats, sampling)
    except NotEstimable as reason:
        return Estimate(note=str(reason))
    # A cluster's influence in one repeat owes much to the few clusters beside it, which averaging removes.
    across_clusters = validation.cohort.clustered and metric.is_rank
    if plan.scheme != "nested" or across_clusters:
        variance = pooled.once * (1 + validation.instability(model))
    elif len(repeats) == 1 and metric.is_rank:
        # One repeat shows no spread from refitting, and even a faint chance pattern moves a rank fully.
        variance = pooled.within * (1 + validation.instability(model))
    else:
        variance = pooled.within + pooled.between
    # One large cluster is in most of the pairs, and the rest cannot show how unusual it is.
    df = min(sampling.df, max(1, validation.effective_clusters - 1)) if across_clusters else sampling.df
    estimate = interval(pooled.mean, variance, df, metric.scale, pooled.size, UPPER_STRETCH)
    return noted(estimate, pooled.note, max(metric.caution(repeat.samples[0]) for repeat in repeats))


def less_optimism(metric: Metric, whole: Attempt, attempts: list[Attempt]) -> Estimate:
    """The apparent value less the mean optimism, with the optimism's own spread if that is the wider."""
    if whole.failure:
        return Estimate(note=f"The model could not be fitted to all the rows: {whole.failure}")
    seen = whole.original[metric.name]
    fits = [attempt for attempt in attempts if not attempt.failure]
    optimism = np.array(
        [fit.training[metric.name].estimate - fit.original[metric.name].estimate for fit in fits]
    )
    optimism = optimism[np.isfinite(optimism)]
    if np.isnan(seen.estimate) or len(optimism) == 0:
        return Estimate(note=seen.note or "It could not be estimated in any bootstrap sample.")
    reach = quantile(len(optimism) - 1) * optimism.std(ddof=1) if len(optimism) > 1 else 0
    value = seen.estimate - optimism.mean()
    below, above = np.maximum(reach, [seen.estimate - seen.lower, seen.upper - seen.estimate])
    bounds = np.clip([value, value - below, value + above], *metric.range)
    partial = f"From {len(optimism)} of {len(fits)} bootstrap samples." if len(optimism) < len(fits) else ""
    return noted(Estimate(*bounds.tolist()), seen.note, partial)


def bootstrap_632_plus(metric: Metric, validation: Validation, model: str) -> Estimate:
    """Efron and Tibshirani's .632+ rule, which leans on the left-out clusters the more the model overfits.

    A model can learn the clusters that it sees, so the usual optimism would leave noise well above 0.5.
    """
    repeats = validation.repeats(model)
    several = [repeat for repeat in repeats if repeat.samples[0].same_cluster > 0]
    left_out = over_repeats(metric, several or repeats, validation, model)
    seen = validation.whole[model].original.get(metric.name, Estimate())
    value, gap = left_out.estimate, seen.estimate - left_out.estimate
    if gap > 0:
        skill = seen.estimate - metric.by_chance(validation.cohort.outcome)
        overfitting = min(1, gap / skill) if skill > 0 else 1
        value = seen.estimate - gap * 0.632 / (1 - 0.368 * overfitting)
    if np.isnan(left_out.lower):
        return noted(Estimate(value), left_out.note, RULE_632)
    below = np.fmax(seen.estimate - seen.lower, left_out.estimate - left_out.lower)
    above = np.fmax(seen.upper - seen.estimate, left_out.upper - left_out.estimate)
    bounds = np.clip([value, value - below, value + above], 0, 1)
    return noted(Estimate(*bounds.tolist()), left_out.note, RULE_632)
