"""Table 1 as a paper prints it."""

from typing import Any

import numpy as np
import pandas as pd

from bedside.core.numbers import p_value
from bedside.data.table_one.differences import FISHER, FISHER_SIMULATED
from bedside.data.table_one.summary import EVERYONE

_SUMMARIES = {"median": "median [quartiles]", "mean": "mean (SD)", "count": "n (% of known values)"}
_YES_OR_NO = (["no", "yes"], ["false", "true"], ["0", "1"])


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
    variables: dict[str, list[dict[str, Any]]] = {}
    for record in described.to_dict("records"):
        variables.setdefault(record["variable"], []).append(record)
    lines = [line for records in variables.values() for line in _lines(records, len(headings), indent)]
    table = pd.DataFrame(lines, columns=["Characteristic", *headings, "SMD", "p"], dtype="str")
    return table if by else table.iloc[:, :-2]


def table_one_notes(described: pd.DataFrame) -> list[str]:
    """The footnotes: what the cells show, which tests were used, and what was left out."""
    notes = [f"Values are {' or '.join(_SUMMARIES[kind] for kind in described['summary'].unique())}."]
    tested = described.dropna(subset="test").drop_duplicates("variable")
    if len(tested):
        pairs = ", averaged over pairs of groups" if described["group"].nunique() > 3 else ""
        notes.append(f"SMD is the absolute standardized difference{pairs}.")
        tests = [
            f"{test} for {', '.join(labels)}"
            if test in (FISHER, FISHER_SIMULATED) and len(labels) <= 10
            else test
            for test, labels in tested.groupby("test")["label"]
        ]
        notes.append(f"Tests: {'; '.join(tests)}.")
    return [*notes, *described.attrs.get("notes", [])]


def _lines(records: list[dict[str, Any]], groups: int, indent: str) -> list[list[str]]:
    first = records[0]
    label = first["label"]
    comparison = [_number(first["smd"], 2), p_value(first["p"])]
    if first["summary"] != "count":
        decimals = _decimals(first)
        lines = [[label, *(_quantity(record, decimals) for record in records), *comparison]]
    else:
        cells: dict[str, list[str]] = {}
        for record in records:
            share = "" if np.isnan(record["percent"]) else f" ({record['percent']:.1f})"
            cells.setdefault(record["level"], []).append(f"{record['count']:,}{share}")
        levels = sorted(cells, key=str.casefold)
        if [level.casefold() for level in levels] in _YES_OR_NO:
            lines = [[f"{label} = 1" if levels[1] == "1" else label, *cells[levels[1]], *comparison]]
        else:
            lines = [[label, *[""] * groups, *comparison]]
            lines += [[indent + level, *row, "", ""] for level, row in cells.items()]
    if first["missing"]:
        lines.append(
            [indent + "(missing)", *(f"{record['missing']:,}" for record in records[:groups]), "", ""]
        )
    return lines


def _decimals(overall: dict[str, Any]) -> int:
    """Enough for two digits of the variable's spread."""
    spread = overall["sd"] if overall["summary"] == "mean" else overall["q3"] - overall["q1"] or overall["sd"]
    if not spread > 0:
        spread = abs(overall["mean"]) or 1
    return max(1 - int(np.floor(np.log10(spread))), 0 if spread >= 100 else 1)


def _quantity(record: dict[str, Any], decimals: int) -> str:
    if not record["count"]:
        return "–"
    median, q1, q3, mean, sd = (
        _number(record[key], decimals) for key in ("median", "q1", "q3", "mean", "sd")
    )
    return f"{mean} ({sd or '–'})" if record["summary"] == "mean" else f"{median} [{q1}, {q3}]"


def _number(value: float, decimals: int) -> str:
    return "" if np.isnan(value) else f"{value:z.{decimals}f}".replace("inf", "∞")
