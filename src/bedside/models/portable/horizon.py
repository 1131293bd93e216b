"""The time by which a survival model is asked to predict."""

from numbers import Real
from typing import TYPE_CHECKING

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.design.terms import spell_number

if TYPE_CHECKING:
    from bedside.models.portable.model import Model


def choose_horizon(model: "Model", horizon: float | None) -> float | None:
    """The given horizon or else the model's own, once it is known that the model has a baseline there."""
    if not model.response.kind.has_time:
        if horizon is not None:
            raise InputError(f"Only a survival model has a horizon, and this one is {model.family}.")
        return None
    horizon = model.horizon if horizon is None else horizon
    only = " or ".join(map(spell_number, model.only_horizons))
    limit = f"For {option('horizon')}, give {only or f'a time from 0 to {spell_number(model.follow_up)}'}"
    if horizon is None:
        raise InputError(f"A survival model predicts the risk by some time. {limit}.")
    if not isinstance(horizon, Real) or not horizon >= 0:
        raise InputError(f"The horizon {horizon!r} is not a time. {limit}.")
    if horizon not in model.only_horizons if only else horizon > model.follow_up:
        fault = "has no baseline" if only else "is past the last follow-up, where the model knows nothing"
        unit = model.time_unit or "the model's own unit of time"
        raise InputError(f"The horizon {spell_number(horizon)} {fault}. {limit}, in {unit}.")
    return float(horizon)
