"""The "Table 1" of a clinical paper: who the patients are, overall and by group."""

from bedside.data.table_one.formatting import format_table_one, table_one_notes
from bedside.data.table_one.summary import describe

__all__ = ["describe", "format_table_one", "table_one_notes"]
