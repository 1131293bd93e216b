"""The words for the check on a count model's zeros."""

from bedside.core.disclosure import SmallCells
from bedside.core.findings import ExcessZeros, Separated
from bedside.core.numbers import percent
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.families import FAMILIES

IDLE_ZERO_PART = (
    "The count part explains every zero, so the zero part's numbers mean nothing, "
    "and the predictions are those of a negative binomial model."
)


def of_separated_part(check: Separated) -> tuple[str, str]:
    return (
        "Separation: one part of the model gives some patients a chance of exactly 0 or 1, as when a group "
        f"has no excess zeros. There it has no finite ratio for {some([*check.causes, *check.others])}. "
        "Predictions that rest on that may be too extreme.",
        f"Use a penalty, such as {option('penalty', 'smooth')}, or merge rare levels.",
    )


def of_zeros(check: ExcessZeros, p: str, cells: SmallCells) -> tuple[str, str]:
    share = percent(check.observed, 1)
    if cells.any_small(check.zeros, check.rows - check.zeros):
        share = cells.words(check.zeros, check.rows)
    seen = f"Of the counts, {share} are zero" if check.zeros else "No count is zero"
    found = f"{seen}, and {FAMILIES[check.family].title} expects {percent(check.expected, 1)}"
    if check.ok:
        return f"{found}: no clear sign of excess zeros ({p}).", ""
    hurdle, zinb = option("family", "hurdle"), option("family", "zinb")
    if check.observed > check.expected:
        fault, remedy = "There are excess zeros", f"{hurdle} or {zinb}"
    else:
        fault, remedy = "There are too few zeros", hurdle
    if check.is_external:
        remedy = f"Recalibrate it. If the fault remains, fit anew with {remedy}."
    elif check.observed > check.expected and FAMILIES[check.family].may_overdisperse:
        remedy = f"Try {option('family', 'negbin')}, which expects more. If the fault remains, use {remedy}."
    elif FAMILIES[check.family].is_joint:
        remedy = f"Try {hurdle}, which fits the zeros by themselves."
    elif check.zeros:
        remedy = f"Give zero a model of its own, with {remedy}."
    else:
        remedy = "If a count cannot be zero, take off its least value in the formula, as in days - 1 ~ …"
    return f"{found} ({p}). {fault}.", remedy
