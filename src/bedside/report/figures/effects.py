"""What each predictor does to the prediction."""

import numpy as np
from matplotlib.axes import Axes

from bedside.core.errors import require_choice
from bedside.core.numbers import number, with_range
from bedside.core.phrases import capital, only_if
from bedside.report import names
from bedside.report.effects.curves import effect_curves
from bedside.report.effects.ratios import ratios, strongest
from bedside.report.figures import lookup, style
from bedside.report.figures.dot_plots import MOST_ROWS, intervals, listing
from bedside.report.figures.style import Undrawable, label_text, legend, line_style, panel, styled
from bedside.report.results import Results


@styled()
def forest(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """The ratios of the predictors in the model; of very many, the strongest."""
    found = ratios(study, lookup.regression(study, model))
    if not (rows := strongest([row for row in found.rows if not row.note], MOST_ROWS)):
        raise Undrawable("The model has no predictor with a single, finite ratio.")
    first = strongest(rows, 1)[0]
    labels = [row.marked_name for row in rows]
    ax = listing(ax, f"The strongest is {first.name}, with a {found.measure} of {first.text}.", labels)
    intervals(ax, [row.ends for row in rows], [row.text for row in rows], found.null, log=found.null == 1)
    ax.set_xlabel(label_text(capital(found.measure)) + only_if(found.interval, f"\n({found.interval})"))
    return ax


@styled()
def effect(
    study: Results, ax: Axes | None = None, *, column: str, by: str | None = None, model: str | None = None
) -> Axes:
    """One predictor's whole effect, at a few values of another if `by` is given.

    The other predictors stay at their median or commonest level.
    """
    name = lookup.regression(study, model)
    for wanted in filter(None, [column, by]):
        require_choice("predictor in the model", wanted, study.analyses[name].model.pruned().design.inputs)
    found = effect_curves(study, name, column, by)
    estimates = np.array([curve[0] for curve in found.curves.values()])
    if np.isnan(estimates).all():
        raise Undrawable("It rests on a coefficient with no finite estimate (separation).")
    span = f"{number(np.nanmin(estimates))} to {number(np.nanmax(estimates))}"
    told = f"Against {found.reference}, the {found.measure} runs from {span}."
    levels = isinstance(found.values[0], str)
    if levels:
        labels = [f"{names.label(study, column)}: {value}" for value in found.values]
        ax = listing(ax, told, labels, pitch=0.2 + 0.15 * len(found.curves))
    else:
        ax = panel(ax, told)

    drawn = {}
    for k, (label, (estimate, lower, upper)) in enumerate(found.curves.items()):
        colour = line_style(k)["color"]
        if levels:
            y = np.arange(len(estimate)) + 0.6 * ((k + 0.5) / len(found.curves) - 0.5)
            ax.hlines(y, lower, upper, color=colour, linewidth=1.3)
            (drawn[label],) = ax.plot(estimate, y, style.MARKERS[k], color=colour, markersize=4.5)
        else:
            (drawn[label],) = ax.plot(found.values, estimate, **line_style(k))
            style.band(ax, found.values, lower, upper, colour)

    axis, scale = (ax.xaxis, "x") if levels else (ax.yaxis, "y")
    style.guide(ax, **{scale: found.null})
    axis.set_label_text(
        f"{label_text(capital(found.measure))}\n{label_text(f'against {found.reference}', 48, 1)}"
    )
    if found.null:
        # A band that flares at the ends must not flatten the curve.
        everything = np.array(list(found.curves.values()))
        low = max(np.nanmin(everything), np.nanmin(estimates) / 4, 1e-30)
        high = min(np.nanmax(everything), np.nanmax(estimates) * 4, 1e30)
        style.ratio_axis(axis, low, high)
    else:
        style.number_ticks(axis)
    if not levels:
        ax.set_xlabel(label_text(names.label_with_unit(study, column)))
        style.number_ticks(ax.xaxis)
    if by:
        legend(ax, drawn, names.label_with_unit(study, by))
    return ax


@styled()
def marginal(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Each predictor's effect averaged over the patients, whatever curves and interactions it is in."""
    reason = "Only an unpenalized model with splines or interactions has marginal effects."
    found = lookup.table(study, "marginal", reason, model)
    found = found[found["model"] == found["model"].iloc[0]].dropna(subset="estimate")
    if found.empty:
        raise Undrawable("No predictor has a finite marginal effect.")
    measure, log = found["measure"].iloc[0], study.family_of(found["model"].iloc[0]).exponentiated
    if len(found) > MOST_ROWS:
        # Every level of a category, but only the lowest and highest value of a number.
        x, among = found["x"], found.groupby("predictor")["x"]
        found = found[x.isna() | (x == among.transform("min")) | (x == among.transform("max"))]
        size = (np.log(found["estimate"]) if log else found["estimate"]).abs()
        found = found.loc[size.nlargest(MOST_ROWS).index].sort_index()
    labels = [f"{names.label(study, row.predictor)}, {names.compared(row)}" for row in found.itertuples()]
    values = found[["estimate", "lower", "upper"]].to_numpy()
    span = f"{number(values[:, 0].min())} to {number(values[:, 0].max())}"
    ax = listing(ax, f"The {measure}s run from {span}.", labels)
    intervals(ax, values, [with_range(a, b, c, ratio=log) for a, b, c in values], float(log), log)
    ax.set_xlabel(f"{capital(measure)}\n({found['interval'].iloc[0]})")
    return ax
