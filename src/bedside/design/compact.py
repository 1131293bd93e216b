"""A design's matrix in sparse form, where most of its columns are the flags of codes."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from bedside.core.arrays import Floats
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.design import Design, Encoded

MANY_LEVELS = 30  # from which a category's flags are mostly 0
MANY_FLAGS = 100  # in all; fewer are quicker to handle whole


def is_sparse(flags: int, columns: int) -> bool:
    """Given how many of the columns are flags of categories with `MANY_LEVELS`."""
    return flags >= max(MANY_FLAGS, columns / 2)


def code_flags(design: Design) -> dict[str, list[int]]:
    """The positions of each long category's flags; none unless they make the design sparse."""
    long = {name for name, category in design.categories.items() if len(category.levels) >= MANY_LEVELS}
    flags = defaultdict(list)
    for j, column in enumerate(design.columns if long and not design.scores_gaps else ()):
        part, *others = column.parts
        if part.column in long and part.level is not None and not (others or part.centre):
            flags[part.column].append(j)
    return flags if is_sparse(sum(map(len, flags.values())), len(design.columns)) else {}


def encode_compactly(design: Design, rows: Cohort | Columns) -> Encoded:
    """As `design.encode`, but X is a SciPy array by columns if the design is sparse."""
    if not (flags := code_flags(design)):
        return design.encode(rows)
    columns = rows.columns if isinstance(rows, Cohort) else rows
    listed = np.concatenate(list(flags.values()))
    others = np.setdiff1d(np.arange(len(design.columns)), listed)
    rest = design.with_columns(design.columns[j] for j in others).encode(columns)
    blocks = [sparse.csc_array(rest.X)]
    for name, positions in flags.items():
        levels = design.categories[name].places([str(design.columns[j].parts[0].level) for j in positions])
        batches = [read.flags(name, levels[:-1]) for _, read in design.batches(columns)]
        blocks.append(sparse.vstack(batches).tocsc())
    X = sparse.hstack(blocks, format="csc")[:, np.argsort(np.r_[others, listed])]
    rest.scorable[X.indices[~np.isfinite(X.data)]] = False
    return rest._replace(X=X)


def written_out(X: Floats) -> Floats:
    """A few columns of a matrix that may be sparse, as an ordinary one."""
    return np.asarray(X.toarray()) if sparse.issparse(X) else X  # type: ignore[attr-defined]
