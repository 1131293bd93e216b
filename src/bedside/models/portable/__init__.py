"""The model as data: what `model.json` holds, and the predictions that follow from it."""

from bedside.models.portable.baseline import Baseline
from bedside.models.portable.building import build_model, with_dispersion, with_separation
from bedside.models.portable.external import External, observe
from bedside.models.portable.file import load_model, save_model, to_json
from bedside.models.portable.linear_predictor import LinearPredictor
from bedside.models.portable.model import Model, Performance
from bedside.models.portable.predicting import meaning
from bedside.models.portable.reading import read_for

__all__ = [
    "Baseline",
    "External",
    "LinearPredictor",
    "Model",
    "Performance",
    "build_model",
    "load_model",
    "meaning",
    "observe",
    "read_for",
    "save_model",
    "to_json",
    "with_dispersion",
    "with_separation",
]
