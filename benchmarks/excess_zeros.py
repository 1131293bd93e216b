"""How often the check on a count model's zeros gives a caution, under the default fit.

python -m benchmarks.excess_zeros [repetitions]
"""

import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bedside.design.build_cohort import build_cohort
from bedside.models.inference.checks.zeros import zeros_as_fitted
from bedside.models.inference.fit import Fit
from bedside.models.smooth.recipe import Smooth

ROWS = (200, 2000)
TRUTHS = [  # the family that is fitted, θ, and the share who never have a count
    ("poisson", np.inf, 0),
    ("negbin", 2, 0),
    ("negbin", 0.5, 0),
    ("poisson", np.inf, 0.05),
    ("negbin", 2, 0.1),
    ("negbin", 0.5, 0.3),
]


def cautions(rows: int, family: str, theta: float, never: float, rng: np.random.Generator) -> bool:
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    frailty = 1 if np.isinf(theta) else rng.gamma(theta, 1 / theta, rows)
    counts = rng.poisson(4 * np.exp(0.4 * table.a - 0.3 * table.b) * frailty)
    cohort = build_cohort(table.assign(y=counts * (rng.random(rows) >= never)), "y ~ .", family=family)
    main = Smooth("smooth", family).fit(cohort, 1).model.main
    X = main.design.encode(cohort).X
    fit = Fit(family, X, cohort.outcome, main.coef, main.intercept or 0, main.theta or np.nan)
    return not zeros_as_fitted(fit, None).ok


def main(repetitions: int) -> None:
    print("| fitted | θ | added zeros | " + " | ".join(f"{rows:,} rows" for rows in ROWS) + " |")
    for truth in TRUTHS:
        rng = np.random.default_rng(0)
        shares = (np.mean([cautions(rows, *truth, rng) for _ in range(repetitions)]) for rows in ROWS)
        print("| `{}` | {:g} | {:.0%} | ".format(*truth) + " | ".join(f"{s:.1%}" for s in shares) + " |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
