"""Fit every recipe to the same resamples, and keep what each predicted for the rows that it did not see."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError, InputError
from bedside.core.findings import Check, FailedValidation, SharedPatients
from bedside.core.option_names import option
from bedside.core.parallel import run_tasks
from bedside.core.sums import standard_rows, totals
from bedside.design.cohort import Cohort
from bedside.evaluation.metrics import Estimate, Sample, metrics_for
from bedside.evaluation.metrics.estimates import Sampling, effective_size
from bedside.evaluation.metrics.sample import scored
from bedside.evaluation.validation.groups import calibration_by_group
from bedside.evaluation.validation.horizons import over_horizons
from bedside.evaluation.validation.plan import Plan, Resample
from bedside.evaluation.validation.site_estimates import by_site
from bedside.families.kinds import Kind
from bedside.families.predictions import Predictions
from bedside.models.recipe import Fitted, Recipe

PROBE_ROWS = 200
INSPECTED_REPEATS = 10
MOST_REMOVED = 0.1  # of the training rows, for belonging to patients of the held-out site
Inspect: TypeAlias = Callable[[Any, Cohort], Any]


@dataclass(frozen=True)
class Attempt:
    """One recipe on one resample."""

    predictions: Predictions | None = None  # for the held-out rows; None if the fit failed
    failure: str = ""
    training: dict[str, Estimate] = field(default_factory=dict)  # metrics on the rows that it learned from
    original: dict[str, Estimate] = field(default_factory=dict)  # for the bootstrap, on the whole cohort
    probe: Floats | None = None  # its scores for a few rows that every fit scores, to see how fits differ
    inspected: Any = None
    others: dict[float | None, "Attempt"] = field(default_factory=dict)  # the same fit at other horizons


class Repeat(NamedTuple):
    """The held-out rows of one repeat, and each of some models' predictions for them."""

    rows: Ints
    samples: list[Sample]


