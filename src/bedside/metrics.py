"""Metrics, curves and paired tests for any predictions."""

from bedside.evaluation.metrics import *  # noqa: F403
from bedside.evaluation.metrics import __all__ as __all__
