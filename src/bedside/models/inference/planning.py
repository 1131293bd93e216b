"""The smallest sample that can support a prediction model (Riley et al., 2019 and 2020)."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, exp, inf, log, sqrt
from numbers import Real

import numpy as np
from scipy.special import entr, expit, logit, ndtri, stdtrit

from bedside.core.errors import InputError, require_choice
from bedside.core.option_names import option
from bedside.core.phrases import count_of
from bedside.families.kinds import Kind

DEFAULT_NAGELKERKE = 0.15  # Riley's cautious choice when nothing is known
MARGIN = 0.05  # on the optimism in R², and on the overall risk
COVERED = {kind.value: kind for kind in Kind if kind.has_event or kind.is_measured}
MEANING = {
    "prevalence": "the share of patients with the outcome",
    "rate": "the events per patient per unit of time",
    "follow_up": "the mean follow-up, in the same unit of time as the rate",
}


@dataclass(frozen=True)
class SampleSize:
    rows: int  # the largest of the criteria
    events: int | None
    criteria: dict[str, int]  # the rows that each aim needs
    r2: float  # as assumed; Cox–Snell's for a binary or survival outcome
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def sample_size(
    kind: str,
    parameters: int,
    *,
    r2: float | None = None,
    nagelkerke: float | None = None,
    c_statistic: float | None = None,
    prevalence: float | None = None,
    rate: float | None = None,
    follow_up: float | None = None,
    horizon: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
    shrinkage: float = 0.9,
) -> SampleSize:
    """How many patients a model with this many candidate parameters needs.

    A "binary" outcome needs `prevalence`. "survival" needs `rate` and `follow_up`, and with `horizon`
    reports how precise the overall risk will be. For "continuous", `mean` and `sd` add that the mean be
    known to within 10%. Give the expected strength of the model as one of `r2` (Cox–Snell's, or the
    adjusted R² of a linear model), `nagelkerke` or, if binary, `c_statistic`. With none of them the
    model is taken to explain 15% of the variation.
    """
    require_choice("kind of outcome", kind, COVERED)
    kind = COVERED[kind]
    shares = {"r2": r2, "nagelkerke": nagelkerke, "prevalence": prevalence, "shrinkage": shrinkage}
    positives = {"rate": rate, "follow_up": follow_up, "horizon": horizon, "sd": sd}
    require_between(shares, 0, 1, "between 0 and 1 (a fraction, not a percentage)")
    require_between({"c_statistic": c_statistic}, 0.5, 1, "between 0.5 and 1")
    require_between(positives | {"parameters": parameters}, 0, inf, "a positive number")
    require_between({"mean": mean}, -inf, inf, "a number")
    _require_options(kind, positives | {"prevalence": prevalence, "c_statistic": c_statistic, "mean": mean})
    if parameters % 1:
        raise InputError(f"{option('parameters')} must be a whole number, not {parameters}.")
    if sum(strength is not None for strength in (r2, nagelkerke, c_statistic)) > 1:
        raise InputError(
            f"Give only one of {option('r2')}, {option('nagelkerke')} and {option('c_statistic')}."
        )

    p, share = int(parameters), prevalence or (rate or 0) * (follow_up or 0)
    if share > 1 + 1e-9:
        raise InputError(
            f"A rate of {rate:g} over a mean follow-up of {follow_up:g} is more than one event a patient. "
            "Give both in the same unit of time, and the rate per patient rather than per 100 or 1,000."
        )
    ceiling = _largest_r2(kind, share)
    assumed, assumption = _assume_r2(kind, ceiling, share, r2, nagelkerke, c_statistic)
    if kind.is_measured:
        criteria = _linear_criteria(p, assumed, shrinkage, mean, sd)
    else:
        criteria = _likelihood_criteria(p, assumed, ceiling, shrinkage)
    if kind.is_yes_or_no:
        criteria["know the overall risk to within 0.05"] = ceil((1.96 / MARGIN) ** 2 * share * (1 - share))

    rows = max(criteria.values())
    events = ceil(rows * share - 1e-9) if share else None
    with_events = f", with {events:,} events ({rows * share / p:.1f} a parameter)" if events else ""
    sentences = [
        f"A model of {count_of(p, 'candidate parameter')} needs {rows:,} patients{with_events}.",
        assumption,
        *(f"It takes {count:,} to {aim}." for aim, count in criteria.items()),
    ]
    if rate and horizon:
        sentences.append(_risk_precision(rate, horizon, rows * share))
    return SampleSize(rows, events, criteria, assumed, tuple(sentences))


def require_between(values: dict[str, float | None], low: float, high: float, wanted: str) -> None:
    for name, value in values.items():
        if value is not None and not (isinstance(value, Real) and low < value < high):
            raise InputError(f"{option(name)} must be {wanted}, not {value!r}.")


def _require_options(kind: Kind, options: dict[str, float | None]) -> None:
    needed = ["rate", "follow_up"] if kind.has_time else ["prevalence"] if kind.has_event else []
    allowed = ["horizon"] if kind.has_time else ["c_statistic"] if kind.has_event else ["mean", "sd"]
    for name, value in options.items():
        if value is None and name in needed:
            raise InputError(f"A {kind} outcome needs {option(name)} for {MEANING[name]}.")
        if value is not None and name not in needed + allowed:
            raise InputError(f"{option(name)} does not apply to a {kind} outcome. Leave it out.")
    if (options["mean"] is None) != (options["sd"] is None):
        raise InputError(f"Give both {option('mean')} and {option('sd')}, or neither.")
    if options["mean"] == 0:
        raise InputError("A mean of 0 cannot be known to within 10%. Give neither mean nor SD.")


def _largest_r2(kind: Kind, share: float) -> float:
    """Cox–Snell's R² of a perfect model, when this share of patients have an event."""
    if kind.is_measured:
        return 1.0
    return 1 - exp(-2 * (entr(share) + (entr(1 - share) if kind.is_yes_or_no else share)))


