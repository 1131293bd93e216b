"""Which model of a comparison to use: the simplest well-calibrated one that is as good as the best."""

from collections.abc import Collection, Mapping
from typing import Literal, TypeAlias

import pandas as pd

from bedside.core.findings import LEVEL, Recommendation
from bedside.evaluation.metrics import METRICS, Estimate, Metric, metric, metrics_for
from bedside.evaluation.validation.differences import comparisons
from bedside.evaluation.validation.groups import is_far
from bedside.evaluation.validation.horizons import at_horizon
from bedside.evaluation.validation.resampling import Validation
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome

# With enough patients any difference is clear, so a smaller one than these counts as none.
SMALL_SCORE = 0.005  # as a share of a loss, or in log-likelihood per patient
SMALL_RANK = 0.01

Figures: TypeAlias = dict[str, Estimate]  # by metric
Fault: TypeAlias = Literal["uninformative", "worse score", "worse ranking", "miscalibrated"]


def recommend(
    validation: Validation,
    performance: pd.DataFrame,
    complexity: Mapping[str, int],
    regressions: Collection[str],
) -> Recommendation:
    """By the validated figures for all patients, at the main horizon."""
    validation = validation.at(validation.plan.horizon)
    rows = at_horizon(performance, validation.plan.horizon)
    rows = rows[(rows["scheme"] == validation.plan.scheme) & (rows["group"] == "")]
    figures: dict[str, Figures] = {name: {} for name in complexity}
    for name, measure, *estimate in rows[["model", "metric", *Estimate._fields]].itertuples(index=False):
        figures[name][measure] = Estimate(*estimate)
    found = _choose(validation, figures, complexity)
    if found.model in regressions or not regressions:
        return found._replace(regression=found.model if regressions else None)
    among = _choose(validation, {name: figures[name] for name in regressions}, complexity)
    return found._replace(regression=among.model or among.best)


def proper_score(kind: Kind) -> Metric:
    """Families for counts can predict the same means and differ in their spread, which a likelihood sees."""
    if kind.has_mean:
        return METRICS["loglik" if kind.is_whole else "rmse"]
    return METRICS["rps" if kind.is_ordered else "brier"]


def _choose(
    validation: Validation, figures: Mapping[str, Figures], complexity: Mapping[str, int]
) -> Recommendation:
    outcome = validation.cohort.outcome
    score, headline = proper_score(outcome.kind), metrics_for(outcome)[0]
    values = pd.Series({name: own[score.name].estimate for name, own in figures.items()})
    ranked = list(values.sort_values(ascending=score.better == "lower", kind="stable").index)
    faults: dict[str, Fault] = {k: "uninformative" for k in ranked if not _informs(figures[k], outcome)}
    if len(faults) == len(ranked):
        return Recommendation(None, None, score.name, ranked[0], faults)

    best = next(name for name in ranked if name not in faults)
    gaps = comparisons(validation, [best], [score.name, headline.name]).set_index(["model", "metric"])
    small = SMALL_SCORE * (values[best] if score.better == "lower" else 1)
    for name in ranked:
        if name in faults:
            continue
        if name != best and _scores_worse(gaps.loc[name, score.name], score, small):
            faults[name] = "worse score"
        elif name != best and headline.is_rank and _ranks_worse(gaps.loc[name, headline.name]):
            faults[name] = "worse ranking"
        elif _is_miscalibrated(figures[name]):
            faults[name] = "miscalibrated"
    equals = [name for name in ranked if name not in faults] or [best]
    return Recommendation(min(equals, key=complexity.__getitem__), None, score.name, best, faults)


def _informs(figures: Figures, outcome: Outcome) -> bool:
    """Whether it tells patients apart by more than chance, and errs less than their mean outcome would."""
    headline = metrics_for(outcome)[0]
    telling = figures[headline.name if headline.is_rank else "calibration_slope"]
    chance = headline.by_chance(outcome) * headline.is_rank
    explained = figures.get("scaled_brier") or figures.get("r2")
    return (
        telling.estimate > chance
        and not telling.lower <= chance
        and (not explained or explained.estimate > 0)
    )


def _scores_worse(gap: pd.Series, score: Metric, small: float) -> bool:
    """By more than a standard error. A test would pass most models, and so pick the simplest regardless."""
    shortfall, error = (
        gap["difference"] * (1 if score.better == "lower" else -1),
        (gap["upper"] - gap["lower"]) / 3.92,
    )
    return not (shortfall <= small or shortfall <= error)


def _ranks_worse(gap: pd.Series) -> bool:
    return bool(gap["p"] < LEVEL and gap["difference"] < -SMALL_RANK)


def _is_miscalibrated(figures: Figures) -> bool:
    """Whether a slope, or a ratio of observed to expected, is clearly not 1, and by enough to matter."""
    ratios = [own for name, own in figures.items() if metric(name).better == 1]
    return any((own.lower > 1 or own.upper < 1) and is_far(own.estimate, 1) for own in ratios)
