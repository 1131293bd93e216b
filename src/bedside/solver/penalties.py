"""The penalties by name: their shapes, and the values of α and γ that each can take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf, isnan, nan
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.choices import Penalty
from bedside.core.errors import InputError, require_choice
from bedside.solver.kernel.pieces import Pieces, penalty_values

Values: TypeAlias = float | Sequence[float] | None

ALPHA_GRID = (1.0, 0.8, 0.6, 0.4, 0.2)
GAMMA_GRID = (2.5, 3.7, 6.0)
USUAL_ALPHA, USUAL_GAMMA = 0.5, 3.7


class PenaltyKind(NamedTuple):
    """Code asks a penalty what it has, and never for its name."""

    title: str
    alpha: float | None  # None where it is free
    flat: float | None = None  # the slope falls from t = flat·λ₁, and is 0 at γλ₁; None where it never falls
    is_adaptive: bool = False  # its penalty factors come from a tuned ridge fit
    is_smooth: bool = False
    is_score: bool = False

    @property
    def is_tuned(self) -> bool:
        """Whether it has a λ to choose."""
        return self.alpha is None or not isnan(self.alpha)

    @property
    def shrinks(self) -> bool:
        return self.is_tuned or self.is_smooth or self.is_score

    @property
    def is_ridge(self) -> bool:
        return self.alpha == 0

    @property
    def takes_alpha(self) -> bool:
        return self.alpha is None

    @property
    def is_concave(self) -> bool:
        """If so, it takes a γ."""
        return self.flat is not None


_KINDS: dict[str, PenaltyKind] = {
    "none": PenaltyKind("no", nan),
    "ridge": PenaltyKind("ridge", 0.0),
    "lasso": PenaltyKind("lasso", 1.0),
    "enet": PenaltyKind("elastic net", None),
    "adaptive": PenaltyKind("adaptive lasso", 1.0, is_adaptive=True),
    "mcp": PenaltyKind("minimax concave (MCP)", 1.0, flat=0.0),
    "scad": PenaltyKind("SCAD", 1.0, flat=1.0),
    "mnet": PenaltyKind("Mnet (MCP with ridge)", None, flat=0.0),
    "snet": PenaltyKind("Snet (SCAD with ridge)", None, flat=1.0),
}


_WITHOUT_PATH = {"smooth": PenaltyKind("smooth", nan, is_smooth=True), "firth": PenaltyKind("Firth", nan)}
_SCORE = PenaltyKind("points", nan, is_score=True)


def kind_of(method: str) -> PenaltyKind:
    if method == _SCORE.title:
        return _SCORE
    require_choice("penalty", method, kinds := _WITHOUT_PATH | _KINDS)
    return kinds[method]


@dataclass(frozen=True)
class Shape:
    """A penalty with its α and γ, which are NaN where they have no meaning."""

    name: Penalty
    alpha: float
    gamma: float = nan
    default_gamma: bool = False  # then it depends on the data
    unit: float = 1.0  # of the outcome; dividing the ridge part by it is the same as standardizing y

    def scaled(self, null_curvature: float, unit: float = 1.0) -> Self:
        scale = min(null_curvature, 1) if self.default_gamma else 1
        return replace(self, gamma=self.gamma / scale, unit=unit)

    @property
    def kind(self) -> PenaltyKind:
        return _KINDS[self.name]

    @property
    def concavity(self) -> float:
        flat = self.kind.flat
        return 0.0 if flat is None else 1 / (self.gamma - flat)

    @property
    def pieces(self) -> Pieces:
        flat, bend = self.kind.flat, self.concavity
        if flat is None:
            return Pieces(start=(0.0, 0.0, 0.0), pull=(1.0, 1.0, 1.0), bend=(0.0, 0.0, 0.0))
        return Pieces(
            start=(0.0, flat, self.gamma), pull=(1.0, self.gamma * bend, 0.0), bend=(0.0, bend, 0.0)
        )

    @property
    def lasso_share(self) -> float:
        return self.alpha if self.alpha > 0 else 0.0

    @property
    def ridge_share(self) -> float:
        return (1 - self.alpha) / self.unit if self.alpha > 0 else 1.0

    def value(self, coef: Floats, strength: Floats) -> Floats:
        """Each standardized coefficient's penalty. Its strength, in the same shape, is λ times its factor."""
        out = np.empty(coef.shape)
        shares = self.lasso_share, self.ridge_share
        penalty_values.run(self.pieces, coef.ravel(), strength.ravel(), *shares, out.ravel())
        return out


RIDGE, LASSO = Shape("ridge", 0.0), Shape("lasso", 1.0)


def grid(
    penalty: Penalty,
    alpha: Values,
    gamma: Values,
    usual_alphas: Sequence[float] = ALPHA_GRID,
    usual_gammas: Sequence[float] = GAMMA_GRID,
) -> list[Shape]:
    """Each pair of α and γ to try, after checking them."""
    kind = kind_of(penalty)
    if penalty not in _KINDS:
        raise InputError(f"The penalty '{penalty}' has no path. Use it in bedside.develop.")
    alphas = usual_alphas if kind.alpha is None else [kind.alpha]
    if alpha is not None:
        alphas = _numbers("alpha", alpha)
        if kind.alpha is not None and alphas != [kind.alpha]:
            raise InputError(
                f"The penalty '{penalty}' cannot use alpha. Leave it out, or use enet, mnet or snet."
            )
        if kind.alpha is None and not all(0 < value <= 1 for value in alphas):
            raise InputError(
                f"alpha must be above 0 and at most 1, not {alpha}. For 0, use the penalty 'ridge'."
            )
    gammas = [nan] if kind.flat is None else usual_gammas
    if gamma is not None:
        gammas = _numbers("gamma", gamma)
        if kind.flat is None:
            raise InputError(
                f"The penalty '{penalty}' cannot use gamma. Leave it out, or use mcp, scad, mnet or snet."
            )
        if not all(kind.flat + 1 < value < inf for value in gammas):
            raise InputError(
                f"For '{penalty}', gamma must be a finite number above {kind.flat + 1:g}, not {gamma}."
            )
    return [Shape(penalty, *pair, default_gamma=gamma is None) for pair in product(alphas, gammas)]


def _numbers(name: str, given: Values) -> list[float]:
    values = np.atleast_1d(np.asarray(given))
    if values.dtype.kind not in "iuf" or values.ndim > 1 or not len(values):
        raise InputError(f"{name} must be a number or a list of numbers, not {given!r}.")
    return sorted({float(value) for value in values}, reverse=name == "alpha")
