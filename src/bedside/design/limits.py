"""Sizes past which bedside refuses at once, before it allocates anything."""

from bedside.core.errors import InputError

MAX_NESTING = 30  # brackets within brackets
MAX_INTERACTION = 8  # predictors multiplied in one term
MAX_KNOTS = 50
MAX_LEVELS = 20_000  # in one category, after pooling
MAX_ORDINAL_LEVELS = 200
MAX_CLASSES = 30
MAX_COLUMNS = 1_000_000
MAX_ROWS = 50_000_000


def require_size(rows: int, columns: int) -> None:
    """Refuse a design that is too large to describe. Whether it fits in memory is judged later."""
    if rows > MAX_ROWS:
        raise InputError(f"The table has {rows:,} rows, and the limit is {MAX_ROWS:,}. Fit a sample of them.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The formula makes {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use fewer interactions, or pool rare levels with factor(x, min=…)."
        )
