"""A model's predictions for a table of new patients."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats, Ints, row_batches
from bedside.core.phrases import some
from bedside.core.progress import track_if_large
from bedside.core.threads import in_threads
from bedside.data.checks import as_numbers
from bedside.data.levels import TEXT
from bedside.design.compact import encode_compactly, written_out
from bedside.design.design import Encoded
from bedside.design.part_reader import PartReader
from bedside.design.terms import spell_number, transform
from bedside.families.predictions import Eta, Predictions
from bedside.models.portable.count_columns import count_columns
from bedside.models.portable.cuts import cut_interval
from bedside.models.portable.horizon import choose_horizon
from bedside.models.portable.intervals import Part, interval
from bedside.models.portable.joint_intervals import joint_interval
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.noting import note_rows
from bedside.models.portable.reading import find_columns, read_columns, read_for
from bedside.models.portable.row_notes import Reason, RowNotes

if TYPE_CHECKING:
    from bedside.models.portable.model import Model

Kept = TypeVar("Kept")


class Scored(NamedTuple):
    predictions: Predictions
    notes: RowNotes
    interval: Callable[[], Floats | None]  # the lower and upper ends, which validation has no use for
    points: Floats | None
    linear: dict[str, Eta]  # of each part that the predictions rest on


def predict(model: "Model", table: object, horizon: float | None) -> pd.DataFrame:
    return predict_read(model, read_for(model, table), horizon)


def predict_read(model: "Model", frame: pd.DataFrame, horizon: float | None) -> pd.DataFrame:
    """For a table that has been through `read_for`."""
    batches = _in_batches(model, frame, horizon, partial(_as_table, model))
    predicted = pd.concat(batches) if len(batches) > 1 else batches[0]
    predicted.index = frame.index
    return predicted


def _as_table(model: "Model", scored: Scored) -> pd.DataFrame:
    response = model.response

    def columns(name: str, values: Floats) -> dict[str, Floats]:
        names = [f"{name}[{level}]" for level in response.levels] or [name]
        return dict(zip(names, values.reshape(-1, len(names)).T + response.shift, strict=True))

    predictions, notes = scored.predictions, scored.notes
    texts = pd.array(notes.texts(model.competing_note), dtype=TEXT)
    predicted = {**columns("prediction", predictions.value), "note": texts}
    if (ends := scored.interval()) is not None:
        predicted |= columns("lower", ends[0]) | columns("upper", ends[1])
    if scored.points is not None:
        predicted["points"] = pd.array(np.where(notes.blocked, np.nan, scored.points), dtype="Int64")
    if predictions.competing is not None:
        predicted["competing"] = np.where(notes.blocked, np.nan, predictions.competing)
    return pd.DataFrame(predicted | count_columns(model, predictions), copy=False)


def meaning(model: "Model", horizon: float | None = None) -> str:
    """What the numbers from `predict` are, in words."""
    horizon, response = choose_horizon(model, horizon), model.response
    if response.kind.has_levels:
        return f"The predictions are the chances of each level of {response.expression.column}."
    if response.kind.has_mean:
        outcome = response.text if response.event else response.expression.column
        return f"The prediction is the expected value of {outcome}."
    event, when = f"that {response.event}" if response.event else "of the event", ""
    if horizon is not None:
        time = spell_number(horizon)
        when = f" by {time} {model.time_unit}" if model.time_unit else f" by time {time}"
        when += f" after {model.entry.quantity}" if model.entry else ""
    if model.competing_note or not response.competing:
        return f"The prediction is the risk {event}{when}. {model.competing_note or ''}".strip()
    return f"The prediction is the risk {event}{when}, before any competing event."


def score_new(
    model: "Model", frame: pd.DataFrame, horizon: float | None
) -> tuple[Predictions, RowNotes, dict[str, Eta]]:
    batches = _in_batches(model, frame, horizon, lambda each: (each.predictions, each.notes, each.linear))
    predictions, notes, linear = zip(*batches, strict=True)
    parts = {part: Eta.stack([each[part] for each in linear]) for part in linear[0]}
    return Predictions.stack(predictions), RowNotes.stack(notes), parts


def _in_batches(
    model: "Model", frame: pd.DataFrame, horizon: float | None, keep: Callable[[Scored], Kept]
) -> list[Kept]:
    """No design is held for all the rows. A column is read whole, since one cell can explain another."""
    model, horizon = model.pruned(), choose_horizon(model, horizon)
    entry = read_entry(model, frame)
    designs = {each.part: each.design for each in model.parts_until(horizon)}
    columns = {part: read_columns(frame, design) for part, design in designs.items()}
    batches = row_batches(len(frame), min(design.batch_size for design in designs.values()))

    def score(rows: Ints) -> Kept:
        own = columns if len(batches) == 1 else {part: each.take(rows) for part, each in columns.items()}
        read = {part: design.reader(own[part]) for part, design in designs.items()}
        return keep(_score(model, read, entry[rows], horizon))

    return list(track_if_large(in_threads(score, batches), "Predicting", len(frame), len(batches)))


def _score(model: "Model", rows: dict[str, PartReader], entry: Floats, horizon: float | None) -> Scored:
    parts, notes = model.parts_until(horizon), RowNotes(len(entry))
    if model.entry:
        notes.block(~np.isfinite(entry), Reason.MISSING, model.entry.column)
        entry = np.where(np.isfinite(entry), entry, 0)
    for each in parts:
        note_rows(rows[each.part], each.design, notes)
    encoded = {each.part: encode_compactly(each.design, rows[each.part], exact=True) for each in parts}
    for each in parts if horizon is not None else ():
        start, end = model.period_of(each.part, horizon or 0)
        _require_baselines(model, each, encoded[each.part], entry + start, entry + end, notes)
    predictions = model.combine(encoded, horizon, entry)
    linear = {each.part: each.linear(encoded[each.part]) for each in parts}
    finite = np.isfinite(np.column_stack([predictions.value, predictions.score])).all(axis=1)
    notes.block(~notes.blocked & ~finite, Reason.TOO_EXTREME)
    predictions.value[notes.blocked] = np.nan
    unsure = notes.blocked.copy()
    for each in parts:
        if each.separated:
            flags = written_out(encoded[each.part].X[:, np.isin(each.design.names, each.separated)])
            resting = flags.any(axis=1) | each.separated_reference
            notes.add(~notes.blocked & resting, Reason.SEPARATED, some(each.separated))
            unsure |= resting

    def ends() -> Floats | None:
        if not all(each.uncertainty for each in parts):
            return None
        with np.errstate(all="ignore"):
            errors = {p.part: Part.of(p, rows[p.part], linear[p.part]) for p in parts}
            if model.is_joint:
                found = joint_interval(model, errors, model.etas(encoded), rows[model.main.part])
            elif model.departures:
                found = cut_interval(errors, predictions, rows[model.main.part])
            else:
                found = interval(errors, predictions, model.cut, horizon, entry)
        found[:, unsure] = np.nan
        return np.where(np.isfinite(found).all(axis=0), found, np.nan)

    points = None if model.main.points is None else model.main.total(encoded[model.main.part])
    return Scored(predictions, notes, ends, points, linear)


def read_entry(model: "Model", frame: pd.DataFrame) -> Floats:
    """Each patient's start on the model's clock, which is 0 without delayed entry."""
    headers = find_columns(frame, model.inputs)
    if model.entry is None:
        return np.zeros(len(frame))
    return transform(as_numbers(frame[headers[model.entry.column]]), model.entry.steps)


def _require_baselines(
    model: "Model", part: LinearPredictor, encoded: Encoded, start: Floats, end: Floats, notes: RowNotes
) -> None:
    """Block each row whose stretch of time the development rows of its stratum did not cover."""
    if encoded.strata is None and model.entry is None:
        return
    strata = np.zeros(len(start), np.int64) if encoded.strata is None else encoded.strata
    names = some([*part.design.strata, *([model.entry.column] if model.entry else [])])
    first, last = np.array([(each.start, each.follow_up) for each in part.baselines])[strata].T
    unknown = np.array([np.isnan(each.at(end.max(initial=0))) for each in part.baselines])[strata]
    ended = end > last
    notes.block(
        ~notes.blocked & ((strata < 0) | (start < first) | (unknown & ~ended)), Reason.NO_BASELINE, names
    )
    notes.block(~notes.blocked & ended, Reason.FOLLOW_UP_ENDED, names)
