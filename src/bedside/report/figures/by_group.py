"""One model at each site, or in each subgroup. `among` says which, where a study has both."""

import numpy as np
from matplotlib.axes import Axes

from bedside.core.errors import require_choice
from bedside.evaluation import metrics
from bedside.evaluation.metrics import Sample
from bedside.report import names
from bedside.report.cuts import event_at
from bedside.report.estimates import at_new_site, estimate_of, estimate_text
from bedside.report.figures import lookup, style
from bedside.report.figures.calibrating import draw_calibration
from bedside.report.figures.comparison import chosen_metric, told
from bedside.report.figures.dot_plots import MOST_ROWS, listing
from bedside.report.figures.performance import draw_benefit, finish_decision
from bedside.report.figures.style import INK, Undrawable, line_style, styled
from bedside.report.results import Results

MOST_CURVES = 6


@styled()
def groups(
    study: Results,
    ax: Axes | None = None,
    *,
    model: str | None = None,
    metric: str | None = None,
    among: str | None = None,
) -> Axes:
    """A forest plot of one metric, with the figure for all. Sites also get the range for a new one."""
    measure, name, noun = chosen_metric(study, metric), _model(study, model), _noun(study, among)
    shown, rest = _largest(study, name, noun, MOST_ROWS)
    rows = [(group, estimate_of(study, name, measure.name, group=group)) for group in shown]
    if all(np.isnan(own.estimate) for _, own in rows):
        raise Undrawable("There is no site or subgroup with an estimate.")
    whole = estimate_of(study, name, measure.name)
    rows.append(("Pooled" if study.scheme == "site" else "All together", whole))
    texts = [estimate_text(measure, own) or "not estimable" for _, own in rows]
    new = at_new_site(study, name, measure.name)
    if has_range := noun == "site" and np.isfinite(new.lower):
        rows.append(("A new site", new))
        texts.append(estimate_text(measure, new).partition("(")[2].rstrip(")"))
    labels = [label for label, _ in rows]
    lines = listing(ax, told(labels, texts), labels, texts, 0.28)
    ax, y = lines.ax, lines.y[len(shown)]
    own = lines._replace(y=lines.y[: len(shown)])
    null = whole.estimate if isinstance(measure.better, str) else measure.better
    own.intervals([estimate[:3] for _, estimate in rows[: len(shown)]], null)
    corners = np.nan_to_num([whole.lower, whole.estimate, whole.upper, whole.estimate], nan=whole.estimate)
    ax.fill(corners, y + np.array([0, -0.08, 0, 0.08]), color=INK)
    if has_range:
        ax.hlines(lines.y[-1], new.lower, new.upper, color=style.CAUTION, linewidth=4)
    ax.set_xlabel(f"{measure.label} (95% interval)" + f"\nThe {len(shown)} largest {noun}s" * rest)
    return ax


@styled()
def calibration_by_group(
    study: Results,
    ax: Axes | None = None,
    *,
    model: str | None = None,
    among: str | None = None,
    level: str | None = None,
) -> Axes:
    """A calibration curve for each of the largest groups: for the class `level`, or the main class or cut."""
    chosen = _samples(study, model, among)
    if (cut := lookup.cut(study, level)) is not None:
        chosen = {
            f"{group}, {event_at(study.outcome, cut)}": own.dichotomized(cut) for group, own in chosen.items()
        }
    return draw_calibration(study, ax, chosen)


@styled()
def decision_by_group(
    study: Results, ax: Axes | None = None, *, model: str | None = None, among: str | None = None
) -> Axes:
    """Net benefit in each of the largest groups, beside that of treating all its patients."""
    lookup.require_kind(study, lambda kind: kind.has_event)
    chosen = _samples(study, model, among)
    curves = lookup.curves(study, chosen, metrics.decision_curve)
    ax, lines = lookup.performance_panel(study, ax, f"Net benefit in {', '.join(curves)}."), {}
    for k, (group, curve) in enumerate(curves.items()):
        lines[group] = draw_benefit(study, ax, chosen[group], curve, k)
        ax.plot(curve["threshold"], curve["treat_all"], color=line_style(k)["color"], linewidth=0.6, zorder=1)
    return finish_decision(study, ax, lines, [chosen[group] for group in curves])


def _model(study: Results, model: str | None) -> str:
    return next(iter(lookup.samples(study, model or names.leading_model(study))))


def _noun(study: Results, among: str | None) -> str:
    if not study.groupings:
        raise Undrawable("There is no site or subgroup with an estimate.")
    require_choice("kind of group", among := among or next(iter(study.groupings)), study.groupings)
    return among


def _largest(study: Results, model: str, noun: str, most: int) -> tuple[list[str], bool]:
    """In their own order; and whether there are more."""
    listed, samples = study.groupings[noun], study.group_samples.get(model, {})
    largest = sorted(listed, key=lambda group: -len(samples.get(group, ())))[:most]
    return [group for group in listed if group in largest], len(listed) > most


def _samples(study: Results, model: str | None, among: str | None) -> dict[str, Sample]:
    (name,) = lookup.with_risks(study, _model(study, model))
    shown, samples = _largest(study, name, _noun(study, among), MOST_CURVES)[0], study.group_samples[name]
    return {group: samples[group] for group in shown if group in samples}
