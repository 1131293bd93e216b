"""The equation that a report prints, read back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bedside.core.errors import InputError
from bedside.data.names import NUMBER
from bedside.families import Family
from bedside.models.published.notation import Notation, Summand

Stratum = tuple[tuple[str, str], ...]  # a level of each of some columns

_N = rf"-?{NUMBER}"
_SIGNED = rf"[-+] {NUMBER}"
_RISK = re.compile(
    rf"risk by (?:time )?(?P<time>\d+(?:,\d{{3}})*(?:\.\d+)?(?:e[-+]?\d+)?)(?P<rest>.*?) "
    rf"(?:is unknown: .*|= 1 - exp\(-(?P<hazard>{_N}) × exp\(η (?P<shift>{_SIGNED})\)\))"
)
_CHANCE = re.compile(rf"chance of .* = 1 / \(1 \+ exp\((?P<threshold>{_N}|threshold) - η\)\)")
_VARIANCE = re.compile(rf"variance = exp\(η\) \+ exp\(η\)² / (?P<theta>{_N})")
_MEAN = re.compile(rf"(?:risk|expected \w+) = (?P<inverse>.*?)(?: (?P<shift>{_SIGNED}))?")


@dataclass
class Parameters:
    """A model's numbers, whether they came from a file's keys or from a report's text."""

    summands: list[Summand] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    theta: float | None = None
    hazards: dict[Stratum, dict[float, float]] = field(default_factory=dict)  # cumulative, by time
    centres: dict[Stratum, float] = field(default_factory=dict)  # the η that each stratum's are for


def read_printed(text: str, family: Family, shift: float, levels: Mapping[str, Sequence[str]]) -> Parameters:
    """Every line must be understood, since any one may change the prediction."""
    first, *lines = re.sub(r"\n\s*(?=[-+−])", " ", text.strip()).splitlines() or [""]
    if "₁" in text or "H(" in text:
        raise InputError(
            "This equation has several hazards or a delayed entry, which cannot be typed in. Use its "
            "model.json."
        )
    if re.search(r"^\s*d1 =", text, re.MULTILINE):
        raise InputError(
            "This equation's effects differ between cuts, which cannot be typed in. Use its model.json."
        )
    if not (start := re.match(r"(η|eta)\s*=", first)):
        raise InputError("The equation must start with η =, as a report prints it. Or list its [terms].")
    found = Parameters(list(Notation(levels).sum(first[start.end() :])))
    if family.dispersion == "theta" and re.search("^expected", text, re.MULTILINE):
        found.theta = math.inf  # unless a variance follows
    for line in filter(None, map(str.strip, lines)):
        plain = line.replace("−", "-")
        if family.kind.has_time and (risk := _RISK.fullmatch(plain)):
            if risk["hazard"]:
                stratum = _stratum(line[slice(*risk.span("rest"))], levels)
                time, centre = float(risk["time"].replace(",", "")), -_signed(risk["shift"])
                to_first = math.exp(found.centres.setdefault(stratum, centre) - centre)
                found.hazards.setdefault(stratum, {})[time] = float(risk["hazard"]) * to_first
        elif family.kind.has_levels and (chance := _CHANCE.fullmatch(plain)):
            found.thresholds += [] if chance["threshold"] == "threshold" else [float(chance["threshold"])]
        elif family.dispersion == "theta" and (variance := _VARIANCE.fullmatch(plain)):
            found.theta = float(variance["theta"])
        elif (mean := _MEAN.fullmatch(plain)) and mean["inverse"] == family.link.equation.replace("−", "-"):
            if not math.isclose(_signed(mean["shift"] or "0"), shift, rel_tol=1e-5):
                raise InputError(
                    f"The line '{line}' disagrees with the outcome. Give that as the formula had it: a "
                    "prediction that adds 2 has an outcome such as stay - 2."
                )
        elif not line.startswith("S(x; a, b, c, d) = "):
            raise InputError(f"The line '{line}' is not one that a report prints for {family.title}.")
    return found


def _signed(text: str) -> float:
    return float(text.replace(" ", ""))


def _stratum(words: str, levels: Mapping[str, Sequence[str]]) -> Stratum:
    """From ` years, ward north, sex f`, whose first words are the unit of time."""
    known = {f", {name} {each}": (name, each) for name, own in levels.items() for each in own}
    stratum: Stratum = ()
    while last := max(filter(words.endswith, known), key=len, default=""):
        stratum, words = (known[last], *stratum), words.removesuffix(last)
    if ", " in words:
        raise InputError(
            f"The equation has a baseline for {words.partition(', ')[2]}. List that column's levels under "
            "[levels]."
        )
    return stratum
