"""Follow-up time among the predictors: known only afterwards, and shorter for those with the event."""

import re

import numpy as np
import pandas as pd

from bedside.arrays import Bools, Floats
from bedside.outcomes import Outcome
from bedside.tables.names import words_of

_UNIT = r"(t|d|m|y|times?|days?|weeks?|wks?|months?|mos?|mths?|years|yrs|length|duration|period)"
_WATCH = (
    r"(follow ?up|f ?up?|surv|survival|overall survival|os|pfs|dfs|rfs|efs|dss|obs|observation|censor(ing)?)"
)
_END = r"(last .*|death|dead|died|event|censor(ing)?|outcome|end|exit|relapse|recurrence|progression)"
_PLAINLY = re.compile(
    rf"((total|num) )?({_WATCH}( in)?( ?{_UNIT})+|({_UNIT} )+(of )?{_WATCH}|follow ?up|aval|tte|lenfol|stime"
    rf"|({_UNIT} )+(to|2|until) {_END}( {_UNIT})?|(death|event) {_UNIT}|time ?dth|(person|patient) {_UNIT})"
)
_PERHAPS = re.compile(
    rf"(num )?({_UNIT}( {_UNIT})?( \d)?|{_WATCH}|{_UNIT} (to|in|alive|at risk) ?.*|.* time)"
)
_BEFOREHAND = re.compile(
    r"symptom|onset|since|before|prior|pre\b|diagnos|delay|wait|door|treat|surg|op\b|operat|bypass|clamp|isch"
    r"|thromb|bleed|clot|refill|admission|present|arriv|walk|reaction|sleep"
)


def is_follow_up(column: pd.Series, outcome: Outcome, *, named: bool) -> bool:
    """The values must bear a name out. If the user `named` the column, its name must leave no doubt."""
    words = words_of(column.name)
    plainly = _PLAINLY.fullmatch(words) is not None
    perhaps = plainly or (not named and _PERHAPS.fullmatch(words) and not _BEFOREHAND.search(words))
    if column.dtype.kind not in "if" or outcome.kind not in ("binary", "survival") or (named and not plainly):
        return False
    if not perhaps and outcome.kind == "survival":
        return False
    time = column.to_numpy(np.float64)
    if not perhaps:
        return _ends_together(time, outcome.event)
    known = ~np.isnan(time)
    if len(np.unique(time[known])) < 5:
        return False
    if outcome.kind == "survival":
        likeness = pd.Series(time).corr(pd.Series(outcome.values), method="spearman")
        return bool(likeness > (0.3 if plainly else 0.7))
    # A time of death is blank for the living.
    if plainly and np.mean(known == outcome.event) > 0.95:
        return True
    shorter, z = _chance_shorter(time[known], outcome.event[known])
    return bool(abs(z) > 2 if plainly else z > 3 and shorter > 0.65)


def _ends_together(time: Floats, event: Bools) -> bool:
    """The mark of a fixed follow-up: most of those without the event have the longest time, and no others."""
    last = time == np.fmax.reduce(time)
    if np.count_nonzero(last) < max(10, np.count_nonzero(~event) / 2) or np.count_nonzero(event) < 10:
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
