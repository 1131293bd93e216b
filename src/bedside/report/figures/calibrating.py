"""Observed against predicted."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bedside.core.disclosure import SmallCells
from bedside.core.numbers import fixed, number, percent
from bedside.core.phrases import capital
from bedside.evaluation import metrics
from bedside.evaluation.metrics import Sample
from bedside.families.predictions import Predictions
from bedside.report import names
from bedside.report.cuts import event_at, shown_cuts
from bedside.report.estimates import estimate_of
from bedside.report.figures import lookup, style
from bedside.report.figures.style import label_text, legend, line_style, styled
from bedside.report.results import Results
from bedside.report.rounding import binned, reach, round_values, small_rows

_STRIP = 0.13  # of the plot's range, for the distribution of the predictions
_FEW = 10  # with fewer different predictions, each is a point
# Each statistic's name on the plot, and its decimals.
_STATISTICS = {
    "observed_expected": ("Observed / expected", 2),
    "calibration_intercept": ("Intercept", 2),
    "calibration_slope": ("Slope", 2),
    "ici": ("ICI", 3),
    "e90": ("E90", 3),
}


@styled()
def calibration(
    study: Results, ax: Axes | None = None, *, model: str | None = None, level: str | None = None
) -> Axes:
    """Observed against predicted, over the distribution of the predictions.

    An outcome with levels has a curve for each of a few cuts or classes, and so shows one model at a time,
    unless `level` names one class.
    """
    chosen = lookup.with_risks(study, model)
    models, levels = list(chosen), study.outcome.levels
    if level is not None and (cut := lookup.cut(study, level)) is not None:
        chosen = {name: sample.dichotomized(cut) for name, sample in chosen.items()}
    if levels and level is None:
        models, sample = models[:1], chosen[models[0]]
        spell = capital if study.outcome.kind.is_ordered else str
        chosen = {spell(event_at(study.outcome, k)): sample.dichotomized(k) for k in shown_cuts(study)}
    else:
        chosen = {_label(study, name, len(models) > 1, level): sample for name, sample in chosen.items()}
    ax = draw_calibration(study, ax, chosen, f" of {level}" if level else "")
    if len(models) == 1:
        told = "\n".join(_statistics(study, models[0], _STATISTICS, level))
        ax.text(0.03, 0.99, told, transform=ax.transAxes, va="top", linespacing=1.35)
    return ax


def draw_calibration(study: Results, ax: Axes | None, chosen: dict[str, Sample], of: str = "") -> Axes:
    """A curve for each sample, by its label."""
    kind, shift, cells = study.outcome.kind, study.response.shift, small_rows(study)
    curves = lookup.curves(study, chosen, lambda sample: _curve(sample, cells))
    first, what = next(iter(curves.values())), names.prediction_name(study, of)
    risks = not kind.has_mean
    spell = percent if risks else number
    ends = [
        f"where {spell(row['predicted'] + shift)} is predicted, {spell(row['observed'] + shift)} is observed"
        for _, row in first.iloc[[0, -1]].iterrows()
    ]
    ax = lookup.performance_panel(
        study, ax, f"Observed against predicted {what}: {'; '.join(ends)}.", style.SQUARE
    )

    shown = pd.concat(curves.values())[["predicted", "observed"]].to_numpy() + shift
    low, high = 0 if risks else shown.min(), shown.max()
    is_one_point = np.isclose(low, high, rtol=1e-6, atol=0)  # but for rounding
    margin = (abs(high) or 1) if is_one_point else 0.08 * (high - low)
    low, high = (0, min(1, high + margin)) if risks else (low - margin, high + margin)
    steps = round_values(low, high, 80 if len(curves) == 1 else 50)
    low, high, lines = steps[0], steps[-1], {}
    for k, (name, curve) in enumerate(curves.items()):
        x, y, lower, upper = (curve[["predicted", "observed", "lower", "upper"]].to_numpy() + shift).T
        (lines[name],) = ax.plot(x, y, marker="o" if len(x) < _FEW else "", markersize=4, **line_style(k))
        if len(curves) <= 2:
            style.band(ax, x, lower.clip(low), upper, style.SERIES[k])
    (ideal,) = ax.plot([low, high], [low, high], color=style.MUTED, linewidth=0.7, zorder=1)

    floor = low - _STRIP * (high - low)
    for k, name in enumerate(curves):
        values = chosen[name].predictions.value + shift
        bins = binned(steps, [values], cells)
        heights = bins.shares(values, chosen[name].outcome.weights)
        look = {"fill": True, "color": style.FAINT} if len(curves) == 1 else {"color": line_style(k)["color"]}
        ax.stairs(floor + 0.85 * (low - floor) * heights / heights.max(), bins.edges, baseline=floor, **look)
    ax.set(xlim=(low, high), ylim=(floor, high), xlabel=label_text(f"Predicted {what}"))
    ax.set_ylabel(label_text(f"Observed {what}") if risks else "Observed mean")
    (style.percent_ticks if risks else style.number_ticks)(ax.xaxis, ax.yaxis)
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high + 1e-9 * (high - low)])
    ax.spines["left"].set_bounds(low, high)
    legend(ax, lines | {"Ideal": ideal})
    return ax


def _label(study: Results, model: str, with_statistics: bool, level: str | None) -> str:
    if not with_statistics:
        return lookup.model_label(study, model)
    told = ", ".join(_statistics(study, model, ["calibration_slope", "ici"], level)).replace("Slope", "slope")
    return ": ".join(filter(None, [names.model_title(study, model), told]))


def _statistics(study: Results, model: str, wanted: Iterable[str], level: str | None) -> list[str]:
    own = {name: metrics.metric(name).of_class(level).name if level else name for name in wanted}
    values = {_STATISTICS[name]: estimate_of(study, model, own[name]).estimate for name in own}
    return [
        f"{label} {fixed(value, decimals)}"
        for (label, decimals), value in values.items()
        if np.isfinite(value)
    ]


def _curve(sample: Sample, cells: SmallCells) -> pd.DataFrame:
    """The lowess curve, at no one patient's prediction, and only as far as there are enough patients."""
    values = sample.predictions.value
    if cells.least == 1 or not lookup.by_outcome(sample) or np.isnan(values).any():
        return metrics.calibration_curve(sample)
    distinct = np.unique(values)
    if len(distinct) < _FEW:
        # The curve passes through each prediction's own outcomes, so those of few patients are pooled.
        bins = binned(np.r_[distinct, np.inf], lookup.by_outcome(sample), cells)
        run, weights = bins.place(values), sample.outcome.weights
        pooled = np.bincount(run, weights * values) / np.bincount(run, weights)
        return metrics.calibration_curve(replace(sample, predictions=Predictions.of(pooled[run])))
    low, high = np.clip(reach(values, cells), *np.quantile(values, [0.005, 0.995], method="nearest"))
    return metrics.calibration_curve(sample, round_values(low, high, 70) if low < high else np.array([low]))
