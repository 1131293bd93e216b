"""A points score as it is printed: each predictor's bands, and the prediction at each total."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.design.design import Design, Encoded
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.parts import Part, spell_band
from bedside.design.terms import spell_number
from bedside.models.portable.model import Model

NOT_KNOWN = "not known"


class Item(NamedTuple):
    predictor: str
    bands: list[tuple[str, int]]  # each in words, with its points
    gap: int | None  # the points for a value that is not known; None if there is then no score

    @property
    def lines(self) -> list[tuple[str, int]]:
        return self.bands if self.gap is None else [*self.bands, (NOT_KNOWN, self.gap)]


def card(model: Model) -> list[Item]:
    main = model.main.pruned()
    design, flags = main.design, dict[str, dict[Part, int]]()
    for column in design.columns:
        flags.setdefault(column.parts[0].column, {})[column.parts[0]] = (main.points or {})[column.name]
    return [_item(name, own, design) for name, own in flags.items()]


def _item(name: str, flags: dict[Part, int], design: Design) -> Item:
    bands = [("known", 0)]
    if by_band := {part.band: n for part, n in flags.items() if part.band}:
        bands = _number_bands(by_band, design.numbers[name])
    elif by_level := {part.level: n for part, n in flags.items() if part.level is not None}:
        bands = _level_bands(by_level, design.categories[name])
    return Item(name, bands, flags.get(Part(column=name, missing=True), 0) if design.scores_gaps else None)


def _number_bands(
    points: dict[tuple[float | None, float | None], int], number: NumberInput
) -> list[tuple[str, int]]:
    cuts = sorted({edge for band in points for edge in band if edge is not None})
    bands = list(pairwise([None, *cuts, None]))
    is_yes_or_no = number.distinct == 2 and len(cuts) == 1 and number.limits == (number.low, number.high)
    words = map(spell_number, number.limits) if is_yes_or_no else map(spell_band, bands)
    return [(text, points.get(band, 0)) for text, band in zip(words, bands, strict=True)]


def _level_bands(points: dict[str, int], category: CategoryInput) -> list[tuple[str, int]]:
    levels: dict[int, list[str]] = {}
    for level in category.levels:
        others = [name for name, its in category.counted_as.items() if its == level]
        levels.setdefault(points.get(level, 0), []).extend([level, *others])
    return [(", ".join(own), n) for n, own in sorted(levels.items())]


def card_table(model: Model) -> pd.DataFrame:
    rows = [(item.predictor, *line) for item in card(model) for line in item.lines]
    return pd.DataFrame(rows, columns=["predictor", "band", "points"])


def possible_totals(model: Model) -> list[int]:
    totals = {0}
    for item in card(model):
        totals = {total + n for total in totals for _, n in item.lines}
    return sorted(totals)


def risks_at(model: Model, totals: list[int], stratum: int = 0, horizon: float | None = None) -> Floats:
    """By the steps that `predict` takes. For an ordinal outcome, a row of the levels' chances for each."""
    model, rows, encoded = model.pruned(), len(totals), {}
    for each in model.linear_predictors:  # recalibration may have added a competing hazard, with no columns
        is_main = each.part == model.main.part
        encoded[each.part] = Encoded(
            np.zeros((rows, len(each.design.columns))),
            each.scale * np.array(totals, float) if is_main else None,
            np.full(rows, stratum * is_main),
            np.ones(rows, bool),
        )
    risks = model.combine(encoded, horizon).value
    is_known = horizon is None or model.main.baselines[stratum].covers(horizon)
    return risks if is_known else np.full(rows, np.nan)


def risk_table(model: Model, horizons: tuple[float, ...] = ()) -> pd.DataFrame:
    """With the columns `level`, `stratum` and `horizon` where the model has several."""
    totals, levels, strata = possible_totals(model), model.response.levels, model.design.stratum_levels
    rows = [
        (total, risk, level, ", ".join(stratum), horizon)
        for horizon in horizons or [model.horizon]
        for k, stratum in enumerate(strata or [()])
        for total, risks in zip(totals, risks_at(model, totals, k, horizon), strict=True)
        for level, risk in zip(levels or [""], np.ravel(risks).tolist(), strict=True)
    ]
    has = {"points": True, "risk": True, "level": levels, "stratum": strata, "horizon": horizons[1:]}
    return pd.DataFrame(rows, columns=list(has))[[name for name, there in has.items() if there]]
