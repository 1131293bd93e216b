"""Multiple imputation of new patients' predictors, from each other and never from their outcomes."""

import numpy as np
import pandas as pd

from bedside.core import memory
from bedside.core.arrays import Floats, Ints
from bedside.core.disclosure import Private
from bedside.core.option_names import option
from bedside.core.phrases import count_of, some
from bedside.core.resampling import canonical_order
from bedside.data.levels import Category
from bedside.design.columns import Columns
from bedside.design.design import Design
from bedside.models.multiple.chained import count_copies, imputed_copies
from bedside.models.portable.model import Model
from bedside.models.portable.reading import find_columns, read_for_all
from bedside.models.portable.row_notes import RowNotes
from bedside.study.new_patient_checks import Screened


def imputed_tables(screened: Screened, model: Model, seed: int) -> tuple[list[pd.DataFrame], str]:
    """Completed copies of the table, if it has gaps to impute; and a note on what was done."""
    frame, weights = screened.frame, screened.observed.outcome.weights
    designs = [each.design for each in model.pruned().linear_predictors]
    rows, numbers, categories = _predictors(frame, designs, np.flatnonzero(screened.observed.usable))
    columns = Columns.gather(rows, numbers, categories)
    kept = {name for design in designs for name in _meaningful_gaps(design)}
    gaps = {name: columns.gaps(name) for name in (*numbers, *categories) if name not in kept}
    gaps = {name: own for name, own in gaps.items() if own.any() and not own.all()}
    if not gaps:
        return [], "These patients have no gaps to impute."

    headers = find_columns(frame, list(gaps))
    need = count_copies(columns) * (frame.memory_usage().sum() + columns.matrix.nbytes)
    memory.require(need, "Multiple imputation", f"Leave out {option('missing')}, or some of the rows")

    def completed(copy: Columns) -> pd.DataFrame:
        table = frame.copy()
        for name, header in headers.items():
            if name in numbers:
                table[header] = _with(numbers[name], rows, copy.number(name))
            else:
                codes = _with(categories[name].codes, rows, copy.categories[name].codes)
                table[header] = pd.Categorical.from_codes(codes, pd.Index(categories[name].levels))
        return table

    tables = [completed(copy) for copy in imputed_copies(columns, weights[rows], seed)]
    count = int(np.any(list(gaps.values()), axis=0).sum())
    what = (
        f"gaps in {some(list(gaps))} were imputed {len(tables)} times, by chained equations without the "
        "outcome. Each patient's mean prediction was scored, and the intervals follow Rubin's rules."
    )
    return tables, Private(f"In {count_of(count, 'row')}, {what}", f"In a few rows, {what}", count)


def _predictors(
    frame: pd.DataFrame, designs: list[Design], rows: Ints
) -> tuple[Ints, dict[str, Floats], dict[str, Category]]:
    """The inputs, and those of the rows that can lend their values, in an order that their contents fix."""
    columns = read_for_all(frame, designs, notes := RowNotes(len(frame)))
    numbers, categories = {name: columns.number(name) for name in columns.numbers}, columns.categories
    gaps = [*map(np.isnan, numbers.values()), *(each.codes < 0 for each in categories.values())]
    rows = rows[(~notes.blocked | np.any(gaps, axis=0))[rows]]
    keys = [np.zeros(len(rows)), *(each[rows] for each in numbers.values())]
    return (
        rows[canonical_order(keys, (each.codes[rows] for each in categories.values()))],
        numbers,
        categories,
    )


def _meaningful_gaps(design: Design) -> set[str]:
    """The inputs whose gaps the model has a term for, or that no guess may stand in for."""
    flagged = {part.column for part in design.parts if part.missing}
    filled = {name for name, number in design.numbers.items() if number.fills}
    random = {name for name, category in design.categories.items() if category.random}
    return {
        *(flagged - filled),
        *random,
        *design.strata,
        *(k for part in design.offsets for k in part.inputs),
    }


def _with(values: np.ndarray, rows: Ints, new: np.ndarray) -> np.ndarray:
    values = values.copy()
    values[rows] = new
    return values
