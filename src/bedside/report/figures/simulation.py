"""How the methods did in a simulated study."""

import pandas as pd
from matplotlib.figure import Figure

from bedside.report.figures.style import ACCENT, number_ticks, panel, styled


@styled()
def box_plots(runs: pd.DataFrame, labels: dict[str, str]) -> Figure:
    """A panel for each labelled column of `runs`, and in it a box for each method."""
    methods = runs["method"].unique()[::-1]
    figure = Figure(figsize=(3.2 * len(labels), 1.2 + 0.35 * len(methods)), layout="constrained")
    (axes,) = figure.subplots(1, len(labels), sharey=True, squeeze=False)
    for ax, (measure, label) in zip(axes, labels.items(), strict=True):
        panel(ax, f"{label}, by method").boxplot(
            [runs.loc[runs["method"] == method, measure].dropna() for method in methods],
            orientation="horizontal",
            showfliers=False,
            medianprops={"color": ACCENT, "linewidth": 2},
        )
        ax.set_yticks(range(1, len(methods) + 1), methods)
        ax.set_xlabel(label)
        number_ticks(ax.xaxis)
    return figure
