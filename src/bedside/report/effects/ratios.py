"""Each predictor's ratio, for a step that suits its units."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.numbers import number, with_range
from bedside.core.phrases import only_if
from bedside.design.compact import MANY_LEVELS, deviations, encode_compactly
from bedside.design.design import Design
from bedside.design.parts import Part, spell_band
from bedside.design.terms import is_monotone, is_test, transform
from bedside.models.analysis.credible import round_quartiles
from bedside.models.analysis.result import Analysis
from bedside.report.cuts import from_level, shown_cuts
from bedside.report.effects.parts import analysis_of
from bedside.report.names import label, quantity
from bedside.report.results import Results

CURVE = "curved effect"
DOUBLING, TENTH = "per doubling", "per 10% more"
NOT_SELECTED, OTHER_FORM = "not selected", "in another form"
_COUNTED = ("years", "months", "weeks", "days", "hours", "minutes", "points", "percentage points")
_SPREAD_CELLS = 2_000_000


class Ratio(NamedTuple):
    """One line of a table. Where `note` is given, it stands for the ratio."""

    column: str  # the design's name for it, or a spline's term
    predictor: str
    contrast: str  # such as "per 10 years" or "Male vs Female"
    note: str
    shared: bool  # another term has one of its predictors, so it is not the whole effect
    strength: float  # how far one standard deviation of it moves η
    additive: bool  # a difference, and not a ratio
    p: float = np.nan
    ends: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # the estimate, lower and upper
    coefficient: float = np.nan  # for one unit, or against the reference level
    se: float = np.nan
    by_cut: bool = False  # the ratio is for one cut of an ordinal scale, and differs at others
    curved: bool = False  # the ratio is between the quartiles, and other steps have others

    @property
    def name(self) -> str:
        return f"{self.predictor}, {self.contrast}" if self.contrast else self.predictor

    @property
    def line(self) -> str:
        """What it shares with the same ratio in another part, whose curve may have another column."""
        return self.name if self.curved else self.column

    @property
    def marked_name(self) -> str:
        return self.name + only_if(self.curved, " (curved)") + only_if(self.shared, " †")

    @property
    def text(self) -> str:
        return self.note or with_range(*self.ends, ratio=not self.additive)

    @property
    def bare(self) -> str:
        """Without its interval."""
        return self._replace(ends=(self.ends[0], np.nan, np.nan)).text


class Ratios(NamedTuple):
    rows: list[Ratio]
    measure: str  # such as "hazard ratio"
    interval: str  # what the two ends are; empty if there are none
    null: float  # the value that means no effect

    @property
    def selected(self) -> list[Ratio]:
        return [row for row in self.rows if row.note != NOT_SELECTED]

    def beside(self, other: Ratio) -> Ratio:
        """Its own ratio for another part's line, or why it has none."""
        if own := [row for row in self.rows if row.line == other.line]:
            return own[0]
        is_used = any(row.predictor == other.predictor for row in self.selected)
        return other._replace(note=OTHER_FORM if is_used else NOT_SELECTED)


def ratios(results: Results, name: str, part: str | None = None) -> Ratios:
    """A regression's ratios, in the formula's order. A curve has one line, and a reference level none."""
    analysis = analysis_of(results, name, part)
    if (key := (Ratios, name, analysis.model.main.part)) not in results.worked_out:
        results.worked_out[key] = _ratios(results, name, analysis)
    found: Ratios = results.worked_out[key]
    return found


