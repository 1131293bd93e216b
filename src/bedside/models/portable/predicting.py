"""A model's predictions for a table of new patients."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bedside.core.phrases import some
from bedside.design.terms import spell_number
from bedside.families.predictions import Predictions
from bedside.models.portable.reading import read_for, read_new_rows
from bedside.models.portable.row_notes import Reason, RowNotes

if TYPE_CHECKING:
    from bedside.models.portable.model import Model


def predict(model: "Model", table: object, horizon: float | None) -> pd.DataFrame:
    frame = read_for(model, table)
    predictions, notes = score_new(model, frame, horizon)
    names = [f"prediction[{level}]" for level in model.response.levels] or ["prediction"]
    values = predictions.value.reshape(len(frame), len(names)) + model.response.shift
    texts = pd.array(notes.texts(model.competing_note), dtype="str")
    return pd.DataFrame(values, frame.index, names).assign(note=texts)


def meaning(model: "Model", horizon: float | None = None) -> str:
    """What the numbers from `predict` are, in words."""
    horizon, response = model.choose_horizon(horizon), model.response
    if response.kind.has_levels:
        return f"The predictions are the chances of each level of {response.expression.column}."
    if response.kind.has_mean:
        outcome = response.text if response.event else response.expression.column
        return f"The prediction is the expected value of {outcome}."
    event, when = f"that {response.event}" if response.event else "of the event", ""
    if horizon is not None:
        time = spell_number(horizon)
        when = f" by {time} {model.time_unit}" if model.time_unit else f" by time {time}"
    return f"The prediction is the risk {event}{when}. {model.competing_note or ''}".strip()


def score_new(model: "Model", frame: pd.DataFrame, horizon: float | None) -> tuple[Predictions, RowNotes]:
    predictor, horizon, notes = model.main.pruned(), model.choose_horizon(horizon), RowNotes(len(frame))
    design = predictor.design
    encoded = design.encode(read_new_rows(frame, design, notes))
    if encoded.strata is not None and horizon is not None:
        strata, baselines = some(design.strata), predictor.baselines
        ended = np.array([baseline.follow_up < horizon for baseline in baselines])[encoded.strata]
        covered = np.array([baseline.covers(horizon) for baseline in baselines])[encoded.strata]
        notes.block(~notes.blocked & ((encoded.strata < 0) | ~(covered | ended)), Reason.NO_BASELINE, strata)
        notes.block(~notes.blocked & ended, Reason.FOLLOW_UP_ENDED, strata)
    predictions = predictor.predict(encoded, horizon)
    finite = np.isfinite(np.column_stack([predictions.value, predictions.score])).all(axis=1)
    notes.block(~notes.blocked & ~finite, Reason.TOO_EXTREME)
    predictions.value[notes.blocked] = np.nan
    if predictor.separated:
        resting = encoded.X[:, np.isin(design.names, predictor.separated)].any(axis=1)
        resting |= predictor.separated_reference
        notes.add(~notes.blocked & resting, Reason.SEPARATED, some(predictor.separated))
    return predictions, notes
