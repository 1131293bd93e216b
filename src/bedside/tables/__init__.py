"""Reading patient tables, and asking of a column whether it can be used."""

from .checks import as_numbers, is_named_as_identifier, require_usable, unusable_reason
from .levels import has_stored_order, level_counts, level_key, level_text, match_levels
from .origin import level_codes, row_name
from .reading import read_table

__all__ = [
    "as_numbers",
    "has_stored_order",
    "is_named_as_identifier",
    "level_codes",
    "level_counts",
    "level_key",
    "level_text",
    "match_levels",
    "read_table",
    "require_usable",
    "row_name",
    "unusable_reason",
]
