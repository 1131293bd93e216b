"""Table 1 as a paper prints it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bedside.core.numbers import p_value
from bedside.data.levels import TEXT
from bedside.data.table_one.differences import FISHER, FISHER_SIMULATED
from bedside.data.table_one.layout import EVERYONE, MISSING, Record, is_yes_or_no, variables

_SUMMARIES = {"median": "median [quartiles]", "mean": "mean (SD)", "count": "n (% of known values)"}
HIDDEN = "*"


def format_table_one(described: pd.DataFrame, typeset: bool = False) -> pd.DataFrame:
    """The result of `describe` as rounded text. In the first column, levels are indented.

    If `typeset`, the spaces are ones that neither a browser nor a word processor will drop or break at.
    """
    indent, equals = ("\u2003", "\u00a0=\u00a0") if typeset else ("  ", " = ")
    by = described.attrs.get("by")
    sizes = described.drop_duplicates("group")
    headings = [
        f"{'Overall' if group == EVERYONE else f'{by}: {group}'} (n{equals}{rows:,})"
        for group, rows in zip(sizes["group"], sizes["rows"], strict=True)
    ]
    lines = [
        line
        for records in variables(described).values()
        for line in _lines(records, len(headings), indent, described.attrs)
    ]
    table = pd.DataFrame(lines, columns=["Characteristic", *headings, "SMD", "p"], dtype=TEXT)
    return table if by else table.iloc[:, :-2]


def table_one_notes(described: pd.DataFrame) -> list[str]:
    """The footnotes: what the cells show, which tests were used, and what was left out."""
    notes = [f"Values are {' or '.join(_SUMMARIES[kind] for kind in described['summary'].unique())}."]
    tested = described.dropna(subset="test").drop_duplicates("variable")
    if len(tested):
        pairs = (
            ", averaged over pairs of groups"
            if described.loc[described["group"] != EVERYONE, "group"].nunique() > 2
            else ""
        )
        notes.append(f"SMD is the absolute standardized difference{pairs}.")
        tests = [
            f"{test} for {', '.join(labels)}"
            if test in (FISHER, FISHER_SIMULATED) and len(labels) <= 10
            else test
            for test, labels in tested.groupby("test")["label"]
        ]
        notes.append(f"Tests: {'; '.join(tests)}.")
    if (least := described.attrs.get("min_cell")) and (
        format_table_one(described).iloc[:, 1:].map(lambda cell: HIDDEN in cell)
    ).any(axis=None):
        notes.append(hidden_note(least))
    return [*notes, *described.attrs.get("notes", [])]


def hidden_note(least: int) -> str:
    return f"{HIDDEN} Hidden, so that nothing is shown, or can be worked out, of fewer than {least} patients."


def _lines(records: list[Record], groups: int, indent: str, attrs: Mapping[str, Any]) -> list[list[str]]:
    first = records[0]
    label = first["label"]
    comparison = [_number(first["smd"], 2), p_value(first["p"])]

    def count(record: Record, key: str, level: str) -> str:
        if not np.isnan(record[key]):
            return f"{record[key]:,.0f}"
        is_few = record["group"] == EVERYONE and (record["variable"], level) in attrs["few"]
        return f"<{attrs['min_cell']}" if is_few else HIDDEN

    if first["summary"] != "count":
        decimals = _decimals(first)
        lines = [[label, *(_quantity(record, decimals) for record in records), *comparison]]
    else:
        cells: dict[str, list[str]] = {}
        for record in records:
            share = "" if np.isnan(record["percent"]) else f" ({record['percent']:.1f})"
            cells.setdefault(record["level"], []).append(count(record, "count", record["level"]) + share)
        if is_yes_or_no(cells):
            yes = max(cells, key=str.casefold)
            lines = [[f"{label} = 1" if yes == "1" else label, *cells[yes], *comparison]]
        else:
            lines = [[label, *[""] * groups, *comparison]]
            lines += [[indent + level, *row, "", ""] for level, row in cells.items()]
    if first["missing"]:
        lines.append(
            [indent + MISSING, *(count(record, "missing", MISSING) for record in records[:groups]), "", ""]
        )
    return lines


def _decimals(overall: Record) -> int:
    """Enough for two digits of the variable's spread."""
    spread = overall["sd"] if overall["summary"] == "mean" else overall["q3"] - overall["q1"]
    spread = next(size for size in (spread, overall["sd"], abs(overall["mean"]), 1) if size > 0)
    return max(1 - int(np.floor(np.log10(spread))), 0 if spread >= 100 else 1)


def _quantity(record: Record, decimals: int) -> str:
    if not record["count"]:
        return "–"
    median, q1, q3, mean, sd = (
        _number(record[key], decimals) for key in ("median", "q1", "q3", "mean", "sd")
    )
    if not mean:
        return HIDDEN
    if record["summary"] == "mean":
        return f"{mean} ({sd or '–'})"
    return f"{median} [{q1}, {q3}]" if q1 else f"{median} [{HIDDEN}]"


def _number(value: float, decimals: int) -> str:
    return "" if np.isnan(value) else f"{value:z.{decimals}f}".replace("inf", "∞")
