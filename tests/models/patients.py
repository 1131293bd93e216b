"""A simulated table with every kind of column, and models of it that need no solver."""

from pathlib import Path

import numpy as np
import pandas as pd

from bedside.design.build_cohort import build_cohort
from bedside.design.inputs import NumberInput
from bedside.design.learn_design import learn_design
from bedside.models.portable.build_model import build_model
from bedside.models.portable.file import load_model

RIGHT = "rcs(age, 4) * sex + log(crp + 1) * stage + factor(ward, min=25) + sqrt(dose) + offset(log(days / 7))"
FORMULAS = {
    "gaussian": f"score - 2.5 ~ {RIGHT}",
    "binomial": f"died ~ {RIGHT}",
    "poisson": f"stay - 1 ~ {RIGHT}",
    "negbin": f"stay ~ {RIGHT}",
    "ordinal": f'ordered(grade, "low", "mid", "high") ~ {RIGHT}',
    "cox": f"Surv(time, status == 1) ~ {RIGHT} + strata(centre, smoker)",
}
GRID, PUBLISHED = (
    load_model(Path(__file__).parent / f"format2/{name}.json") for name in ("grid", "published")
)


def patients(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.uniform(30, 90, rows).round(1)
    table = pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["f", "m"], rows),
            "crp": rng.lognormal(2, 1, rows).round(2),
            "stage": rng.choice(["I", "II", "III"], rows),
            "ward": rng.choice([1, 2, 3, 4], rows, p=[0.5, 0.4, 0.05, 0.05]),
            "dose": rng.integers(0, 9, rows).astype(float),
            "days": rng.integers(3, 15, rows).astype(float),
            "centre": rng.choice(["north", "south"], rows),
            "smoker": rng.integers(0, 2, rows),
            "score": age / 10 + rng.normal(size=rows),
            "died": (rng.random(rows) < (age - 25) / 120).astype(int),
            "stay": 1 + rng.poisson(age / 30),
            "grade": rng.choice(["low", "mid", "high"], rows),
            "time": rng.exponential(3000 / age).round() + 1,
            "status": rng.choice([0, 1, 2], rows, p=[0.3, 0.6, 0.1]),
        }
    )
    for name, share in {"crp": 0.15, "stage": 0.1, "dose": 0.02}.items():
        table[name] = table[name].mask(rng.random(rows) < share)
    return table


def made_up(cohort, coefficients=None, *, penalized=True, horizon=20.0, intercept=None, **numbers):
    """A model with the given coefficients by name, and otherwise with random ones of a realistic size."""
    design = learn_design(cohort, penalized=penalized)
    encoded = design.encode(cohort)
    if coefficients is None:
        coef = np.random.default_rng(1).normal(0, 0.1, len(design.names)) / (encoded.X.std(axis=0) + 0.1)
    else:
        coef = np.array([coefficients.get(name, 0.0) for name in design.names])
    if intercept is None:
        cuts = len(np.unique(cohort.outcome.values)) - 1
        intercept = np.linspace(-1, 1, cuts) if cohort.family == "ordinal" else 0.2
    numbers = {"theta": 2.0, "variance": 1.5} | numbers
    return build_model(cohort, design, encoded, coef, intercept, horizon=horizon, **numbers)


def model_of(family, **options):
    return made_up(build_cohort(patients(), FORMULAS[family], family=family, **options))


def published_mean():
    """score = 0.2 + age / 10, and nothing more is known."""
    model = made_up(build_cohort(patients(), "score ~ age", family="gaussian"), {"age": 0.1}, variance=None)
    return model.with_main(design=model.design.updated(numbers={"age": NumberInput()})).updated(rows=None)


def new_patients():
    """Ordinary rows, then each way in which a row can be awkward."""
    table = patients(16, seed=5).drop(columns=["score", "died", "stay", "grade", "time", "status"])
    awkward = [("age", 104), ("age", 12), ("age", None), ("crp", None), ("crp", -1), ("stage", None)]
    awkward += [("sex", None), ("dose", None), ("days", None), ("days", 0), ("centre", None), ("ward", 4)]
    for row, (name, value) in enumerate(awkward, start=4):
        table.loc[row, name] = value
    return table
