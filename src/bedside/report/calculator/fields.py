"""The form's fields, one for each column that the model reads."""

import math
from typing import NamedTuple

from bedside.design.design import Design
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.learn_levels import points_of
from bedside.design.terms import spell_number
from bedside.models.portable.model import Model
from bedside.report.effects.profiles import typical

_BUTTON_ROW = 12  # characters of levels that fit side by side on a phone


class Field(NamedTuple):
    """What the template draws, and fields.js reads."""

    name: str
    label: str
    unit: str = ""
    typical: str | float | None = None  # what a value is compared with; none without development data
    levels: tuple[str, ...] = ()  # none for a number
    pooled: dict[str, str] | None = None  # what some of those levels count as
    another: str | None = None  # the choice for a level that is not listed, where that gets the average
    start: str = ""
    hint: str = ""
    range: tuple[float, float] | None = None
    limits: tuple[float | None, float | None] = (None, None)  # beyond them there is no prediction
    two_valued: bool = False
    codes: tuple[str, ...] = ()  # for a missing value
    at_limit: bool = False
    flagged: bool = False  # a gap has an effect of its own
    fills: bool = False

    @property
    def buttons(self) -> bool:
        """In place of a menu."""
        return 0 < len(self.levels) <= 3 and sum(map(len, self.levels)) <= _BUTTON_ROW and not self.another

    @property
    def keypad(self) -> str:
        """An iPhone's decimal keypad has no minus sign, so a number that may need one gets the keyboard."""
        lowest = self.limits[0]
        return "text" if lowest is None or lowest < 0 else "decimal"


def form_fields(model: Model) -> list[Field]:
    designs = [each.design for each in model.linear_predictors]
    flagged = {
        part.column for design in designs for part in design.parts if part.missing and not design.scores_gaps
    }
    # The first part that reads an input describes it.
    design_of = {name: design for design in reversed(designs) for name in design.inputs}
    fields = []
    for name in model.inputs:
        field = Field(
            name,
            model.labels.get(name, name),
            model.units.get(name, ""),
            codes=model.na.get(name, ()),
            at_limit=name in model.at_limit,
            flagged=name in flagged,
        )
        if (design := design_of.get(name)) is None:
            fields.append(field._replace(hint="at entry", limits=(0, None)))
        else:
            fields.append((_of_number if name in design.numbers else _of_category)(field, design))
    return fields


def horizon_field(model: Model) -> Field | None:
    if not model.response.kind.has_time:
        return None
    return Field(
        "",
        "Predict the risk within" if model.entry else "Predict the risk by",
        model.time_unit or "time",
        start="" if model.horizon is None else spell_number(model.horizon),
        hint=" or ".join(map(spell_number, model.only_horizons)) or f"up to {model.follow_up:.6g}",
        limits=(0, None),
    )


def _of_category(field: Field, design: Design) -> Field:
    category = design.categories[field.name]
    levels, another = _in_order(category), "Another"
    while another in levels:
        another += " (not listed)"
    return field._replace(
        levels=levels,
        pooled=category.counted_as,
        another=another if category.random else None,
        typical=_typical_level(design, field.name, another),
        hint=_unlisted(category),
    )


def _in_order(category: CategoryInput) -> tuple[str, ...]:
    """A point that was joined to another keeps its place on the scale."""
    named = category.named
    points = points_of(named) if category.joins else []
    return tuple(dict.fromkeys([*(named[k] for k in points), *named]))


def _typical_level(design: Design, name: str, another: str) -> str | float | None:
    """A site is compared with the average site, and not with the largest."""
    category = design.categories[name]
    return another if category.random else typical(design, name) if category.shares else None


def _unlisted(category: CategoryInput) -> str:
    """The commonest level is not offered for a rare one, which could be the far end of a scale."""
    if not category.unnamed:
        return ""
    if category.joined or category.pool is None:
        return "An answer that is not listed was too rare to learn from."
    return f"For an answer that is not listed, choose “{category.pool}”."


def _of_number(field: Field, design: Design) -> Field:
    number = design.numbers[field.name]
    field = field._replace(typical=_typical_number(number), fills=number.fills)
    if not number.has_range:
        return field
    two_valued = number.distinct in (1, 2)
    ends = (spell_number(_rounded(end, number)).replace("-", "−") for end in (number.low, number.high))
    lowest, highest = (limit if math.isfinite(limit) else None for limit in number.limits)
    return field._replace(
        hint=(" or " if two_valued else " to ").join(dict.fromkeys(ends)),
        range=(number.low, number.high),
        limits=(lowest, highest),
        two_valued=two_valued,
    )


def _typical_number(number: NumberInput) -> float | None:
    if number.median is None:
        return None
    if number.distinct in (1, 2) and number.has_range:
        return number.high if number.median == number.high else number.low
    return min(max(_rounded(number.median, number), number.low), number.high)


def _rounded(value: float, number: NumberInput) -> float:
    """To about a hundredth of the column's range or of the value itself, whichever is finer."""
    scale = min(number.high - number.low, abs(value))
    return round(value, max(0, 2 - math.floor(math.log10(scale)))) if scale else value
