"""What an .xlsx sheet knows beyond its values: number formats, hidden rows and uncalculated formulas.

openpyxl gives these only by building every cell, twice for formulas. One pass over the XML is far quicker.
"""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TypeAlias
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

from bedside.data.cleaning import cell_text

# From a stored number to the text that means what the sheet shows; None if the number does already.
Speller: TypeAlias = Callable[[float], str | None]

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]')
_FORMULA_OR_HIDDEN = re.compile(rb'<(\w+:)?f[ >/]|hidden=["\'](1|true)')
_LONGEST = 3653  # days; beyond them, a number shown as a time is a date as well


@dataclass
class SheetDetails:
    """Rows and columns count from 0."""

    shown: dict[tuple[int, int], str] = field(default_factory=dict)
    hidden: list[int] = field(default_factory=list)
    uncalculated: list[tuple[int, str]] = field(default_factory=list)  # the row, and a name such as C7


def sheet_details(path: Path, name: str) -> SheetDetails:
    with ZipFile(path) as archive:
        sheet, styles, awaits_calculation = _parts(archive, name)
    spellers = _spellers(styles) if styles else {}
    if not spellers and not _FORMULA_OR_HIDDEN.search(sheet):
        return SheetDetails()
    return _scan(sheet, spellers, awaits_calculation)


def clock_text(seconds: float) -> str:
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' * (round(seconds) < 0)}{minutes // 60}:{minutes % 60:02}:{second:02}"


def _parts(archive: ZipFile, name: str) -> tuple[bytes, bytes | None, bool]:
    """The sheet, the styles, and whether the workbook asks to be calculated when it is opened."""
    members = {member.lower().replace("\\", "/"): member for member in archive.namelist()}

    def read(target: str) -> bytes:
        return archive.read(members[posixpath.normpath(posixpath.join("/xl", target.lower()))[1:]])

    book = fromstring(read("workbook.xml"))
    targets = {link.get("Id"): link.attrib["Target"] for link in fromstring(read("_rels/workbook.xml.rels"))}
    sheet = next(sheet for sheet in book.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    styles = read("styles.xml") if "xl/styles.xml" in members else None
    awaits = any(about.get("fullCalcOnLoad") in ("1", "true") for about in book.iterfind("{*}calcPr"))
    return read(targets[link]), styles, awaits


def _spellers(styles: bytes) -> dict[str, Speller]:
    """For each style whose format changes what a number means."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    tree = fromstring(styles)
    codes = BUILTIN_FORMATS | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in tree.iterfind("{*}numFmts/*")
    }
    formats = [codes.get(int(style.get("numFmtId", 0)), "") for style in tree.iterfind("{*}cellXfs/*")]
    return {str(style): speller for style, code in enumerate(formats) if (speller := _speller(code))}


def _speller(code: str) -> Speller | None:
    code = _LITERALS.sub("", code.lower()).partition(";")[0].strip()
    if "%" in code:
        return lambda value: f"{cell_text(float(Decimal(repr(value)) * 100))}%"
    if re.fullmatch(r"00+(\.0+)?", code):
        return partial(_padded, code=code)
    if re.search(r"[hs]|\[m", code) and not re.search("[dy]", code):
        return lambda days: clock_text(days * 86400) if days < _LONGEST or "[" in code else None
    return None


def _padded(value: float, code: str) -> str | None:
    text = f"{value:0{len(code)}.{len(code.partition('.')[2])}f}"
    return text if re.match("0[0-9]", text) and float(text) == value else None


def _scan(sheet: bytes, spellers: dict[str, Speller], awaits_calculation: bool) -> SheetDetails:
    from openpyxl.utils.cell import column_index_from_string, get_column_letter

    details, row = SheetDetails(), -1
    zeros, has_results = [], False
    for _, element in iterparse(BytesIO(sheet)):
        space, _, tag = element.tag.rpartition("}")
        if tag != "row":
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        if element.get("hidden") in ("1", "true"):
            details.hidden.append(row)
        value_tag, formula_tag = f"{space}}}v", f"{space}}}f"
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) - 1 if letters else column + 1
            stored, kind = cell.findtext(value_tag), cell.get("t", "n")
            if cell.find(formula_tag) is not None and kind != "inlineStr":
                place = row, f"{get_column_letter(column + 1)}{row + 1}"
                if stored is None or (not stored and kind != "str"):
                    details.uncalculated.append(place)
                elif stored == "0":
                    zeros.append(place)
                else:
                    has_results = True
            spell = spellers.get(cell.get("s", "0"))
            if spell and stored and kind == "n" and (text := spell(float(stored))):
                details.shown[row, column] = text
        element.clear()
    # Some programs that cannot calculate store 0 for every formula.
    if awaits_calculation and not has_results:
        details.uncalculated += zeros
    return details
