"""What is amiss with new patients' values: gaps, values out of range, and levels that the model lacks."""

import re

import numpy as np

from bedside.core.arrays import Bools, Floats
from bedside.core.numbers import number as as_text
from bedside.data.levels import Category
from bedside.data.slips import meant_by
from bedside.design.design import Design
from bedside.design.inputs import POOL, CategoryInput, NumberInput
from bedside.design.part_reader import PartReader
from bedside.models.portable.hazards import groups
from bedside.models.portable.row_notes import Reason, RowNotes

_GRADE = re.compile(r"(\d+|\b(?:iv|i{1,3}))[a-d]?\b")


def note_rows(read: PartReader, design: Design, notes: RowNotes) -> None:
    flagged = {part.column for part in design.parts if part.missing}
    valued = {*design.strata, *(name for part in design.parts if not part.missing for name in part.inputs)}
    columns, imputed = read.columns, read.gaps
    for name in design.inputs:
        gaps = columns.gaps(name)
        if design.scores_gaps and name not in design.strata:
            notes.add(gaps, Reason.SCORED_AS_UNKNOWN, name)
        elif name not in valued and not (name in design.numbers and design.numbers[name].fills):
            notes.add(gaps, Reason.FLAG_USED, name)
        elif name in imputed:
            chances = imputed[name].chances[gaps[imputed[name].lacking]]
            reason = Reason.IMPUTED_AND_FLAGGED if name in flagged else Reason.IMPUTED
            notes.impute(gaps, reason, name, _assumed(design, name, chances))
        elif name in design.numbers:
            _note_filling(name, gaps, design.numbers[name], name in flagged, notes)
        elif not (category := design.categories[name]).random:
            if category.unknown is None:
                notes.block(gaps, Reason.MISSING, name)
            else:
                notes.add(gaps, Reason.COUNTED_AS_UNKNOWN, name, category.unknown)
        if name in design.numbers:
            _note_range(name, columns.number(name), design.numbers[name], notes)
        elif name in valued:
            _note_levels(name, columns.categories[name], design.categories[name], notes)
    for part in design.quantities:
        if not (defined := np.isfinite(part.at(*map(columns.number, part.inputs)))).all():
            known = ~np.any([columns.gaps(name) for name in part.inputs], axis=0)
            notes.block(known & ~defined, Reason.UNDEFINED, " or ".join(part.inputs), part.name)


def _assumed(design: Design, name: str, chances: Floats) -> list[str]:
    """A number's expected value, or the likeliest level."""
    assert design.imputer
    if values := design.imputer.margins[name].values:
        return [f"about {as_text(mean)}" for mean in (chances @ values).tolist()]
    levels = design.categories[name].levels
    likeliest = zip(chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True)
    return [f"most likely {levels[k]} ({chance:.0%})" for k, chance in likeliest]


def _note_filling(name: str, gaps: Bools, number: NumberInput, flagged: bool, notes: RowNotes) -> None:
    if number.fills:
        notes.add(gaps, Reason.MEDIAN_AND_FLAG_USED if flagged else Reason.MEDIAN_USED, name, number.median)
    else:
        notes.block(gaps, Reason.MISSING, name)


def _note_range(name: str, values: Floats, number: NumberInput, notes: RowNotes) -> None:
    far = (values < number.limits[0]) | (values > number.limits[1])
    notes.block(far, Reason.IMPLAUSIBLE, name, number.low, number.high)
    outside = (values < number.low) | (values > number.high)
    notes.add(outside & ~far, Reason.OUTSIDE_RANGE, name, number.low, number.high)


def _note_levels(name: str, column: Category, category: CategoryInput, notes: RowNotes) -> None:
    known = category.named
    if category.random:
        notes.add((column.codes < 0) | (column.codes >= len(known)), Reason.AVERAGE_GROUP, name)
        return
    for level, other in category.joins.items():
        notes.add(column.codes == known.index(level), Reason.JOINED_LEVEL, name, level, other)
    if not len(unseen := np.flatnonzero(column.codes >= len(known))):
        return
    named = tuple(each for each in known if each != POOL)
    scales = {_scale(each) for each in known if category.joined}
    for code, own in groups(column.codes[unseen]):
        level, rows = column.levels[code], unseen[own]
        if category.pool is None:
            notes.block(rows, Reason.RARE_GRADE if category.unnamed else Reason.UNSEEN_LEVEL, name, level)
        elif not category.unnamed:
            notes.add(rows, Reason.POOLED_LEVEL, name, level, category.pool)
        elif meant := meant_by(level, named):
            notes.block(rows, Reason.MISSPELT_LEVEL, name, level, meant)
        elif _scale(level) in scales:
            notes.block(rows, Reason.RARE_GRADE, name, level)
        else:
            notes.add(rows, Reason.UNNAMED_LEVEL, name, level, category.pool)


def _scale(level: str) -> str:
    """What it shares with the other points of its scale. Stage IV must not pass for the commonest stage."""
    return _GRADE.sub("#", level.casefold())
