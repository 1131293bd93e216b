"""How well the predictions did, on the rows that the study's headline figures come from."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bedside.core.arrays import Floats
from bedside.core.disclosure import SmallCells
from bedside.core.errors import require_choice
from bedside.core.numbers import fixed, number, percent
from bedside.core.sums import from_the_end, totals
from bedside.evaluation import metrics
from bedside.evaluation.metrics import Sample
from bedside.families.counts import Counts
from bedside.report import names
from bedside.report.cuts import shown_cuts
from bedside.report.estimates import estimate_of, of_class
from bedside.report.figures import lookup, style
from bedside.report.figures.patients import count_bars, count_bins
from bedside.report.figures.style import Undrawable, label_text, legend, line_style, styled
from bedside.report.results import Results
from bedside.report.rounding import binned, reach, small_rows

_NO_SKILL = {"auc": 0.5, "c_index": 0.5, "scaled_brier": 0.0}
_MIXED = 2000  # patients whose distributions make up the expected counts


@styled()
def roc(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Sensitivity against 1 − specificity; for survival, by the horizon. Classes are shown for one model."""
    lookup.require_kind(study, lambda kind: kind.has_event or kind.has_classes)
    chosen = lookup.samples(study, model)
    if levels := study.outcome.levels:
        model, sample = next(iter(chosen.items()))
        chosen = {levels[k]: sample.dichotomized(k) for k in shown_cuts(study)}
        areas = {level: (level, of_class(study, model, "auc", level)[1]) for level in chosen}
    else:
        areas = {name: (lookup.model_label(study, name), estimate_of(study, name, "auc")) for name in chosen}
    curves = lookup.curves(study, chosen, lambda each: _roc(each, small_rows(study)))
    labels = [
        f"{label}, AUC {fixed(auc.estimate) or 'unknown'}" for label, auc in map(areas.__getitem__, curves)
    ]
    told = f"Sensitivity against 1 − specificity: {'; '.join(labels)}."
    ax = lookup.performance_panel(study, ax, told, style.SQUARE)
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
    chosen = lookup.with_risks(study, model)
    curves = lookup.curves(study, chosen, metrics.decision_curve)
    name, first = next(iter(curves.items()))
    gains = (first["net_benefit"] > first["treat_all"].clip(lower=0) + 1e-9).sum()
    told = f"beats treating both everyone and nobody at {gains} of the thresholds from 1% to 99%."
    ax, lines = lookup.performance_panel(study, ax, f"{lookup.model_label(study, name)} {told}"), {}
    for k, (name, curve) in enumerate(curves.items()):
        lines[lookup.model_label(study, name)] = draw_benefit(study, ax, chosen[name], curve, k)
    (lines["Treat all"],) = ax.plot(
        first["threshold"], first["treat_all"], color=style.FAINT, linewidth=1.3, zorder=1
    )
    return finish_decision(study, ax, lines, [chosen[name] for name in curves])


def draw_benefit(study: Results, ax: Axes, sample: Sample, curve: pd.DataFrame, position: int) -> Any:
    x, cells = curve["threshold"].to_numpy(), small_rows(study)
    y = curve["net_benefit"] if cells.least == 1 else _blurred_benefit(sample, x, cells)
    return ax.plot(x, y, **line_style(position))[0]


def finish_decision(study: Results, ax: Axes, lines: dict[str, Any], samples: list[Sample]) -> Axes:
    nobody = ax.axhline(0, color=style.INK, linewidth=0.7, zorder=1)
    top = max(0.01, *(np.max(line.get_ydata()) for line in lines.values()))
    # Above nearly every patient's risk the curves are flat at zero.
    right = min(1, math.ceil(12 * max(np.quantile(each.risk, 0.99) for each in samples)) / 10 or 1)
    ax.set(xlim=(0, right), ylim=(-0.15 * top, 1.1 * top), ylabel="Net benefit")
    ax.set_xlabel(label_text(f"Threshold: the {names.prediction_name(study)} at which one would treat"))
    style.percent_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis)
    legend(ax, lines | {"Treat nobody": nobody})
    return ax


