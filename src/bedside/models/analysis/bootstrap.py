"""How much a fitted regression would change with another sample of patients."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError, InputError
from bedside.core.parallel import run_tasks
from bedside.core.resampling import bootstrap_rows
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.compact import encode_compactly
from bedside.design.design import Design
from bedside.families.outcomes import Outcome
from bedside.models.portable.model import Model
from bedside.models.recipe import Recipe, as_saved, solver_data, solver_order
from bedside.solver.tuning.result import Tuned

RANGE = (0.025, 0.975)
BATCH = 10  # refits to a task, since each is so quick


@dataclass(frozen=True)
class Stability:
    samples: int  # that could be fitted
    columns: dict[str, float]  # the share of them that selected each column
    terms: dict[str, float]  # and any column of each term
    patients: pd.DataFrame  # position, prediction, lower, upper, mean_change
    parts: dict[str, "Stability"] = field(
        default_factory=dict
    )  # a joint model's; the shares above are for any part


def refitted(
    tuned: Tuned, design: Design, cohort: Cohort, samples: int, seed: int, copies: tuple[Columns, ...] = ()
) -> Floats:
    """The intercepts and coefficients at the chosen tuning: a row for each sample that could be fitted."""
    seeds = np.random.SeedSequence(seed, spawn_key=[0]).spawn(samples)
    batches = [seeds[start : start + BATCH] for start in range(0, samples, BATCH)]
    fits = run_tasks(
        partial(_refit, tuned, design, copies), cohort, batches, "Bootstrapping the coefficients"
    )
    return np.array([fit for batch in fits for fit in batch])


def stability(recipe: Recipe, model: Model, cohort: Cohort, samples: int, seed: int) -> Stability | None:
    """Repeat the whole recipe, tuning included, on each sample."""
    seeds = np.random.SeedSequence(seed, spawn_key=[1]).spawn(samples)
    likeliest = model.score(cohort).value.argmax(axis=1) if cohort.outcome.kind.has_classes else None
    attempts = run_tasks(partial(_retune, recipe, likeliest), cohort, seeds, "Bootstrapping the whole recipe")
    fits = [fit for fit in attempts if fit]
    if not fits:
        return None
    selections, predictions = zip(*fits, strict=True)
    own, others = _prediction(model, cohort, likeliest), pd.DataFrame(np.array(predictions))
    lower, upper = others.quantile(RANGE).to_numpy()
    patients = pd.DataFrame(
        {
            "position": cohort.rows + 1,
            "prediction": own,
            "lower": lower,
            "upper": upper,
            "mean_change": (others - own).abs().mean(),
        }
    ).sort_values("position")

    def among(parts: list[str]) -> Stability:
        columns, terms = (
            [{name for part in parts for name in own[part][k]} for own in selections] for k in (0, 1)
        )
        return Stability(len(fits), _shares(columns), _shares(terms), patients)

    if not model.is_joint:
        return among([""])
    return replace(among(list(selections[0])), parts={part: among([part]) for part in selections[0]})


def _refit(
    tuned: Tuned,
    design: Design,
    copies: tuple[Columns, ...],
    cohort: Cohort,
    seeds: list[np.random.SeedSequence],
) -> list[Floats]:
    order = solver_order(design)
    data, fits = solver_data(cohort, encode_compactly(design, cohort), order), []
    for seed in seeds:
        if copies:  # the imputed copies take turns, which adds the variance between them
            copy = copies[seed.spawn_key[-1] % len(copies)]
            data = solver_data(cohort, encode_compactly(design, copy), order)
        rows = bootstrap_rows(cohort.units, np.random.default_rng(seed))
        with suppress(FitError, InputError):
            coef, intercept = tuned.refit(**_resampled(data, rows, cohort.outcome))
            if cohort.outcome.kind.has_classes and not np.isfinite(intercept).all():
                continue  # it lacks a class
            coef, intercept = as_saved(cohort, coef[..., np.argsort(order)], intercept)
            fits.append(np.append(intercept, coef))
    return fits


def _resampled(data: dict[str, Any], rows: Ints, outcome: Outcome) -> dict[str, Any]:
    """Counting a row's copies spares a third of the work. But copies of a death must stay apart, as ties."""
    if outcome.kind.has_time or np.any(outcome.weights != 1):
        return {name: _take(array, rows) for name, array in data.items()}
    return data | {"weights": np.bincount(rows, minlength=len(outcome)).astype(float)}


def _take(array: Any, rows: Ints) -> Any:
    """A dense matrix stays stored by columns."""
    return array[rows] if sparse.issparse(array) else array.T.take(rows, axis=-1).T


def _retune(
    recipe: Any, likeliest: Ints | None, cohort: Cohort, seed: np.random.SeedSequence
) -> tuple[dict[str, tuple[list[str], list[str]]], Floats] | None:
    """The selected columns and terms, by the part of a joint model; and the predictions."""
    rng = np.random.default_rng(seed)
    try:
        model = recipe.fit(cohort.take(bootstrap_rows(cohort.units, rng)), int(rng.integers(2**31))).model
    except (FitError, InputError):
        return None
    parts = {each.part: each for each in model.linear_predictors} if model.is_joint else {"": model.main}
    asked = model.shared_inputs if model.departures else set()
    designs = {part: each.pruned(asked).design for part, each in parts.items()}
    selected = {part: (design.names, list(design.terms)) for part, design in designs.items()}
    return selected, _prediction(model, cohort, likeliest)


def _prediction(model: Model, cohort: Cohort, likeliest: Ints | None) -> Floats:
    """One number for each patient: for an ordinal outcome, the expected level, counted from 1; and among
    classes, the chance of the patient's `likeliest`."""
    value = model.score(cohort).value
    if likeliest is not None:
        return np.asarray(value[np.arange(len(value)), likeliest])
    return value + model.response.shift if value.ndim == 1 else value @ np.arange(1.0, value.shape[1] + 1)


def _shares(selections: list[set[str]]) -> dict[str, float]:
    counts = Counter(name for selection in selections for name in selection)
    return {name: count / len(selections) for name, count in counts.items()}