def _ratios(results: Results, name: str, analysis: Analysis) -> Ratios:
    model, design = analysis.model, analysis.model.design
    records = {record["term"]: record for record in analysis.coefficients.to_dict("records")}
    joint = dict(zip(analysis.joint_tests["term"], analysis.joint_tests["p"], strict=True))
    used = model.pruned().design
    terms = Counter(
        column
        for positions in used.terms.values()
        for column in {
            k for part in used.columns[positions[0]].parts if not part.missing for k in part.inputs
        }
    )
    pull = dict(zip(used.names, np.abs(model.pruned().coef) * spreads(results, used), strict=True))
    contrast, additive = design.contrast(), not results.family_of(name).exponentiated
    # Where every level has a flag, a ratio takes two coefficients.
    combined, coefficients = np.diff(contrast.indptr) > 1, contrast @ model.coef
    selected = abs(contrast) @ np.abs(model.coef) > 0

    rows = []
    for term, positions in design.terms.items():
        columns = [design.columns[j] for j in positions]
        predictor = " × ".join(_name(results, part) for part in columns[0].parts)
        shared = any(terms[k] > 1 for part in columns[0].parts if not part.missing for k in part.inputs)
        traits = shared, max(pull.get(column.name, 0.0) for column in columns), additive
        if columns[0].is_curve:
            record, (low, high) = records[columns[0].name], analysis.quartiles[columns[0].parts[0].column]
            unit = results.settings.units.get(columns[0].parts[0].column, "")
            compared = _between(low, high, unit)
            ends = record["effect"], record["effect_lower"], record["effect_upper"]
            rows.append(Ratio(columns[0].name, predictor, compared, "", *traits, ends=ends, curved=True))
            continue
        if any(part.knots for column in columns for part in column.parts):
            note = CURVE if any(column.name in pull for column in columns) else NOT_SELECTED
            rows.append(Ratio(term, predictor, "", note, *traits, joint.get(term, np.nan)))
            continue
        for j, column in zip(positions, columns, strict=True):
            if column.is_reference:
                continue
            record = records[column.name]
            steps = [_step(results, design, part, selected[j]) for part in column.parts]
            compared = " × ".join(text for text, _ in steps if text)
            row = Ratio(column.name, predictor, compared, record["note"], *traits)
            if len(columns) >= MANY_LEVELS:  # no list has room for all, so each stands on its own
                row = row._replace(strength=pull.get(column.name, 0.0))
            if not np.isnan(record["effect"]):
                ends = _ends(record, math.prod(size for _, size in steps), combined[j], additive)
                numbers = {"p": record["p"], "coefficient": coefficients[j], "se": record["effect_se"]}
                bent = len(column.parts) == 1 and _is_bent(column.parts[0])
                row = row._replace(note="", ends=ends, curved=bent, **({} if bent else numbers))
            rows.append(row)
    if len(analysis.by_cut):
        rows = [each for row in rows for each in _by_cut(results, analysis, row)]
    first = records[design.names[0]] if rows else {"measure": "", "interval": ""}
    return Ratios(rows, first["measure"], first["interval"], float(not additive))


def _by_cut(results: Results, analysis: Analysis, row: Ratio) -> list[Ratio]:
    """In place of an average that hides how the effect differs, a line for each cut that is shown."""
    records = analysis.by_cut[analysis.by_cut["term"] == row.column].to_dict("records")
    if not records:
        return [row]
    design, step, spread = analysis.model.design, 1.0, 0.5
    if not np.isnan(records[0]["at"]):
        compared = _between(records[0]["against"], records[0]["at"], "")
        row = row._replace(contrast=row.contrast or compared, curved=True)
    else:
        column = design.columns[design.names.index(row.column)]
        steps = [_step(results, design, part, True) for part in column.parts]
        step, spread = (
            math.prod(size for _, size in steps),
            spreads(results, design.with_columns([column]))[0],
        )
        bent = len(column.parts) == 1 and _is_bent(column.parts[0])
        row = row._replace(contrast=" × ".join(text for text, _ in steps if text), curved=bent)
    shown = {level: records[level - 1] for level in shown_cuts(results)}
    strength = spread * max(abs(record["estimate"]) for record in shown.values())
    return [
        row._replace(
            column=f"{row.column} at {level}",
            contrast=", ".join(
                filter(None, [row.contrast, f"for {from_level(results.response.levels, level)}"])
            ),
            note="",
            strength=strength,
            p=np.nan,
            ends=_ends(record, step, combined=False, additive=False),
            coefficient=np.nan if row.curved else record["estimate"],
            se=np.nan if row.curved else record["se"],
            by_cut=True,
        )
        for level, record in shown.items()
    ]


def strongest(rows: list[Ratio], most: int) -> list[Ratio]:
    """Those that move the prediction furthest, still in their order."""
    chosen = sorted(range(len(rows)), key=lambda k: -rows[k].strength)[:most]
    return [rows[k] for k in sorted(chosen)]


