"""Reading new patients' cells as the development table's were read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from bedside.data.declared import Declared
from bedside.data.levels import level_key
from bedside.data.origin import remember, remembered
from bedside.data.reading import read_table
from bedside.design.inputs import NumberInput

if TYPE_CHECKING:
    from bedside.models.portable.model import Model

_HOURS = {"seconds": 1 / 3600, "minutes": 1 / 60, "hours": 1, "days": 24, "weeks": 168}


def read_for(model: "Model", table: object, **options: Any) -> pd.DataFrame:
    """As `read_table`, but with the codes and units that the model was developed with."""
    saved = Declared(model.na, model.at_limit, model.design.categories)
    return _in_model_units(read_table(table, saved=saved, **options), model.units, model.design.numbers)


def _in_model_units(
    frame: pd.DataFrame, units: Mapping[str, str], numbers: Mapping[str, NumberInput]
) -> pd.DataFrame:
    """Durations and percentages, whose unit depends on how a file stores them, in the model's own unit."""
    known = {level_key(name): name for name in (*units, *numbers)}
    for header, unit in remembered(frame, "units").items():
        name = known.get(level_key(header))
        if name is None or header not in frame.columns or frame[header].dtype.kind not in "if":
            continue
        own = units.get(name, "")
        if unit in _HOURS and own in _HOURS and unit != own:
            factor = _HOURS[unit] / _HOURS[own]
        elif unit == "%" != own and name in numbers and numbers[name].high <= 1 < frame[header].median():
            factor, own = 0.01, "shares of 1"
        else:
            continue
        frame = frame.assign(**{header: frame[header] * factor})
        remember(frame, "units", {header: own})
        remember(frame, "column_notes", {header: [f"{header} was converted from {unit} to {own}."]})
    return frame
