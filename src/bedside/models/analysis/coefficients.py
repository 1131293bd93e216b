"""The table of coefficients.

`estimate` is what the equation uses. `effect` is what a reader wants: a ratio or a difference, with each
level set against its reference even where every level has a flag. `effect_se` is on the scale of η.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.arrays import Floats, Ints
from bedside.models.analysis.bootstrap import RANGE
from bedside.models.analysis.wald import Wald
from bedside.models.inference.profile import Profile
from bedside.models.portable.model import Model

BOOTSTRAP = "95% bootstrap range of the shrunken estimate"
UNCERTAINTY = ["se", "lower", "upper", "p", "effect_lower", "effect_upper", "effect_se"]


def point_estimates(model: Model) -> pd.DataFrame:
    """The intercepts and then the design's columns, as yet without any uncertainty."""
    intercepts = _intercepts(model)
    table = pd.DataFrame(
        {"term": [*intercepts, *model.design.names], "estimate": np.r_[list(intercepts.values()), model.coef]}
    )
    blank = dict.fromkeys(
        ["se", "lower", "upper", "p", "selected", "effect", "effect_lower", "effect_upper", "effect_se"],
        np.nan,
    )
    return table.assign(**blank, interval="").assign(effect=_effects(model, table["estimate"].to_numpy()))


def with_intervals(
    table: pd.DataFrame, model: Model, inference: Wald | Profile, places: Ints | slice
) -> pd.DataFrame:
    """The main part's estimates are at these `places` among all."""
    lower, upper, p, se = (each[places] for each in (*inference.intervals(), inference.covariance.se))
    ends = {"effect_lower": _effects(model, lower), "effect_upper": _effects(model, upper)}
    return table.assign(
        se=se, lower=lower, upper=upper, p=p, effect_se=se, interval=inference.interval, **ends
    )


def with_bootstrap(table: pd.DataFrame, model: Model, draws: Floats) -> pd.DataFrame:
    # Cox's solver gives an intercept of 0. A sample that lacks an end level has an infinite threshold.
    draws = draws[:, draws.shape[1] - len(table) :]
    estimates = pd.DataFrame(np.where(np.isfinite(draws), draws, np.nan))
    lower, upper = estimates.quantile(RANGE).to_numpy()
    with np.errstate(invalid="ignore"):  # a separated ratio can be infinite
        effect_lower, effect_upper = np.quantile(_effects(model, draws), RANGE, axis=0)
    return table.assign(
        se=estimates.std(),
        lower=lower,
        upper=upper,
        effect_lower=effect_lower,
        effect_upper=effect_upper,
        effect_se=_contrasts(model, draws).std(axis=0, ddof=1),
        interval=BOOTSTRAP,
    )


def annotated(
    table: pd.DataFrame,
    model: Model,
    redundant: tuple[str, ...],
    stepwise: tuple[str, ...],
    notes: dict[str, str],
) -> pd.DataFrame:
    """Withhold each number that would mislead, and say why in `note`."""
    design, k = model.design, len(table) - len(model.coef)
    table = table.assign(measure=_measure(model), note="")
    effects = ["effect", "effect_lower", "effect_upper", "effect_se"]

    def withhold(columns: object, numbers: list[str], note: str) -> None:
        rows = k + np.flatnonzero(np.asarray(columns, bool))
        table.loc[rows, numbers] = np.nan
        table.loc[rows, "note"] = note

    contrast, separated = design.contrast(), np.isin(design.names, model.main.separated)
    curved = {column.term for column in design.columns if any(part.piece for part in column.parts)}
    withhold([column.term in curved for column in design.columns], effects, "part of a curve")
    withhold([column.term in stepwise for column in design.columns], ["p"], "chosen stepwise")
    withhold(abs(contrast) @ np.abs(model.coef) == 0, effects, "not selected")
    withhold([column.is_reference for column in design.columns], effects, "reference")
    withhold(abs(contrast) @ separated > 0, effects, "separated: no finite estimate")
    withhold(separated, [*UNCERTAINTY, "effect"], "separated: no finite estimate")
    table.loc[: k - 1, "measure"] = ""
    table["note"] = [notes.get(term, note) for term, note in zip(table["term"], table["note"], strict=True)]
    if stepwise:
        table.loc[table["interval"] != "", "interval"] += ", ignoring the selection"
    left_out = pd.DataFrame({"term": redundant, "measure": "", "interval": "", "note": "redundant: left out"})
    return pd.concat([table, left_out], ignore_index=True) if redundant else table


def _intercepts(model: Model) -> dict[str, float]:
    if model.main.intercept is not None:
        return {"(Intercept)": model.main.intercept}
    names = [f"({low}|{high})" for low, high in pairwise(model.response.levels)]
    return dict(zip(names, model.main.thresholds, strict=True))


def _contrasts(model: Model, estimates: Floats) -> Floats:
    """Along the last axis, which starts with the intercepts: they have none."""
    k = estimates.shape[-1] - len(model.coef)
    effects = np.full(estimates.shape, np.nan)
    effects[..., k:] = (model.design.contrast() @ estimates[..., k:].T).T
    return effects


def _effects(model: Model, estimates: Floats) -> Floats:
    return families.family(model.family).effect(_contrasts(model, estimates))


def _measure(model: Model) -> str:
    measure = model.effect_words.measure
    is_shifted = model.response.shift and families.family(model.family).exponentiated
    return f"{measure} of {model.response.text}" if is_shifted else measure
