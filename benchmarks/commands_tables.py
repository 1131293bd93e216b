"""Seeded tables for `benchmarks.commands`. The outcome is y, and for survival its time is t."""

import numpy as np
import pandas as pd
from scipy.special import expit

FORMULAS = {"cox": "Surv(t, y) ~ .", "finegray": "Surv(t, y == 1) ~ .", "ordinal": "ordered(y) ~ ."}


def clinical(family, rows, columns, seed, scale):
    """Three fifths are numbers, a fifth flags, a fifth categories. Every third lacks 5% of its values."""
    rng, n = np.random.default_rng(seed), round(rows * scale)
    shared, table, eta = rng.normal(size=n), {}, np.zeros(n)
    for j in range(columns):
        z = 0.5 * shared + 0.87 * rng.normal(size=n)
        if j % 5 == 3:
            effect = z > rng.uniform(0, 1.5)
            values = pd.Series(effect.astype(int), dtype="Int64")
        elif j % 5 == 4:
            level = np.digitize(z, np.sort(rng.uniform(-1.2, 1.2, rng.integers(2, 7))))
            effect, values = rng.normal(size=7)[level], pd.Series(np.array(list("ABCDEFG"))[level])
        else:
            effect = z + 0.3 * z**2 * (j % 10 == 0)
            values = pd.Series((np.exp(3 + z / 2) if j % 5 == 1 else 60 + 10 * z).round(1))
        eta += effect * rng.normal() * (j < 3 or rng.random() < 0.4)
        table[f"x{j}"] = values.mask(rng.random(n) < 0.05) if j % 3 == 0 else values
    return pd.DataFrame(table | outcome(family, (eta - eta.mean()) / eta.std(), rng))


def outcome(family, eta, rng):
    n = len(eta)
    mean = np.exp(1 + eta / 2)
    counts = rng.poisson(mean * rng.gamma(2, 0.5, n))
    if family in ("cox", "finegray"):
        other = rng.exponential(4000, n) if family == "finegray" else np.full(n, np.inf)
        times = np.array([rng.uniform(200, 2000, n), rng.exponential(4000 * np.exp(-0.8 * eta)), other])
        return {"t": np.ceil(times.min(axis=0)), "y": times.argmin(axis=0)}
    classes = (np.outer(eta, [0, 1, -1]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    with_zeros = counts * (rng.random(n) < expit(0.7 + eta))
    choices = {
        "gaussian": (50 + 5 * (eta + rng.normal(size=n))).round(2),
        "binomial": (eta + rng.logistic(size=n) > 2).astype(int),
        "poisson": rng.poisson(mean),
        "negbin": counts,
        "ordinal": np.digitize(eta + rng.logistic(size=n), [-2, -0.7, 0.7, 2]),
        "multinomial": np.array(["home", "ward", "hospice"])[classes],
        "hurdle": with_zeros,
        "zinb": with_zeros,
    }
    return {"y": choices[family]}
