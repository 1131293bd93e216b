"""Choose λ, α and γ."""

from bedside.solver.path.observations import Data
from bedside.solver.tuning.result import Curve, Tuned
from bedside.solver.tuning.search import cv_path

__all__ = ["Curve", "Data", "Tuned", "cv_path"]