@styled()
def horizons(
    study: Results, ax: Axes | None = None, *, metric: str = "auc", model: str | None = None
) -> Axes:
    """One metric at each of the study's horizons, with 95% intervals."""
    reason = "The study has no more than one horizon."
    if len(study.settings.horizon or ()) < 2:
        raise Undrawable(reason)
    table = lookup.table(study, "performance", reason, model)
    require_choice("metric", metric, list(table["metric"].unique()))
    table = table[(table["metric"] == metric) & (table["scheme"] == study.scheme) & (table["group"] == "")]
    table, measure = (
        table.dropna(subset="estimate").sort_values("horizon", kind="stable"),
        metrics.metric(metric),
    )
    if table.empty:
        raise Undrawable(f"The {measure.in_sentence} could not be estimated at any horizon.")
    models = {
        name: table[table["model"] == name]
        for name in names.model_names(study)
        if name in set(table["model"])
    }
    first = next(iter(models.values()))
    told = ", ".join(
        f"{number(row.estimate, 2)} at {names.time_name(study, row.horizon)}" for row in first.itertuples()
    )
    ax, lines = lookup.performance_panel(study, ax, f"{measure.label}: {told}."), {}
    for k, (name, own) in enumerate(models.items()):
        x = own["horizon"] + 0.012 * table["horizon"].max() * (k - (len(models) - 1) / 2)
        look: dict[str, Any] = line_style(k) | {
            "marker": style.MARKERS[k % len(style.MARKERS)],
            "markersize": 4,
        }
        ax.vlines(x, own["lower"], own["upper"], color=look["color"], linewidth=1)
        (lines[lookup.model_label(study, name)],) = ax.plot(x, own["estimate"], **look)
    if metric in _NO_SKILL:
        lines["No skill"] = style.guide(ax, y=_NO_SKILL[metric])
    unit = study.settings.time_unit
    ax.set(
        xlim=(0, None), xlabel=label_text(f"Horizon ({unit})" if unit else "Horizon"), ylabel=measure.label
    )
    style.number_ticks(ax.xaxis, ax.yaxis)
    legend(ax, lines)
    return ax


@styled()
def counts(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """How often each count was observed, and how often each model expects it."""
    lookup.require_kind(study, lambda kind: kind.is_whole)
    chosen, shift = lookup.samples(study, model), study.response.shift
    observed = next(iter(chosen.values())).outcome
    bins, seen = count_bins(study, observed)
    edges = bins.edges
    expected = {
        lookup.model_label(study, name): _expected_shares(sample, edges) / bins.widths
        for name, sample in chosen.items()
    }
    told = ", ".join(f"{name}: {percent(shares[0])}" for name, shares in expected.items())
    lowest = f"Counts of {number(shift, 7)}" if edges[1] == 0.5 else "The lowest counts"
    told = f"{lowest} are {percent(seen[0])} of those observed. Expected: {told}."
    ax = lookup.performance_panel(study, ax, told)
    middles = (edges[:-1] + edges[1:]) / 2 + shift
    drawn = {"Observed": count_bars(study, ax, observed, bins, seen, style.FAINT)}
    for k, (name, shares) in enumerate(expected.items()):
        label = f"Expected: {name}" if study.has_several_models else "Expected"
        (drawn[label],) = ax.plot(middles, shares, marker="o", markersize=2.5, **line_style(k))
    legend(ax, drawn)
    return ax


def _blurred_benefit(sample: Sample, thresholds: Floats, cells: SmallCells) -> Floats:
    """Exact at thresholds with enough patients between them.

    There the cases are spread in proportion to the risk, and the controls to 1 − risk.
    """
    marks, known = np.r_[0, thresholds, 1], sample.known
    first, last = np.searchsorted(marks, reach(sample.risk, cells), side="right").clip(max=len(marks) - 1)
    bins = binned(marks[first - 1 : last + 1], lookup.by_outcome(sample), cells)
    run, edges = bins.place(sample.risk), bins.edges
    cases, controls = (from_the_end(totals(run, each, len(edges))) for each in (known.cases, known.controls))
    true = np.interp(thresholds**2, edges**2, cases)
    false = np.interp(-((1 - thresholds) ** 2), -((1 - edges) ** 2), controls)
    return np.asarray((true - false * thresholds / (1 - thresholds)) / known.weights.sum())


def _roc(sample: Sample, cells: SmallCells) -> pd.DataFrame:
    """With enough patients from each corner to the next."""
    curve = metrics.roc_curve(sample)
    if curve.empty:
        return curve
    return curve.iloc[
        np.r_[binned(curve["threshold"].to_numpy(), lookup.by_outcome(sample), cells).starts, -1]
    ]


def _expected_shares(sample: Sample, edges: Floats) -> Floats:
    """The patients' own distributions, averaged. The end bins take the tails."""
    order = np.argsort(sample.predictions.value)
    weights = sample.outcome.weights[order]
    if len(order) > _MIXED:
        reach = np.cumsum(weights) / weights.sum()
        order, weights = order[np.searchsorted(reach, (np.arange(_MIXED) + 0.5) / _MIXED)], np.ones(_MIXED)
    own = Counts.of(sample.predictions.take(order))
    above = [np.average(own.above(np.floor(edge)), weights=weights) for edge in edges[1:-1]]
    return np.asarray(-np.diff(np.r_[1, above, 0]))
