"""The candidates: a design's columns, in blocks whose parameters share one prior variance."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.design import Column, Design
from bedside.design.lone_flags import LoneCounts
from bedside.design.part_reader import PartReader
from bedside.design.terms import is_test, term_label
from bedside.models.smooth.mixing import Mixing
from bedside.models.smooth.shapes import Shapes, learn_shapes


class Role(IntEnum):
    KEPT = 0
    MAIN = 1
    CURVE = 2
    PAIR = 3
    SITE = 4  # (1 | site)
    DEPARTURE = 5  # from proportional odds


@dataclass(frozen=True)
class Block:
    role: Role
    term: str
    columns: tuple[Column, ...]
    loading: Floats  # takes its parameters to its columns' coefficients
    centres: Floats  # of a main effect's columns
    margins: tuple[str, ...] = ()  # the terms whose main effects stay while it does
    group: int = 0  # of a joint model's parts, which it moves in so many directions
    directions: int = 1
    over_cuts: Floats | None = None  # a departure's shape

    @property
    def size(self) -> int:
        return int(self.loading.shape[1] * self.directions)


@dataclass(frozen=True)
class Candidates:
    design: Design  # as the formula wrote it
    shapes: dict[str, Shapes]  # of each number whose form the formula left open
    blocks: list[Block]
    groups: tuple[Floats, ...] = ()  # of a joint model's parts
    lone: LoneCounts = field(default_factory=LoneCounts)

    @cached_property
    def mixing(self) -> Mixing:
        return Mixing(self.groups, self.blocks, self.lone)

    @property
    def places(self) -> list[slice]:
        """Of each block's centred columns, which are its parameters unless the model is joint."""
        return [slice(*ends) for ends in pairwise(accumulate((b.size for b in self.blocks), initial=0))]


def main_effects(
    cohort: Cohort, design: Design, read: PartReader, scores: Floats
) -> tuple[Candidates, Floats]:
    """The formula's terms and the numbers' curves, with a centred column for each parameter."""
    weights = cohort.outcome.weights
    scores = np.array([cohort.by_observed_row(own) for own in np.atleast_2d(scores)])
    shapes = learn_shapes(list(_open_numbers(cohort, design)), cohort.as_observed, scores)
    plans = list(_plans(design, shapes))
    X = design.with_columns([column for *_, own in plans for column in own]).encode(read).X
    share = weights / weights.sum()
    factors = {term_label(term): tuple(v.label for v in term) for term in cohort.terms if len(term) > 1}
    blocks, start, filled = [], 0, 0
    for role, term, columns in plans:
        own = X[:, start : (start := start + len(columns))]
        own = own - (centres := share @ own)
        spreads = np.sqrt(share @ own**2)
        spreads *= spreads > 1e-12 * np.abs(centres)  # what rounding leaves of a constant
        loading = _loading(role, columns, own, spreads, share, design)
        if size := loading.shape[1]:
            np.dot(loading.T, own.T, out=X.T[filled : (filled := filled + size)])  # in place, to spare memory
            margins = (term,) if role is Role.CURVE else factors.get(term, ())
            blocks.append(Block(role, term, columns, loading, centres, margins))
    return Candidates(design, shapes, blocks), X[:, :filled]


def triangle_of(matrix: Floats) -> Floats:
    """An upper triangle with the same cross products."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _open_numbers(cohort: Cohort, design: Design) -> Iterator[str]:
    """Those with more than two values, and one main effect that is just the column's name."""
    mains = [term for term in cohort.terms if len(term) == 1]
    plain = {c.term for c in design.columns if c.name == c.term == c.parts[0].column and not c.kept}
    forms = Counter(name for column in design.columns if _is_quantity(column) for name in column.inputs)
    for term in mains:
        if (name := term_label(term)) in plain and forms[name] == 1 and design.numbers[name].distinct > 2:
            yield name


def _is_quantity(column: Column) -> bool:
    return len(column.parts) == 1 and not column.parts[0].missing


def _plans(design: Design, shapes: dict[str, Shapes]) -> Iterator[tuple[Role, str, tuple[Column, ...]]]:
    for term, positions in design.terms.items():
        if (own := shapes.get(term)) is None:
            columns = tuple(design.columns[j] for j in positions)
            category = design.categories.get(columns[0].parts[0].column)
            is_site = category is not None and category.random
            yield Role.KEPT if columns[0].kept else Role.SITE if is_site else Role.MAIN, term, columns
            continue
        yield Role.MAIN, term, (Column(name=own.line.name, term=term, parts=(own.line,)),)
        if own.knots:
            bends = enumerate(map(own.curve, own.bends), 1)
            yield (
                Role.CURVE,
                term,
                tuple(Column(name=f"{p.name}[{k}]", term=term, parts=(p,)) for k, p in bends),
            )


def _loading(
    role: Role, columns: tuple[Column, ...], X: Floats, spread: Floats, share: Floats, design: Design
) -> Floats:
    """Scales that let different predictors share a prior. What does not vary gets no parameter.

    Two levels differ by as much as two standard deviations of a number, however rare they are.
    """
    varies = spread > 0
    if not varies.any():
        return np.empty((len(columns), 0))
    if role is Role.CURVE:
        return np.eye(len(columns)) / np.linalg.norm(spread)
    parts = [part for column in columns for part in column.parts]
    if all(part.level is not None or part.missing for part in parts):
        if len(columns) == 1:
            return np.full((1, 1), 2.0)
        # Uncorrelated combinations of the flags, less any that is the intercept.
        sizes, directions = np.linalg.eigh((X.T * share) @ X)
        return np.asarray(np.sqrt(2) * directions[:, sizes > 1e-12])
    if len(parts) == 1:
        is_flag = is_test(parts[0].steps) or all(design.numbers[k].distinct == 2 for k in parts[0].inputs)
        return np.full((1, 1), 2 / np.ptp(X) if is_flag else 1 / spread[0])
    if not any(part.piece for part in parts):
        return np.diag(1 / np.where(varies, spread, 1))[:, varies]
    # A spline's pieces are nearly collinear. Each adds what is new in it, and the later ones less.
    triangle = triangle_of(X * np.sqrt(share)[:, None] / np.where(varies, spread, 1))
    new = np.flatnonzero(np.abs(np.diagonal(triangle)) > 1e-8)
    loading = np.zeros((len(columns), len(new)))
    loading[new] = np.linalg.inv(triangle_of(triangle[:, new])) / spread[new, None]
    return np.asarray(loading / np.sqrt(np.arange(1, len(new) + 1)))
