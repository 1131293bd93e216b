"""The errors of a model's departures: for each patient's interval, and for its odds ratios cut by cut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bedside.core.arrays import Floats
from bedside.design.design import Design
from bedside.models.inference.intervals import ROUNDING
from bedside.models.odds.departures import Departures
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model
from bedside.models.portable.uncertainty import Uncertainty, rounded


@dataclass(frozen=True)
class Errors:
    """The last axes are the columns of one root of the covariance, or else bootstrap samples."""

    design: Design
    common: Floats  # for the thresholds, and then that design's columns
    departures: Floats  # for each shape, and each column of a departure's design
    interval: str
    df: float | None  # of the t distribution; None for bootstrap samples
    leftover: float = 0.0  # a further variance of every patient's common η


def by_part(
    model: Model, departures: Departures, by_shape: Floats
) -> Iterator[tuple[LinearPredictor, Floats]]:
    """The model has no part for a shape that no term takes."""
    shapes = [tuple(shape) for shape in departures.shapes.tolist()]
    return ((each, by_shape[shapes.index(each.shape)]) for each in model.departures)


def with_cut_intervals(model: Model, departures: Departures, errors: Errors) -> Model:
    if errors.df is None or not (np.isfinite(errors.common).all() and errors.df > 0):
        return model
    blocks, columns = [errors.common], [errors.design.columns]
    for each, root in by_part(model, departures, errors.departures):
        used = np.flatnonzero(root.any(axis=1))
        blocks.append(np.vstack([-departures.centres @ root, root[used]]))
        columns.append(tuple(each.design.columns[j] for j in used))
    rows = np.linalg.qr(np.vstack(blocks).T).R.T
    stored, predictors = iter(rounded(rows, ROUNDING * np.linalg.norm(rows, axis=1).clip(1e-12))), []
    for each, pruned, block, own in zip(
        model.linear_predictors, model.pruned().linear_predictors, blocks, columns, strict=True
    ):
        uncertainty = Uncertainty(
            columns=None if own == pruned.design.columns else own,
            root=tuple(next(stored) for _ in block),
            variance=0.0 if each.shape else errors.leftover,
            multiplier=stdtrit(errors.df, 0.975),
        )
        predictors.append(each.updated(uncertainty=uncertainty))
    return model.updated(linear_predictors=tuple(predictors))
