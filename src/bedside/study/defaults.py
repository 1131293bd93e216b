"""Settle the settings that depend on the data, and refuse those that the study cannot use."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bedside.core.choices import Penalty
from bedside.core.errors import InputError
from bedside.core.settings import ModelSettings, Options
from bedside.design import Cohort
from bedside.design.terms import spell_number
from bedside.families.kinds import Kind
from bedside.solver import penalties

S = TypeVar("S", bound=ModelSettings)

# Up to this many cells (rows × design columns), the bootstrap samples at the chosen tuning.
BOOTSTRAP_EFFORT = [(5e6, 500), (math.inf, 100)]
# Up to this many cells × pairs of α and γ, the bootstrap samples that repeat the tuning.
RETUNING_EFFORT = [(1e5, 200), (1e6, 100), (1e7, 20), (math.inf, 10)]
SUITED_KINDS = {
    "horizon": ["survival"],
    "ties": ["survival"],
    "time_unit": ["survival"],
    "threshold": ["binary", "survival"],
}


def for_outcome(settings: S, cohort: Cohort) -> tuple[S, list[str]]:
    """The settings with this outcome's defaults, and notes on what was chosen."""
    kind, times = cohort.outcome.kind, cohort.outcome.values
    require_suited(settings, kind)
    if settings.rule == "misclassification" and kind != "binary":
        raise InputError("Only a binary outcome can be tuned by misclassification. Leave out --rule.")
    settings, notes = settings.updated(family=cohort.family, validation=settings.scheme), []
    if settings.site and settings.scheme != "site":
        notes.append(
            f"'{settings.site}' was only kept out of the predictors. --validation site validates by it."
        )
    if kind != "survival":
        return settings, notes

    settings = settings.updated(time_unit=settings.time_unit or cohort.time_unit)
    horizon = settings.horizon
    if horizon is None:
        horizon = _round_down(float(np.median(times)) or times.max())
        notes.append(
            f"Risks are by time {spell_number(horizon)}, about the median follow-up. "
            "Choose another with --horizon."
        )
    if horizon > times.max():
        raise InputError(
            f"The horizon {spell_number(horizon)} is past the last follow-up, {spell_number(times.max())}. "
            "Give an earlier --horizon, in the units of the time column."
        )
    return settings.updated(horizon=horizon, ties=settings.ties or "efron"), notes


def require_suited(settings: Options, kind: Kind) -> None:
    """Refuse an option that this kind of outcome cannot use."""
    for option, kinds in SUITED_KINDS.items():
        if getattr(settings, option, None) is not None and kind not in kinds:
            flag = "--" + option.replace("_", "-")
            raise InputError(f"This outcome is {kind}, and has no use for {flag}. Leave it out.")


def require_use(settings: ModelSettings, chosen: Sequence[Penalty], learners: bool = False) -> None:
    """Refuse an option that none of the models can use, and an α or γ that any of them cannot."""
    penalized = any(penalty != "none" for penalty in chosen)
    usable = {
        "alpha": (any(map(takes_alpha, chosen)), "enet, mnet or snet"),
        "gamma": (any(map(takes_gamma, chosen)), "mcp, scad, mnet or snet"),
        "keep": (penalized, "a penalty"),
        "rule": (penalized or (learners and settings.rule in ("loglik", "misclassification")), "a penalty"),
    }
    for option, (used, users) in usable.items():
        if getattr(settings, option) and not used:
            raise InputError(f"--{option} is only used with {users}. Leave it out, or choose such a model.")
    for penalty in chosen:
        grid_size(settings, penalty)


def with_bootstraps(settings: S, cells: int, chosen: Sequence[Penalty]) -> S:
    """A number that the user gives serves both bootstraps. Otherwise, the larger the table the fewer."""
    work = cells * sum(grid_size(settings, penalty) for penalty in chosen if penalty != "none")
    bootstrap, retuned = settings.bootstrap, settings.retuned
    if retuned is None:
        retuned = bootstrap if bootstrap is not None else work and _effort(RETUNING_EFFORT, work)
    if bootstrap is None:
        bootstrap = _effort(BOOTSTRAP_EFFORT, cells)
    return settings.updated(bootstrap=bootstrap, retuned=retuned)


def takes_alpha(penalty: Penalty) -> bool:
    return penalty in ("enet", "mnet", "snet")


def takes_gamma(penalty: Penalty) -> bool:
    return penalty in ("mcp", "scad", "mnet", "snet")


def grid_size(settings: ModelSettings, penalty: Penalty) -> int:
    alpha, gamma = settings.alpha * takes_alpha(penalty), settings.gamma * takes_gamma(penalty)
    grid = penalties.grid(penalty, alpha or None, gamma or None)
    return len(grid.alphas) * len(grid.gammas)


def _effort(rule: list[tuple[float, int]], size: int) -> int:
    return next(samples for most, samples in rule if size <= most)


def _round_down(time: float) -> float:
    """To two significant digits."""
    if time == 0:
        raise InputError("Every follow-up time is 0, so there is no risk over time to predict.")
    digits = 1 - math.floor(math.log10(time))
    return round(math.floor(time * 10.0**digits) / 10.0**digits, digits)
