"""Whether there are enough clusters for robust standard errors."""

from collections.abc import Sequence

import numpy as np

from bedside.core.arrays import Bools, Ints
from bedside.core.findings import Clusters
from bedside.models.inference.checks.assumptions import Terms
from bedside.models.inference.fit import Fit
from bedside.models.inference.uncertainty import independent_units

ENOUGH_CLUSTERS = 30
FEWEST_CLUSTERS = 5  # for one level of a category


def cluster_count(count: int, confined: Sequence[str] = ()) -> Clusters:
    ok = count >= ENOUGH_CLUSTERS and not confined
    return Clusters("clusters", ok, count, ENOUGH_CLUSTERS, confined, FEWEST_CLUSTERS)


def confined_columns(fit: Fit, terms: Terms, clusters: Ints | None) -> Bools:
    """Flags that few clusters have, or whose reference few have. Only those inform its robust error."""
    confined, units = np.zeros(fit.X.shape[1], dtype=bool), independent_units(fit.outcome, clusters)
    if units is None:
        return confined
    for own in terms.values():
        sides = {j: fit.X[:, j] == fit.X[:, j].max() for j in own}
        if all(np.all(side ^ (fit.X[:, j] == fit.X[:, j].min())) for j, side in sides.items()):
            reference = ~np.any(list(sides.values()), axis=0)
            for j, side in sides.items():
                counts = (len(np.unique(units[rows])) for rows in (side, reference) if rows.any())
                confined[j] = min(counts) < FEWEST_CLUSTERS
    return confined


def confined_terms(fit: Fit, terms: Terms, clusters: Ints | None) -> list[str]:
    confined = confined_columns(fit, terms, clusters) & fit.selected
    return [name for name, own in terms.items() if confined[np.asarray(own, int)].any()]
