"""How well the predictions did, on the rows that the study's headline figures come from."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bedside.core.arrays import Floats
from bedside.core.numbers import fixed, number, percent
from bedside.evaluation import metrics
from bedside.evaluation.metrics import Sample
from bedside.report import names
from bedside.report.estimates import estimate_of
from bedside.report.figures import lookup, style
from bedside.report.figures.patients import beyond, bin_edges, over_time
from bedside.report.figures.style import Undrawable, label_text, legend, line_style, panel, styled
from bedside.report.results import Results

SQUARE = (3.7, 3.4)
_STRIP = 0.13  # of the calibration plot's range, for the distribution of the predictions
_MIXED = 2000  # patients whose distributions make up the expected counts


@styled()
def calibration(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Observed against predicted, over the distribution of the predictions.

    An ordinal outcome has a curve for each cut, and so shows one model at a time.
    """
    chosen, kind, shift = lookup.samples(study, model), study.outcome.kind, study.response.shift
    if kind.has_levels:
        sample = next(iter(chosen.values()))
        chosen = {f"≥ {level}": sample.at_least(k) for k, level in enumerate(study.outcome.levels) if k}
    curves = _curves(chosen, metrics.calibration_curve)
    first, what = next(iter(curves.values())), names.prediction_name(study)
    risks = not kind.has_mean
    spell = percent if risks else number
    ends = [
        f"where {spell(row['predicted'] + shift)} is predicted, {spell(row['observed'] + shift)} is observed"
        for _, row in first.iloc[[0, -1]].iterrows()
    ]
    ax = _panel(study, ax, f"Observed against predicted {what}: {'; '.join(ends)}.", SQUARE)

    shown = pd.concat(curves.values())[["predicted", "observed"]].to_numpy() + shift
    low, high = 0 if risks else shown.min(), shown.max()
    margin = 0.06 * (high - low) or abs(high) or 1
    low, high = (0, min(1, high + margin)) if risks else (low - margin, high + margin)
    lines = {}
    for k, (name, curve) in enumerate(curves.items()):
        x, y, lower, upper = (curve[["predicted", "observed", "lower", "upper"]].to_numpy() + shift).T
        (lines[name],) = ax.plot(x, y, marker="o" if len(x) < 10 else "", markersize=4, **line_style(k))
        if len(curves) <= 2:
            style.band(ax, x, lower.clip(low), upper, style.SERIES[k])
    (ideal,) = ax.plot([low, high], [low, high], color=style.MUTED, linewidth=0.7, zorder=1)

    floor = low - _STRIP * (high - low)
    for k, name in enumerate(curves):
        values, weights = chosen[name].predictions.value + shift, chosen[name].outcome.weights
        heights, edges = np.histogram(
            values.clip(low, high), 60 if len(curves) == 1 else 30, (low, high), weights=weights
        )
        look = {"fill": True, "color": style.FAINT} if len(curves) == 1 else {"color": line_style(k)["color"]}
        ax.stairs(floor + 0.85 * (low - floor) * heights / heights.max(), edges, baseline=floor, **look)
    ax.set(xlim=(low, high), ylim=(floor, high), xlabel=label_text(f"Predicted {what}"))
    ax.set_ylabel(label_text(f"Observed {what}") if risks else "Observed mean")
    (style.percent_ticks if risks else style.number_ticks)(ax.xaxis, ax.yaxis)
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high + 1e-9 * (high - low)])
    ax.spines["left"].set_bounds(low, high)
    legend(ax, lines | {"Ideal": ideal})
    return ax


@styled()
def roc(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Sensitivity against 1 − specificity; for survival, by the horizon."""
    lookup.require_kind(study, lambda kind: kind.has_event)
    curves = _curves(lookup.samples(study, model), metrics.roc_curve)
    labels = [
        f"{name}, AUC {fixed(estimate_of(study, name, 'auc').estimate) or 'unknown'}" for name in curves
    ]
    ax = _panel(study, ax, f"Sensitivity against 1 − specificity: {'; '.join(labels)}.", SQUARE)
    lines = {
        label: ax.plot(1 - curve["specificity"], curve["sensitivity"], clip_on=False, **line_style(k))[0]
        for k, (label, curve) in enumerate(zip(labels, curves.values(), strict=True))
    }
    (chance,) = ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=0.7, zorder=1)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 − specificity", ylabel="Sensitivity")
    style.percent_ticks(ax.xaxis, ax.yaxis)
    legend(ax, lines | {"Chance": chance})
    return ax


@styled()
def decision(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Net benefit at each threshold of risk, beside treating everyone and nobody."""
    lookup.require_kind(study, lambda kind: kind.has_event)
    chosen = lookup.samples(study, model)
    curves = _curves(chosen, metrics.decision_curve)
    name, first = next(iter(curves.items()))
    gains = (first["net_benefit"] > first["treat_all"].clip(lower=0) + 1e-9).sum()
    told = f"{name} beats treating both everyone and nobody at {gains} of the thresholds from 1% to 99%."
    ax = _panel(study, ax, told)
    lines = {
        name: ax.plot(curve["threshold"], curve["net_benefit"], **line_style(k))[0]
        for k, (name, curve) in enumerate(curves.items())
    }
    (everyone,) = ax.plot(first["threshold"], first["treat_all"], color=style.FAINT, linewidth=1.3, zorder=1)
    nobody = ax.axhline(0, color=style.INK, linewidth=0.7, zorder=1)
    top = max(0.01, first["treat_all"].max(), *(curve["net_benefit"].max() for curve in curves.values()))
    # Above nearly every patient's risk the curves are flat at zero.
    right = min(1, max(0.1, 1.2 * max(np.quantile(chosen[name].risk, 0.99) for name in curves)))
    ax.set(xlim=(0, right), ylim=(-0.15 * top, 1.1 * top), ylabel="Net benefit")
    ax.set_xlabel(label_text(f"Threshold: the {names.prediction_name(study)} at which one would treat", 64))
    style.percent_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis)
    legend(ax, lines | {"Treat all": everyone, "Treat none": nobody})
    return ax