@dataclass(frozen=True)
class Validation:
    cohort: Cohort
    plan: Plan
    resamples: list[Resample]
    attempts: dict[str, list[Attempt]]  # for each model, one for each resample
    whole: dict[str, Attempt]  # for the bootstrap, each recipe fitted to all the rows

    def at(self, horizon: float | None) -> Self:
        """The same fits, scored at one of the plan's horizons. All else here is about the main one."""
        attempts = {m: [each.others.get(horizon, each) for each in own] for m, own in self.attempts.items()}
        whole = {model: each.others.get(horizon, each) for model, each in self.whole.items()}
        return replace(self, plan=self.plan.at(horizon), attempts=attempts, whole=whole)

    def tabulate(self, table_of: Callable[[Self], pd.DataFrame]) -> pd.DataFrame:
        """A table at each of the plan's horizons, as one."""
        return over_horizons(self.plan.horizons, lambda horizon: table_of(self.at(horizon)))

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling.of(self.cohort.outcome.weights, self.cohort.units if self.cohort.clustered else None)

    def repeats(self, *models: str) -> list[Repeat]:
        """Each repeat's held-out rows that all of these models scored. A fold is its resample's position."""
        repeats, sampling = [], self.sampling
        fitted = [
            k for k in range(len(self.resamples)) if not any(self.attempts[m][k].failure for m in models)
        ]
        for _, group in groupby(fitted, lambda k: self.resamples[k].repeat):
            folds = list(group)
            tests = [self.resamples[k].test for k in folds]
            rows = np.concatenate(tests)
            stacks = [
                Predictions.stack([p for k in folds if (p := self.attempts[m][k].predictions) is not None])
                for m in models
            ]
            usable = np.all([scored(stack) for stack in stacks], axis=0)
            outcome, fold = self.cohort.outcome.take(rows), np.repeat(folds, [len(test) for test in tests])
            shared = (self.plan.horizon, self.plan.threshold, self._same_cluster(tests))
            samples = [Sample(outcome, stack, sampling.take(rows), fold, *shared) for stack in stacks]
            repeats.append(Repeat(rows[usable], [sample.take(usable) for sample in samples]))
        return repeats

    def _same_cluster(self, tests: list[Ints]) -> float:
        """What a pair from one cluster weighs in a ranking.

        Such pairs are always held out together, and others only by chance. Weighted by that chance they would
        have their share in the cohort, which one large cluster can swell. Clusters are what was sampled, so
        the share is brought down to that of equal ones.
        """
        if not self.cohort.clustered or self.plan.scheme == "site":
            return 1.0
        counts = np.array([len(np.unique(self.cohort.units[test])) for test in tests])
        others = max(1, self.sampling.df)
        together = counts @ (counts - 1) / max(1, counts.sum() * others)
        return float(together * (self.effective_clusters - 1) / others)

    @cached_property
    def effective_clusters(self) -> float:
        """Kish's number: how many equal clusters would have the same share of their pairs within them."""
        sizes = totals(self.sampling.units, self.cohort.outcome.weights)
        return effective_size(sizes, np.ones(len(sizes)))

    def sites(self, model: str) -> dict[str, Sample]:
        """Under validation by site, each site's rows by its name, unless the fit without it failed."""
        if self.plan.scheme != "site" or not (repeats := self.repeats(model)):
            return {}
        return {self.resamples[k].label: site for k, site in by_site(repeats[0].samples[0]).items()}

    def held_out(self, model: str) -> Sample | None:
        """Each patient's first held-out prediction, for drawing curves; None if there is none.

        An average over the repeats would be an ensemble's prediction, which flatters the model.
        """
        repeats = [repeat for repeat in self.repeats(model) if len(repeat.rows)]
        if not repeats:
            return None
        rows, first = np.unique(np.concatenate([repeat.rows for repeat in repeats]), return_index=True)
        predictions = Predictions.stack([repeat.samples[0].predictions for repeat in repeats]).take(first)
        return sample_of(self.cohort.take(rows), predictions, self.plan)

    def instability(self, model: str) -> float:
        """The share of the variance in a model's scores that is chance in its training rows, from 0 to 1.

        Each patient is scored by some fits and trains the others, so this share of a metric's variance
        counts twice. The fits share most of their rows, and so show only a known part of it.
        """
        probes = np.array([attempt.probe for attempt in self.attempts[model] if attempt.probe is not None])
        probes = probes[:, np.isfinite(probes).all(axis=0)]
        if min(probes.shape) < 2:
            return 1.0
        varies = np.ptp(probes, axis=1, keepdims=True) > 0
        if not varies.any():
            return 0.0
        centred = probes - probes.mean(axis=1, keepdims=True)
        standard = centred / np.where(varies, centred.std(axis=1, keepdims=True), np.inf)
        shown = standard.var(axis=0, ddof=1).mean() / varies.mean()
        return min(1.0, float(shown) / (1 - self.plan.training_share))

    def inspected(self, model: str) -> list[Any]:
        """What `inspect` returned for each fit that it was called on."""
        return [attempt.inspected for attempt in self.attempts[model] if attempt.inspected is not None]

    @property
    def failures(self) -> pd.DataFrame:
        """Columns: model, resample, reason."""
        rows = [
            (model, resample.label, attempt.failure)
            for model, attempts in self.attempts.items()
            for resample, attempt in zip(self.resamples, attempts, strict=True)
            if attempt.failure
        ]
        return pd.DataFrame(rows, columns=["model", "resample", "reason"])

    def losses(self, model: str) -> FailedValidation | None:
        """The fits that failed and the rows that went unscored, if there were any."""
        attempts = self.attempts[model]
        errors = [attempt.failure for attempt in attempts if attempt.failure]
        held_out = [scored(attempt.predictions) for attempt in attempts if attempt.predictions is not None]
        unscored, rows = sum(int((~each).sum()) for each in held_out), sum(map(len, held_out))
        losses = FailedValidation("validation fits", False, errors, len(attempts), unscored, rows)
        return losses if errors or unscored else None

    def checks(self, model: str) -> list[Check]:
        """On the fits, and under validation by site on the sites."""
        checks: list[Check] = [losses] if (losses := self.losses(model)) else []
        if self.plan.scheme != "site":
            return checks
        cohort, resamples = self.cohort, self.resamples
        kept = sum(len(each.train) for each in resamples) / (len(cohort) * (len(resamples) - 1))
        if kept < 1 - MOST_REMOVED:
            checks.append(SharedPatients("shared patients", False, 1 - kept))
        weights, copies = cohort.outcome.weights, self.sampling.copies
        training = {each.label: effective_size(weights[each.train], copies[each.train]) for each in resamples}
        return [*checks, *calibration_by_group(self.sites(model), "site", training)]


def resample(
    recipes: Sequence[Recipe], cohort: Cohort, plan: Plan, inspect: Inspect | None = None
) -> Validation:
    """Run the plan. `inspect(fitted, held-out cohort)` is called after each fit of the first ten repeats."""
    require_suitable(recipes, plan)
    resamples = plan.draw(cohort)
    everyone = Resample(np.arange(len(cohort)), np.arange(0), -1, "all rows", plan.seed)
    extra = [everyone] if plan.scheme == "bootstrap" else []
    tasks = [(recipe, each) for each in resamples + extra for recipe in recipes]
    results = run_tasks(partial(_attempt, plan, inspect), cohort, tasks, "Validating")
    attempts = {recipe.name: results[position :: len(recipes)] for position, recipe in enumerate(recipes)}
    whole = {name: fits.pop() for name, fits in attempts.items() if extra}
    return Validation(cohort, plan, resamples, attempts, whole)


