"""Learn each block's prior variance from the marginal likelihood, between steps of Newton's method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.errors import FitError
from bedside.families.derivatives import Derivatives
from bedside.families.likelihood import Likelihood
from bedside.models.smooth.blocks import Block, Role
from bedside.models.smooth.dependence import Dependence
from bedside.models.smooth.information import Information
from bedside.models.smooth.mixing import Mixing

# By role. A kept block's is as good as flat, and stays.
FIRST_VARIANCE = np.array([1e8, 0.1, 0.02, 0.003, 0.1, 0.01])
# By role, the degrees of freedom that the typical variance counts for, beside a block's own.
NU = np.array([1, 3, 2, 3, 1, 1])
UPDATES = 3  # of the variances, for each Newton step
LEARNING_STEPS, MOST_STEPS = 3, 60
STRIDE = 3.0  # about the most that a joint model's own parameter moves in a step
SETTLED = 0.05  # a gain in log-likelihood too small for another step


@dataclass(frozen=True)
class Prior:
    """Independent normal coefficients, with a variance for each block."""

    roles: Ints
    groups: Ints  # of a joint model's parts, each of which has its own typical variances
    sizes: Ints
    variances: Floats
    unit: float  # of the variances: the outcome's own for a measurement, and otherwise 1

    @classmethod
    def first(cls, blocks: list[Block], unit: float) -> Self:
        roles, groups, sizes = np.array([(b.role, b.group, b.size) for b in blocks], np.int64).T
        return cls(roles, groups, sizes, unit * FIRST_VARIANCE[roles], unit)

    def joined(self, blocks: list[Block]) -> Self:
        """For these blocks, the first of which are its own."""
        every = self.first(blocks, self.unit)
        return replace(every, variances=np.r_[self.variances, every.variances[len(self.variances) :]])

    @cached_property
    def droppable(self) -> Bools:
        return np.isin(self.roles, [Role.KEPT, Role.SITE], invert=True)

    @property
    def added(self) -> Bools:
        """The blocks that the formula did not ask for."""
        return np.isin(self.roles, [Role.CURVE, Role.PAIR, Role.DEPARTURE])

    def totals(self, by_parameter: Floats) -> Floats:
        return np.add.reduceat(by_parameter, self.sizes.cumsum() - self.sizes)

    def updated(self, coef: Floats, freedom: Floats) -> Self:
        """MacKay's update, with each variance drawn towards the one that is typical of its role."""
        squares, used, roles = self.totals(coef**2), self.totals(freedom), self.roles
        nu, kinds = NU[roles], roles + len(Role) * self.groups
        weight = 1 / (used + nu) / self.variances
        typical = np.bincount(kinds, weight * squares) / (
            np.bincount(kinds, weight * used) + 1e-9 / self.unit
        )
        learned = (squares + nu * np.maximum(typical, 1e-6 * self.unit)[kinds]) / (used + nu)
        return replace(self, variances=np.where(roles == Role.KEPT.value, self.variances, learned))


@dataclass(frozen=True)
class Mode:
    """The posterior's mode. Parameters are the family's own, and then the coefficients."""

    parameters: Floats
    prior: Prior
    effects: Floats  # each coefficient's design effect
    information: Floats  # of the likelihood alone

    @property
    def owned(self) -> int:
        return len(self.parameters) - len(self.effects)

    @property
    def coef(self) -> Floats:
        return self.parameters[self.owned :]

    @cached_property
    def penalty(self) -> Floats:
        """A prior made stronger by the design effect is the same as a likelihood made weaker by it."""
        shrunken = self.effects / self.prior.variances.repeat(self.prior.sizes)
        return np.concatenate([np.full(self.owned, 1e-8), shrunken])

    @cached_property
    def root(self) -> Floats:
        """Times its transpose, the inverse of the penalized information."""
        matrix = self.information.copy(order="F")
        np.fill_diagonal(matrix, matrix.diagonal() * (1 + 1e-11) + self.penalty)
        factor, failed = lapack.dpotrf(matrix, overwrite_a=True)
        if failed or not np.isfinite(factor[-1, -1]):
            raise FitError("The smooth model's information cannot be inverted.")
        return np.asarray(lapack.dtrtri(factor, overwrite_c=True)[0])

    @cached_property
    def freedom(self) -> Floats:
        """Each coefficient's effective degrees of freedom."""
        variances: Floats = np.einsum("ij,ij->i", self.root, self.root)
        return np.maximum(1 - variances * self.penalty, 0)[self.owned :]

    def step(self, gradient: Floats) -> tuple[Floats, float]:
        """Newton's, from the likelihood's gradient; and what it should gain."""
        whitened = (gradient - self.penalty * self.parameters) @ self.root
        return self.root @ whitened, float(whitened @ whitened) / 2


