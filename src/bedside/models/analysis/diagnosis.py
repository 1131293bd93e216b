"""What may be amiss with a regression: separation, too many parameters, and what it left out."""

from itertools import compress

import numpy as np

from bedside.core.arrays import Bools
from bedside.core.findings import Check, Separated
from bedside.core.phrases import some
from bedside.design.cohort import Cohort
from bedside.design.compact import deviations
from bedside.design.design import Design
from bedside.models.inference.fit import Fit, in_any_part
from bedside.models.inference.separation import Separation, separating_columns
from bedside.models.learners.flexible import FittedFlexible
from bedside.models.portable.build_model import (
    with_separated_parts,
    with_separation,
)
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression
from bedside.models.smooth.recipe import FittedSmooth


def unpulled(fitted: FittedRegression, design: Design, fit: Fit) -> Bools:
    """The columns that no penalty holds back: kept ones, and those past the reach of MCP or SCAD."""
    tuned, kept = fitted.tuned, design.kept
    if not fitted.penalized:
        return np.full(len(kept), not fitted.is_firth)
    if tuned and tuned.alpha == 1 and tuned.path.shape.concavity:
        scale = deviations(fit.X, fit.outcome.weights)
        return kept | in_any_part(np.abs(fit.coef) * scale >= tuned.gamma * tuned.lambda_)
    return kept


def knowing(separation: Separation, model: Model, design: Design, cohort: Cohort) -> Model:
    names = [list(compress(design.names, own)) for own in np.atleast_2d(separation.columns)]
    if model.is_joint:
        return with_separated_parts(model, names, separation.intercepts.tolist())
    return with_separation(model, names[0], cohort)


def separation_checks(design: Design, fit: Fit, separated: Bools) -> list[Check]:
    if not separated.any():
        return []
    causes, names = separating_columns(fit, separated), np.array(design.names)
    others, in_a_part = names[separated & ~causes].tolist(), fit.is_joint and fit.outcome.kind.is_whole
    return [Separated("separation", False, names[causes].tolist(), others, in_a_part)]


def candidate_parameters(fitted: FittedRegression) -> int:
    """All that were candidates, selected or not."""
    if isinstance(fitted, FittedSmooth):
        return fitted.parameters
    passed_over = fitted.selection.passed_over if isinstance(fitted, FittedFlexible) else 0
    columns = (column for each in fitted.model.linear_predictors for column in each.design.columns)
    if own := fitted.departures:
        free = (fitted.model.design.columns[j] for j in own.columns)
        passed_over += len(own.shapes) * sum(not column.is_reference for column in free)
    return passed_over + sum(not column.is_reference for column in columns)


def notes_on(fitted: FittedRegression) -> list[str]:
    notes = list(fitted.model.design.notes)
    if isinstance(fitted, FittedFlexible):
        notes.append(fitted.note)
    if fitted.redundant:
        notes.append(f"Left out as constant, or as a combination of other columns: {some(fitted.redundant)}.")
    if fitted.penalized and not (fitted.model.gathered()[1].any() or fitted.model.departures):
        why = "none improved its predictions for held-out patients"
        if fitted.is_smooth or fitted.is_score:
            why = "together they predict the outcome no better than chance would"
        notes.append(f"The model kept no predictor: {why}.")
    return notes