def require_suitable(recipes: Sequence[Recipe], plan: Plan) -> None:
    """Refuse, before any work starts, what the plan cannot validate."""
    for name, count in Counter(recipe.name for recipe in recipes).items():
        if count > 1:
            raise InputError(f"The model '{name}' is listed {count} times. Give each model once.")
    for recipe in recipes:
        if plan.scheme == "bootstrap" and not recipe.allows_optimism:
            raise InputError(
                f"The bootstrap cannot validate '{recipe.name}': a model that can memorize its rows would "
                f"score well even on noise. Use {option('validation', 'nested')} or split."
            )


def sample_of(cohort: Cohort, predictions: Predictions, plan: Plan) -> Sample:
    """A cohort beside one model's predictions, ready for metrics and curves."""
    clusters = cohort.units if cohort.clustered else None
    return Sample.of(
        cohort.outcome, predictions, clusters=clusters, horizon=plan.horizon, threshold=plan.threshold
    )


def _attempt(plan: Plan, inspect: Inspect | None, cohort: Cohort, task: tuple[Recipe, Resample]) -> Attempt:
    recipe, resample = task
    try:
        if len(resample.train) == 0:
            raise FitError("No rows were left to fit to.")
        fitted = recipe.fit(cohort.take(resample.train), resample.seed)
        inspected = None
        if inspect and len(resample.test) and resample.repeat < INSPECTED_REPEATS:
            inspected = inspect(fitted, cohort.take(resample.test))
        attempts = {each: _scored(fitted, cohort, resample, plan.at(each)) for each in plan.horizons}
    except (FitError, InputError) as error:
        return Attempt(failure=str(error) or type(error).__name__)
    except MemoryError:
        raise  # or the largest fits would drop out of the validation
    except Exception as error:  # one learner's fault must not lose the others' results
        return Attempt(failure=f"{type(error).__name__}: {error}")
    return replace(attempts.pop(plan.horizon), inspected=inspected, others=attempts)


def _scored(fitted: Fitted, cohort: Cohort, resample: Resample, plan: Plan) -> Attempt:
    train, test, kind = resample.train, resample.test, cohort.outcome.kind
    probe = np.linspace(0, len(cohort) - 1, min(len(cohort), PROBE_ROWS)).astype(int)
    if plan.scheme in ("nested", "site"):
        last = len(test) + np.arange(len(probe))
        both = _centred(fitted.score(cohort.take(np.r_[test, probe]), plan.horizon), last, kind)
        return Attempt(both.take(np.arange(len(test))), probe=_probed(both, last, kind))
    everyone = _centred(fitted.score(cohort, plan.horizon), probe, kind)
    training = _estimates(sample_of(cohort.take(train), everyone.take(train), plan))
    original = _estimates(sample_of(cohort, everyone, plan)) if plan.scheme == "bootstrap" else {}
    return Attempt(
        everyone.take(test), training=training, original=original, probe=_probed(everyone, probe, kind)
    )


def _probed(predictions: Predictions, rows: Ints, kind: Kind) -> Floats:
    """No one score orders the patients of several classes, so each class's chances stand for it."""
    if not kind.has_classes:
        return predictions.score[rows]
    chances = predictions.value[rows]
    # Measured from one row, so that chances which never differ are exactly 0.
    return standard_rows((chances - chances[scored(predictions)[rows].argmax()]).T).ravel()


def _centred(predictions: Predictions, rows: Ints, kind: Kind) -> Predictions:
    """A baseline or thresholds leave η's origin free. Fits whose predictions are pooled must share one."""
    if not (linear := predictions.linear) or not (kind.has_time or kind.is_ordered):
        return predictions
    known = linear.fitted[rows][np.isfinite(linear.fitted[rows])]
    origin = known.mean() if len(known) else 0
    return replace(predictions, linear=replace(linear, fitted=linear.fitted - origin))


def _estimates(sample: Sample) -> dict[str, Estimate]:
    """A curve's metrics are only taken from held-out rows."""
    metrics = metrics_for(sample.outcome, sample.horizon)
    return {metric.name: metric.estimate(sample) for metric in metrics if metric.form != "curve"}
