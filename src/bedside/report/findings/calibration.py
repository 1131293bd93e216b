"""The words for miscalibration, overall and in sites or subgroups."""

import math

from bedside.core import findings as found
from bedside.core.numbers import fixed, number, percent
from bedside.core.option_names import option
from bedside.core.phrases import count_of, only_if, some

MOST_NAMED = 5
_RECALIBRATE = "Recalibrate them before they are used on such patients."


def by_group(check: found.CalibrationByGroup) -> tuple[str, str]:
    noun, clear, rest = check.noun, check.clear, [g for g in check.untested if g not in check.short]
    among = f"of the {count_of(check.groups, noun)}{only_if(check.untested, ' tested')}"
    if clear:
        named = some([f"{group} ({_gap(gap)})" for group, gap in clear.items()], MOST_NAMED)
        lead = f"The predictions are clearly miscalibrated in {len(clear):,} {among}"
        sentences = [f"{lead}, allowing for their number: {named}."]
    elif check.groups:
        sentences = [f"None {among} is clearly miscalibrated, allowing for their number."]
    else:
        sentences = []
    if rest:
        sentences.append(f"There are too few patients or clusters for a test in {some(rest, MOST_NAMED)}.")
    if check.short:
        sentences.append(
            f"Follow-up ends before the horizon in {some(check.short, MOST_NAMED)}, so the predictions could "
            f"not be checked there."
        )
    if check.unnamed:
        sentences.append(f"This says nothing of {count_of(check.unnamed, noun)} too small to name.")
    remedies = [
        only_if(clear, _RECALIBRATE),
        only_if(check.short, f"Choose an earlier time with {option('horizon')}."),
    ]
    return " ".join(sentences), " ".join(filter(None, remedies))


def calibration_fault(check: found.Calibration) -> tuple[str, str]:
    if check.ideal == 0:
        return f"The predictions are too {'low' if check.value > 0 else 'high'} on average.", _RECALIBRATE
    # A slope speaks of the predictors' part alone, and not of an offset or a stratum.
    if check.value < 0:
        return (
            "The predictors' effects run backwards.",
            "Check that they are for this outcome, as it is coded.",
        )
    return f"The predictors' effects are too {'extreme' if check.value < 1 else 'weak'}.", _RECALIBRATE


def _gap(gap: found.Miscalibration) -> str:
    measure, observed, predicted, cut, or_higher = gap
    if math.isnan(observed):
        text = f"{percent(predicted, 1)} predicted; the observed risk is withheld"
    elif measure == "risk":
        text = f"{percent(observed, 1)} observed, {percent(predicted, 1)} predicted"
    elif measure == "early risk":
        text = (
            f"{percent(observed, 1)} observed well before the horizon, {percent(predicted, 1)} predicted "
            "by it"
        )
    elif measure == "count":
        text = f"observed / expected {fixed(observed / predicted)}"
    elif measure == "mean":
        text = (
            f"{number(abs(observed - predicted))} too {'low' if observed > predicted else 'high'} on average"
        )
    else:
        text = f"calibration slope {fixed(observed)}"
    return only_if(cut, f"{cut}{only_if(or_higher, ' or higher')}: ") + text
