"""The one long table of performance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from bedside.core.findings import FailedValidation
from bedside.design.cohort import Cohort
from bedside.evaluation.metrics import Estimate, Metric, Sample, evaluate, metrics_for
from bedside.evaluation.metrics.estimates import noted
from bedside.evaluation.validation.horizons import over_horizons
from bedside.evaluation.validation.over_resamples import bootstrap_632_plus, less_optimism, over_repeats
from bedside.evaluation.validation.plan import Plan
from bedside.evaluation.validation.resampling import Attempt, Validation, sample_of
from bedside.evaluation.validation.sites import OverSites, over_sites
from bedside.models.recipe import Fitted

COLUMNS = ["model", "scheme", "group", "metric", *Estimate._fields]
OPTIMISTIC = "Optimistic: scored on the rows that the model learned from."

Rows: TypeAlias = Iterator[tuple[str, str, str, Estimate]]  # scheme, group, metric, estimate


def performance(validation: Validation) -> pd.DataFrame:
    """Every model's metrics under the plan's scheme. A split's training part has the scheme `training`."""
    return validation.tabulate(_performance)


def _performance(validation: Validation) -> pd.DataFrame:
    rows = [
        (model, scheme, group, name, *estimate)
        for model in validation.attempts
        for scheme, group, name, estimate in _rows(validation, model)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def heterogeneity(validation: Validation) -> pd.DataFrame:
    """Columns: model, metric, tau, the prediction interval for a new site (lower and upper), and horizon."""
    return validation.tabulate(_heterogeneity)


def _heterogeneity(validation: Validation) -> pd.DataFrame:
    metrics = metrics_for(validation.cohort.outcome, validation.plan.horizon)
    rows = [
        (model, metric.name, *pooled[1:])
        for model in validation.attempts
        if validation.plan.scheme == "site"
        for metric, pooled in zip(metrics, _over_sites(metrics, validation, model), strict=True)
    ]
    return pd.DataFrame(rows, columns=["model", "metric", *OverSites._fields[1:]])


def apparent(model: str, cohort: Cohort, fitted: Fitted, plan: Plan) -> pd.DataFrame:
    """The columns of `performance` for a model's predictions on its own development rows."""
    table = over_horizons(
        plan.horizons,
        lambda h: scores(model, "apparent", sample_of(cohort, fitted.score(cohort, h), plan.at(h))),
    )
    return table.assign(note=(OPTIMISTIC + " " + table["note"]).str.strip())


def scores(model: str, scheme: str, sample: Sample, group: str = "") -> pd.DataFrame:
    """The same columns for any one set of predictions."""
    return evaluate(sample).assign(model=model, scheme=scheme, group=group)[COLUMNS]


def by_resample(validation: Validation) -> pd.DataFrame:
    """Each split's or repeat's own values. Columns: model, scheme, repeat, metric, estimate, horizon."""
    return validation.tabulate(_by_resample)


def _by_resample(validation: Validation) -> pd.DataFrame:
    metrics, rows = metrics_for(validation.cohort.outcome, validation.plan.horizon), []
    held_out = "out of bag" if validation.plan.scheme == "bootstrap" else validation.plan.scheme
    for model, attempts in validation.attempts.items():
        for resample, attempt in zip(validation.resamples, attempts, strict=True):
            rows += [
                (model, "training", resample.repeat + 1, k, v.estimate) for k, v in attempt.training.items()
            ]
        for _, (sample,) in validation.repeats(model):
            if len(sample):
                repeat = validation.resamples[sample.folds[0]].repeat + 1
                rows += [
                    (model, held_out, repeat, m.name, m.estimate(sample).estimate)
                    for m in metrics
                    if m.form != "curve"
                ]
    return pd.DataFrame(rows, columns=["model", "scheme", "repeat", "metric", "estimate"])


def overall(validation: Validation, model: str, metrics: Sequence[Metric]) -> list[Estimate]:
    """A model's validated figures for all patients. The first metric is the headline."""
    scored = [metric for metric in metrics if metric.form != "curve"]
    estimates = dict(zip(scored, _by_scheme(validation, model, scored), strict=True))
    # Under any scheme there is one calibration curve, and its metrics describe it as it is drawn.
    drawn = validation.held_out(model) if len(scored) < len(metrics) else None
    return [estimates.get(metric) or (metric.estimate(drawn) if drawn else Estimate()) for metric in metrics]


def _by_scheme(validation: Validation, model: str, metrics: Sequence[Metric]) -> list[Estimate]:
    scheme, attempts = validation.plan.scheme, validation.attempts[model]
    if all(attempt.failure for attempt in attempts):
        return [Estimate() for _ in metrics]
    if scheme == "bootstrap":
        return [
            bootstrap_632_plus(metric, validation, model)
            if validation.cohort.clustered and metric.is_rank
            else less_optimism(metric, validation.whole[model], attempts)
            for metric in metrics
        ]
    if scheme == "site":
        return [pooled.estimate for pooled in _over_sites(metrics, validation, model)]
    repeats = validation.repeats(model)
    if len(attempts) == 1:
        return [metric.estimate(repeats[0].samples[0]) for metric in metrics]
    estimates = [over_repeats(metric, repeats, validation, model) for metric in metrics]
    return _qualify_slopes(metrics, estimates, validation.cohort) if scheme == "nested" else estimates


def losses_note(losses: FailedValidation) -> str:
    """What stands beside each of a model's figures, if some fits or predictions failed."""
    sentences = []
    if errors := Counter(losses.errors):
        lead = "The reason" if len(errors) == 1 else "The commonest reason"
        reason = errors.most_common(1)[0][0].rstrip(".")
        sentences.append(f"{errors.total()} of {losses.fits} validation fits failed. {lead}: {reason}.")
    if losses.unscored:
        sentences.append(
            f"{losses.unscored:,} of {losses.held_out:,} held-out predictions could not be made, as when the "
            "training rows lack a patient's stratum, and were left out of the scores."
        )
    return " ".join(sentences)


def _rows(validation: Validation, model: str) -> Rows:
    scheme, attempts = validation.plan.scheme, validation.attempts[model]
    if scheme == "none":
        return
    metrics = metrics_for(validation.cohort.outcome, validation.plan.horizon)
    losses = validation.losses(model)
    note = losses_note(losses) if losses else ""
    for metric, estimate in zip(metrics, overall(validation, model, metrics), strict=True):
        yield scheme, "", metric.name, noted(estimate, note)
    if scheme == "split":
        yield from (
            ("training", "", metric.name, _on_training(metric, attempts))
            for metric in metrics
            if metric.form != "curve"
        )
    if scheme == "site":
        yield from _each_site(metrics, validation, model)


def _qualify_slopes(metrics: Sequence[Metric], estimates: list[Estimate], cohort: Cohort) -> list[Estimate]:
    """A cross-validated slope is about the recipe, and is noise unless the model discriminates."""
    headline, null = estimates[0], metrics[0].by_chance(cohort.outcome)
    chance = metrics[0].is_rank and headline.lower <= null <= headline.upper
    withheld = Estimate(
        note=f"Withheld: the {metrics[0].in_sentence}'s interval includes {null:.2g}, so slopes mean little."
    )
    about = "It describes the way of modelling; in small samples the final model's own slope can differ much."
    return [
        (withheld if chance else noted(estimate, about))
        if metric.form == "slope" and np.isfinite(estimate.estimate)
        else estimate
        for metric, estimate in zip(metrics, estimates, strict=True)
    ]


def _on_training(metric: Metric, attempts: list[Attempt]) -> Estimate:
    """The mean over the splits of the estimate and of each end of its interval."""
    estimates = [attempt.training[metric.name] for attempt in attempts if not attempt.failure]
    known = [estimate[:3] for estimate in estimates if np.isfinite(estimate.estimate)]
    if not known:
        return estimates[0] if estimates else Estimate(note="No model was fitted.")
    return noted(Estimate(*np.mean(known, axis=0).tolist()), OPTIMISTIC)


def _over_sites(metrics: Sequence[Metric], validation: Validation, model: str) -> list[OverSites]:
    if not (repeats := validation.repeats(model)):
        return [OverSites(Estimate()) for _ in metrics]
    sample, instability = repeats[0].samples[0], validation.instability(model)
    pooled = [over_sites(metric, sample, instability) for metric in metrics]
    return [
        each._replace(estimate=noted(each.estimate, metric.caution(sample)))
        for metric, each in zip(metrics, pooled, strict=True)
    ]


def _each_site(metrics: Sequence[Metric], validation: Validation, model: str) -> Rows:
    samples = validation.sites(model)
    for site, attempt in zip(validation.resamples, validation.attempts[model], strict=True):
        reason = attempt.failure and f"The fit without this site failed: {attempt.failure}"
        missing = Estimate(note=reason or "None of these patients has a prediction.")
        sample = samples.get(site.label)
        yield from (("site", site.label, m.name, m.estimate(sample) if sample else missing) for m in metrics)
