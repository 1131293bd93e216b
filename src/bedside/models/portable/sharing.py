"""What a saved model may hold. Its design has already pooled the rare levels and rounded the ranges."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Ints
from bedside.design.compact import written_out
from bedside.design.design import Design, Encoded
from bedside.families.outcomes import Outcome
from bedside.models.portable.competing_grids import matched, typical_jump
from bedside.models.portable.grid import in_steps, moves_in_steps, on_grid
from bedside.models.portable.hazards import groups, part_outcome
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.lone_errors import rare_sums, with_lone_errors
from bedside.models.portable.model import Model
from bedside.models.portable.rare_thresholds import with_safe_thresholds

MANY = 10  # different values of a number


class Patients(NamedTuple):
    """The rows that a model's baselines were estimated from."""

    outcome: Outcome
    identity: Ints  # each row's patient
    encode: Callable[[Design], Encoded]


def shareable(model: Model, patients: Patients, horizons: Collection[float], least: int) -> Model:
    """The model without anything that describes fewer than `least` patients, or that it does not need."""
    if least <= 1:
        return model
    needed = [_without_dropped(each, model.shared_inputs) for each in model.linear_predictors]
    needed = with_safe_thresholds(needed, patients.outcome, patients.identity, least)
    fitted_together = [needed] if model.is_fitted_together else [[each] for each in needed]
    safe = (each for own in fitted_together for each in _with_safe_errors(model, own, patients, least))
    exact = model.updated(linear_predictors=tuple(safe))
    # Under delayed entry a horizon is no one time on the baselines' clock.
    times = [] if model.entry else sorted({time for time in (*horizons, model.horizon) if time})
    predictors = (_on_grids(exact, each, patients, times, least) for each in exact.linear_predictors)
    shared = exact.updated(linear_predictors=tuple(predictors))
    return _with_exact_incidence(shared, exact, patients, times) if _competes(model) and times else shared


def _competes(model: Model) -> bool:
    return any(each.part == "competing" for each in model.linear_predictors)


def _without_dropped(predictor: LinearPredictor, shared: set[str]) -> LinearPredictor:
    """A predictor that is not asked for keeps only its coefficients of 0. Notes may quote the table."""
    design, asked = predictor.design, shared | set(predictor.pruned().design.inputs)
    dropped = [c.name for c in design.columns if not asked.issuperset(c.inputs)]
    design = design.without(dropped)
    # Where values seldom repeat, their number beside that of the rows would count the gaps.
    numbers = {name: own.updated(distinct=min(own.distinct, MANY)) for name, own in design.numbers.items()}
    design = design.updated(notes=(), numbers=numbers)
    return predictor.updated(design=design, separated=predictor.pruned().separated)


def _with_safe_errors(
    model: Model, predictors: list[LinearPredictor], patients: Patients, least: int
) -> list[LinearPredictor]:
    if not (first := predictors[0]).uncertainty:
        return predictors
    rows, asked = np.arange(len(patients.identity)), model.shared_inputs
    if first.baselines:
        rows, _ = part_outcome(patients.outcome, first.part, model.cut_of(first.part), model.family)
    designs = (each.pruned(asked).design_of_errors for each in predictors)
    rare = []
    for predictor, design in zip(predictors, designs, strict=True):
        X, among = written_out(patients.encode(design).X), [rows]
        if predictor.theta and model.is_joint:  # a count part rests on the counts above 0
            among.append(np.flatnonzero(patients.outcome.values))
        found = (
            rare_sums(design.columns, X[own], patients.identity[own], least) for own in among if len(own)
        )
        rare.append(list({tuple(sorted(each.members)): each for own in found for each in own}.values()))
    return with_lone_errors(predictors, rare)


def _on_grids(
    model: Model, predictor: LinearPredictor, patients: Patients, horizons: Sequence[float], least: int
) -> LinearPredictor:
    """A stratum of too few patients loses its baseline, unless all are so small."""
    exact, design, uncertainty = predictor.baselines, predictor.design, predictor.uncertainty
    if not exact or exact[0].between != "step":
        return predictor
    rows, outcome = part_outcome(patients.outcome, predictor.part, model.cut_of(predictor.part), model.family)
    linear, identity = predictor.linear(patients.encode(design)).take(rows), patients.identity[rows]
    present = {k: own for k, own in groups(linear.strata) if k >= 0}
    kept = {k: own for k, own in present.items() if len(np.unique(identity[own])) >= least} or present
    eta, fixed = linear.fitted + linear.offset, [*horizons, model.cut] if horizons and model.cut else horizons
    # Under competing events the size of the steps matters, and not only their sum.
    is_stepped, grids = _competes(model) and moves_in_steps(patients.outcome), {}
    for k, own in kept.items():
        grids[k] = on_grid(exact[k], outcome.take(own), eta[own], identity[own], fixed, least)
        if is_stepped:
            grids[k] = in_steps(grids[k], exact[k], outcome.take(own), identity[own], fixed, least)
        elif _competes(model):
            grids[k] = grids[k].updated(jump=typical_jump(exact[k], max(horizons, default=np.inf)))
    if uncertainty:
        errors = (uncertainty.baselines[k].beyond(float(exact[k].before(grids[k].start))) for k in kept)
        uncertainty = uncertainty.updated(baselines=tuple(errors))
    design = design.updated(stratum_levels=tuple(design.stratum_levels[k] for k in kept if design.strata))
    return predictor.updated(baselines=tuple(grids.values()), design=design, uncertainty=uncertainty)


def _with_exact_incidence(
    shared: Model, exact: Model, patients: Patients, horizons: Sequence[float]
) -> Model:
    """Stratum by stratum, at those of the horizons that it reaches."""
    now, before = (
        {
            each.part: each.hazard(each.linear(patients.encode(each.design)))
            for each in model.parts_until(max(horizons))
        }
        for model in (shared, exact)
    )
    baselines = {each.part: list(each.baselines) for each in shared.linear_predictors}
    known = np.flatnonzero(np.isfinite([each.relative for each in now.values()]).all(axis=0))
    for _, members in groups(now["event"].strata[known]):
        rows = known[members]
        grids, steps = (
            {part: own.baselines[own.strata[rows[0]]] for part, own in each.items()} for each in (now, before)
        )
        reached = [h for h in horizons if all(shared.period_of(p, h)[1] <= grids[p].follow_up for p in grids)]
        if reached:
            relative = {part: own.relative[rows] for part, own in now.items()}
            for part, grid in matched(grids, steps, relative, shared.cut, reached).items():
                baselines[part][now[part].strata[rows[0]]] = grid
    predictors = (each.updated(baselines=tuple(baselines[each.part])) for each in shared.linear_predictors)
    return shared.updated(linear_predictors=tuple(predictors))
