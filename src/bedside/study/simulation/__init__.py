"""Simulated studies with a known truth, for asking which penalty suits which data."""
