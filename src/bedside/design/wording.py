"""Phrases that several messages share."""

import pandas as pd

from bedside.core.arrays import Bools
from bedside.core.errors import InputError
from bedside.core.phrases import count_of
from bedside.data import level_text, row_name


def refuse_rows(column: pd.Series, faulty: Bools, fault: str, remedy: str) -> None:
    """If any row is faulty, refuse with the first as the example."""
    if faulty.any():
        row, others = int(faulty.argmax()), int(faulty.sum()) - 1
        more = f" (and {count_of(others, 'more row')})" if others else ""
        example = f"{row_name(column, row)} has '{level_text(column.iloc[row])[:60]}'"
        raise InputError(f"Column '{column.name}' {fault}: {example}{more}. {remedy}")
