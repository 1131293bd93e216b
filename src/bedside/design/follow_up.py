"""Follow-up time among the predictors: known only afterwards, and shorter for those with the event."""

import re

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Floats
from bedside.data.names import words_of
from bedside.families.outcomes import Outcome

_UNIT = r"(t|d|m|y|times?|days?|weeks?|wks?|months?|mos?|mths?|years|yrs|length|duration|period)"
_WATCH = (
    r"(follow ?up|followed|f ?up?|surv|survival|overall survival"
    r"|os|pfs|dfs|rfs|efs|dss|obs|observation|censor(ing)?)"
)
_END = r"(last .*|death|dead|died|event|censor(ing)?|outcome|end|exit|relapse|recurrence|progression)"
_PLAINLY = re.compile(
    rf"((total|num) )?({_WATCH}( in)?( ?{_UNIT})+|({_UNIT} )+(of )?{_WATCH}|follow ?up|aval|tte|lenfol|stime"
    rf"|({_UNIT} )+(to|2|until) {_END}( {_UNIT})?|(death|event) {_UNIT}|time ?dth|(person|patient) ?{_UNIT}"
    rf"|p ?years|pyrs?|study ?time|last (f ?up?|follow ?up|contact)( {_UNIT})?|permth( .*)?)"
)
_BARE = re.compile(rf"(num )?({_UNIT}( {_UNIT})?( \d)?|{_WATCH}|{_UNIT} (alive|at risk|(in|on) study))")
_TIME = re.compile(r"time|day|week|month|year|\bt\b")
_EVENTS = r"death|dth|relaps|recur|readm|progress|^fail"
_BEFOREHAND = re.compile(r"since|before|prior|previous|\bpre|\bage\b|history|durat")


def is_follow_up(column: pd.Series, outcome: Outcome, event_name: str, *, named: bool) -> bool:
    """The values must bear a name out. If the user `named` the column, its name must leave no doubt."""
    if column.dtype.kind not in "if" or not outcome.kind.has_event:
        return False
    words = words_of(column.name)
    plainly = _PLAINLY.fullmatch(words) is not None
    if named and not plainly:
        return False
    time = column.to_numpy(np.float64)
    if not (plainly or _BARE.fullmatch(words) or _is_time_of(words, event_name)):
        return outcome.kind.is_yes_or_no and _ends_together(time, outcome.event)
    known = ~np.isnan(time)
    if len(np.unique(time[known])) < 5:
        return False
    if outcome.kind.has_time:
        likeness = pd.Series(time).corr(pd.Series(outcome.values), method="spearman")
        return bool(likeness > (0.3 if plainly else 0.7))
    if np.mean(known == outcome.event) > 0.95 > outcome.event.mean():
        return True  # a time of death is blank for the living
    shorter, z = _chance_shorter(time[known], outcome.event[known])
    return bool(abs(z) > 2 if plainly else z > 2.5 and shorter > (0.8 if "duration" in words else 0.58))


def _is_time_of(words: str, event_name: str) -> bool:
    """As `time_to_stroke` is beside the outcome `stroke`, and a treadmill's `exercise_time` is not."""
    stems = [re.escape(word[:5]) for word in words_of(event_name).split() if not _TIME.match(word)]
    event = "|".join(
        [_EVENTS, *(stem if len(stem) > 2 else rf"\b{stem}\b" for stem in stems if stem.isalpha())]
    )
    return bool(_TIME.search(words) and re.search(event, words) and not _BEFOREHAND.search(words))


def _ends_together(time: Floats, event: Bools) -> bool:
    """The mark of a fixed follow-up: those without the event have the longest time, and no others do."""
    last = time == np.fmax.reduce(time)
    if np.count_nonzero(last) < max(10, 0.9 * np.count_nonzero(~event)) or np.count_nonzero(event) < 10:
        return False
    return bool(last[event].mean() < 0.03 and np.nanmin(time) >= 0 and len(np.unique(time[event])) >= 15)


def _chance_shorter(time: Floats, event: Bools) -> tuple[float, float]:
    """The chance that a patient with the event has the shorter time, and Mann and Whitney's z."""
    cases, others = np.count_nonzero(event), np.count_nonzero(~event)
    if not cases or not others:
        return 0.5, 0.0
    ranks = pd.Series(-time).rank().to_numpy()
    chance = (ranks[event].mean() - (cases + 1) / 2) / others
    return chance, (chance - 0.5) / np.sqrt((cases + others + 1) / (12 * cases * others))
