"""From a table of new patients to their outcomes beside each score's predictions."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bedside.core.arrays import Bools, Ints
from bedside.core.disclosure import Private
from bedside.core.errors import InputError
from bedside.core.phrases import count_of, only_if
from bedside.core.resampling import canonical_order
from bedside.core.settings import ValidateSettings
from bedside.data.levels import Category
from bedside.design.census import Census, exclude, groups_among, outcome_faults, reasons, take_census
from bedside.design.intervals import WHY_NO_RISK, are_intervals
from bedside.design.response import Response, require_variation
from bedside.design.terms import spell_number
from bedside.evaluation.metrics import Sample
from bedside.evaluation.metrics.from_arrays import require_horizon
from bedside.evaluation.metrics.sample import BOUND_NOTE, scored
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.models.portable.external import External
from bedside.study.given_scores import read_given
from bedside.study.new_patient_checks import Screened
from bedside.study.subgroups import members_of, read_subgroups

MOST_ROW_NOTES = 10


class NewPatients(NamedTuple):
    """The rows that have an outcome and a prediction from every score, at the main horizon."""

    response: Response
    outcome: Outcome
    rows: Ints  # positions in the table
    samples: dict[str, Sample]
    subgroups: dict[str, Bools]
    clusters: Ints | None
    census: Census
    notes: list[str]

    @property
    def patients(self) -> Ints:
        """Each row's, by number."""
        return (
            self.clusters if self.census.patients and self.clusters is not None else np.arange(len(self.rows))
        )

    @property
    def subgroup_samples(self) -> dict[str, dict[str, Sample]]:
        """By score, and then by subgroup."""
        return {
            name: {group: sample.take(members) for group, members in self.subgroups.items()}
            for name, sample in self.samples.items()
        }

    def with_outcome(self, outcome: Outcome) -> Self:
        samples = {name: replace(sample, outcome=outcome) for name, sample in self.samples.items()}
        return self._replace(outcome=outcome, samples=samples)

    def at(self, horizon: float, externals: dict[str, External]) -> Self:
        """Saved models alone, at another horizon, on those of these rows that all can score there."""
        kept = np.all([np.isin(self.rows, each.rows) for each in externals.values()], axis=0)
        samples = {}
        for name, external in externals.items():
            own = np.searchsorted(external.rows, self.rows[kept])
            samples[name] = replace(
                self.samples[name].take(kept),
                predictions=external.predictions.take(own),
                imputations=tuple(each.take(own) for each in external.imputations),
                horizon=horizon,
            )
        subgroups = {group: members[kept] for group, members in self.subgroups.items()}
        lost, text = int((~kept).sum()), f"At the horizon {spell_number(horizon)}, there is no prediction for"
        notes: list[str] = (
            [Private(f"{text} {count_of(lost, 'more row')}.", f"{text} a few rows.", lost)] if lost else []
        )
        return self._replace(
            outcome=self.outcome.take(kept),
            rows=self.rows[kept],
            samples=samples,
            subgroups=subgroups,
            notes=notes,
        )


def new_patients(
    screened: Screened, externals: dict[str, External], settings: ValidateSettings
) -> NewPatients:
    frame, observed = screened.frame, screened.observed
    response, everyone = observed.response, observed.outcome
    predictions, imputations = {}, {}
    for name, external in externals.items():
        predictions[name] = external.predictions.placed(external.rows, len(frame))
        imputations[name] = [each.placed(external.rows, len(frame)) for each in external.imputations]
    notes = list(observed.notes)
    for name in settings.risks:
        predictions[name], said = read_given(frame, name, observed, settings)
        notes += said
    clusters = screened.identity.clusters(frame)
    rows, left_out = _choose_rows(everyone, predictions, clusters, externals)

    outcome = everyone.take(rows)
    require_variation(response, outcome)
    for horizon in settings.horizon:
        require_horizon(outcome, horizon)
    units = pd.factorize(groups_among("cluster", clusters, rows).codes)[0] if clusters else None
    if are_intervals(outcome, rows, units):
        raise InputError(f"{WHY_NO_RISK} Give one row for each patient, with the predictors at its entry.")
    samples = {
        name: Sample.of(
            outcome,
            own.take(rows),
            clusters=units,
            horizon=settings.main_horizon,
            threshold=settings.threshold or Sample.threshold,
            imputations=tuple(each.take(rows) for each in imputations.get(name, ())),
        )
        for name, own in predictions.items()
    }
    notes += _notes(samples, left_out)
    for name, external in externals.items():
        whose = only_if(len(externals) > 1, f", for {name}")
        commonest = external.notes.counts(observed.usable).most_common(MOST_ROW_NOTES)
        notes += [
            Private(f"In {count_of(count, 'row')}{whose}: {note}", patients=count)
            for note, count in commonest
        ]
    census = take_census(frame, rows, screened.identity, screened.weighting, left_out)
    subgroups = members_of(read_subgroups(frame, rows, settings.by) if settings.by else None)
    return NewPatients(response, outcome, rows, samples, subgroups, units, census, notes)


def _choose_rows(
    outcome: Outcome,
    predictions: dict[str, Predictions],
    clusters: Category | None,
    externals: dict[str, External],
) -> tuple[Ints, dict[str, int]]:
    """The rows to use, in an order that their contents fix, and how many others each reason left out."""
    faults = outcome_faults(outcome)
    if clusters:
        faults["no cluster"] = clusters.codes < 0
    faults |= {f"no prediction from {name}": ~scored(own) for name, own in predictions.items()}
    used, left_out = exclude(faults, np.ones(len(outcome), dtype=np.int64))
    if not used.any():
        remedy = "Check the table for gaps, and for categories that the model does not know."
        notes = [each.notes for each in externals.values()]
        why = "".join(f"{note} " for own in notes for note, _ in own.counts(own.blocked).most_common(2))
        raise InputError(f"No rows are left to score: {reasons(left_out)}. {why}{remedy}")
    rows = np.flatnonzero(used)
    numbers = [own.score for own in predictions.values()]
    if outcome.kind.has_classes:  # which no one score orders
        numbers = [column for own in predictions.values() for column in np.sort(own.value).T]
    numbers += [outcome.values, outcome.event + 2.0 * outcome.competing, outcome.weights]
    return rows[canonical_order(column[rows] for column in numbers)], left_out


def _notes(samples: dict[str, Sample], left_out: dict[str, int]) -> list[str]:
    notes = ["Every score is judged on the same rows."] if left_out and len(samples) > 1 else []
    for name, sample in samples.items():
        if sample.outcome.kind.has_event and (
            certain := int(np.isin(sample.predictions.value, (0, 1)).sum())
        ):
            text = f"The risk from {name} is 0 or 1 in {count_of(certain, 'row')}. {BOUND_NOTE}"
            notes.append(Private(text, BOUND_NOTE, certain))
    return notes
