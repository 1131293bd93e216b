"""From a file to its cells: one reader for each format, and the search for the table in it."""
