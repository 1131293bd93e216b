"""The model as data: what `model.json` holds, and the predictions that follow from it."""

from bedside.models.portable.baseline import Baseline
from bedside.models.portable.building import build_model
from bedside.models.portable.external import External
from bedside.models.portable.loading import load_model
from bedside.models.portable.model import Model, Performance

__all__ = ["Baseline", "External", "Model", "Performance", "build_model", "load_model"]
