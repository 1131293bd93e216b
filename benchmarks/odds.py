"""What partial proportional odds cost where the odds are proportional, and gain where they are not.

    python -m benchmarks.odds [--repetitions N]

The smooth model is fitted with and without them, to simulated tables and then to real ones.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bedside.design.build_cohort import build_cohort
from bedside.models.smooth.recipe import Smooth
from benchmarks.accuracy_tables import TABLES, score

# Rows, predictors, levels, and how far the treatment's log odds ratio at the ends is from its average of 0.
SETTINGS = [(500, 2, 3, 0), (500, 8, 5, 0), (500, 25, 5, 0), (500, 6, 20, 0)]
SETTINGS += [(500, 8, 5, 1), (4000, 3, 5, 1), (4000, 8, 100, 1)]


def patients(rows, rng, predictors=3, levels=5, crossing=1.0, effects=None):
    """A table, and each row's true chances. With `crossing`, treatment draws patients to the middle."""
    X = rng.normal(size=(rows, predictors))
    X[:, 0], X[:, 3:4] = rng.random(rows) < 0.5, rng.random((rows, 1)) < 0.1
    effects = np.linspace(0, 0.6, predictors) if effects is None else effects
    thresholds = logit(np.arange(1, levels) / levels)
    above = expit((X @ effects)[:, None] - thresholds - crossing * X[:, :1] * thresholds / thresholds[-1])
    table = pd.DataFrame(X, columns=["treated", *(f"x{j}" for j in range(1, predictors))])
    return table.assign(y=(rng.random((rows, 1)) < above).sum(axis=1)), -np.diff(above, prepend=1, append=0)


def both_models(table):
    """With proportional odds, and as by default."""
    options = {"missing": "impute", "cluster": "none", "as_is": list(table), "min_cell": 5}
    cohort = build_cohort(table, "ordered(y) ~ .", **options)
    return [Smooth("smooth", "ordinal", by_cut=own).fit(cohort, 0).model for own in (None, frozenset())]


def chances(model, table):
    """A row that the model declines gets the average."""
    given = model.predict(table).filter(like="prediction")
    return given.fillna(given.mean()).to_numpy()


def trial(seed, rows, predictors, levels, crossing):
    """The change in log loss; whether any effect differs; and each model's worse group's error at the top."""
    rng = np.random.default_rng(seed)
    setting = predictors, levels, crossing, np.r_[0, rng.normal(0, 0.4, predictors - 1)]
    models, (new, truth) = both_models(patients(rows, rng, *setting)[0]), patients(3000, rng, *setting)
    given = [chances(model, new) for model in models]
    errors = [pd.Series((own - truth)[:, -1]).groupby(new.treated).mean().abs().max() for own in given]
    return (truth * np.log(given[0] / given[1])).sum(axis=1).mean(), bool(models[1].departures), *errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=100)
    repetitions = parser.parse_args().repetitions
    print("rows, predictors, levels, crossing: change in log loss, share that differ, error at the top level")
    for setting in SETTINGS:
        found = np.array([trial(seed, *setting) for seed in range(repetitions // (5 if setting[3] else 1))])
        loss, share, before, after = found.mean(axis=0)
        print(
            f"{setting}: {loss:+.4f}, {share:.0%}, {100 * before:.1f} to {100 * after:.1f} points", flush=True
        )
    print("\nThe percentage of a constant's log loss that is removed, with proportional odds and by default")
    for name, load in TABLES["ordinal"].items():
        scores = (score("ordinal", load(), lambda a, b, k=k: chances(both_models(a)[k], b)) for k in (0, 1))
        print(f"{name}: {', '.join(f'{each:.2f}' for each in scores)}", flush=True)


if __name__ == "__main__":
    main()
