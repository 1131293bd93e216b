"""What a survival study settles for itself: its horizon, its follow-up, and how other events count."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.choices import Ties
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.settings import ModelSettings
from bedside.design.cohort import Cohort
from bedside.design.intervals import WHY_NO_RISK, are_intervals
from bedside.design.statuses import require_plain_censoring, shareable, status_notes
from bedside.design.terms import spell_number
from bedside.families.fine_gray import FineGray
from bedside.families.outcomes import COMPETING, DISREGARDED
from bedside.families.visits import at_mid_interval
from bedside.models.portable.grid import ties_for
from bedside.study.effects_only import settle_effects_only

S = TypeVar("S", bound=ModelSettings)

_COARSE = "Follow-up is in coarse steps from a finer time of entry"
AT_MID_INTERVAL = f"{_COARSE}, so each event was placed in the middle of its last step."
AS_RECORDED = f"{_COARSE}. Taken as exact, as in R, it makes the risks too low. To predict, use a penalty."


def settle_survival(frame: pd.DataFrame, cohort: Cohort, settings: S) -> tuple[Cohort, S, list[str]]:
    cohort, settings, notes = _settle_competing(frame, cohort, settings)
    if are_intervals(cohort.outcome, cohort.rows, cohort.units if cohort.clustered else None):
        return cohort, settle_effects_only(settings), [*notes, WHY_NO_RISK]
    if sooner := at_mid_interval(cohort.outcome):
        cohort = cohort if _is_as_written(settings) else replace(cohort, outcome=sooner)
        notes.append(AS_RECORDED if _is_as_written(settings) else AT_MID_INTERVAL)
    times = cohort.outcome.values
    if not settings.horizon:
        horizon = _round_down(float(np.median(times)) or times.max())
        # Follow-up is cut only for a time that someone cares about.
        settings = settings.updated(horizon=(horizon,), follow_up=settings.follow_up or "all")
        notes.append(
            f"Risks are by time {spell_number(horizon)}, when about half of the patients had had an event or "
            f"been censored. Choose another with {option('horizon')}."
        )
    if (last := max(settings.horizon)) > times.max():
        raise InputError(
            f"The horizon {spell_number(last)} is past the last follow-up, {spell_number(times.max())}. "
            f"Give an earlier {option('horizon')}, in the units of the time column."
        )
    if isinstance(cut := settings.follow_up, float) and cut < times[cohort.outcome.event].min():
        raise InputError(
            f"There is no event by time {spell_number(cut)}. Give a later {option('follow_up')}."
        )
    ties, suited = settle_ties(cohort, cohort.family, settings), _suited_ties(cohort, cohort.family)
    if settings.ties is None and ties != suited:
        notes.append(
            f"Times are so coarse that {ties.title()}'s ties, which are R's, bias the risks. To predict, "
            f"give {option('ties', suited)}."
        )
    if not any(isinstance(name, str) and ":" in name for name in getattr(settings, "models", ())):
        settings = settings.updated(ties=ties)  # or else each model's family has its own
    horizons, time_unit = tuple(dict.fromkeys(settings.horizon)), settings.time_unit or cohort.time_unit
    return cohort, settings.updated(horizon=horizons, time_unit=time_unit), notes


def settle_ties(cohort: Cohort, family: str, settings: ModelSettings) -> Ties:
    return settings.ties or (
        _usual_ties(family) if _is_as_written(settings) else _suited_ties(cohort, family)
    )


def _is_as_written(settings: ModelSettings) -> bool:
    """Without a penalty the model is like R's."""
    return getattr(settings, "penalty", None) == "none"


def _usual_ties(family: str) -> Ties:
    return "breslow" if families.family(family).allows_for_competing else "efron"


def _suited_ties(cohort: Cohort, family: str) -> Ties:
    is_apart = not families.family(family).allows_for_competing
    return ties_for(cohort.outcome, is_apart and bool(cohort.outcome.competing.any()), _usual_ties(family))


def _settle_competing(frame: pd.DataFrame, cohort: Cohort, settings: S) -> tuple[Cohort, S, list[str]]:
    outcome, expression, how = cohort.outcome, cohort.response.expression, settings.competing
    if families.family(cohort.family).allows_for_competing:
        how = how or "fine-gray"
    if how == "censor":
        cohort = replace(cohort, outcome=outcome.recoded({COMPETING: DISREGARDED}))
    else:
        require_plain_censoring(frame[expression.column], expression)
    statuses = frame[expression.column].iloc[cohort.rows]
    is_told = how == "censor" or expression.censored
    notes = [] if is_told else status_notes(statuses, cohort.response.competing, outcome.event)
    named = shareable(cohort.response.competing, statuses, settings.min_cell)
    cohort = replace(cohort, response=cohort.response.updated(competing=named))
    if how == "fine-gray":
        cohort = replace(cohort, family=FineGray.name)
    elif families.family(cohort.family).allows_for_competing:
        raise InputError(f"{option('family', cohort.family)} does not go with {option('competing', how)}.")
    require_suitable_family(cohort, cohort.family)
    how = how or ("cause-specific" if outcome.competing.any() else None)
    return cohort, settings.updated(competing=how, family=cohort.family), notes


def require_suitable_family(cohort: Cohort, family: str) -> None:
    if not families.family(family).allows_for_competing:
        return
    if not cohort.outcome.competing.any():
        raise InputError(
            f"Fine and Gray's model is for competing events, and {cohort.response.text} has none here. "
            "They need a code of their own in the status, beside those of the event and of censoring."
        )
    if cohort.outcome.span is not None:
        raise InputError(
            "Fine and Gray's model gives the risk from time 0, and so none from a delayed entry. Use "
            f"{option('competing', 'cause-specific')}."
        )


def _round_down(time: float) -> float:
    """To two significant digits."""
    if time == 0:
        raise InputError("Every follow-up time is 0, so there is no risk over time to predict.")
    digits = 1 - math.floor(math.log10(time))
    return round(math.floor(time * 10.0**digits) / 10.0**digits, digits)
