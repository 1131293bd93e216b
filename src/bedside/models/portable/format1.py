"""Format 1 had one linear predictor, with its fields at the top of the file. Only this file knows that."""

from typing import Any

_LINKS = {
    "gaussian": "identity",
    "binomial": "logit",
    "poisson": "log",
    "negbin": "log",
    "ordinal": "logit",
    "cox": "cloglog",
}
_MOVED = (
    *("family", "design", "coefficients", "intercept", "thresholds", "baselines", "ties"),
    *("theta", "variance", "dispersion", "separated", "separated_reference"),
)


def migrate(old: dict[str, Any]) -> dict[str, Any]:
    """The same model in format 2. Nothing is checked here: a fault is carried over, to be refused there."""
    moved = {name: old[name] for name in _MOVED if old.get(name) is not None}
    only = {"part": "outcome", "link": _LINKS.get(str(old.get("family")), ""), **moved}
    rest = {name: value for name, value in old.items() if name not in _MOVED}
    return rest | {"format": 2, "rule": "single", "linear_predictors": [only]}
