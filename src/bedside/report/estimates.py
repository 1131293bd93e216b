"""Looking up and printing the table of performance."""

import numpy as np
import pandas as pd

from bedside.core.numbers import number, with_range
from bedside.evaluation.metrics import Estimate, Metric, metric, metrics_for
from bedside.evaluation.validation.horizons import at_horizon
from bedside.report.cuts import shown_cuts
from bedside.report.results import Results

AT_THRESHOLD = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "net_benefit")
RARE = 0.3  # below this share, few risks reach 50%, so results at that threshold say little


def headline(results: Results) -> Metric:
    return metrics_for(results.outcome)[0]


def estimate_of(
    results: Results,
    model: str,
    metric: str,
    scheme: str | None = None,
    group: str = "",
    horizon: float | None = None,
) -> Estimate:
    """Under the study's own scheme and at its main horizon, unless others are named."""
    table = at_horizon(results.tables["performance"], horizon or results.horizon)
    wanted = {"model": model, "metric": metric, "scheme": scheme or results.scheme, "group": group}
    rows = table[np.all([table[column].to_numpy() == value for column, value in wanted.items()], axis=0)]
    return Estimate(*rows.iloc[0][list(Estimate._fields)]) if len(rows) else Estimate()


def shown_metrics(results: Results) -> list[str]:
    """Of a long scale, a few cuts. Those at a threshold, only if it was chosen or 50% suits the outcome."""
    measured = list(results.tables["performance"]["metric"].unique())
    outcome = results.outcome
    if results.ranked and len(results.ranked) == len(results.samples):
        return [name for name in measured if metric(name).is_rank]
    if outcome.kind.has_classes:  # the rest have a table of their own
        return [name for name in measured if metric(name).level is None or metric(name).is_rank]
    if outcome.levels:
        cuts = [None, *(outcome.levels[cut] for cut in shown_cuts(results))]
        return [name for name in measured if metric(name).level in cuts]
    if results.settings.threshold or not outcome.kind.has_event:
        return measured
    events = outcome.event & (outcome.values <= (results.horizon or np.inf))
    is_common = RARE <= np.average(events, weights=outcome.weights) <= 1 - RARE
    return [name for name in measured if is_common or name not in AT_THRESHOLD]


def of_class(results: Results, model: str, name: str, level: str) -> tuple[Metric, Estimate]:
    own = metric(name).of_class(level)
    return own, estimate_of(results, model, own.name)


def by_group(results: Results) -> pd.DataFrame:
    """The rows for single sites or subgroups, but for those too small to be shown alone."""
    table = at_horizon(results.tables["performance"], results.horizon)
    return table[~table["group"].isin(["", *results.small_groups])]


def at_new_site(results: Results, model: str, metric: str) -> Estimate:
    """The pooled value with its prediction interval; empty unless sites were left out in turn."""
    if (table := results.tables.get("heterogeneity")) is None:
        return Estimate()
    table = at_horizon(table, results.horizon)
    row = table[(table["model"] == model) & (table["metric"] == metric)].iloc[0]
    return Estimate(estimate_of(results, model, metric).estimate, row["lower"], row["upper"])


def estimate_text(metric: Metric, estimate: Estimate, name: str = "") -> str:
    """An estimate and its interval. Scores that differ little between models get a third decimal."""
    value, lower, upper = estimate[:3]
    if metric.name in ("rmse", "mae") and not 0.1 <= value < 1000 and np.isfinite(upper - lower):
        return f"{number(value)} ({f'{name} {number(lower)}'.strip()} to {number(upper)})"
    fine = metric.scale == "loss" or metric.name in ("net_benefit", "loglik", "ici", "e90")
    return with_range(value, lower, upper, 3 if fine else 2, name)
