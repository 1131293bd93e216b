"""A true model's predictions for each kind of outcome, in sites that are all alike."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Predictions
from bedside.metrics import Sample

KINDS = ["binary", "weighted", "clustered", "survival", "count", "continuous", "ordinal", "nominal"]


def true_model(kind, sizes, rng, shift=0.0, slope=1.0):
    """Each site is a fold. In the first, the truth has this shift and slope instead."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    n = len(site)
    patient = np.arange(n) // 3 if kind == "clustered" else np.arange(n)  # whose rows are all the same
    x, noise = rng.normal(size=n)[patient], rng.logistic(size=n)[patient]
    eta = np.where(site == 0, shift + slope * x, x)
    weights = rng.lognormal(0, 0.5, n) if kind == "weighted" else np.ones(n)
    if kind == "survival":
        death, loss = rng.exponential(3 * np.exp(-eta)), rng.uniform(0, 3, n)
        outcome = Outcome(Kind(kind), np.minimum(death, loss), weights, (death < loss) * 1)
        predictions = Predictions.of(-np.expm1(-np.exp(x) / 3))
    elif kind == "count":
        outcome = Outcome(Kind(kind), rng.negative_binomial(2, 2 / (2 + np.exp(eta / 2))) * 1.0, weights)
        predictions = Predictions.of(np.exp(x / 2), dispersion=2)
    elif kind == "continuous":
        outcome, predictions = (
            Outcome(Kind(kind), 10 + eta + noise, weights),
            Predictions.of(10 + x, dispersion=3),
        )
    elif kind == "nominal":
        drawn = (np.outer(eta, [0, 1, -0.5]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
        outcome = Outcome(Kind(kind), drawn * 1.0, weights, levels=("a", "b", "c"))
        predictions = Predictions.of(softmax(np.outer(x, [0, 1, -0.5]), axis=1), 0 * x)
    elif kind == "ordinal":
        outcome = Outcome(
            Kind(kind), np.digitize(eta + noise, [0, 1.5]) * 1.0, weights, levels=("a", "b", "c")
        )
        predictions = Predictions.of(np.diff(expit([-np.inf, 0, 1.5, np.inf] - x[:, None])), x)
    else:
        outcome, predictions = (
            Outcome(Kind.BINARY, (eta + noise > 1) * 1.0, weights),
            Predictions.of(expit(x - 1)),
        )
    clusters, horizon = patient if kind == "clustered" else None, 1 if kind == "survival" else None
    return replace(
        Sample.of(outcome, predictions, clusters=clusters, horizon=horizon, threshold=0.3), folds=site
    )
