"""Partial proportional odds: effects that differ between the cuts of an ordinal scale."""
