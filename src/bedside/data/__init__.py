"""Reading patient tables, and asking of a column whether it can be used."""
