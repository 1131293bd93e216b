"""Cells that are merged over several rows. They show their value in all, but store it in the first."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

from bedside.core.errors import InputError
from bedside.data.levels import level_text

Grid: TypeAlias = list[list[Any]]
Corner: TypeAlias = tuple[int, int]


class Merges:
    def __init__(self, ranges: Iterable[tuple[Corner, Corner]]) -> None:
        # For each row, the columns whose cell comes from a higher row, and that row.
        self._tops: dict[int, dict[int, int]] = {}
        for (top, left), (bottom, _) in ranges:
            for row in range(top + 1, bottom + 1):
                self._tops.setdefault(row, {})[left] = top

    def fill_down(self, rows: Grid) -> None:
        """A row with no cell of its own stays empty: it only makes the one above it taller."""
        for number, tops in sorted(self._tops.items()):
            if number < len(rows) and self._own(rows, number):
                for column, top in tops.items():
                    if column < len(rows[top]):
                        rows[number][column] = rows[top][column]

    def names(self, rows: Grid, header: int) -> tuple[list[str], int]:
        """The names in a header that may be several rows tall, and the row under it."""
        first, end = min(self._tops.get(header, {}).values(), default=header), header + 1
        while end < len(rows) and any(top <= header for top in self._tops.get(end, {}).values()):
            end += 1
        if end - first > 3:  # a cell beside the table, and not a name
            first, end = header, header + 1
        parts = [
            [text for cell in cells if (text := level_text(cell)).strip()]
            for cells in zip(*rows[first:end], strict=True)
        ]
        # A heading that spans columns gives way to the names under it. One that does not has units under it.
        is_under = [top == "" and bool(texts) for top, texts in zip(rows[first], parts, strict=True)]
        names, full_names, heading = [], [], ""
        for place, texts in enumerate(parts):
            heading = level_text(rows[first][place]) or heading
            is_grouped = end - first > 1 and any(is_under[place : place + 2])
            names.append(texts[-1 if is_grouped else 0] if texts else "")
            full_names.append(f"{heading} {names[-1]}" if is_grouped and heading != names[-1] else names[-1])
        counts = Counter(names)
        return [full if counts[name] > 1 else name for name, full in zip(names, full_names, strict=True)], end

    def join_patients(self, rows: Grid, names: list[str], start: int) -> None:
        """Rows that share most of their cells, with a number among them, are one patient and not one site."""
        for number, tops in sorted(self._tops.items()):
            if not start < number < len(rows):
                continue
            row, top = rows[number], max(tops.values())
            shared = [rows[top][column] for column in tops if column < len(row)]
            has_number = any(not isinstance(cell, str) for cell in shared)
            if top < start or not has_number or len(shared) <= sum(map(bool, names)) / 2:
                continue
            for column in self._own(rows, number):
                if rows[top][column] not in ("", row[column]):
                    raise InputError(
                        f"Rows {top + 1} and {number + 1} are merged as one patient, but '{names[column]}' "
                        f"has both '{level_text(rows[top][column])}' and '{level_text(row[column])}'. Keep "
                        "one. If they are separate visits or patients, unmerge them and fill in each row."
                    )
                rows[top][column] = row[column]
            rows[number] = [""] * len(row)

    def _own(self, rows: Grid, number: int) -> list[int]:
        return [c for c, cell in enumerate(rows[number]) if cell != "" and c not in self._tops[number]]
