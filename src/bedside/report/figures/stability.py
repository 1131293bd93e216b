"""How much the model would change with another sample of patients."""

import numpy as np
from matplotlib.axes import Axes

from bedside.core.numbers import number, percent
from bedside.report import names
from bedside.report.figures import lookup, style
from bedside.report.figures.dot_plots import beside, listing
from bedside.report.figures.style import label_text, legend, panel, styled
from bedside.report.results import Results

MOST_TERMS = 30
MOST_PATIENTS = 600
_NOT_REPEATED = "The model was not tuned again on bootstrap samples."


@styled()
def selection(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """The share of bootstrap samples that selected each term, for the terms selected most."""
    name = lookup.regression(study, model)
    shares = lookup.table(study, "selection", _NOT_REPEATED, name).nlargest(MOST_TERMS, "selected")
    fitted = study.analyses[name].model
    labels, kept = names.term_names(study, fitted.design, shares["term"]), fitted.pruned().design.terms
    told = f"{labels[0]} was selected most often, in {percent(shares['selected'].iloc[0])} of the samples."
    ax, drawn = listing(ax, told, labels, 1.9), {}
    inside = shares["term"].isin(list(kept)).to_numpy()
    for label, rows, colour in [
        ("In the model", inside, style.ACCENT),
        ("Not selected", ~inside, style.FAINT),
    ]:
        if rows.any():
            drawn[label] = ax.barh(np.flatnonzero(rows), shares["selected"][rows], 0.68, color=colour)
    beside(ax, [percent(share) for share in shares["selected"]])
    ax.set(xlim=(0, 1), xlabel="Bootstrap samples that selected it")
    style.percent_ticks(ax.xaxis)
    ax.set_xticks([0, 0.5, 1])
    legend(ax, drawn)
    return ax


@styled()
def instability(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """For each patient, the range of the predictions from models built on bootstrap samples."""
    patients = lookup.table(study, "instability", _NOT_REPEATED, lookup.regression(study, model))
    risks = study.outcome.kind.has_event
    what = "level, counted from 1" if study.outcome.levels else names.prediction_name(study)
    change = patients["mean_change"].mean()
    moves = f"{number(100 * change, 2)} percentage points" if risks else number(change, 2)
    ax = panel(ax, f"A patient's prediction moves by {moves} on average from one sample to another.")
    patients = patients.sort_values("prediction")
    patients = patients.iloc[np.unique(np.linspace(0, len(patients) - 1, MOST_PATIENTS).astype(int))]
    x = patients["prediction"]
    ranges = ax.vlines(x, patients["lower"], patients["upper"], color=style.ACCENT, alpha=0.35, linewidth=0.7)
    (same,) = ax.plot([x.min(), x.max()], [x.min(), x.max()], color=style.INK, linewidth=0.8)
    ax.set(xlabel=label_text(f"This model's predicted {what}"), ylabel="The bootstrap models' predictions")
    (style.percent_ticks if risks else style.number_ticks)(ax.xaxis, ax.yaxis)
    legend(ax, {"A patient's 95% range": ranges, "No change": same})
    return ax