@styled()
def risk_groups(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Kaplan–Meier curves for thirds of the patients, by one model's predicted risk."""
    lookup.require_kind(study, lambda kind: kind.has_time)
    sample = next(iter(lookup.samples(study, model).values()))
    curves = [curve for _, curve in metrics.survival_by_risk_group(sample).groupby("group")]
    if len(curves) < 2:
        raise Undrawable("Nearly every patient has the same predicted risk.")
    labels = ["Low risk", "Middle risk", "High risk"] if len(curves) == 3 else ["Low risk", "High risk"]
    ends = ", ".join(
        f"{a.lower()} {percent(b['survival'].iloc[-1])}" for a, b in zip(labels, curves, strict=True)
    )
    ax, lines = _panel(study, ax, f"Free of the event at the end of follow-up: {ends}."), {}
    for k, (label, curve) in enumerate(zip(labels, curves, strict=True)):
        (lines[label],) = ax.step(curve["time"], curve["survival"], where="post", **line_style(k))
        style.band(ax, curve["time"], curve["lower"], curve["upper"], style.SERIES[k], step="post")
    ax.set(ylabel="Free of the event", ylim=(0, 1.02))
    over_time(study, ax)
    legend(ax, lines)
    return ax


@styled()
def counts(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """How often each count was observed, and how often each model expects it."""
    lookup.require_kind(study, lambda kind: kind.is_whole)
    chosen, shift = lookup.samples(study, model), study.response.shift
    observed = next(iter(chosen.values())).outcome
    edges = bin_edges(observed.values)
    share = observed.weights / observed.weights.sum()
    seen = np.histogram(observed.values.clip(edges[0], edges[-1]), edges, weights=share)[0]
    expected = {name: _expected_shares(sample, edges) for name, sample in chosen.items()}
    told = ", ".join(f"{name} expects {percent(shares[0])}" for name, shares in expected.items())
    ax = _panel(study, ax, f"The lowest counts are {percent(seen[0])} of those observed; {told}.")
    middles = (edges[:-1] + edges[1:]) / 2 + shift
    drawn: dict[str, object] = {"Observed": ax.bar(middles, seen, 0.88 * np.diff(edges), color=style.FAINT)}
    for k, (name, shares) in enumerate(expected.items()):
        (drawn[f"Expected by {name}"],) = ax.plot(
            middles, shares, marker="o", markersize=2.5, **line_style(k)
        )
    ax.set_xlabel(label_text(names.outcome_name(study)) + beyond(observed.values + shift, edges + shift))
    ax.set_ylabel("Share of patients")
    style.number_ticks(ax.xaxis, whole=True)
    style.percent_ticks(ax.yaxis)
    legend(ax, drawn)
    return ax


def _expected_shares(sample: Sample, edges: Floats) -> Floats:
    """The patients' own distributions, averaged. The end bins take the tails."""
    order = np.argsort(sample.predictions.value)
    weights = sample.outcome.weights[order]
    if len(order) > _MIXED:
        reach = np.cumsum(weights) / weights.sum()
        order, weights = order[np.searchsorted(reach, (np.arange(_MIXED) + 0.5) / _MIXED)], np.ones(_MIXED)
    mean = sample.predictions.value[order, None]
    theta = np.nan_to_num(sample.predictions.dispersion[order, None], nan=1e9).clip(max=1e9)  # Poisson's is ∞
    below = np.average(stats.nbinom.cdf(np.floor(edges[1:-1]), theta, theta / (theta + mean)), 0, weights)
    return np.asarray(np.diff(np.r_[0, below, 1]))


def _panel(
    study: Results, ax: Axes | None, description: str, size: tuple[float, float] = style.PANEL
) -> Axes:
    """A figure travels without its caption, so one that is not validated says so itself."""
    ax = panel(ax, description, size)
    if study.scheme == "apparent":
        ax.set_title(names.SCHEMES["apparent"], loc="left", size=style.TYPE_SIZE, color=style.CAUTION)
    return ax


def _curves(chosen: dict[str, Sample], curve_of: Callable[[Sample], pd.DataFrame]) -> dict[str, pd.DataFrame]:
    if curves := {name: curve for name, sample in chosen.items() if len(curve := curve_of(sample))}:
        return curves
    raise Undrawable("Too few of the scored patients had each outcome.")
