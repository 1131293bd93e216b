"""What `predict` says of a count besides its mean."""

from typing import TYPE_CHECKING

import numpy as np

from bedside.core.arrays import Floats
from bedside.families import FAMILIES
from bedside.families.counts import LIKELY, Counts
from bedside.families.predictions import Predictions

if TYPE_CHECKING:
    from bedside.models.portable.model import Model


def count_columns(model: "Model", predictions: Predictions) -> dict[str, Floats]:
    """The chance of zero and the likely range. Nothing for another outcome, or an equation without θ."""
    main, mean = model.main, predictions.value
    if not model.response.kind.is_whole or (FAMILIES[main.family].dispersion and main.theta is None):
        return {}
    known = np.isfinite(mean)
    counts = Counts.of(predictions.take(known))
    if main.dispersion:  # an overdispersed Poisson model has the variance φμ
        counts = Counts.plain(counts.mu, counts.mu / (main.dispersion - 1))
    columns = np.full((3, len(mean)), np.nan)
    columns[:, known] = counts.zero, *(counts.quantile(share) + model.response.shift for share in LIKELY)
    return dict(zip(("zero", "likely_low", "likely_high"), columns, strict=True))
