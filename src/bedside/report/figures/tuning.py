"""How the penalty was chosen."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bedside.core.errors import require_choice
from bedside.core.numbers import number
from bedside.core.phrases import only_if
from bedside.report import names
from bedside.report.effects.parts import part_title
from bedside.report.effects.ratios import spreads
from bedside.report.figures import lookup, style
from bedside.report.figures.style import Undrawable, label_text, legend, line_style, panel, styled
from bedside.report.results import Results
from bedside.solver.tuning.result import Tuned

MOST_PATHS = 100
MEASURES = {
    "deviance": "Held-out deviance per patient",
    "misclassification": "Held-out misclassification",
    "loglik": "Held-out log-likelihood",
}


@styled()
def path(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Each standardized coefficient as the penalty weakens, with any stretch that is not convex shaded."""
    name, tuned = _tuned(study, model)
    analysis = study.analyses[name]
    design = analysis.model.design
    converged = tuned.path.converged
    lambdas, coef = tuned.path.lambdas[converged], analysis.fitted.in_design_order(tuned.path.coef[converged])
    entered = np.count_nonzero(coef, axis=0) > 0
    if not entered.any():
        raise Undrawable("No predictor entered the model, however weak the penalty.")
    design = design.without([name for name, used in zip(design.names, entered, strict=True) if not used])
    spread = spreads(study, design)
    coef, chosen = coef[:, entered] * spread, np.abs(analysis.model.coef[entered]) * spread
    order = np.lexsort((-np.abs(coef).max(axis=0), -chosen))[:MOST_PATHS]
    chosen_at = f"At the chosen λ of {number(tuned.lambda_)}"
    ax = panel(ax, f"{chosen_at}, {np.count_nonzero(chosen):,} coefficients are not zero.")

    named = len(style.SERIES) - 1
    others = [np.column_stack([lambdas, coef[:, j]]) for j in order[named:]]
    ax.add_collection(LineCollection(others, colors=style.FAINT, linewidths=0.7))
    drawn: dict[str, Any] = {}
    for k, j in enumerate(order[:named]):
        (drawn[names.column_name(study, design.columns[j])],) = ax.plot(lambdas, coef[:, j], **line_style(k))
    if not (convex := analysis.convex[converged]).all():
        # Each λ shades half of the way to its neighbours, so that a single one shows too.
        edges = np.r_[lambdas[0], np.sqrt(lambdas[:-1] * lambdas[1:]), lambdas[-1]]
        drawn["Not locally convex"] = ax.fill_between(
            np.repeat(edges, 2)[1:-1], 0, 1, np.repeat(~convex, 2).tolist(),
            transform=ax.get_xaxis_transform(), color=style.CAUTION, alpha=0.12, linewidth=0,
        )  # fmt: skip
    part = part_title(study, name, None) if analysis.model.is_joint else ""
    ax.set_ylabel("Coefficient per standard deviation" + only_if(part, "\n" + label_text(f"for {part}", 40)))
    style.number_ticks(ax.yaxis)
    _against_penalty(ax, drawn, lambdas, tuned.lambda_)
    return ax


@styled()
def cross_validation(
    study: Results,
    ax: Axes | None = None,
    *,
    model: str | None = None,
    measure: str | None = None,
) -> Axes:
    """The held-out score at each λ: in colour for the chosen α and γ, and in grey for the others.

    `measure` is "deviance", "misclassification" or "loglik". The negative binomial's usual one is the
    log-likelihood, since its deviance moves with θ.
    """
    name, tuned = _tuned(study, model)
    family = study.family_of(name)
    measure = measure or family.tuning_measures[0]
    require_choice("measure", measure, MEASURES)
    if measure == "misclassification":
        lookup.require_kind(study, lambda kind: kind.is_yes_or_no)
    best = next(
        curve
        for curve in tuned.curves
        if np.array_equal([curve.alpha, curve.gamma], [tuned.alpha, tuned.gamma], equal_nan=True)
    )
    scores = getattr(best, measure)
    told = f"{MEASURES[measure]} is {number(scores[tuned.index])} at the chosen λ of {number(tuned.lambda_)}."
    ax = panel(ax, told)
    (line,) = ax.plot(best.lambdas, scores, color=style.ACCENT, zorder=3)
    # Only where the deviance is −2 × the log-likelihood and a constant does the one's error give the other's.
    if measure == "loglik" or (measure == "deviance" and family.dispersion is None):
        se = best.se if measure == "loglik" else 2 * best.se / study.outcome.weights.sum()
        style.band(ax, best.lambdas, scores - se, scores + se)
    ax.set_ylim(ax.get_ylim())

    drawn: dict[str, Any] = {}
    if others := [curve for curve in tuned.curves if curve is not best]:
        gamma = only_if(np.isfinite(best.gamma), f", γ = {number(best.gamma)}")
        drawn[f"α = {number(best.alpha)}{gamma}"] = line
        for curve in others:
            (drawn["Other settings"],) = ax.plot(
                curve.lambdas, getattr(curve, measure), color=style.FAINT, linewidth=0.7
            )
    ax.set_ylabel(MEASURES[measure])
    (style.percent_ticks if measure == "misclassification" else style.number_ticks)(ax.yaxis)
    _against_penalty(ax, drawn, best.lambdas[np.isfinite(scores)], tuned.lambda_)
    return ax


def _tuned(study: Results, model: str | None) -> tuple[str, Tuned]:
    penalized = (name for name, each in study.analyses.items() if each.fitted.tuned and each.fitted.penalized)
    name = lookup.regression(study, model or next(penalized, None))
    tuned = study.analyses[name].fitted.tuned
    if not tuned or tuned.path.converged.sum() < 2:
        raise Undrawable("This model has no penalty to tune.")
    return name, tuned


def _against_penalty(ax: Axes, drawn: dict[str, Any], lambdas: Any, chosen: float) -> None:
    """λ along the foot, and the legend under it."""
    ax.set(xscale="log", xlim=(lambdas.max() * 1.15, lambdas.min() / 1.15))
    ax.set_xlabel("Penalty λ, weaker to the right")
    style.log_ticks(ax.xaxis)
    legend(ax, drawn | {"Chosen λ": style.guide(ax, x=chosen)})