@dataclass(frozen=True)
class Problem:
    likelihood: Likelihood
    dependence: Dependence
    X: Floats
    offset: Floats | float
    has_theta: bool  # as the first parameter
    mixing: Mixing

    def derivatives(self, parameters: Floats) -> Derivatives:
        return self.mixing.derivatives(self.likelihood, self.X, parameters, self.offset)

    def learn(self, start: Floats, prior: Prior, freedom: Floats) -> Mode:
        """The variances are learned in the first few steps, and the rest find the mode for them."""
        parameters, at, information_at = start, self.derivatives(start), Information(self.X)
        for count in range(1, MOST_STEPS + 1):
            information = leading_uphill(at, information_at(at), self.likelihood, self.mixing, self.has_theta)
            gradient = self.mixing.gathered(at.gradient(self.X))
            effects = self.dependence.effects(at, self.X, freedom, self.mixing)
            mode = Mode(parameters, prior, effects, information)
            for _ in range(UPDATES * (count <= LEARNING_STEPS)):
                prior = prior.updated(mode.coef + mode.step(gradient)[0][mode.owned :], mode.freedom)
                mode = Mode(parameters, prior, effects, information)
            (step, gain), freedom = mode.step(gradient), mode.freedom
            if count >= LEARNING_STEPS and gain < SETTLED * effects.min():
                return replace(mode, parameters=parameters + step)
            parameters, at = self._climb(mode, at, step)
        raise FitError(
            "The smooth model does not converge. Look for a predictor that gives the outcome away, "
            "such as the follow-up time in another unit, and leave it out."
        )

    def _climb(self, mode: Mode, at: Derivatives, step: Floats) -> tuple[Floats, Derivatives]:
        """As much of the step as gains."""
        start = mode.parameters
        least = at.loglik - mode.penalty @ start**2 / 2 - 1e-10 * abs(at.loglik)
        with np.errstate(all="ignore"):  # a step too far overflows, or puts thresholds out of order
            for halvings in range(40):
                trial = self.derivatives(point := start + step / 2**halvings)
                if trial.loglik - mode.penalty @ point**2 / 2 >= least:
                    return point, trial
        return start, at


def leading_uphill(
    at: Derivatives, information: Floats, likelihood: Likelihood, mixing: Mixing, has_theta: bool
) -> Floats:
    """The information, mended where the likelihood is not concave."""
    if not mixing.groups:
        if has_theta:  # far from its best, log θ needs a curvature of its own
            own = abs(information[0, 0] + at.shortfall)
            information[0] = information[:, 0] = 0
            information[0, 0] = own
        return information
    information = mixing.gathered(mixing.gathered(information).T)
    if likelihood.is_symmetric:
        return information
    if lapack.dpotrf(information)[1]:  # it is not positive definite
        sizes, directions = np.linalg.eigh(information)
        information = (directions * np.abs(sizes)) @ directions.T
    # Undamped, θ or an intercept can leap to where the likelihood is flat, and never come back.
    pull = np.abs(at.own_totals([each.score for each in at.own]))
    information[np.diag_indices(len(pull))] += pull / STRIDE
    return information
