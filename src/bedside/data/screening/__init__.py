"""What would mislead in a table: patients who repeat, and codes that nobody declared."""
