"""Reading patient tables, and asking of a column whether it can be used."""

from bedside.data.checks import as_numbers, require_usable, unusable_reason
from bedside.data.identifiers import is_named_as_identifier
from bedside.data.levels import has_stored_order, level_counts, level_key, level_text, match_levels
from bedside.data.names import quote_name
from bedside.data.origin import level_codes, reading_notes, row_name
from bedside.data.reading import read_table

__all__ = [
    "as_numbers",
    "has_stored_order",
    "is_named_as_identifier",
    "level_codes",
    "level_counts",
    "level_key",
    "level_text",
    "match_levels",
    "quote_name",
    "read_table",
    "reading_notes",
    "require_usable",
    "row_name",
    "unusable_reason",
]
