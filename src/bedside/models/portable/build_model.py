"""From a solver's numbers to a model."""

import math
from typing import Any

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Floats
from bedside.core.choices import Ties
from bedside.core.errors import FitError
from bedside.design.cohort import Cohort
from bedside.design.compact import encode_compactly
from bedside.design.design import Design, Encoded
from bedside.design.learn_levels import summarize_category
from bedside.design.terms import Variable
from bedside.families import FAMILIES
from bedside.families.outcomes import Outcome
from bedside.models.portable.baseline import estimate_baselines
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model


def build_model(
    cohort: Cohort,
    design: Design,
    encoded: Encoded,
    coef: Floats,
    intercept: float | Floats | None = None,
    *,
    theta: float | None = None,
    variance: float | None = None,
    ties: Ties = "efron",
    horizon: float | None = None,
) -> Model:
    """`coef` follows the design's columns. Numbers that the family has no use for are passed over.

    For an ordinal outcome, `intercept` holds the thresholds between the levels that these rows have.
    In a joint model it has a value for each part, and `coef` a row.
    """
    family = FAMILIES[cohort.family]
    if family.is_joint:
        return build_joint(cohort, [(design, own) for own in coef], np.asarray(intercept), theta)
    own = np.ravel(np.asarray([] if family.kind.has_time else intercept, dtype=float))
    _require_finite(coef, own)
    fields: dict[str, Any]
    if family.kind.has_time:
        eta = encoded.X @ coef + (0 if encoded.offset is None else encoded.offset)
        fields = {
            "baselines": estimate_baselines(cohort.outcome, eta, encoded.strata, ties, family.name),
            "ties": ties,
        }
    elif family.kind.is_ordered:
        fields = {"thresholds": tuple(all_thresholds(own, cohort.outcome).tolist())}
    else:
        fields = {"intercept": own.item()}
    if family.dispersion:
        fields[family.dispersion] = {"theta": theta, "variance": variance}[family.dispersion]
    fields["coefficients"] = dict(zip(design.names, (coef + 0.0).tolist(), strict=True))
    only = LinearPredictor(part="outcome", family=family.name, link=family.link.name, design=design, **fields)
    return _model(
        cohort, rule="single", linear_predictors=(only,), horizon=horizon if family.kind.has_time else None
    )


def build_joint(
    cohort: Cohort, equations: list[tuple[Design, Floats]], intercepts: Floats, theta: float | None
) -> Model:
    """A design and its coefficients for each part. Of classes, they are those that these rows have."""
    family, predictors = FAMILIES[cohort.family], list[LinearPredictor]()
    _require_finite(intercepts, *(coef for _, coef in equations))
    if family.kind.has_classes:
        equations, intercepts = _all_classes(equations, intercepts, cohort.outcome)
    parts = family.parts(cohort.response.levels)
    for part, (design, coef), intercept in zip(parts, equations, intercepts.tolist(), strict=True):
        predictors.append(
            LinearPredictor(
                part=part.name,
                family=family.name,
                link=part.link.name,
                intercept=intercept,
                coefficients=dict(zip(design.names, (coef + 0.0).tolist(), strict=True)),
                theta=theta if family.dispersion and not predictors else None,
                design=design if part.has_offset else design.model_copy(update={"offsets": ()}).without(()),
            )
        )
    return _model(cohort, rule="joint", linear_predictors=tuple(predictors))


def _model(cohort: Cohort, **fields: Any) -> Model:
    return Model(format=2, formula=cohort.formula, response=cohort.response, rows=len(cohort), **fields)


def _require_finite(*estimates: Floats) -> None:
    if not all(np.isfinite(each).all() for each in estimates):
        raise FitError("The fit gave coefficients that are not finite.")


def with_separation(model: Model, names: list[str], cohort: Cohort) -> Model:
    """A copy that knows which of its columns the development rows separate."""
    rest = ~model.design.without(model.coefficients.keys() - set(names)).encode(cohort).X.any(axis=1)
    outcome = cohort.outcome.take(np.flatnonzero(rest))
    uniform = not outcome.event.any() if outcome.kind.has_time else len(np.unique(outcome.values)) <= 1
    return model.with_main(separated=tuple(names), separated_reference=bool(names) and uniform)


def with_separated_parts(model: Model, names: list[list[str]], intercepts: list[bool]) -> Model:
    """The same for a joint model, given which of its columns and intercepts have no finite estimate."""
    predictors = (
        each.updated(
            separated=(known := tuple(name for name in each.design.names if name in own)),
            separated_reference=bool(known) and intercept,
        )
        for each, own, intercept in zip(model.linear_predictors, names, intercepts, strict=True)
    )
    return model.updated(linear_predictors=tuple(predictors))


def with_pooled_strata(model: Model, cohort: Cohort) -> Model:
    """Strata too small to be named share a baseline, though the coefficients were fitted within them.

    If they are too few even together they get none, since another stratum's says nothing of their risk.
    """
    main, design, pooled = model.main, model.design, {}
    for name in design.strata:
        category = design.categories[name]
        if all(part.column != name for part in design.parts):
            category = summarize_category(cohort, Variable(name), False) or category
        if category.joined:
            pooled[name] = category.updated(pool=None, pooled=(), joined=False, unnamed=True)
        elif category.unnamed:
            pooled[name] = category
    if not pooled:
        return model
    design = design.model_copy(update={"categories": design.categories | pooled})
    seen = design.reader(cohort.columns).combinations(design.strata)[0]
    design = design.updated(stratum_levels=tuple(levels for levels in seen if all(levels)))
    linear = main.linear(encode_compactly(design, cohort))
    eta, rows = linear.fitted + linear.offset, linear.strata >= 0
    baselines = estimate_baselines(
        cohort.outcome.take(rows), eta[rows], linear.strata[rows], main.ties, main.family
    )
    return model.with_main(design=design, baselines=baselines)


def with_dispersion(model: Model, dispersion: float) -> Model:
    return model.with_main(dispersion=dispersion if 1 < dispersion < math.inf else None)


def _all_classes(
    equations: list[tuple[Design, Floats]], intercepts: Floats, outcome: Outcome
) -> tuple[list[tuple[Design, Floats]], Floats]:
    """A class that a training fold lacks gets half a row's share of the first class that it has."""
    totals = np.bincount(outcome.values.astype(np.int64), outcome.weights, len(outcome.levels))
    first, *others = np.flatnonzero(totals).tolist()
    fitted, flat = dict(zip(others, equations, strict=True)), (equations[0][0], 0 * equations[0][1])
    every = np.full(len(totals), np.log(outcome.weights[outcome.weights > 0].min() / 2 / totals[first]))
    every[first], every[others] = 0, intercepts
    return [fitted.get(k, flat) for k in range(1, len(totals))], every[1:] - every[0]


def all_thresholds(fitted: Floats, outcome: Outcome) -> Floats:
    """A level that a training fold lacks gets about half a row's probability, so that it stays possible."""
    totals = np.bincount(outcome.values.astype(np.int64), outcome.weights, len(outcome.levels))
    present = totals > 0
    if present.all():
        return fitted
    totals[~present] = outcome.weights.min() / 2
    null = logit(np.cumsum(totals)[:-1] / totals.sum())
    nearest = np.clip(np.cumsum(present)[:-1] - 1, 0, len(fitted) - 1)
    return np.maximum.accumulate(fitted[nearest] + null - null[np.flatnonzero(present)[nearest]])
