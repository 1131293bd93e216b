"""The levels of a category: how they are spelt, merged, ordered and matched."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bedside.core.arrays import Ints
from bedside.data.numerals import EXACT_LIMIT, MISSING
from bedside.data.origin import level_codes
from bedside.data.spellings import as_numerals, is_zero_led

TEXT = pd.StringDtype(na_value=np.nan)  # "str" from pandas 3 on; before, that makes a gap the word "nan"
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_NO_INVISIBLE = str.maketrans("", "", INVISIBLE)
_TRUTH_VALUES = {"false": 0.0, "true": 1.0}
_OTHER_STAGE = re.compile(r"(i|iii|iv)([a-d][1-3]?)?|ii[a-d][1-3]?", re.IGNORECASE)


class Category(NamedTuple):
    codes: Ints  # −1 is a gap; they may be as narrow as a byte
    levels: tuple[str, ...]

    def take(self, rows: Ints) -> Self:
        return type(self)(self.codes.take(rows), self.levels)


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def as_category(column: pd.Series) -> Category:
    """The values that occur, in their stored order; numbers in increasing order."""
    if is_category(column) and level_counts(column.array).all():
        codes, values = column.array.codes, column.array.categories
    else:
        codes, values = pd.factorize(column, sort=True)
    return Category(codes, tuple(map(level_text, values.tolist())))


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NO_INVISIBLE))
    return " ".join(text.split())


def level_text(value: object) -> str:
    """A value as the name of a level: 1.0 is "1", and True is "true"."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < EXACT_LIMIT:
        return str(int(value))
    return str(value)


def level_key(text: str) -> str:
    """What all the spellings of one level have in common."""
    text = unicodedata.normalize("NFKC", tidy(text)).removesuffix(".")
    key = text.casefold()
    is_genotype = len(key) == 2 and key[0] == key[1]  # AA, Aa and aa are three
    return text if is_genotype else key


def _key_among(texts: Iterable[str]) -> Callable[[str], str]:
    """Beside other Roman numerals, II and ii are one stage and no genotypes."""
    return _stage_key if any(map(_OTHER_STAGE.fullmatch, texts)) else level_key


def _stage_key(text: str) -> str:
    return "ii" if (key := level_key(text)).casefold() == "ii" else key


def alphabetical(text: str) -> tuple[str, str]:
    return text.casefold(), text


def merge_spellings(category: pd.Categorical, *, sort: bool) -> pd.Categorical:
    """Text levels, one for each key and spelt in its commonest way; words for a gap become missing."""
    given = category.categories.tolist()
    codes, levels = _merged(category.codes, given, sort)
    if levels == given and category.categories.dtype == TEXT:
        return category
    return _categorical(codes, levels, category.ordered)


def category_of(codes: Ints, texts: list[str]) -> pd.Categorical:
    """The same, in alphabetical order, for rows that each have their text's place."""
    return _categorical(*_merged(codes, texts, sort=True), ordered=False)


def _categorical(codes: Ints, levels: list[str], ordered: bool) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=TEXT), ordered, validate=False)


def _merged(codes: Ints, given: Sequence[object], sort: bool) -> tuple[Ints, list[str]]:
    texts = [tidy(level_text(level)) for level in given]
    key_of = _key_among(texts)
    keys = [None if text in MISSING else key_of(text) for text in texts]
    spelling = {key: text for key, text in zip(keys, texts, strict=True) if key is not None}
    if len(spelling) < len(keys) - keys.count(None):
        counts = pd.Series(_counts(codes, len(given)))
        totals = counts.groupby(np.array(texts, dtype=object)).sum()
        # The commonest comes last and wins. In a tie, "Yes" beats "yes", which beats "YES".
        for text, _ in sorted(
            totals.items(), key=lambda item: (item[1], -len(item[0]), item[0].istitle(), item[0])
        ):
            if text not in MISSING:
                spelling[key_of(text)] = text
    if spelling.keys() <= _TRUTH_VALUES.keys():
        spelling = {key: key for key in spelling}
    levels = sorted(spelling.values(), key=alphabetical) if sort else list(spelling.values())
    places = {level: place for place, level in enumerate(levels)}
    recode = np.array([-1 if key is None else places[spelling[key]] for key in keys] + [-1])
    return recode.astype(np.min_scalar_type(-1 - len(levels))).take(codes), levels


def level_counts(category: pd.Categorical) -> Ints:
    """How many rows have each of a category's levels."""
    return _counts(category.codes, len(category.categories))


def _counts(codes: Ints, levels: int) -> Ints:
    return np.bincount(codes.astype(np.intp) + 1, minlength=levels + 1)[1:]


def has_stored_order(column: pd.Series) -> bool:
    """Whether somebody chose the order of a category's levels.

    An alphabetical order counts only if it is marked as ordered: R and pandas give it to any text.
    """
    if not is_category(column):
        return False
    levels = column.cat.categories.tolist()
    if column.cat.ordered:
        return True
    values = [_value(level) for level in levels]
    if None not in values:
        return bool(pd.Index(values).is_monotonic_increasing)
    return levels not in (sorted(levels), sorted(levels, key=alphabetical))


def match_levels(column: pd.Series, levels: Sequence[str]) -> Ints:
    """Each row's place among `levels`: −1 where it is missing, −2 where it matches none.

    A cell matches by spelling, whatever its case; else by value (1.0, 01, true); else by its stored code.
    """
    is_text = is_category(column)
    if is_text and level_counts(column.array).all():
        codes, cells = column.array.codes, column.array.categories.tolist()
    else:
        codes, found = pd.factorize(column)
        cells = found.tolist()
    key_of = _key_among([*levels, *map(str, cells if is_text else ())])
    by_text, by_key, by_value = _places_by(tuple(levels), key_of)
    code_of = {key_of(level): code for code, level in level_codes(column).items()}

    def place_of(cell: object) -> int:
        key = key_of(text := level_text(cell))
        value = code_of.get(key, _value(key))
        # A cell read as a number has lost its spelling: 1 may have been typed as 01.
        if key in by_key and (is_text or value is None):
            return by_text.get(text, by_key[key])
        if value is None or value not in by_value:
            return by_key.get(key, -2)
        place = by_value[value]
        # 042 is not 0042. A spreadsheet may have made 42 of either, so that still matches.
        is_another_code = is_text and place >= 0 and is_zero_led(text) and is_zero_led(levels[place])
        return -2 if is_another_code else place

    places: Ints = np.array([*map(place_of, cells), -1], dtype=np.intp)[codes]
    return places


@lru_cache(maxsize=256)  # a model's levels are matched again for each patient
def _places_by(
    levels: tuple[str, ...], key_of: Callable[[str], str]
) -> tuple[dict[str, int], dict[str, int], dict[float, int]]:
    """By text, by key and by value."""
    by_text = {level: place for place, level in enumerate(levels)}
    by_value: dict[float, int] = {}
    for place, level in enumerate(levels):
        if (value := _value(level)) is not None:
            by_value[value] = -2 if value in by_value else place
    return by_text, {key_of(level): place for level, place in by_text.items()}, by_value


def _value(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        # 5%, 08:00 and 7 days are read as numbers, so a level that was made of one must still match it.
        respelt = as_numerals([text]) if text[:1].isdigit() else None
        if respelt and respelt.unit:
            return _value(respelt.numerals[0] or "")
        return _TRUTH_VALUES.get(text.casefold())
    return value if abs(value) < EXACT_LIMIT else None
