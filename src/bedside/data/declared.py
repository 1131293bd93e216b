"""What the user says of a table's cells: codes that mean missing, and values to read at their limit."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Self

from bedside.core.errors import InputError, did_you_mean
from bedside.core.option_names import option
from bedside.core.settings import na_texts
from bedside.data.identifiers import identified_by
from bedside.data.levels import level_key, tidy


class Declared(NamedTuple):
    """By the columns' own names."""

    na: Mapping[str, tuple[str, ...]]
    at_limit: Collection[str] = ()
    categories: Collection[str] = ()  # known to be categories, so 5%, ? and 01 stay the levels that they are

    @classmethod
    def of(cls, columns: Collection[str], na: object = (), at_limit: str | Iterable[str] = ()) -> Self:
        """From options as a user gives them. A code alone is for every column but an identifier."""
        limited = [at_limit] if isinstance(at_limit, str) else list(at_limit)
        require_columns("at_limit", limited, columns)
        codes: dict[str, tuple[str, ...]] = {}
        for text in na_texts(na):
            names, code = _split(text, columns)
            codes |= {name: (*codes.get(name, ()), tidy(code)) for name in names}
        return cls(codes, limited)

    def joined(self, other: Self, columns: Iterable[str]) -> Self:
        """With a saved model's too, whose names may differ from these columns' in letter case."""
        header = {level_key(name): name for name in columns} | {name: name for name in columns}

        def here(name: str) -> str:
            return header.get(name) or header.get(level_key(name), name)

        na = {**self.na, **{here(k): (*self.na.get(here(k), ()), *codes) for k, codes in other.na.items()}}
        return type(self)(na, {*self.at_limit, *map(here, other.at_limit)}, set(map(here, other.categories)))


def require_columns(setting: str, names: Iterable[str], columns: Collection[str]) -> None:
    for name in names:
        if name not in columns:
            raise InputError(
                f"{option(setting)} must name a column. The table has no column "
                f"'{name}'.{did_you_mean(name, columns)}"
            )


def _split(text: str, columns: Collection[str]) -> tuple[Collection[str], str]:
    """A name may hold = as well as a code, as in >=90."""
    for place, character in enumerate(text):
        if character == "=" and (name := tidy(text[:place])) in columns:
            return [name], text[place + 1 :]
    name, mark, _ = text.partition("=")
    if mark and name.strip("<>! "):
        require_columns("na", [name], columns)
    # Among hundreds of patients' numbers, one is 99.
    return [name for name in columns if identified_by(name) not in ("patient", "record")], text
