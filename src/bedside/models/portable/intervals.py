"""Each patient's 95% interval, by the delta method on a scale without bounds."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.compact import encode_compactly
from bedside.design.design import Rows
from bedside.families import FAMILIES
from bedside.families.links import CLOGLOG, LOGIT
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.hazards import groups, incidence, periods
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.uncertainty import Uncertainty

SLICES = 20  # of each period, within which a hazard is taken to matter equally
SIDES = np.array([-1.0, 1.0])


class Part(NamedTuple):
    """One linear predictor for some patients, and the errors of its η."""

    predictor: LinearPredictor
    uncertainty: Uncertainty
    linear: Eta
    own: Floats  # the root's rows for the intercept or thresholds
    root: Floats  # a row for each patient, from the columns
    gaps: Floats  # the variance that each patient's gaps add

    @classmethod
    def of(cls, predictor: LinearPredictor, rows: Rows, linear: Eta) -> "Part":
        """The predictor is pruned, and has an uncertainty."""
        design, uncertainty = predictor.design_of_errors, predictor.uncertainty
        assert uncertainty
        gaps = predictor.design.gap_variance(rows, predictor.coef)
        first = len(uncertainty.root) - len(design.columns)
        own, root = uncertainty.matrix[:first], uncertainty.matrix[first:]
        return cls(predictor, uncertainty, linear, own, encode_compactly(design, rows, True).X @ root, gaps)


def interval(
    parts: Mapping[str, Part],
    predictions: Predictions,
    cut: float | None,
    horizon: float | None,
    entry: Floats,
) -> Floats:
    """The lower ends and then the upper, each in the shape of the predictions."""
    main, multiplier = next(iter(parts.values())), max(part.uncertainty.multiplier for part in parts.values())
    link, centre = FAMILIES[main.predictor.family].link, predictions.score
    if horizon is not None:
        centre, error = _risk(parts, predictions.value, cut, horizon, entry)
    elif main.predictor.thresholds:
        alike = np.ones((1, len(main.own)))
        return level_interval(main, predictions, 0 * alike, main.root[None], alike, main.gaps[None, None])
    else:
        error = np.sqrt(_squares(main.root + main.own) + main.uncertainty.variance + main.gaps)
    return link.inverse(centre + np.multiply.outer(SIDES * multiplier, error))


def level_interval(
    common: Part, predictions: Predictions, departures: Floats, roots: Floats, loadings: Floats, gaps: Floats
) -> Floats:
    """On each level's log odds. Its chance is that of lying above the cut below it, less that above the next.

    Each part has patients' `roots`, and `loadings` on the cuts. `gaps` is a covariance between the parts.
    """
    covariance = np.einsum("pir,qir->pqi", roots, roots) + gaps
    covariance[0, 0] += common.uncertainty.variance
    with_own, own = roots @ common.own.T, common.own @ common.own.T

    def between(one: slice, other: slice) -> Floats:
        """The covariance of the log odds at some cuts with those at as many others."""
        products = loadings[:, None, one] * loadings[:, other]
        found = np.tensordot(covariance, products, axes=([0, 1], [0, 1])) + own[one, other].diagonal()
        for loading, each in zip(loadings, with_own, strict=True):
            found -= loading[one] * each[:, other] + loading[other] * each[:, one]
        return found

    margins = predictions.score[:, None] + departures - np.array(common.predictor.thresholds)
    slopes, chances = LOGIT.slope(margins), predictions.value
    variances, at_cuts = np.zeros(chances.shape), slopes**2 * between(slice(None), slice(None))
    variances[:, :-1] += at_cuts
    variances[:, 1:] += at_cuts
    variances[:, 1:-1] -= 2 * slopes[:, :-1] * slopes[:, 1:] * between(slice(-1), slice(1, None))
    error = np.sqrt(variances.clip(0)) / (chances * (1 - chances))
    return LOGIT.inverse(
        LOGIT.link(chances) + np.multiply.outer(SIDES * common.uncertainty.multiplier, error)
    )


def _risk(
    parts: Mapping[str, Part], risk: Floats, cut: float | None, horizon: float, entry: Floats
) -> tuple[Floats, Floats]:
    """log(−log(1 − risk)), and its error. The parts are fitted independently, but a gap is taken to move both
    periods of a cause alike."""
    slices = list(_slices(parts, risk, cut, horizon, entry))
    variance, totals = np.zeros(len(risk)), {}
    gaps: dict[str, Floats] = {}
    for name, part in parts.items():
        totals[name], own = _weighted_hazard(part, [piece for owner, *piece in slices if owner == name])
        cause = name.removeprefix("later ")
        variance, gaps[cause] = variance + own, gaps.get(cause, 0) + totals[name] * np.sqrt(part.gaps)
    error = np.sqrt(variance + sum(np.square(each) for each in gaps.values()))
    if "competing" in parts:
        return CLOGLOG.link(risk), error / ((risk - 1) * np.log1p(-risk))
    hazard = np.sum(list(totals.values()), axis=0)
    return np.log(hazard), error / hazard


def _slices(
    parts: Mapping[str, Part], risk: Floats, cut: float | None, horizon: float, entry: Floats
) -> Iterator[tuple[str, Floats, Floats, Floats]]:
    """A part, the start and end of a slice of time, and how much the risk gains from its hazard there.

    With F and C the incidences so far of the event and of the others, that is 1 − C − risk for the event's
    hazard and F − risk for theirs (Benichou and Gail, 1990). With one cause it is 1, for the total hazard.
    """
    hazards = {name: part.predictor.hazard(part.linear) for name, part in parts.items()}
    so_far = np.zeros((2, len(risk)))
    for first, last, names in periods(list(parts), cut, horizon):
        if len(names) == 1:
            yield names[0], entry + first, entry + last, np.ones(len(risk))
            continue
        edges = [first + (last - first) * k / SLICES for k in range(SLICES)] + [last]
        for start, end in pairwise(entry + edge for edge in edges):
            gained = (1 - so_far.sum(axis=0)) * incidence([hazards[name] for name in names], start, end)
            (event, other), so_far = so_far + gained / 2, so_far + gained
            yield names[0], start, end, 1 - other - risk
            yield names[1], start, end, event - risk


def _weighted_hazard(part: Part, slices: list[list[Floats]]) -> tuple[Floats, Floats]:
    """The sum of each slice's hazard times its weight, and that sum's variance."""
    hazard, rank = part.predictor.hazard(part.linear), part.uncertainty.rank
    total, variance, root = np.zeros(len(part.root)), np.zeros(len(part.root)), np.zeros(part.root.shape)
    for stratum, rows in groups(hazard.strata):
        baseline, errors = hazard.baselines[stratum], part.uncertainty.baselines[stratum]
        for start, end, weight in slices:
            ends = np.array([baseline.before(start[rows]), baseline.at(end[rows])])
            factor = (weight * hazard.relative)[rows]
            variances, roots = errors.at(ends, rank)
            total[rows] += factor * (ends[1] - ends[0])
            variance[rows] += factor**2 * (variances[1] - variances[0])
            root[rows] += factor[:, None] * (roots[1] - roots[0])
    shared = total**2 * part.uncertainty.variance
    return total, _squares(total[:, None] * part.root + root) + variance + shared


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
