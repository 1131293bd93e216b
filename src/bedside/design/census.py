"""How many rows and patients a study has, and how many it lost."""

from typing import NamedTuple

import pandas as pd

from bedside.core.arrays import Ints
from bedside.core.choices import WeightKind
from bedside.data.screening.groups import grouping
from bedside.data.screening.patients import as_patients
from bedside.design.screening import Identity
from bedside.design.weights import Weighting


class Census(NamedTuple):
    """Where weights count patients, a row is one of the expanded table."""

    header: tuple[str, ...]
    rows_read: int
    left_out: dict[str, int]  # rows, by reason
    weight_kind: WeightKind | None = None
    cluster: str | None = None  # the column, given or found
    clusters: int = 0
    patients: int | None = None  # if some of them have several rows
    unnamed: int = 0  # rows that lack the identifier that was found, each taken as a patient
    divided: str | None = None  # an identifier whose patients are in several of the given clusters


def take_census(
    frame: pd.DataFrame, rows: Ints, identity: Identity, weighting: Weighting, left_out: dict[str, int]
) -> Census:
    census = Census(tuple(frame.columns), int(weighting.copies.sum()), left_out, weighting.kind)
    if identity.cluster is None:
        return census
    clusters = (as_patients if identity.found else grouping)(frame[identity.cluster].iloc[rows])
    unnamed = len(rows) - clusters.rows
    census = census._replace(
        cluster=identity.cluster, clusters=len(clusters.values) + unnamed, unnamed=unnamed
    )
    if identity.patient is None:
        return census
    patients = as_patients(frame[identity.patient.name].iloc[rows])
    return census._replace(
        patients=len(patients.values) + len(rows) - patients.rows,
        divided=None if patients.lies_within(clusters) else patients.name,
    )
