"""How much the model would change with another sample of patients."""

import numpy as np
from matplotlib.axes import Axes

from bedside.core.disclosure import SmallCells
from bedside.core.numbers import number, percent
from bedside.report import names
from bedside.report.figures import lookup, style
from bedside.report.figures.dot_plots import listing
from bedside.report.figures.style import label_text, legend, panel, styled
from bedside.report.results import Results
from bedside.report.rounding import binned, histogram_steps, small_rows

MOST_TERMS = 30
_NOT_REPEATED = "The model was not tuned again on bootstrap samples."


@styled()
def selection(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """The share of bootstrap samples that selected each term, for the terms selected most."""
    name = lookup.regression(study, model)
    shares = lookup.table(study, "selection", _NOT_REPEATED, name)
    fitted = study.analyses[name].model
    # Of the many interactions that only some samples chose, the rare ones would crowd the predictors out.
    shares = shares[shares["term"].isin(list(fitted.design.terms)) | (shares["selected"] >= 0.5)]
    shares, kept = shares.nlargest(MOST_TERMS, "selected"), fitted.pruned().design.terms
    labels = [
        label
        if term in fitted.design.terms
        else " × ".join(names.label(study, each) for each in term.split(":"))
        for term, label in zip(
            shares["term"], names.term_names(study, fitted.design, shares["term"]), strict=True
        )
    ]
    told = f"{labels[0]} was selected most often, in {percent(shares['selected'].iloc[0])} of the samples."
    lines = listing(ax, told, labels, [percent(share) for share in shares["selected"]])
    ax, drawn = lines.ax, {}
    inside = shares["term"].isin(list(kept)).to_numpy()
    for label, rows, colour in [
        ("In the model", inside, style.ACCENT),
        ("Not selected", ~inside, style.FAINT),
    ]:
        if rows.any():
            drawn[label] = ax.barh(lines.y[rows], shares["selected"][rows], 0.155, color=colour)
    ax.set(xlim=(0, 1), xlabel="Bootstrap samples that selected it")
    style.percent_ticks(ax.xaxis)
    ax.set_xticks([0, 0.5, 1])
    lines.legend(drawn)
    return ax


@styled()
def instability(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """How far models built on bootstrap samples range, for patients with each prediction."""
    patients = lookup.table(study, "instability", _NOT_REPEATED, lookup.regression(study, model))
    kind = study.outcome.kind
    risks, of = kind.has_event or kind.has_classes, " of the likeliest class" * kind.has_classes
    what = "level, counted from 1" if kind.is_ordered else names.prediction_name(study, of)
    change = patients["mean_change"].mean()
    usual = f"{number(100 * change, 2)} percentage points" if risks else number(change, 2)
    ax = panel(ax, f"A patient's prediction moves by {usual} on average from one sample to another.")
    patients = patients.dropna()
    own, cells = patients["prediction"].to_numpy(), small_rows(study)
    lookup.require_enough(study, len(own))
    # Bins hold several patients even where one may be shown, or the band would be ragged.
    bins = binned(histogram_steps(own, cells), [own], SmallCells(max(cells.least, len(own) // 40)))
    moves = patients[["lower", "upper"]].sub(own, axis=0).groupby(bins.place(own)).median()
    middles = (bins.edges[:-1] + bins.edges[1:])[moves.index] / 2
    limits = (
        (0, 1) if risks else (1, len(study.outcome.levels)) if study.outcome.levels else (-np.inf, np.inf)
    )
    x = np.r_[bins.edges[0], middles, bins.edges[-1]].clip(*limits)
    lower, upper = ((x + np.interp(x, middles, moves[end])).clip(*limits) for end in moves)
    ranges = ax.fill_between(x, lower, upper, color=style.ACCENT, alpha=0.25, linewidth=0)
    (same,) = ax.plot(x[[0, -1]], x[[0, -1]], color=style.INK, linewidth=0.8)
    ax.set(xlabel=label_text(f"This model's predicted {what}"), ylabel="The bootstrap models' predictions")
    (style.percent_ticks if risks else style.number_ticks)(ax.xaxis, ax.yaxis)
    legend(ax, {"A typical patient's 95% range": ranges, "No change": same})
    return ax
