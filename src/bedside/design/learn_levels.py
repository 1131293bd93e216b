"""What a design learns of each category: its levels and their shares, with the rare ones pooled."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bedside.core.arrays import Bools, Floats, Ints
from bedside.core.choices import MIN_CELL
from bedside.core.disclosure import SmallCells
from bedside.core.phrases import some
from bedside.core.sums import distinct
from bedside.data.levels import level_key
from bedside.design.cohort import Cohort
from bedside.design.inputs import POOL, UNKNOWN, CategoryInput
from bedside.design.terms import Variable

LONGEST_SCALE = 10
_POINT = re.compile(r"-\d|\d\d?")
_ANSWERS = frozenset(
    {"yes", "no", "y", "n", "true", "false", "t", "f", "0", "1", "positive", "negative", "pos", "neg"}
    | {"present", "absent", "normal", "abnormal", "male", "female", "m", "man", "woman", "men", "women"}
)


def summarize_category(cohort: Cohort, variable: Variable, fills: bool) -> CategoryInput | None:
    """The levels that these rows have, with gaps as Unknown if it `fills`. None if there is no level."""
    codes, names = cohort.columns.categories[variable.column]
    keys = {level_key(name): k for k, name in enumerate(names)}
    unknown = keys.get(level_key(UNKNOWN), len(names))
    public = names_nobody(names, scales=not variable.random and variable.column not in cohort.strata)
    points = points_of(names)
    names = (*names, UNKNOWN)
    codes = np.where(codes < 0, unknown if fills else len(names), codes.astype(np.int64))
    mass, rows = (
        np.bincount(codes, each, len(names) + 1).astype(float)
        for each in (cohort.outcome.weights, cohort.counts)
    )
    patients = count_patients(codes, cohort.patients, len(names) + 1)
    # A share's denominator would give away a few gaps, so they count as the commonest level, as in Table 1.
    # Even where nothing need be hidden, so that the option changes no prediction.
    gap_mass, gaps = (mass[-1], patients[-1]) if patients[-1] < max(cohort.min_cell, MIN_CELL) else (0, 0)
    mass, rows, patients = mass[:-1], rows[:-1], patients[:-1]
    seen, few = rows > 0, patients < cohort.min_cell
    if not (seen & ~few if variable.random else seen).any():
        return None
    if variable.random:
        unlisted = mass[few].sum() if patients[few].sum() < cohort.min_cell else 0
        mass[np.argmax(np.where(few, 0, mass))] += gap_mass + unlisted
        return _category(names, mass, seen & ~few, random=True)

    is_ref = np.array([name == variable.ref for name in names])
    unnamed = seen & few & ~is_ref & (np.arange(len(names)) != unknown) & (not public)
    rare = unnamed | (seen & ~is_ref & (rows < variable.min_rows))
    kept, pool, joined, apart = seen & ~rare, None, False, False
    if rare.any():
        in_pool = len(np.unique(cohort.patients[np.append(rare, False)[codes]]))
        joined = bool(in_pool < cohort.min_cell and kept.any())
        commonest = int(np.argmax(np.where(kept, mass, 0)))
        # In a long list of codes the commonest is no typical patient's, and has a risk of its own.
        is_list = kept.sum() > LONGEST_SCALE and mass[commonest] < mass.sum() / 2
        apart = joined and is_list and (rare == unnamed).all() and variable.column not in cohort.strata
        pool = commonest if joined else len(names)
        names, mass, patients = (*names, _pool_name(keys)), np.append(mass, 0), np.append(patients, 0)
        mass[pool] += mass[:-1][rare].sum()
        patients[pool] += in_pool
        kept = np.append(kept, not joined)
    if apart:  # their rows have no level, though the shares still hide them
        pool, joined = None, False
    joins = (
        {} if variable.column in cohort.strata else _joins(cohort, names, patients * kept, unknown, points)
    )
    for level, other in joins.items():
        kept[level] = False
        mass[other] += mass[level]
        patients[other] += patients[level]
    mass[np.argmax(np.where(kept, mass, 0))] += gap_mass
    # A level that keeps its name with too few patients still keeps their number to itself.
    if (short := kept & (patients < cohort.min_cell)).any():
        mass = _raised(np.where(kept, mass, 0), short, cohort.min_cell / (patients[kept].sum() + gaps))
    return _category(
        names,
        mass,
        kept,
        joins={names[level]: names[other] for level, other in joins.items()},
        unknown=names[pool if pool is not None and rare[unknown] else joins.get(unknown, unknown)]
        if fills and seen[unknown]
        else None,
        pool=None if pool is None else names[pool],
        pooled=tuple(names[k] for k in np.flatnonzero(rare & ~unnamed)),
        unnamed=bool(unnamed.any()),
        joined=joined,
    )


def names_nobody(levels: Sequence[str], scales: bool = True) -> bool:
    """Whether the levels are a yes and a no, or the points of a short scale, which keep their names."""
    keys = {level_key(level) for level in levels} - {level_key(UNKNOWN)}
    return (len(keys) <= 2 and keys <= _ANSWERS) or (scales and bool(points_of(levels)))


def points_of(levels: Sequence[str]) -> list[int]:
    """If they are a short scale of whole numbers, their places from the lowest to the highest."""
    if len(levels) > LONGEST_SCALE + 1:
        return []
    keys = {k: key for k, level in enumerate(levels) if (key := level_key(level)) != level_key(UNKNOWN)}
    is_scale = len(keys) <= LONGEST_SCALE and all(map(_POINT.fullmatch, keys.values()))
    return sorted(keys, key=lambda k: int(keys[k])) if is_scale else []


def _joins(
    cohort: Cohort, names: Sequence[str], patients: Ints, unknown: int, points: list[int]
) -> dict[int, int]:
    """Where each named level of too few patients goes, since a ratio of its own would tell their outcomes.

    A point of a scale joins its neighbours, and any other the commonest. One of two is a lone flag instead.
    """
    cells = SmallCells(cohort.min_cell)
    if not (few := np.flatnonzero(cells.is_small(patients)).tolist()) or not hides_the_few(cohort):
        return {}
    if patients.max() < cells.least and 2 * patients.sum() > len(distinct(cohort.patients)):
        return {}  # the rows are groups, as in a table of rates
    if len(set(names) - {UNKNOWN, names[unknown]}) == 2:
        few, points = [k for k in few if k == unknown], []
    joins = dict.fromkeys(few, int(patients.argmax()))
    if patients[points := [k for k in points if patients[k]]].sum() >= cells.least:
        for run in np.split(points, cells.merged(patients[points])[1:]):
            joins |= dict.fromkeys(run.tolist(), int(run[patients[run].argmax()]))
    return {level: other for level, other in joins.items() if level != other}


def hides_the_few(cohort: Cohort) -> bool:
    """Whether rare flags, points and cells lose their columns. In a tiny table, all of them would."""
    if cohort.min_cell == 1 or cohort.as_written:
        return False
    return bool(np.count_nonzero(np.bincount(cohort.patients)) >= 2 * cohort.min_cell)


def count_patients(codes: Ints, patients: Ints, levels: int) -> Ints:
    """How many patients have each code in some row."""
    if np.bincount(patients).max() > 1:
        codes = distinct(patients * levels + codes) % levels
    return np.bincount(codes, minlength=levels)


def pooling_note(variable: Variable, category: CategoryInput, min_cell: int) -> str:
    """It names no level that the model does not."""
    rows = f"{variable.min_rows:,} rows"
    limit = rows if variable.min_rows >= min_cell else f"{min_cell:,} patients"
    start = f"In {variable.column}, levels with fewer than {limit}"
    if category.pool is None:
        return (
            f"{start} are too few even together. Their rows are fitted as of no particular level, "
            "and a new patient with one gets no prediction."
        )
    if category.joined:
        return f"{start} are too few even together, and are counted as the commonest, {category.pool}."
    listed = some([*category.pooled, *["some that are too rare to name"] * category.unnamed])
    return f"{start} are pooled as {category.pool}{f': {listed}' if category.pooled else ''}."


def joining_note(name: str, category: CategoryInput, min_cell: int) -> str:
    joins = some([f"{level} as {other}" for level, other in category.joins.items()], LONGEST_SCALE)
    return f"In {name}, a level of fewer than {min_cell:,} patients is counted as another: {joins}."


def _category(names: tuple[str, ...], mass: Floats, kept: Bools, **fields: object) -> CategoryInput:
    levels, shares = [names[k] for k in np.flatnonzero(kept)], mass[kept] / mass[kept].sum()
    return CategoryInput.model_validate({"levels": levels, "shares": shares.tolist(), **fields})


def _raised(mass: Floats, short: Bools, share: float) -> Floats:
    """Each short level gets the share of the smallest cell that may be shown, from the commonest."""
    shares = np.where(short, share, mass / mass.sum())
    commonest = np.argmax(mass)
    shares[commonest] = max(1 - np.delete(shares, commonest).sum(), share)
    return shares


def _pool_name(keys: Collection[str]) -> str:
    name = POOL
    while level_key(name) in keys:
        name += " (pooled)"
    return name
