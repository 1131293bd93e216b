"""The nomogram."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bedside.core.numbers import number
from bedside.report.effects.nomogram import Scale, obstacle, points, round_values
from bedside.report.figures import lookup
from bedside.report.figures.style import ACCENT, INK, RULE, Undrawable, label_text, panel, styled
from bedside.report.results import Results

WIDTH = 5.8  # inches for 100 points
PITCH = 0.31  # inches from one ruler to the next
_LETTER = 0.064 / WIDTH * 100  # roughly a character's width, in points of the nomogram
_LONGEST = 28


class _Mark(NamedTuple):
    text: str
    x: float  # from 0 to 100
    label_x: float
    side: int  # −1 above the ruler, 1 below


class _Ruler(NamedTuple):
    name: str
    marks: list[_Mark]
    ends: tuple[float, float]
    colour: str


@styled()
def nomogram(study: Results, ax: Axes | None = None, *, model: str | None = None) -> Axes:
    """Rulers that give each predictor's points, and the prediction from their total."""
    name = lookup.regression(study, model)
    if reason := obstacle(study.analyses[name].model):
        raise Undrawable(reason)
    found = points(study, name)
    upper = [_ruler(_counting("Points", 0, 100), colour=ACCENT), *map(_ruler, found.predictors)]
    lower = [
        _ruler(_counting("Total points", *found.total), found.total, ACCENT),
        *(_ruler(scale, found.total) for scale in found.predictions),
    ]
    rulers = upper + lower
    below = np.array([0.15 * any(mark.side > 0 for mark in ruler.marks) for ruler in rulers])
    levels = np.cumsum(PITCH + np.r_[0, below[:-1]] + 0.25 * (np.arange(len(rulers)) == len(upper)))
    height, widest = levels[-1] + 0.1, max(found.predictors, key=lambda scale: scale.ends[1])
    ax = panel(ax, f"A ruler of points for each predictor; {widest.name} gives the most.", (WIDTH, height))
    ax.set(xlim=(0, 100), ylim=(height, 0))
    ax.set_axis_off()
    for rows, (top, foot) in [(upper, levels[[0, len(upper) - 1]]), (lower, levels[[len(upper), -1]])]:
        ax.vlines([mark.x for mark in rows[0].marks], top, foot, color=RULE, linewidth=0.5, clip_on=False)

    # A label centred on the left end overhangs the rulers, and the names must clear it.
    overhang = max(_half(mark.text) - mark.label_x for ruler in rulers for mark in ruler.marks)
    for ruler, y in zip(rulers, levels, strict=True):
        ax.text(
            -2 - max(overhang, 0), y, label_text(ruler.name, 44), ha="right", va="center", color=ruler.colour
        )
        strokes = [[(ruler.ends[0], y), (ruler.ends[1], y)]]
        for text, x, label_x, side in ruler.marks:
            strokes.append(
                [(x, y), (x, y + 0.04 * side), (label_x, y + (0.05 if x == label_x else 0.07) * side)]
            )
            label = label_text(text, _LONGEST, 1)
            ax.text(label_x, y + 0.125 * side, label, ha="center", va="center", size=8, color=ruler.colour)
        ax.add_collection(
            LineCollection(strokes, colors=ruler.colour, linewidths=0.8, clip_on=False, zorder=3)
        )
    return ax


def _counting(name: str, low: float, high: float) -> Scale:
    return Scale(name, [(number(value), value) for value in round_values(low, high, 14)], (low, high))


def _half(text: str) -> float:
    return _LETTER * (min(len(text), _LONGEST) + text.count("%") / 2) / 2 + 0.4


def _ruler(scale: Scale, span: tuple[float, float] = (0, 100), colour: str = INK) -> _Ruler:
    """Crowded numbers are thinned. A crowded level, which cannot be guessed, goes below or aside."""

    def place(value: float) -> float:
        return 100 * (value - span[0]) / (span[1] - span[0])

    marks = sorted((place(value), text) for text, value in scale.marks)
    free = {-1: -np.inf, 1: -np.inf}  # where each side's last label ends
    placed: list[_Mark] = []
    for x, text in marks:
        side = -1 if free[-1] <= max(x - _half(text), free[1]) else 1
        label_x = max(x, free[side] + _half(text))
        # Two numbers are the least that show which way a ruler runs.
        needed = scale.named or (len(placed) == 1 and (x, text) == marks[-1])
        if needed or (side < 0 and label_x == x):
            free[side] = label_x + _half(text)
            placed.append(_Mark(text, x, label_x, side))
    return _Ruler(scale.name, placed, (place(scale.ends[0]), place(scale.ends[1])), colour)
