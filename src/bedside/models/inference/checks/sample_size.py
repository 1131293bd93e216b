"""Whether there are enough patients for so many candidate parameters."""

import numpy as np

from bedside.core.findings import EventsPerParameter, RequiredRows
from bedside.families.outcomes import Outcome
from bedside.families.weights import row_counts
from bedside.models.inference.planning import sample_size

EVENTS_PER_PARAMETER = 10


def events_per_parameter(outcome: Outcome, parameters: int, above_zero: bool = False) -> EventsPerParameter:
    """A model with a zero part learns the size of a count only from those `above_zero`."""
    count, counted = limiting_size(outcome)
    if above_zero:
        count, counted = float(row_counts(outcome.weights) @ (outcome.values > 0)), "counts above zero"
    name = "events per parameter" if outcome.kind.has_event else "rows per parameter"
    ok = count / parameters >= EVENTS_PER_PARAMETER
    return EventsPerParameter(name, ok, count, counted, parameters, EVENTS_PER_PARAMETER)


def required_rows(outcome: Outcome, parameters: int, clusters: int | None) -> RequiredRows:
    """By the criteria of Riley et al. Rows that suffice only if their clusters are ignored leave it open."""
    kind, counts = outcome.kind, row_counts(outcome.weights)
    rows, share = int(counts.sum()), float(np.average(outcome.event, weights=counts))
    if kind.is_measured:
        needed = sample_size(kind, parameters).rows
    elif kind.is_yes_or_no and 0 < share < 1:
        needed = sample_size(kind, parameters, prevalence=share).rows
    elif kind.has_time and share > 0:
        needed = sample_size(kind, parameters, rate=share, follow_up=1).rows
    else:
        return RequiredRows("sample size", None, parameters, rows, clusters, None)
    ok = None if clusters is not None and clusters < needed <= rows else rows >= needed
    return RequiredRows("sample size", ok, parameters, rows, clusters, needed)


def limiting_size(outcome: Outcome) -> tuple[float, str]:
    """The count that limits a model's size, and what it counts."""
    counts = row_counts(outcome.weights)
    if outcome.kind.has_classes:  # as in de Jong et al. (2019)
        sizes = np.bincount(outcome.values.astype(np.int64), counts)
        return float(sizes[sizes > 0].min()), "rows in the smallest class"
    if not outcome.kind.has_event:
        return float(counts.sum()), "rows"
    events, others = float(counts[outcome.event].sum()), float(counts[~outcome.event].sum())
    return (others, "non-events") if outcome.kind.is_yes_or_no and others < events else (events, "events")
