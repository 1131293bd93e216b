"""Whole studies. Start at develop.py, compare.py or validate.py: each calls the other files in turn."""
