"""The patients' outcomes and predictors."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.disclosure import SmallCells
from bedside.core.errors import require_choice
from bedside.core.numbers import number, percent
from bedside.core.phrases import only_if, some
from bedside.families.outcomes import Outcome
from bedside.report import names
from bedside.report.cuts import run_of_levels
from bedside.report.figures import lookup, style
from bedside.report.figures.dot_plots import MOST_ROWS, listing
from bedside.report.figures.style import Undrawable, label_text, legend, line_style, panel, styled
from bedside.report.figures.survival import all_patients
from bedside.report.results import Results
from bedside.report.rounding import Bins, binned, count_steps, histogram_steps, runs, small_rows

MOST_LEVELS = 20
MOST_GROUPS = 7


@styled()
def outcome(study: Results, ax: Axes | None = None) -> Axes:
    """The outcome's distribution: a histogram, the share at each level, or its curve over time."""
    observed, name = study.outcome, names.outcome_name(study)
    if observed.kind.has_time:
        return all_patients(study, ax)
    if observed.kind.is_whole:
        bins, shares = count_bins(study, observed)
        low, high = (
            number(end + study.response.shift) for end in (max(bins.edges[0] + 0.5, 0), bins.edges[-1] - 0.5)
        )
        ax = panel(ax, f"A histogram of {name}, from {low} to {high}.")
        count_bars(study, ax, observed, bins, shares, style.ACCENT)
        return ax
    if observed.kind.has_mean:
        return _histograms(study, ax, name, {"": (observed.values + study.response.shift, observed.weights)})
    if observed.kind.has_classes:
        return _classes(study, ax, name)
    levels, codes = observed.levels or ("No event", "Event"), observed.values.astype(int)
    starts = np.arange(0, len(levels), -(-len(levels) // MOST_LEVELS))
    sizes = np.add.reduceat(np.bincount(codes, minlength=len(levels)), starts)
    starts = starts[runs(sizes, small_rows(study))]
    if len(starts) < 2 and len(sizes) > 1:
        raise lookup.too_few(study)
    labels = [run_of_levels(levels, *ends) for ends in pairwise([*starts, len(levels)])]
    return _shares(
        ax, name, labels, np.add.reduceat(np.bincount(codes, observed.weights, len(levels)), starts)
    )


def _classes(study: Results, ax: Axes | None, name: str) -> Axes:
    """The largest first. The smallest are joined, until together they may be shown."""
    observed = study.outcome
    sizes = observed.indicators.sum(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    joined = small_rows(study).hidden(sizes[order]) | (np.arange(len(order)) >= MOST_LEVELS)
    if joined.all():
        raise lookup.too_few(study)
    labels, totals = (
        [observed.levels[k] for k in order[~joined]],
        (observed.weights @ observed.indicators)[order],
    )
    if joined.any():
        return _shares(ax, name, [*labels, "The other classes"], np.r_[totals[~joined], totals[joined].sum()])
    return _shares(ax, name, labels, totals)


@styled()
def distribution(study: Results, ax: Axes | None = None, *, column: str, by: str | None = None) -> Axes:
    """One predictor's distribution, for all patients or for each value of another predictor."""
    if study.cohort is None:
        raise Undrawable("This study fitted no model, and so holds no predictors.")
    name, columns, weights = names.label_with_unit(study, column), study.cohort.columns, study.outcome.weights
    for wanted in filter(None, [column, by]):
        require_choice("predictor", wanted, [*columns.numbers, *columns.categories])
    members = {"": ~columns.gaps(column)}
    if by is not None:
        codes, levels = columns.categories.get(by) or _as_levels(columns.number(by))
        members = {level: members[""] & (codes == k) for k, level in enumerate(levels)}
    hidden = small_rows(study).hidden([rows.sum() for rows in members.values()])
    members = {
        group: rows for (group, rows), hide in zip(members.items(), hidden, strict=True) if rows.any() > hide
    }
    if not members:
        raise lookup.too_few(study)
    if len(members) > MOST_GROUPS:
        raise Undrawable(f"'{by}' has {len(members):,} values, and at most {MOST_GROUPS} can be told apart.")
    if column not in columns.categories:
        series = {group: (columns.number(column)[rows], weights[rows]) for group, rows in members.items()}
        return _histograms(study, ax, name, series, names.label(study, by) if by else "")
    codes, levels = _pooled(*columns.categories[column], list(members.values()), small_rows(study))
    counts = [np.bincount(codes[rows], weights[rows], len(levels)) for rows in members.values()]
    prefixes = [f"{names.label(study, by)} {group}: " if by else "" for group in members]
    return _shares(ax, name, [prefix + level for prefix in prefixes for level in levels], np.array(counts))


def count_bins(study: Results, observed: Outcome) -> tuple[Bins, Floats]:
    """The same for every figure of a count: two sets of bins would give the small counts between them."""
    lookup.require_enough(study, len(observed))
    bins = binned(count_steps(observed.values, small_rows(study)), [observed.values], small_rows(study))
    return bins, bins.shares(observed.values, observed.weights)


def count_bars(study: Results, ax: Axes, observed: Outcome, bins: Bins, shares: Floats, colour: str) -> Any:
    edges, shift = bins.edges, study.response.shift
    drawn = bars(ax, bins, shares, colour, shift)
    label = label_text(names.outcome_name(study)) + beyond(observed.values, edges)
    style.number_ticks(ax.xaxis, whole=True)
    style.percent_ticks(ax.yaxis)
    if edges[1] == 0.5 and edges[0] < -0.5:  # zero's bar reaches below zero
        ticks = [tick for tick in ax.get_xticks() if 1 < tick - shift <= edges[-1]]
        ax.set_xticks([edges[:2].mean() + shift, *ticks], [number(tick, 7) for tick in (shift, *ticks)])
        label += f"\n(the first bar is {number(shift, 7)} alone)"
    ax.set(xlabel=label, ylabel=share_label(bins))
    return drawn


def beyond(values: Floats, edges: Floats) -> str:
    """A second line for the axis's label, if the end bars hold more than they span."""
    ends = ["lower"] * bool(values.min() < edges[0]) + ["higher"] * bool(values.max() > edges[-1])
    bars = "bars include" if len(ends) > 1 else "bar includes"
    return only_if(ends, f"\n(the end {bars} any {some(ends)} values)")


def bars(ax: Axes, bins: Bins, shares: Floats, colour: str, shift: float = 0) -> Any:
    look: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.5}
    return ax.bar(bins.edges[:-1] + shift, shares, np.diff(bins.edges), align="edge", **look)


def share_label(bins: Bins) -> str:
    step = number(bins.steps[1] - bins.steps[0])
    return "Share of patients" + only_if(bins.widths.max() > 1 and step != "1", f", per {step}")


def _shares(ax: Axes | None, name: str, labels: list[str], counts: np.ndarray) -> Axes:
    """Bars, as shares of each row of counts."""
    if len(labels) > MOST_ROWS:
        raise Undrawable(f"There are {len(labels):,} levels, too many to show.")
    shares = (counts / counts.sum(axis=-1, keepdims=True)).ravel()
    told = ", ".join(f"{label} {percent(share)}" for label, share in zip(labels, shares, strict=True))
    ax, y, _ = listing(ax, f"{name}: {told}.", labels, [percent(share) for share in shares], 0.3)
    ax.barh(y, shares, 0.2, color=style.ACCENT)
    ax.set_xlabel(f"Share of patients\n{label_text(name, 40)}")
    style.percent_ticks(ax.xaxis)
    return ax


def _histograms(
    study: Results, ax: Axes | None, name: str, series: dict[str, tuple[Floats, Floats]], by: str = ""
) -> Axes:
    groups = [values for values, _ in series.values()]
    everyone = np.concatenate(groups)
    lookup.require_enough(study, len(everyone))
    bins = binned(histogram_steps(everyone, small_rows(study)), groups, small_rows(study))
    ax = panel(ax, f"A histogram of {name}, from {number(bins.edges[0])} to {number(bins.edges[-1])}.")
    drawn = {}
    for k, (group, (values, weights)) in enumerate(series.items()):
        if by:
            drawn[group] = ax.stairs(bins.shares(values, weights), bins.edges, linewidth=1.4, **line_style(k))
        else:
            bars(ax, bins, bins.shares(values, weights), style.ACCENT)
    ax.set(xlabel=label_text(name) + beyond(everyone, bins.edges), ylabel=share_label(bins))
    style.number_ticks(ax.xaxis, whole=bool(np.all(everyone == np.round(everyone))))
    style.percent_ticks(ax.yaxis)
    if by:
        legend(ax, drawn, by)
    return ax


def _pooled(
    codes: Ints, levels: tuple[str, ...], groups: list[Bools], cells: SmallCells
) -> tuple[Ints, tuple[str, ...]]:
    """With one level for those that have a small count in some group."""
    counts = np.array([np.bincount(codes[rows], minlength=len(levels)) for rows in groups])
    rare = np.asarray(cells.hidden_in_table(counts).any(axis=0))
    named = [level for level, hide in zip(levels, rare, strict=True) if not hide]
    return np.where(rare, len(named), np.cumsum(~rare) - 1)[codes], (*named, *["The rest"][: rare.sum()])


def _as_levels(values: Floats) -> tuple[np.ndarray, tuple[str, ...]]:
    distinct = np.unique(values[~np.isnan(values)])
    return np.searchsorted(distinct, values), tuple(number(value, 6) for value in distinct)
