"""A Cox model with few events, after a published study of 252 dialysis patients.

The paper gives the coefficients, but no prevalences, scales or censoring. The choices below are ours.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import exprel, ndtri

from bedside.core.arrays import Floats
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.evaluation import metrics
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.models.portable.baseline import estimate_baselines
from bedside.solver.tuning.search import cv_path
from bedside.study.simulation.common import SimulatedStudy, equicorrelated, fitted_as, padded, selection

FLAGS = [1.06, -0.298, 0.362, -1.249, 1.195, -0.283, 0.385, -0.397, 0.04, -12.72, -0.21, 0.579]
NUMBERS = [-0.242, -0.253, 0.549, -0.601, 0.099]
# From the paper's first table: men, five occupations (not shown there, so taken as equally common), smoking,
# blood groups A, B and AB, diabetes and hypertension. AB, in which nobody died, has the −12.72.
PREVALENCES = [0.54, *[1 / 6] * 5, 0.36, 0.25, 0.29, 0.04, 0.53, 0.60]
HORIZON = 10.0
LAST_CENSORING = 20.0  # uniform from 0, for the paper's median follow-up of 10 years
TEST_ROWS = 2_000


class Patients(NamedTuple):
    X: Floats
    outcome: Outcome
    survival: Floats  # the true chance of surviving to the horizon


@dataclass(frozen=True, kw_only=True)
class CoxStudy(SimulatedStudy):
    """Each method is tuned by cross-validation on n patients, and tested on 2,000 new ones."""

    labels: ClassVar = {
        "c_index": "C-index",
        "rmse": "Error of predicted 10-year survival",
        "calibration_slope": "Slope of true on predicted survival",
        "sensitivity": "True predictors kept",
        "specificity": "Noise predictors dropped",
        "events": "Events",
    }
    least: ClassVar = {"n": 20, "p": 17}

    n: int = 252
    p: int = 17
    rho: float = 0.0
    events_per_parameter: float = 2.0
    methods: tuple[str, ...] = ("lasso", "ridge", "enet", "adaptive", "none")
    repetitions: int = 500

    def __post_init__(self) -> None:
        if (events := self.events_per_parameter * self.p) > 0.9 * self.n:
            raise InputError(f"{self.n} patients cannot have {events:g} events. Give a larger {option('n')}.")

    @property
    def truth(self) -> Floats:
        return padded(FLAGS + NUMBERS, self.p)

    @cached_property
    def baseline_rate(self) -> float:
        """The constant hazard at which the expected events are as asked."""
        ratios = np.exp(self._predictors(20_000, np.random.default_rng(0)) @ self.truth)

        def surplus(log_rate: float) -> float:
            share = 1 - exprel(-np.exp(log_rate) * ratios * LAST_CENSORING).mean()
            return float(self.n * share - self.events_per_parameter * self.p)

        return float(np.exp(brentq(surplus, -40, 40)))

    def draw(self, rng: np.random.Generator) -> tuple[Patients, Patients]:
        return self._patients(self.n, rng), self._patients(TEST_ROWS, rng)

    def measure(self, method: str, data: Any) -> dict[str, float]:
        (train, test), truth = data, self.truth
        penalty, used = fitted_as(method, truth)
        coef = np.zeros(self.p)
        coef[used] = cv_path(train.X[:, used], train.outcome.y, "cox", penalty, seed=self.seed).coef
        (baseline,) = estimate_baselines(train.outcome, train.X @ coef, None, "efron")
        survival = np.exp(-baseline.at(HORIZON) * np.exp(test.X @ coef - baseline.centre))
        slope = np.cov(survival, test.survival)[0, 1] / survival.var(ddof=1) if np.ptp(survival) else np.nan
        return {
            "c_index": metrics.c_index(test.outcome.values, test.outcome.event, test.X @ coef).estimate,
            "rmse": np.sqrt(np.mean((survival - test.survival) ** 2)),
            "calibration_slope": slope,
            **selection(coef, truth),
            "events": train.outcome.event.sum(),
        }

    def _predictors(self, n: int, rng: np.random.Generator) -> Floats:
        X = equicorrelated(rng.standard_normal((n, 1)), rng.standard_normal((n, self.p)), self.rho)
        X[:, : len(FLAGS)] = X[:, : len(FLAGS)] < ndtri(PREVALENCES)
        return X

    def _patients(self, n: int, rng: np.random.Generator) -> Patients:
        X = self._predictors(n, rng)
        hazard = self.baseline_rate * np.exp(X @ self.truth)
        death, censoring = rng.exponential(1 / hazard), rng.uniform(0, LAST_CENSORING, n)
        time, status = np.minimum(death, censoring), (death <= censoring).astype(np.int64)
        return Patients(X, Outcome(Kind.SURVIVAL, time, np.ones(n), status), np.exp(-hazard * HORIZON))
