"""The simulation of Wang et al. (2014), doi:10.1177/0962280214530608: counts with correlated predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy.signal import lfilter

from bedside import families
from bedside.core.arrays import Floats
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.solver import penalties
from bedside.solver.tuning.search import cv_path
from bedside.study.simulation.common import SimulatedStudy, equicorrelated, fitted_as, padded, selection


class Scenario(NamedTuple):
    coefficients: list[float]
    correlation: Literal["autoregressive", "equal", "grouped"]
    n: int = 100


SCENARIOS = {
    1: Scenario(([0.5, -0.5, 0.5, -0.6, 0.5] + [0.0] * 5) * 2, "autoregressive"),
    2: Scenario([1.25, -0.95, 0.9, -1.1, 0.6], "equal"),
    3: Scenario([0.0] * 5 + [0.1] * 5 + [0.0] * 5 + [0.3] * 5, "equal"),
    4: Scenario([0.3] * 9, "grouped", n=200),
}
FIXED_ALPHA = {(4, "negbin"): 0.2}  # by scenario and family; elsewhere α is tuned
NOISE_IN_GROUPS, USUAL_NOISE = {("poisson", 20): 0.1}, 0.01  # a standard deviation, by family and p
THETA = 2.0
GAMMAS = (2.5, 3.7, 6.0)
TEST_ROWS = 400


class Rows(NamedTuple):
    X: Floats
    y: Floats


@dataclass(frozen=True, kw_only=True)
class CountStudy(SimulatedStudy):
    """Each method is fitted to n rows, tuned on as many others, and tested on 400 more."""

    labels: ClassVar = {
        "mse": "Mean squared error of the coefficients",
        "prediction_error": "Mean squared error of prediction",
        "sensitivity": "True predictors kept",
        "specificity": "Noise predictors dropped",
        "deviance": "Deviance on the training rows",
        "theta": "θ",
    }
    least: ClassVar = {"n": 10, "p": 20}

    scenario: int = 1
    family: Literal["poisson", "negbin"] = "poisson"
    n: int = 100
    p: int = 20
    rho: float | None = 0.5
    methods: tuple[str, ...] = ("enet", "mnet", "snet", "lasso", "mcp", "scad", "oracle")
    repetitions: int = 100

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        number = given.get("scenario", cls.scenario)
        scenario = SCENARIOS[number]
        is_grouped = scenario.correlation == "grouped"
        if is_grouped and "rho" in given:
            raise InputError(
                f"Scenario {number} has groups of nearly equal predictors, and no use for {option('rho')}."
            )
        return super().of({"n": scenario.n, "rho": None if is_grouped else cls.rho, **given})

    @property
    def truth(self) -> Floats:
        return padded(SCENARIOS[self.scenario].coefficients, self.p)

    def draw(self, rng: np.random.Generator) -> tuple[Rows, ...]:
        return tuple(self._rows(n, rng) for n in (self.n, self.n, TEST_ROWS))

    def measure(self, method: str, data: Any) -> dict[str, float]:
        (train, validation, test), truth = data, self.truth
        penalty, used = fitted_as(method, truth)
        kind, others = penalties.kind_of(penalty), (validation.X[:, used], validation.y)
        alpha = FIXED_ALPHA.get((self.scenario, self.family)) if kind.takes_alpha else None
        gamma = GAMMAS if kind.is_concave else None
        fit = cv_path(
            train.X[:, used], train.y, self.family, penalty, alpha=alpha, gamma=gamma, validation=others
        )
        coef = np.zeros(self.p)
        coef[used] = fit.coef
        family, mean = families.family(self.family), np.exp(fit.intercept + train.X @ coef)
        return {
            "mse": np.mean((coef - truth) ** 2),
            "prediction_error": np.mean((test.y - np.exp(fit.intercept + test.X @ coef)) ** 2),
            **selection(coef, truth),
            "deviance": family.deviance(train.y, mean, np.array(fit.theta)).sum(),
            **({"theta": fit.theta} if family.dispersion else {}),
        }

    def _rows(self, n: int, rng: np.random.Generator) -> Rows:
        X, rho = rng.standard_normal((n, self.p)), self.rho or 0.0
        match SCENARIOS[self.scenario].correlation:
            case "autoregressive":
                X[:, 1:] *= np.sqrt(1 - rho**2)
                X = lfilter([1], [1, -rho], X, axis=1)
            case "equal":
                X = equicorrelated(rng.standard_normal((n, 1)), X, rho)
            case "grouped":
                noise = NOISE_IN_GROUPS.get((self.family, self.p), USUAL_NOISE)
                X[:, :9] = rng.standard_normal((n, 3)).repeat(3, axis=1) + noise * X[:, :9]
        frailty = rng.gamma(THETA, 1 / THETA, n) if families.family(self.family).dispersion else 1
        return Rows(X, rng.poisson(np.exp(X @ self.truth) * frailty).astype(float))
