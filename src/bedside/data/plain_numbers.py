"""Columns of text that hold only plain numbers, as most do. Many short ones are read in one pass."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bedside.core.arrays import Bools
from bedside.core.threads import in_threads
from bedside.data.numerals import EXACT_LIMIT, GAPS, THOUSANDS, narrowed

_PLAIN = r"^[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?$"  # 042 may be a code
_CELLS = 1_000_000  # in one pass


class Plain(NamedTuple):
    values: NDArray[Any]
    mark: str  # "." if it shows decimal points, "?" if all its points could mark thousands, or else ""


def plain_numbers(columns: Mapping[str, pa.ChunkedArray]) -> dict[str, Plain]:
    """Those of these equally long columns in which every cell is a plain number or a gap."""
    texts = list(columns.values())
    if not texts or not len(texts[0]):
        return {}
    width = max(1, _CELLS // len(texts[0]))
    passes = [texts[start : start + width] for start in range(0, len(texts), width)]
    found = chain.from_iterable(in_threads(_read_together, passes))
    return {name: plain for name, plain in zip(columns, found, strict=True) if plain}


def _read_together(columns: list[pa.ChunkedArray]) -> list[Plain | None]:
    """Each spelling is read once."""
    kind = columns[0].type
    cells = [chunk for each in columns for chunk in (each if each.type == kind else each.cast(kind)).chunks]
    encoded = pc.dictionary_encode(pa.chunked_array(cells), null_encoding="encode").combine_chunks()
    spellings, places = encoded.dictionary.fill_null(""), encoded.indices.to_numpy().reshape(len(columns), -1)

    def have(chosen: Bools) -> Bools:
        """For each column, whether it has any of these spellings."""
        if len(columns) == 1 or not chosen.any():
            return np.full(len(columns), chosen.any())
        return np.asarray(chosen[places].any(axis=1))

    is_number = pc.match_substring_regex(spellings, _PLAIN)
    values = np.array(pc.if_else(is_number, spellings, None).cast(pa.float64()), dtype=np.float64)
    is_odd = ~(values < EXACT_LIMIT)
    is_odd[is_odd] = ~np.array(pc.is_in(spellings.filter(is_odd), GAPS), dtype=bool)
    has_point = np.array(pc.match_substring(spellings, "."), dtype=bool) & ~np.isnan(values)
    is_doubtful = has_point & (pc.binary_length(spellings).to_numpy() <= len("-123.456"))
    is_doubtful[is_doubtful] = pc.match_substring_regex(spellings.filter(is_doubtful), f"^{THOUSANDS}$")
    marks = np.select([have(has_point & ~is_doubtful), have(is_doubtful)], [".", "?"], "").tolist()
    return [
        None if is_faulty else Plain(narrowed(values.take(own)), mark)
        for own, is_faulty, mark in zip(places, have(is_odd), marks, strict=True)
    ]
