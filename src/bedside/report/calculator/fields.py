"""The form's fields, one for each column that the model reads."""

import math
from typing import NamedTuple

from bedside.design.inputs import NumberInput
from bedside.design.terms import spell_number
from bedside.models.portable.model import Model
from bedside.report.effects.profiles import typical

_BUTTON_ROW = 12  # characters of levels that fit side by side on a phone


class Field(NamedTuple):
    name: str
    label: str
    unit: str
    typical: str  # what the field starts with; empty without development data
    hint: str = ""
    levels: tuple[str, ...] = ()  # none for a number
    buttons: bool = False  # in place of a menu


def form_fields(model: Model) -> list[Field]:
    design, fields = model.design, []
    for name in design.inputs:
        label, unit = model.labels.get(name, name), model.units.get(name, "")
        if name in design.numbers:
            number = design.numbers[name]
            fields.append(Field(name, label, unit, _typical_number(number), _range_hint(number)))
        else:
            category = design.categories[name]
            levels = category.levels + category.pooled
            short = len(levels) <= 3 and sum(map(len, levels)) <= _BUTTON_ROW and category.unknown is None
            commonest = str(typical(design, name)) if category.shares else ""
            fields.append(Field(name, label, unit, commonest, levels=levels, buttons=short))
    return fields


def _typical_number(number: NumberInput) -> str:
    if number.median is None:
        return ""
    if number.distinct in (1, 2) and number.has_range:
        return spell_number(number.high if number.median == number.high else number.low)
    return spell_number(min(max(_rounded(number.median, number), number.low), number.high))


def _range_hint(number: NumberInput) -> str:
    if not number.has_range:
        return ""
    low, high = (spell_number(_rounded(value, number)) for value in (number.low, number.high))
    if number.distinct in (1, 2):
        return low if low == high else f"{low} or {high}"
    return f"{low} to {high}"


def _rounded(value: float, number: NumberInput) -> float:
    """To about a hundredth of the column's range or of the value itself, whichever is finer."""
    scale = min(number.high - number.low, abs(value))
    return round(value, max(0, 2 - math.floor(math.log10(scale)))) if scale else value
