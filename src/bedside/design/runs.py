"""Neighbouring design columns that are quicker to evaluate together than one by one."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby
from typing import NamedTuple, TypeAlias

from bedside.core.arrays import Floats
from bedside.design.part_reader import PartReader
from bedside.design.parts import Part

Fill: TypeAlias = Callable[[PartReader, Sequence[Part], Floats], None]


class Run(NamedTuple):
    span: slice
    fill: Fill  # given the parts, it writes a row for each column
    parts: list[Part]


def runs_of(columns: Sequence[tuple[Part, ...]], scores_gaps: bool) -> list[Run]:
    """For columns that are each given as their parts."""

    def kind(parts: tuple[Part, ...]) -> tuple[Fill, object]:
        part = parts[0]
        if len(parts) == 1 and not (part.centre or scores_gaps):
            if part.is_plain:
                return PartReader.numbers, None
            if part.level is not None:
                return PartReader.flags, part.column
            if part.heights and not part.steps:
                return PartReader.curves, (part.column, part.knots, part.limits)
        return _product, object()

    runs, start = [], 0
    for (fill, _), alike in groupby(columns, kind):
        own = list(alike)
        if len(own) == 1 and fill is PartReader.curves:
            fill = _product
        runs.append(Run(slice(start, start + len(own)), fill, list(chain.from_iterable(own))))
        start += len(own)
    return runs


def _product(read: PartReader, parts: Sequence[Part], out: Floats) -> None:
    out[0] = read.product(parts)
