"""Penalized paths: arrays in, arrays out."""
