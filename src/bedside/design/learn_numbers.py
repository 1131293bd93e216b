"""What a design learns of each number: its median, range, limits and knots."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import ndtri

from bedside.core.arrays import Bools, Floats
from bedside.design.cohort import Cohort
from bedside.design.inputs import NumberInput, quantiles
from bedside.design.rounding import inner_ends, round_all, safe_range
from bedside.design.terms import Variable, is_monotone, measure, transform

FAR = 2  # ranges beyond an end; or for a skewed number, as far again above the median on the log scale
MOSTLY_ZERO = 10  # times the top of the range, where the median has no log
MEASURED = 10  # different values, beyond which a number is no short scale
NARROW = 10  # the top of a range over its bottom, up to which a number stays well above 0
FILL_DIGITS = 4  # a median that fills gaps is part of the fit, which coarser rounding would move


def summarize_numbers(cohort: Cohort, filled: Collection[str]) -> Iterator[tuple[str, NumberInput]]:
    """Every number that has a value in some row."""
    columns, weights = cohort.columns, cohort.outcome.weights
    ordered, each = np.sort(columns.matrix), np.arange(len(columns.numbers))  # gaps go last
    present = len(columns) - np.count_nonzero(np.isnan(ordered), axis=1)
    distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    least, most = ordered[:, 0], ordered[each, present - 1]
    median = (ordered[each, (present - 1) // 2] + ordered[each, present // 2]) / 2
    if np.any(weights != 1):
        median[present > 0] = [quantiles(x, weights, [0.5])[0] for x in columns.matrix[present > 0]]
    fills = np.array([name in filled for name in columns.numbers], dtype=bool)
    yes_or_no = (distinct == 2) & (most - least == 1) & np.isin(least, (0, 1))
    low, high = least, most
    if cohort.min_cell > 1:
        low, high = np.where(yes_or_no, (least, most), cohort.safe_ranges(columns.numbers, cohort.min_cell))
        span, exact = high - low, fills & (present >= 2 * cohort.min_cell)
        coarse = np.clip(round_all(median, span), low, high)
        median = np.where(exact & (span > 0), round_all(median, span, digits=FILL_DIGITS), coarse)
        low, high = np.minimum(low, median), np.maximum(high, median)
    # Of few patients the range is drawn in far, and is a small part of the usual 90%.
    drawn_in = -ndtri(np.minimum(cohort.min_cell / (present + 1), 0.4)) / ndtri(0.95)
    part = np.minimum(drawn_in, 1) if cohort.min_cell > 1 else 1
    lowest, highest = _limits(low, median, high, (high - low) / part, least, most, yes_or_no)
    limits = (
        np.where(distinct > MEASURED, np.fmax(lowest, _positive_floor(low, high, least)), lowest),
        highest,
    )
    table = np.column_stack([median, low, high, distinct, *limits]).tolist()
    predictors = set(cohort.predictors)  # an offset, such as a time of exposure, may be any size
    for name, n, (middle, bottom, top, count, floor, ceiling) in zip(
        columns.numbers, present, table, strict=True
    ):
        if n:
            yield name, NumberInput(
                median=middle, low=bottom, high=top, distinct=count, fills=name in filled,
                plausible=(floor, ceiling) if count > 1 and name in predictors else None,
            )  # fmt: skip


def scarce_numbers(cohort: Cohort) -> list[str]:
    """Those that so few patients have that any summary would describe them."""
    names = cohort.columns.gappy
    patients = (np.count_nonzero(np.bincount(cohort.patients[~cohort.columns.gaps(k)])) for k in names)
    return [name for name, count in zip(names, patients, strict=True) if 0 < count < cohort.min_cell]


def _limits(
    low: Floats, median: Floats, high: Floats, span: Floats, least: Floats, most: Floats, yes_or_no: Bools
) -> tuple[Floats, Floats]:
    """Beyond these a value is more likely a slip than a patient's. No development row is beyond them."""
    span = np.where(high > low, span, np.maximum(np.abs(high), 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        skewed = np.where(least >= 0, high * np.where(median > 0, high / median, MOSTLY_ZERO) - high, 0)

        def widened(room: Floats, needed: Floats) -> Floats:
            """In large steps, which tell little of the most extreme patient, and well past that patient."""
            needed = (1 + FAR) * needed
            return np.asarray(room * 4 ** np.ceil(np.log(np.fmax(needed / room, 1)) / np.log(4)))

        below, above = widened(FAR * span, low - least), widened(np.maximum(FAR * span, skewed), most - high)
    floor, ceiling = round_all(low - below, below, np.floor), round_all(high + above, above, np.ceil)
    floor = np.where(least >= 0, np.maximum(floor, 0), floor)
    return np.where(yes_or_no, low, floor), np.where(yes_or_no, high, ceiling)


def _positive_floor(low: Floats, high: Floats, least: Floats) -> Floats:
    """The same on the log scale, for a number that stays well above 0, or else NaN.

    It stops a creatinine in mg/dL from passing for one in µmol/L.
    """
    with np.errstate(all="ignore"):
        floor = low / np.maximum((high / low) ** FAR, 4)
        floor /= 4 ** np.ceil(np.log(np.maximum(FAR * floor / least, 1)) / np.log(4))
        return np.where((least > 0) & (high <= NARROW * low), round_all(floor, 0, np.floor), np.nan)


def place_knots(cohort: Cohort, variable: Variable, number: NumberInput) -> tuple[float, ...]:
    """A spline's knots. Tied ones merge, and there are never more knots than different values."""
    if variable.knots:
        return variable.knots
    values = measure(variable.column, variable.steps, cohort.columns.number)
    knots = np.unique(quantiles(values, cohort.outcome.weights, variable.quantiles))
    if len(knots) > number.distinct and len(variable.inputs) == 1:
        knots = np.unique(values[~np.isnan(values)])
    if cohort.min_cell > 1:
        low, high = inner_ends(values[None], cohort.patients, cohort.min_cell)
        if is_monotone(variable.steps):
            ends = np.sort(transform(np.array([number.low, number.high]), variable.steps))
        else:
            ends = np.array(safe_range(values, cohort.patients, cohort.min_cell))
        knots = np.unique(np.where((low <= knots) & (knots <= high), knots, np.clip(knots, *ends)))
    return tuple(knots.tolist()) if len(knots) >= 3 else ()
