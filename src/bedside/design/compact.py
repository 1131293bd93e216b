"""A design's matrix in sparse form, where most of its columns are the flags of codes."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from bedside.core.arrays import Floats, Ints
from bedside.design.design import Design, Encoded, Rows
from bedside.design.learn_imputer import MOST_LEVELS

MANY_LEVELS = 30  # from which a category's flags are mostly 0
MANY_FLAGS = 100  # in all; fewer are quicker to handle whole
COMMON = 0.01  # the share of the rows that a common level has
DRAWS = 20  # for one gap. They weaken the levels' effects by about the share of gaps, over this number
_GOLDEN = (5**0.5 - 1) / 2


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


def encode_compactly(design: Design, rows: Rows, exact: bool = False) -> Encoded:
    """As `design.encode`, but X is a SciPy array by columns if the design is sparse.

    Unless it must be `exact`, a gap among very many levels is spread over a sample of them.
    """
    if not (flags := code_flags(design)):
        return design.encode(rows)
    listed = np.concatenate(list(flags.values()))
    others = np.setdiff1d(np.arange(len(design.columns)), listed)
    rest = design.with_columns(design.columns[j] for j in others).encode(rows)
    blocks = [sparse.csc_array(rest.X)]
    for name, positions in flags.items():
        levels = design.categories[name].places([str(design.columns[j].parts[0].level) for j in positions])
        found = (read.levels(name) for _, read in design.batches(rows))
        batches = [_flags(*each, exact or design.categories[name].random)[:, levels[:-1]] for each in found]
        blocks.append(sparse.vstack(batches).tocsc())
    X = sparse.hstack(blocks, format="csc")[:, np.argsort(np.r_[others, listed])]
    rest.scorable[X.indices[~np.isfinite(X.data)]] = False
    return rest._replace(X=X)


def _flags(places: Ints, chances: Floats, exact: bool) -> sparse.csr_array:
    """Of every level, for rows at these places. Those at −1 have the chances."""
    known, lacking = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
    if exact or chances.shape[1] <= MOST_LEVELS or not len(lacking):
        row, level = np.nonzero(chances)
        values = chances[row, level]
    else:  # a systematic sample, from a start that differs by row, so that each level keeps its share
        row, values = np.repeat(np.arange(len(lacking)), DRAWS), np.full(len(lacking) * DRAWS, 1 / DRAWS)
        quantiles = (np.arange(len(row)) % DRAWS + (lacking[row] + 1) * _GOLDEN % 1) / DRAWS
        level = np.searchsorted(np.cumsum(chances[0])[:-1], quantiles)
    cells = np.r_[known, lacking[row]], np.r_[places[known], level]
    return sparse.csr_array((np.r_[np.ones(len(known)), values], cells), (len(places), chances.shape[1]))


def written_out(X: Floats) -> Floats:
    """A few columns of a matrix that may be sparse, as an ordinary one."""
    return np.asarray(X.toarray()) if sparse.issparse(X) else X  # type: ignore[attr-defined]


def deviations(X: Floats, weights: Floats) -> Floats:
    """The standard deviation of each column of a matrix that may be sparse."""
    share = weights / weights.sum()
    mean = share @ X
    variance = share @ X**2 - mean**2 if sparse.issparse(X) else share @ (X - mean) ** 2
    return np.asarray(np.sqrt(np.maximum(variance, 0)))


def without_rare_codes(design: Design) -> Design:
    """For work that needs a dense matrix. A sparse design keeps only the flags of its common levels."""
    rare = set()
    for name, positions in code_flags(design).items():
        share = dict(zip(design.categories[name].levels, design.categories[name].shares, strict=True))
        rare |= {j for j in positions if share[str(design.columns[j].parts[0].level)] < COMMON}
    return design.with_columns(column for j, column in enumerate(design.columns) if j not in rare)


def times(X: Floats, coef: Floats) -> Floats:
    """X @ coef, but not by BLAS: it rounds the last rows differently, which breaks ties between patients."""
    return np.asarray(X @ coef if sparse.issparse(X) else np.einsum("ij,j->i", X, coef))
