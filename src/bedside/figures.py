"""A study's figures."""

from bedside.report.figures import *  # noqa: F403
from bedside.report.figures import __all__ as __all__
