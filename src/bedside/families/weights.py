"""Whole weights count patients. Any others are sampling weights, whose scale means nothing."""

from bedside.core.arrays import Floats


def are_counts(weights: Floats) -> bool:
    return bool((weights == weights.round()).all())


def row_counts(weights: Floats) -> Floats:
    """How many patients each row stands for."""
    return weights if are_counts(weights) else (weights > 0).astype(float)