def _assume_r2(
    kind: Kind, ceiling: float, share: float, r2: float | None, nagelkerke: float | None, c: float | None
) -> tuple[float, str]:
    source = ""
    if c is not None:
        r2, source = _r2_of_c_statistic(c, share), f", from a C-statistic of {c:g}"
    elif r2 is None:
        explained = nagelkerke or DEFAULT_NAGELKERKE
        r2 = explained * ceiling
        r2 = round(r2, 3) if r2 >= 0.01 else r2  # pmsampsize rounds; a rare outcome cannot spare the digits
        source = f": the model explains {explained:.0%} of the variation"
        source += "" if nagelkerke else ", a cautious guess for when no earlier model is known"
    elif r2 >= ceiling:
        raise InputError(
            f"With so many events Cox–Snell's R² cannot exceed {ceiling:.3g}, but r2 is {r2:g}. "
            f"If that is Nagelkerke's R², give it as {option('nagelkerke')}."
        )
    return r2, f"This assumes {'an' if kind.is_measured else 'a Cox–Snell'} R² of {r2:.3g}{source}."


def _r2_of_c_statistic(c: float, prevalence: float) -> float:
    """For a score that is normal with equal variance in both classes (Riley, Van Calster and Collins,
    2021). Quadrature gives what their simulation estimates."""
    distance = sqrt(2) * ndtri(c)
    nodes, weights = np.polynomial.hermite_e.hermegauss(100)
    remaining = 0.0
    for centre, share in ((distance / 2, prevalence), (-distance / 2, 1 - prevalence)):
        risk = expit(logit(prevalence) + distance * (nodes + centre))
        remaining += share * np.average(entr(risk) + entr(1 - risk), weights=weights)
    return 1 - exp(-2 * (entr(prevalence) + entr(1 - prevalence) - remaining))


def _likelihood_criteria(p: int, r2: float, ceiling: float, shrinkage: float) -> dict[str, int]:
    def rows(factor: float) -> int:
        if r2 >= factor:
            raise InputError(
                f"{option('shrinkage')} must be above the R² of {r2:.3g}. The usual value is 0.9."
            )
        return ceil(p / ((factor - 1) * log(1 - r2 / factor)))

    return {
        _shrinkage_aim(shrinkage): rows(shrinkage),
        "keep the optimism in R² below 0.05": rows(r2 / (r2 + MARGIN * ceiling)),
    }


def _linear_criteria(
    p: int, r2: float, shrinkage: float, mean: float | None, sd: float | None
) -> dict[str, int]:
    def expected_shrinkage(n: int) -> float:
        return 1 + (p - 2) / (n * log((1 - r2) * (n - p - 1) / (n - 1)))

    # Just above n = p the formula rises again, towards a model that only seems perfect.
    worst = first_where(p + 2, lambda n: expected_shrinkage(n + 1) >= expected_shrinkage(n))
    enough = expected_shrinkage(worst) >= shrinkage or p <= 2
    criteria = {
        _shrinkage_aim(shrinkage): p + 2
        if enough
        else first_where(worst, lambda n: expected_shrinkage(n) >= shrinkage),
        "keep the optimism in R² below 0.05": ceil(1 + p * (1 - r2) / MARGIN - 1e-9),
        "know the residual standard deviation to within 10%": 234 + p,
    }
    if mean is not None and sd is not None:
        criteria["know the mean outcome to within 10%"] = first_where(
            p + 2, lambda n: stdtrit(float(n - p - 1), 0.975) * sd * sqrt((1 - r2) / n) <= 0.1 * abs(mean)
        )
    return criteria


def _shrinkage_aim(shrinkage: float) -> str:
    return f"keep overfitting small (coefficients that need shrinking by at most {1 - shrinkage:.0%})"


def first_where(start: int, holds: Callable[[int], bool]) -> int:
    """The first n from `start` on where a condition holds, if it then goes on holding."""
    stop = start
    while not holds(stop) and stop < 2**60:
        stop *= 2
    return bisect_left(range(stop), True, lo=start, key=holds)


def _risk_precision(rate: float, horizon: float, events: float) -> str:
    risk, lower, upper = (1 - exp(-rate * horizon * max(1 + z / sqrt(events), 0)) for z in (0, -1.96, 1.96))
    sentence = (
        f"The overall risk by time {horizon:g} would be {risk:.1%} (95% interval {lower:.1%} to {upper:.1%})."
    )
    return sentence + (
        " To know it to within 5 points, plan for more patients." if risk - lower > MARGIN else ""
    )
