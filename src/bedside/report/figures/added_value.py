"""Each patient's prediction without and with the added terms, in bins."""

import numpy as np
from matplotlib.axes import Axes

from bedside.core.findings import ADDED, BASE
from bedside.core.numbers import percent
from bedside.report import names
from bedside.report.cuts import event_at
from bedside.report.figures import lookup, style
from bedside.report.figures.style import Undrawable, label_text, styled
from bedside.report.results import Results
from bedside.report.rounding import reach, round_step, small_rows


@styled()
def before_after(study: Results, ax: Axes | None = None, *, level: str | None = None) -> Axes:
    """The added model's predictions against the base's: for the class `level`, or the main class or cut."""
    if "added_value" not in study.tables or not study.samples.keys() >= {BASE, ADDED}:
        raise Undrawable("The study has no predictions with and without added terms.")
    samples, what = [study.samples[BASE], study.samples[ADDED]], names.prediction_name(study)
    if not np.array_equal(samples[0].outcome.y, samples[1].outcome.y):
        raise Undrawable("The two models did not score the same patients.")
    if (cut := lookup.cut(study, level)) is not None:
        samples, what = (
            [each.dichotomized(cut) for each in samples],
            f"chance of {event_at(study.outcome, cut)}",
        )
    before, after = (each.predictions.value + study.response.shift for each in samples)
    cells, ends = small_rows(study), np.ravel([reach(each, small_rows(study)) for each in (before, after)])
    step = round_step((np.ptp(ends) or 1) / np.clip(np.sqrt(len(before) / 2), 6, 25))
    edges = np.arange(np.floor(ends.min() / step), np.floor(ends.max() / step) + 2) * step
    counts = np.histogram2d(before, after, [edges, edges])[0]
    shares = np.histogram2d(before, after, [edges, edges], weights=samples[0].outcome.weights)[0]
    if not (shown := counts >= cells.least).any():
        raise lookup.too_few(study)
    shares /= samples[0].outcome.weights.sum()
    told = f"About {percent(round(np.trace(shares), 1))} of the patients stay in the same band of {what}."
    ax = lookup.performance_panel(study, ax, told, style.SQUARE)
    # A few shades, so that no count can be read from a colour, nor the blank ones from the rest.
    shades = np.ceil(5 * np.sqrt(shares / shares[shown].max()))
    ax.pcolormesh(edges, edges, np.ma.masked_where(~shown, shades).T, cmap="Blues", vmin=-0.5, vmax=5)
    ax.plot(edges[[0, -1]], edges[[0, -1]], color=style.CAUTION, linewidth=0.9)
    ax.set(xlabel=label_text(f"Base model's {what}"), ylabel=label_text(f"Added model's {what}"))
    (style.number_ticks if study.outcome.kind.has_mean else style.percent_ticks)(ax.xaxis, ax.yaxis)
    return ax
