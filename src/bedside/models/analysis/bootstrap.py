"""How much a fitted regression would change with another sample of patients."""

from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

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
from bedside.models.portable.model import Model
from bedside.models.recipe import Recipe, solver_data, solver_order
from bedside.solver.tuning.result import Tuned

RANGE = (0.025, 0.975)
BATCH = 10  # refits to a task, since each is so quick


class Stability(NamedTuple):
    samples: int  # that could be fitted
    columns: dict[str, float]  # the share of them that selected each column
    terms: dict[str, float]  # and any column of each term
    patients: pd.DataFrame  # position, prediction, lower, upper, mean_change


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
    attempts = run_tasks(partial(_retune, recipe), cohort, seeds, "Bootstrapping the whole recipe")
    fits = [fit for fit in attempts if fit]
    if not fits:
        return None
    columns, terms, predictions = zip(*fits, strict=True)
    own, others = _prediction(model, cohort), pd.DataFrame(np.array(predictions))
    lower, upper = others.quantile(RANGE).to_numpy()
    patients = pd.DataFrame(
        {
            "position": cohort.rows + 1,
            "prediction": own,
            "lower": lower,
            "upper": upper,
            "mean_change": (others - own).abs().mean(),
        }
    )
    return Stability(len(fits), _shares(columns), _shares(terms), patients.sort_values("position"))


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
            coef, intercept = tuned.refit(**{name: _take(array, rows) for name, array in data.items()})
            fits.append(np.r_[intercept, coef[np.argsort(order)]])
    return fits


def _take(array: Any, rows: Ints) -> Any:
    """A dense matrix stays stored by columns."""
    return array[rows] if sparse.issparse(array) else array.T.take(rows, axis=-1).T


def _retune(
    recipe: Any, cohort: Cohort, seed: np.random.SeedSequence
) -> tuple[set[str], set[str], Floats] | None:
    rng = np.random.default_rng(seed)
    try:
        model = recipe.fit(cohort.take(bootstrap_rows(cohort.units, rng)), int(rng.integers(2**31))).model
    except (FitError, InputError):
        return None
    selected = model.pruned().design
    return set(selected.names), set(selected.terms), _prediction(model, cohort)


def _prediction(model: Model, cohort: Cohort) -> Floats:
    """One number for each patient: for an ordinal outcome, the expected level, counted from 1."""
    value = model.score(cohort).value
    return value + model.response.shift if value.ndim == 1 else value @ np.arange(1.0, value.shape[1] + 1)


def _shares(selections: tuple[set[str], ...]) -> dict[str, float]:
    counts = Counter(name for selection in selections for name in selection)
    return {name: count / len(selections) for name, count in counts.items()}
