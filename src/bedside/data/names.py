"""Columns' names: the words in them, and how a formula must spell them."""

import re
from functools import cache

# Any letter, with the combining marks that many scripts need; no punctuation and no space.
LETTER = r"[^\x00-\x2d/:-@\[-^`{-\xa9×÷\u2000-\u200b\u2010-\u206f\u2190-\u22ff\s]"
NUMBER = r"(?:[0-9]++\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN_NAME = re.compile(rf"(?!({NUMBER}|\.)\Z){LETTER}+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")


@cache
def words_of(name: object) -> str:
    """A name in lower-case words: `AdmitDate`, `admit_date` and `ADMIT.DATE` are all "admit date"."""
    return " ".join(_WORD.findall(str(name))).lower()


def quote_name(name: object) -> str:
    """A column's name as a formula must spell it."""
    text = str(name)
    return text if _PLAIN_NAME.fullmatch(text) else "`" + text.replace("`", "``") + "`"
