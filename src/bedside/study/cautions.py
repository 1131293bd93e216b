"""Cautions about the rows that a study used, whatever its model."""

from bedside.core.spelling import option
from bedside.design.census import Census
from bedside.design.exclusions import ZERO_WEIGHT, reasons
from bedside.models.inference import Check

MOST_LOST = 0.1


def checks_on_rows(census: Census) -> list[Check]:
    checks = []
    # A weight of 0 leaves a row out on purpose.
    lost = {reason: count for reason, count in census.left_out.items() if reason != ZERO_WEIGHT}
    meant = census.rows_read - census.left_out.get(ZERO_WEIGHT, 0)
    if (share := sum(lost.values()) / meant) > MOST_LOST:
        remedy = " --missing fill keeps rows that lack a predictor." if "a missing predictor" in lost else ""
        message = (
            f"{share:.0%} of the {meant:,} rows were left out ({reasons(lost)}). If they differ from the "
            f"rest, the results do not hold for all such patients.{remedy}"
        )
        checks.append(Check("rows left out", False, message))
    if census.divided:
        message = (
            f"Some patients ({census.divided}) have rows in several clusters, so a model may be scored on "
            f"patients that it learned from. Give {option('cluster', census.divided)} to keep them together."
        )
        checks.append(Check("divided patients", False, message))
    return checks
