"""Which pairs of predictors have the data to support an interaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.design.terms import Term, Variable, term_label, term_quantities
from bedside.families.outcomes import Outcome

FEWEST = 10  # events and non-events, or rows, in each cell


@dataclass(frozen=True)
class Form:
    """One way for a predictor to take part in an interaction: as it is, or as a spline's straight line."""

    variable: Variable
    columns: tuple[int, ...]  # in the design
    cells: Ints  # for each row, from 0
    width: int  # the number of cells


class Interaction(NamedTuple):
    term: Term
    products: tuple[tuple[int, int], ...]  # pairs of the design's columns
    forms: int = 1  # how many forms of this pair are tested at once, and so share the significance level
    curved: "Interaction | None" = None  # what may take this one's place, once it is in the model


def find_candidates(cohort: Cohort, design: Design, X: Floats) -> list[Interaction]:
    """A spline interacts through its straight line, or as a whole where every stretch between its knots has
    the data. Two whole splines make 64 columns, which are tried only after their straight lines' product."""
    groups, positions = _needed_rows(cohort.outcome), design.terms
    written = {term_quantities(term) for term in cohort.terms}
    mains = [term[0] for term in cohort.terms if len(term) == 1 and term_label(term) in positions]
    predictors = [
        list(_forms(v, positions[v.label], design, X)) for v in sorted(mains, key=lambda v: v.label)
    ]
    candidates = []
    for first, second in combinations([forms for forms in predictors if _enough(groups, forms[0])], 2):
        a, b = first[0], second[0]
        if a.variable.column == b.variable.column or term_quantities((a.variable, b.variable)) in written:
            continue
        if not _enough(groups, a, b):
            continue
        straight, splines = _pair(a, b), len(first) + len(second) - 2
        if not splines or not _enough(groups, first[-1], second[-1]):
            candidates.append(straight)
            continue
        whole = _pair(first[-1], second[-1])
        rest = whole._replace(products=tuple(p for p in whole.products if p not in straight.products))
        if splines == 1:
            candidates += [straight._replace(forms=2, curved=rest), whole._replace(forms=2)]
        else:
            candidates.append(straight._replace(curved=rest))
    return candidates


def _pair(a: Form, b: Form) -> Interaction:
    return Interaction((a.variable, b.variable), tuple(product(a.columns, b.columns)))


def _forms(variable: Variable, columns: list[int], design: Design, X: Floats) -> Iterator[Form]:
    """The simplest first."""
    if variable.factor:
        level = (X[:, columns] @ np.arange(1, len(columns) + 1)).astype(np.int64)
        yield Form(variable, tuple(columns), level, len(columns) + 1)
        return
    # A flag has two cells, and so has a number that mostly takes one value, such as a dose of 0.
    x = X[:, columns[0]]
    values, counts = np.unique(x, return_counts=True)
    two = 2 * counts.max() >= len(x)
    cells = (two & (x != values[counts.argmax()])).astype(np.int64)
    yield Form(variable._replace(quantiles=(), knots=()), (columns[0],), cells, 1 + int(two))
    if len(columns) > 1:
        inner = design.columns[columns[1]].parts[0].knots[1:-1]
        stretches, cells = np.unique(np.searchsorted(inner, x), return_inverse=True)
        yield Form(variable, tuple(columns), cells, len(stretches))


def _needed_rows(outcome: Outcome) -> list[Ints]:
    """Each group of rows that every cell needs some of, the smallest first."""
    if outcome.kind.is_yes_or_no or outcome.kind.has_classes:
        return sorted((np.flatnonzero(outcome.values == each) for each in np.unique(outcome.values)), key=len)
    return [np.flatnonzero(outcome.event) if outcome.kind.has_event else np.arange(len(outcome))]


def _enough(groups: list[Ints], a: Form, b: Form | None = None) -> bool:
    for rows in groups:
        cells, width = a.cells[rows], a.width
        if b is not None:
            cells, width = cells * b.width + b.cells[rows], width * b.width
        if np.bincount(cells, minlength=width).min() < FEWEST:
            return False
    return True
