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


def fine_scale(rows, columns, seed, scale):
    """An ordinal outcome of 100 equally common levels."""
    table = clinical("gaussian", rows, columns, seed, scale)
    return table.assign(y=pd.qcut(table.y.rank(method="first"), 100, labels=False))


def coded(rows, codes, seed, scale):
    """Five clinical columns and a procedure. The kth commonest has a share in proportion to 1 / (k + 50)."""
    rng = np.random.default_rng([seed, 1])
    table, shares = clinical("gaussian", rows, 5, seed, scale), 1 / (np.arange(codes) + 50)
    code = rng.choice(codes, len(table), p=shares / shares.sum())
    eta = (table.pop("y").to_numpy() - 50) / 7 + rng.normal(0, 0.5, codes)[code]
    return table.assign(procedure=[f"P{k:04}" for k in code], **outcome("binomial", eta, rng))


def genes(rows, columns, seed, scale):
    """In modules of 50 that correlate at 0.3. Ten of them bear on the outcome."""
    rng, n = np.random.default_rng(seed), round(rows * scale)
    X = 0.55 * rng.normal(size=(n, columns // 50)).repeat(50, axis=1) + 0.84 * rng.normal(size=(n, columns))
    eta = X[:, rng.choice(columns, 10, replace=False)] @ rng.choice([-0.6, 0.6], 10)
    return pd.DataFrame(X.round(3)).add_prefix("g").assign(**outcome("binomial", eta + 1.5, rng))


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
