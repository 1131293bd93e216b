"""The first table of a clinical paper."""

from bedside.data.table_one import *  # noqa: F403
from bedside.data.table_one import __all__ as __all__
