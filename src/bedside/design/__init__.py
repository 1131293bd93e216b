"""From a formula and a table to a frozen design that can be replayed on any rows."""
