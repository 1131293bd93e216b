"""Penalized paths: arrays in, arrays out."""

from bedside.solver.path.fitting import fit_path
from bedside.solver.path.result import Path

__all__ = ["Path", "fit_path"]