def side_by_side(parts: list[Ratios]) -> list[Ratio]:
    """Each line that any of these parts selected, from the part in which it is strongest."""
    rows = sorted((row for own in parts for row in own.selected), key=lambda row: row.strength)
    chosen = {row.line: row for row in rows}
    order = dict.fromkeys(row.line for own in parts for row in own.rows)
    predictors = list(dict.fromkeys(row.predictor for own in parts for row in own.rows))
    listed = (chosen[line] for line in order if line in chosen)
    return sorted(listed, key=lambda row: predictors.index(row.predictor))


def spreads(results: Results, design: Design) -> Floats:
    """Each column's standard deviation; in a very large table, from evenly spaced rows."""
    assert results.cohort is not None
    size = min(len(results.cohort), max(2000, _SPREAD_CELLS // max(1, len(results.cohort.predictors))))
    rows = results.cohort.take(np.linspace(0, len(results.cohort) - 1, size).round().astype(np.int64))
    return deviations(encode_compactly(design, rows).X, rows.outcome.weights)


def _step(results: Results, design: Design, part: Part, selected: bool) -> tuple[str, float]:
    """What a part's ratio compares, and how many of its units that is."""
    if part.missing:
        return "missing vs recorded", 1
    if part.band:
        return f"{spell_band(part.band)} vs 0 points", 1
    if part.level is not None:
        category = design.categories[part.column]
        against = "the average" if category.random else part.against and category.with_joined(part.against)
        return category.with_joined(part.level) + only_if(against, f" vs {against}"), 1
    if is_test(part.steps):
        return "yes vs no", 1
    if not selected:
        return "", 1
    assert results.cohort is not None
    seen = design.numbers[part.column]
    if seen.distinct == 2 and seen.low < seen.high and is_monotone(part.steps):
        low, high = transform(np.array([seen.low, seen.high]), part.steps)
        return f"{number(seen.high, 6)} vs {number(seen.low, 6)}", float(high - low)
    x, unit = results.cohort.columns.number(part.column), results.settings.units.get(part.column, "")
    if _is_bent(part):
        low, high = round_quartiles(x, results.outcome.weights, seen.low, seen.high)
        return _between(low, high, unit), float(np.diff(part.at(np.array([low, high]))).item())
    inputs = [(results.cohort.columns.number(name), design.numbers[name]) for name in part.inputs]
    spread = np.nanstd(part.at(*(values.clip(own.low, own.high) for values, own in inputs)))
    if _is_log(part):
        return (DOUBLING, math.log(2)) if spread >= 0.3 else (TENTH, math.log(1.1))
    size = 1.0 if 0.3 <= spread < 10 or not spread else 10.0 ** math.floor(math.log10(spread))
    unit = "" if part.steps else "percentage points" if unit == "%" else unit
    if size == 1 and (not unit or unit in _COUNTED):
        return f"per {unit[:-1] or 'unit'}", size
    return f"per {number(size)} {unit}".strip(), size


def _is_log(part: Part) -> bool:
    return part.steps == (("log", None),) and not part.knots


def _is_bent(part: Part) -> bool:
    """Whether the smooth model chose a form such as log(x + 1), in which no step has a plain meaning."""
    return part.limits is not None and len(part.steps) > 1


def _name(results: Results, part: Part) -> str:
    return label(results, part.column) if _is_log(part) or _is_bent(part) else quantity(results, part)


def _between(low: float, high: float, unit: str) -> str:
    return f"{number(high, 6)} vs {number(low, 6)} {unit}".strip()


def _ends(record: dict[str, Any], step: float, combined: bool, additive: bool) -> tuple[float, float, float]:
    """The ratio and its two ends, for this step."""
    effects = np.array([record[key] for key in ("effect", "effect_lower", "effect_upper")])
    with np.errstate(over="ignore"):
        if additive:
            effects = effects * step
        elif combined or step == 1:
            effects = effects**step
        else:  # in tiny units, the ratio for one whole unit overflows
            effects = np.exp(step * np.array([record[key] for key in ("estimate", "lower", "upper")]))
    estimate, *ends = effects.tolist()
    lower, upper = sorted(ends)
    return estimate, lower, upper
