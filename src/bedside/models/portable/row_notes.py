"""What has to be said about new patients' rows, as values that can be counted before they are worded."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from bedside.core.arrays import Bools, Ints


class Reason(Enum):
    """Each with its wording, where {0} is the column."""

    MISSING = "{0} is missing."
    MEDIAN_USED = "{0} is missing, so the median ({1:.6g}) was used."
    MEDIAN_AND_FLAG_USED = (
        "{0} is missing, so the median ({1:.6g}) was used, with the model's adjustment for a missing value."
    )
    COUNTED_AS_UNKNOWN = "{0} is missing, so it was counted as {1}."
    IMPUTED = "{0} is missing, so it was estimated from the other values."
    IMPUTED_AND_FLAGGED = (
        "{0} is missing, so it was estimated from the other values, with the model's adjustment for a "
        "missing value."
    )
    SCORED_AS_UNKNOWN = "{0} is missing, so it got the card's points for a value that is not known."
    FLAG_USED = "{0} is missing, which the model allows for."
    AVERAGE_GROUP = "{0} is missing or has no intercept of its own, so the average was used."
    IMPLAUSIBLE = "{0} is far outside the development range ({1:.6g} to {2:.6g}). Check it and its unit."
    OUTSIDE_RANGE = "{0} is outside the development range ({1:.6g} to {2:.6g})."
    UNSEEN_LEVEL = "{0} is '{1}', a level not seen in development."
    POOLED_LEVEL = "{0} is '{1}', a level not seen in development, so it was counted as {2}."
    UNNAMED_LEVEL = "{0} is '{1}', a level that was rare or absent in development, so it was counted as {2}."
    JOINED_LEVEL = "{0} is '{1}', a level that was rare in development, so it was counted as {2}."
    MISSPELT_LEVEL = "{0} is '{1}', which the model does not know. Did you mean '{2}'?"
    RARE_GRADE = "{0} is '{1}', a level that was too rare in development to learn from, or absent."
    UNDEFINED = "{1} does not exist for this value of {0}."
    NO_BASELINE = "The model has no baseline for this {0}."
    FOLLOW_UP_ENDED = "Follow-up for this {0} ended before the horizon."
    TOO_EXTREME = "The values are too extreme to compute with."
    SEPARATED = "Unreliable: it rests on {0}, with no finite estimate (separation)."


class RowNote(NamedTuple):
    reason: Reason
    column: str
    details: tuple[str | float | None, ...]

    def __str__(self) -> str:
        return self.reason.value.format(self.column, *self.details)


class RowNotes:
    """The rows that each note is about, and which rows get no prediction."""

    def __init__(self, rows: int) -> None:
        self.blocked = np.zeros(rows, dtype=bool)
        self._rows: dict[RowNote, Ints] = {}
        self._assumed: dict[str, list[str]] = {}

    @classmethod
    def stack(cls, batches: Sequence[Self]) -> Self:
        """Of one batch of rows after another."""
        whole, start, found = cls(0), 0, defaultdict(list)
        for batch in batches:
            for note, rows in batch._rows.items():
                found[note].append(start + rows)
            for column, assumed in batch._assumed.items():
                whole._assumed.setdefault(column, []).extend(assumed)
            start += len(batch.blocked)
        whole._rows = {note: np.concatenate(rows) for note, rows in found.items()}
        whole.blocked = np.concatenate([batch.blocked for batch in batches])
        return whole

    def add(self, rows: Bools | Ints, reason: Reason, column: str = "", *details: str | float | None) -> None:
        """The rows are a mask, or positions in order."""
        if len(rows := rows.nonzero()[0] if rows.dtype == bool else rows.astype(np.int64)):
            note = RowNote(reason, column, details)
            self._rows[note] = np.union1d(self._rows[note], rows) if note in self._rows else rows

    def block(self, rows: Bools | Ints, reason: Reason, column: str = "", *details: str | float) -> None:
        self.add(rows, reason, column, *details)
        self.blocked[rows] = True

    def impute(self, rows: Bools, reason: Reason, column: str, assumed: list[str]) -> None:
        """What was `assumed` differs from row to row, so it is no part of the note that is counted."""
        self.add(rows, reason, column)
        self._assumed[column] = assumed

    def counts(self, among: Bools) -> Counter[RowNote]:
        """How many of these rows have each note, in the order in which the rows bring them up."""
        found = {note: own for note, rows in self._rows.items() if len(own := rows[among[rows]])}
        return Counter({note: len(found[note]) for note in sorted(found, key=lambda note: found[note][0])})

    def texts(self, proviso: str | None) -> list[str]:
        """Each row's notes in words. The proviso goes with every prediction."""
        texts = np.full(len(self.blocked), "", dtype=object)
        texts[self.blocked] = " No prediction."
        for note, rows in self._rows.items():
            if note.reason in (Reason.IMPUTED, Reason.IMPUTED_AND_FLAGGED):
                said = str(note)[:-1]
                texts[rows] += np.array([f" {said}: {each}." for each in self._assumed[note.column]], object)
            else:
                texts[rows] += f" {note}"
        if proviso:
            texts[~self.blocked] += f" {proviso}"
        return [text and text[1:] for text in texts.tolist()]
