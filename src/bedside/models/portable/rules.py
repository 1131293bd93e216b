"""The rules that combine linear predictors: the parts that each needs, and what it predicts from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.design import Encoded
from bedside.design.frozen import require
from bedside.families import FAMILIES
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.cuts import check_cuts, cut_predictions
from bedside.models.portable.hazards import CAUSES, LATER, PARTS, chances

if TYPE_CHECKING:
    from bedside.models.portable.model import Model


def check(model: "Model") -> None:
    require(model.linear_predictors, "a model takes one linear predictor, or more")
    parts, kind = [each.part for each in model.linear_predictors], model.response.kind
    require(FAMILIES[model.family].kind == kind, "the family does not suit the response")
    require(FAMILIES[model.family].is_joint == model.is_joint, "the rule does not suit the family")
    if model.is_joint:
        _check_joint(model)
    elif model.rule == "cuts":
        check_cuts(model.linear_predictors)
    elif model.rule == "single":
        require(parts == ["outcome"], "the rule 'single' takes one linear predictor, whose part is 'outcome'")
    else:
        require(kind.has_time, "the rule 'hazards' is for survival")
        require(parts == ["event", *(p for p in PARTS[1:] if p in parts)], f"the parts are among {PARTS}")
        require(
            all(cause in parts for cause in CAUSES if LATER[cause] in parts),
            "a later part needs its first",
        )
    shaped = tuple(each for each in model.linear_predictors if each.shape)
    require(shaped == model.departures, "only a departure has a shape")
    if model.is_fitted_together:
        ranks = {each.uncertainty and each.uncertainty.rank for each in model.linear_predictors}
        require(len(ranks) == 1, "the parts' roots must have the same columns")
    require((model.cut is None) == set(parts).isdisjoint(LATER.values()), "a cut goes with later parts")
    require(
        all(each.family == model.family for each in model.linear_predictors), "the parts share one family"
    )
    cuts = len(model.response.levels[1:]) * kind.is_ordered
    require(len(model.main.thresholds) == cuts, "each cut needs one threshold")
    require(kind.has_time or model.horizon is None, "only a survival model has a horizon")
    asked = model.shared_inputs
    for each in model.linear_predictors:
        each.check_uncertainty(asked)


def _check_joint(model: "Model") -> None:
    predictors, family = model.linear_predictors, FAMILIES[model.family]
    wanted = [(each.name, each.link.name) for each in family.parts(model.response.levels)]
    require([(each.part, each.link) for each in predictors] == wanted, f"the parts and links are {wanted}")
    thetas = [each.part for each in predictors if each.theta]
    require(thetas == [model.main.part] * bool(family.dispersion), "the first part has θ, and no other")
    require(not any(each.points for each in predictors), "a score has one linear predictor")
    spare = any(each.uncertainty and each.uncertainty.variance for each in predictors)
    require(not spare, "the parts' roots hold all of their variance")


def combine(
    model: "Model", encoded: Mapping[str, Encoded], horizon: float | None, entry: Floats | None, exact: bool
) -> Predictions:
    if model.is_joint:
        with np.errstate(all="ignore"):
            return FAMILIES[model.family].combine(joint_linears(model, encoded), model.theta)
    parts = model.parts_until(horizon)
    if model.departures:
        with np.errstate(all="ignore"):
            return cut_predictions(parts, {each.part: each.linear(encoded[each.part]) for each in parts})
    if horizon is None or (len(parts) == 1 and model.entry is None):
        return model.main.predict(encoded[model.main.part], horizon)
    linear = {each.part: each.linear(encoded[each.part]) for each in parts}
    own = linear[model.main.part]
    with np.errstate(over="ignore", invalid="ignore"):
        hazards = {each.part: each.hazard(linear[each.part]) for each in parts}
        found = chances(
            hazards, model.cut, horizon, np.zeros(len(own.fitted)) if entry is None else entry, exact
        )
    return replace(found, linear=None if LATER["event"] in linear else own)


def joint_linears(model: "Model", encoded: Mapping[str, Encoded]) -> list[Eta]:
    linear = {each.part: each.linear(encoded[each.part]) for each in model.linear_predictors}
    return [linear[part.name] for part in FAMILIES[model.family].parts(model.response.levels)]
