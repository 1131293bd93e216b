"""Numbers as people type them: decimal points or commas, thousands marks, and the words for a gap."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bedside.core.arrays import Floats

# Neither "None" nor "Na" is here: one is a grade of risk, the other sodium.
MISSING = frozenset(
    {"", ".", "NA", "na", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "Nan", "NULL", "null", "Null", "<NA>"}
    | {"#N/A", "#n/a", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"}
)
GAPS = pa.array(sorted(MISSING))
# From here on a float cannot tell neighbouring whole numbers apart.
EXACT_LIMIT = 2**53

_GROUP_MARKS = {".": ", '’\u00a0\u202f", ",": ". '’\u00a0\u202f"}
_SPELLING = {
    mark: rf"[-+−]?(([0-9]+|[1-9][0-9]{{0,2}}([{groups}][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
    r"([eE][-+]?[0-9]+)?|[-+]?(Inf|inf|INF|Infinity)"
    for mark, groups in _GROUP_MARKS.items()
}
_NUMERAL = re.compile("|".join(_SPELLING.values()))
THOUSANDS = r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def is_numeral(text: str) -> bool:
    return _NUMERAL.fullmatch(text) is not None


def reads_two_ways(text: str) -> bool:
    """Whether the mark could be a decimal or a thousands mark, as in 1,234."""
    return re.fullmatch(THOUSANDS, text) is not None


def narrowed(values: Floats) -> NDArray[Any]:
    """Integers if all the values are whole, so that every format gives the same."""
    if len(values) and not values[0].is_integer():
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    return whole if np.array_equal(whole, values) and whole.max(initial=0) < EXACT_LIMIT else values


def readings_of(texts: pa.Array) -> Iterator[tuple[str, Floats]]:
    """Each decimal mark under which every text is a number, with those numbers; NaN for nulls."""
    if len(texts) and not is_numeral(texts[0].as_py() or "0"):
        return
    for mark, spelling in _SPELLING.items():
        if pc.all(pc.match_substring_regex(texts, f"^({spelling})$"), min_count=0).as_py():
            plain = pc.replace_substring_regex(texts, f"[{_GROUP_MARKS[mark]}]", "")
            plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "−", "-")
            yield mark, np.asarray(plain.cast(pa.float64()), dtype=np.float64)
