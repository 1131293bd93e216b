"""The words for a check on the patients: what was found, and what to do."""

from collections.abc import Mapping

from bedside.core import findings as found
from bedside.core.disclosure import SmallCells
from bedside.core.numbers import percent
from bedside.core.option_names import option
from bedside.core.phrases import capital, count_of, only_if, some
from bedside.report.findings.calibration import MOST_NAMED


def left_out_for(left_out: Mapping[str, int], cells: SmallCells) -> str:
    return some([f"{cells.words(count)} with {reason}" for reason, count in left_out.items()])


def of_patients(check: found.PatientCheck, cells: SmallCells) -> tuple[str, str]:
    match check:
        case found.RowsLeftOut(lost=lost, of=rows):
            # With the rows used, a share or a total would give away a small count.
            share = f"{percent(sum(lost.values()) / rows)} of the {rows:,}"
            keeps = f"{option('missing', 'multiple')} keeps rows that lack a predictor."
            return (
                f"{'Many of the' if cells.any_small(*lost.values()) else share} rows were left out "
                f"({left_out_for(lost, cells)}). If they differ from the rest, the results do not hold "
                "for all such patients.",
                only_if(check.fillable, keeps),
            )
        case found.DividedPatients(column=column):
            return (
                f"Some patients ({column}) have rows in several clusters, so a model may be scored on "
                "patients that it learned from.",
                f"Give {option('cluster', column)} to keep them together.",
            )
        case found.SharedPatients(removed=removed):
            return (
                "Many patients were seen at several sites. Leaving out a site's patients cost "
                f"{percent(removed)} "
                "of the other sites' rows, so the validated figures understate the final model.",
                f"Give each patient one site, such as their first, or leave out {option('site')}.",
            )
        case found.Clusters(count=count, needed=needed) if count < needed:
            return (
                f"With only {count_of(count, 'cluster')}, fewer than {needed}, intervals tend to be too "
                "narrow and p-values too small.",
                "Read them with caution, or collect data from more clusters.",
            )
        case found.Clusters(count=count, confined=[]):
            return f"There are {count:,} clusters, enough for cluster-robust errors.", ""
        case found.Clusters(count=count, confined=terms):
            return (
                f"There are {count:,} clusters, but a level of {', '.join(terms[:MOST_NAMED])} occurs in "
                f"fewer than {check.needed_by_level} of them, so its interval may be too narrow.",
                "Merge rare levels.",
            )
        case found.Events(events=events, others=others, censored=None):
            return (
                f"Patients with the event: {cells.words(events, events + others)}; without: "
                f"{cells.words(others, events + others)}.",
                f"A validation needs at least {check.needed} of each to be precise, so read the intervals.",
            )
        case found.Events(censored=censored) if censored is not None:
            counts = {
                "Patients with the event by the horizon": check.events,
                "with a competing event": check.competing,
                "free of it at the horizon": check.others - censored - check.competing,
                "censored before it": censored,
            }
            if not check.competing:
                del counts["with a competing event"]
            return (
                "; ".join(f"{who}: {cells.roughly(count)}" for who, count in counts.items()) + ".",
                f"A validation needs at least {check.needed} events to be precise, so read the intervals.",
            )
        case found.ClassSizes(short=short, absent=absent, needed=needed):
            sentences = [
                only_if(
                    absent, f"No patient here is in the class {some(absent)}, so its chances are untested."
                ),
                only_if(short, f"There are fewer than {needed} patients in the class {some(short)}."),
            ]
            return (
                " ".join(filter(None, sentences)) or f"Every class has at least {needed} patients.",
                f"A validation needs at least {needed} of each to be precise, so read the intervals.",
            )
        case found.FollowUp():
            return (
                f"At the horizon, {check.horizon:g}, the number still at risk is "
                f"{cells.roughly(check.at_risk)} of {check.patients:,.0f}."
                + only_if(check.ok is False, " Risks and scores at that time rest on these few patients."),
                f"Choose an earlier time with {option('horizon')}.",
            )
        case found.CompetingEvents():
            return (
                f"The status has another code in {cells.count_of(check.rows, 'row')}, counted as "
                "censored, so the "
                f"model gives the risk if that other event could not happen. By time {check.time:g} that "
                f"risk is {percent(check.kaplan_meier, 1)} overall (1 − Kaplan–Meier); allowing for the "
                "other "
                f"event it is {percent(check.aalen_johansen, 1)} (Aalen–Johansen)."
                + only_if(
                    check.ok is False,
                    " If the other event rules this one out, as death does, the predictions are too high.",
                ),
                f"Fit the model with {option('competing', 'cause-specific')}.",
            )
    return f"{capital(check.name)}.", ""
