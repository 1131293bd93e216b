"""Cautions about the rows that a study used, whatever its model."""

from bedside.core.findings import Check, DividedPatients, RowsLeftOut
from bedside.design.census import MISSING_PREDICTOR, ZERO_WEIGHT, Census

MOST_LOST = 0.1


def checks_on_rows(census: Census) -> list[Check]:
    checks: list[Check] = []
    # A weight of 0 leaves a row out on purpose.
    lost = {reason: count for reason, count in census.left_out.items() if reason != ZERO_WEIGHT}
    meant = census.rows_read - census.left_out.get(ZERO_WEIGHT, 0)
    if sum(lost.values()) / meant > MOST_LOST:
        checks.append(RowsLeftOut("rows left out", False, lost, meant, MISSING_PREDICTOR in lost))
    if census.divided:
        checks.append(DividedPatients("divided patients", False, census.divided))
    return checks
