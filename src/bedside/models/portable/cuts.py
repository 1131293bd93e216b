"""The rule 'cuts': an ordinal model's first part is common to all cuts, and the others depart from it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.design import Rows
from bedside.design.frozen import require
from bedside.families.ordinal import level_chances
from bedside.families.partial_odds import allowed_share
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.intervals import Part, level_interval
from bedside.models.portable.joint_intervals import gap_covariance

if TYPE_CHECKING:
    from bedside.models.portable.linear_predictor import LinearPredictor


def departure_name(position: int) -> str:
    """Counted from 0."""
    return f"departure {position + 1}"


def check_cuts(predictors: Sequence["LinearPredictor"]) -> None:
    common, *departures = predictors
    require(common.part == "outcome" and common.thresholds, "the rule 'cuts' is for an ordinal 'outcome'")
    require(departures and not common.points, "the rule 'cuts' takes departures, and no score")
    require(len({each.part for each in predictors}) == len(predictors), "two parts have one name")
    for each in departures:
        require(len(each.shape) == len(common.thresholds), "a departure's shape needs a value for each cut")
        require(not (each.thresholds or each.design.offsets), "a departure has no thresholds or offsets")


def held_departures(
    predictors: Sequence["LinearPredictor"], linear: Mapping[str, Eta]
) -> tuple[Floats, Floats]:
    """What they add to each row's η at each cut; and the share of their full size that this is."""
    common, *departures = predictors
    full = np.column_stack([linear[each.part].fitted for each in departures]) @ [d.shape for d in departures]
    share = allowed_share(full, np.array(common.thresholds))
    full *= share[:, None]
    return full, share


def cut_predictions(predictors: Sequence["LinearPredictor"], linear: Mapping[str, Eta]) -> Predictions:
    """No one η gives them. Patients are ordered by the common one, which is the average over the cuts."""
    common = linear[predictors[0].part]
    eta, held = common.fitted + common.offset, held_departures(predictors, linear)[0]
    return Predictions.of(level_chances(eta, np.array(predictors[0].thresholds) - held), eta)


def cut_interval(parts: Mapping[str, Part], predictions: Predictions, rows: Rows) -> Floats:
    """The share of a patient's departures that is allowed is taken as known."""
    each = list(parts.values())
    held, share = held_departures([p.predictor for p in each], {k: p.linear for k, p in parts.items()})
    scales = np.array([np.ones(len(share)), *[share] * len(each[1:])])
    roots = [each[0].root, *(share[:, None] * (part.root + part.own) for part in each[1:])]
    loadings = np.array([np.ones(held.shape[1]), *(part.predictor.shape for part in each[1:])])
    gaps = gap_covariance(each, rows) * scales * scales[:, None]
    return level_interval(each[0], predictions, held, np.array(roots), loadings, gaps)
