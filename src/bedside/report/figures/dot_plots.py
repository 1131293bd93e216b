"""Figures with a line for each predictor, model or group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bedside.report.figures.style import ACCENT, MUTED, guide, label_text, number_ticks, panel, ratio_axis

MOST_ROWS = 40
_FURTHEST = 1000  # times or divided: a ratio's interval is cut there, so that it flattens no other


def listing(
    ax: Axes | None, description: str, labels: Sequence[str], width: float = 3.2, pitch: float = 0.23
) -> Axes:
    """Axes with the labels down the left, at y = 0, 1, …"""
    labels = [label_text(label, 56) for label in labels]
    pitch = max(pitch, 0.32 * any("\n" in label for label in labels))
    ax = panel(ax, description, (width, pitch * (len(labels) + 0.4)))
    ax.set_ylim(len(labels) - 0.3, -0.7)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    beside(ax, labels, left=True)
    return ax


def beside(ax: Axes, texts: Sequence[str], left: bool = False) -> None:
    """A column of text. It is drawn several times faster than as many ticks."""
    look: dict[str, Any] = {"ha": "right"} if left else {"color": MUTED}
    for y, text in enumerate(texts):
        ax.text(-0.025 if left else 1.025, y, text, transform=ax.get_yaxis_transform(), va="center", **look)


def intervals(ax: Axes, values: Any, texts: Sequence[str], null: float, log: bool = False) -> None:
    """A point and a line for each row of estimate, lower and upper, with its text beside it."""
    numbers, y = np.array(values, dtype=float), np.arange(len(values))
    if log:
        reach = np.abs(np.log(numbers[:, 0].clip(1e-30, 1e30)))
        furthest = max(_FURTHEST, 2 * np.exp(np.nanmax(reach, initial=0)))
        numbers = numbers.clip(1 / furthest, furthest)
        ratio_axis(ax.xaxis, np.nanmin(numbers, initial=1), np.nanmax(numbers, initial=1))
    else:
        number_ticks(ax.xaxis)
    ax.hlines(y, numbers[:, 1], numbers[:, 2], color=ACCENT, linewidth=1.3)
    ax.plot(numbers[:, 0], y, "s", color=ACCENT, markersize=4.5)
    guide(ax, x=null)
    beside(ax, texts)
