"""The memory that a study will take, estimated before any fit. `benchmarks.memory` checks the figures."""

from collections.abc import Sequence

import numpy as np

from bedside import families
from bedside.core import memory, parallel, startup
from bedside.core.phrases import count_of
from bedside.core.progress import log
from bedside.design.cohort import Cohort, count_columns
from bedside.design.compact import MANY_LEVELS, is_sparse
from bedside.models.multiple.chained import count_copies
from bedside.models.smooth.shapes import MOST_CURVES
from bedside.study.candidates import Candidate

# In numbers of 8 bytes.
COPIES = 4.8  # of the design, at the peak of a fit
CURVE = 4  # the columns that the smooth model adds for a number
SQUARES = 10  # matrices with a row and a column for each parameter
FOR_A_ROW = 30  # and linear predictor
FOR_A_LEVEL = 6  # of the outcome, in each row
FOR_A_CODE = 12  # the dense columns that a sparse category is worth
FOR_A_COLUMN = 1500  # along a path
STACKED = 0.45  # of a row's need, for each imputed copy in a stack
INTERPRETER = 30_000_000  # a worker that is not forked


def budget(cohort: Cohort, candidates: Sequence[Candidate]) -> None:
    """Use no more workers than the memory allows, and refuse a study that one process cannot hold."""
    need = max(bytes_needed(cohort, each) for each in candidates)
    columns = count_columns(cohort.terms, _widths(cohort))
    memory.require(
        need,
        f"A study of {len(cohort):,} rows and {columns:,} design columns",
        "Use fewer rows, predictors or interactions, pool rare levels with factor(x, min=…)",
    )
    each = memory.LEEWAY * need + 8 * INTERPRETER * (not startup.may_fork)
    if (most := max(1, int(memory.room().free / each))) < parallel.count():
        log.info("Using %s, since each needs about %s of memory.", count_of(most, "core"), memory.size(need))
        parallel.at_most(most)


def bytes_needed(cohort: Cohort, candidate: Candidate) -> float:
    """By one process at its peak, beyond the table and the cohort."""
    rows, widths, levels = len(cohort), _widths(cohort), cohort.response.levels
    columns = stored = count_columns(cohort.terms, widths)
    parts = len(families.family(candidate.family or cohort.family).parts(levels)) or 1
    if candidate.is_tuned:
        codes = [
            term for term in cohort.terms if len(term) == 1 and widths.get(term[0].column, 0) >= MANY_LEVELS
        ]
        if is_sparse(flags := count_columns(codes, widths), columns):
            stored += FOR_A_CODE * len(codes) - flags
        fixed = FOR_A_COLUMN * columns * parts
    else:
        if candidate.method == "smooth":
            stored += CURVE * min(_count_measurements(cohort), MOST_CURVES)
        fixed = SQUARES * (stored * parts) ** 2 * (candidate.penalty is not None)
    for_a_row = COPIES * stored + FOR_A_ROW * parts + FOR_A_LEVEL * len(levels)
    if cohort.missing == "multiple" and candidate.penalty:
        for_a_row = _with_copies(cohort, for_a_row, stacked=candidate.is_penalized)
    return 8.0 * (rows * for_a_row + fixed)


def _widths(cohort: Cohort) -> dict[str, int]:
    """How many levels each category keeps, once the rare ones are pooled."""
    least = {v.column: max(v.min_rows, cohort.min_cell) for term in cohort.terms for v in term if v.factor}
    sizes = {name: np.bincount(own.codes + 1)[1:] for name, own in cohort.columns.categories.items()}
    return {name: max(1, int(np.count_nonzero(sizes[name] >= rows))) for name, rows in least.items()}


def _count_measurements(cohort: Cohort) -> int:
    """The numbers that are not flags or grades, judged by some of the rows."""
    return sum(len(np.unique(values)) > 10 for values in cohort.columns.matrix[:, :: len(cohort) // 500 + 1])


def _with_copies(cohort: Cohort, for_a_row: float, stacked: bool) -> float:
    """A penalized model is fitted to all the imputed copies at once, and another to each in turn."""
    columns = cohort.columns
    if not any(columns.gaps(name).any() for name in (*columns.numbers, *columns.categories)):
        return for_a_row
    copies = count_copies(columns)
    return copies * len(columns.numbers) + for_a_row * (STACKED * copies if stacked else 1)
