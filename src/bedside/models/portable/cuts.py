"""The rule 'cuts': an ordinal model's first part is common to all cuts, and the others depart from it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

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


class Held(NamedTuple):
    """Some rows' departures, scaled down where they would close a level's gap."""

    eta: Floats  # a column for each shape
    shapes: Floats
    share: Floats  # of their full size

    @classmethod
    def of(cls, predictors: Sequence["LinearPredictor"], linear: Mapping[str, Eta]) -> "Held":
        common, *departures = predictors
        eta = np.column_stack([linear[each.part].fitted for each in departures])
        shapes = np.array([each.shape for each in departures])
        share = allowed_share(eta, shapes, np.array(common.thresholds))
        return cls(share[:, None] * eta, shapes, share)


def cut_predictions(predictors: Sequence["LinearPredictor"], linear: Mapping[str, Eta]) -> Predictions:
    """No one η gives them. Patients are ordered by the common one, which is the average over the cuts."""
    common = linear[predictors[0].part]
    eta, held = common.fitted + common.offset, Held.of(predictors, linear)
    thresholds = held.eta @ -held.shapes
    thresholds += predictors[0].thresholds
    return Predictions.of(level_chances(eta, thresholds), eta)


def cut_interval(parts: Mapping[str, Part], predictions: Predictions, rows: Rows) -> Floats:
    """The share of a patient's departures that is allowed is taken as known."""
    each = list(parts.values())
    eta, shapes, share = Held.of([p.predictor for p in each], {k: p.linear for k, p in parts.items()})
    scales = np.array([np.ones(len(share)), *[share] * len(each[1:])])
    roots = [each[0].root, *(share[:, None] * (part.root + part.own) for part in each[1:])]
    loadings = np.vstack([np.ones(shapes.shape[1]), shapes])
    gaps = gap_covariance(each, rows) * scales * scales[:, None]
    return level_interval(each[0], predictions, eta @ shapes, np.array(roots), loadings, gaps)
