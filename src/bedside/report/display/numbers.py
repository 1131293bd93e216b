"""Moving to bedside.core.numbers."""

from bedside.core.numbers import *  # noqa: F403
