"""A study.toml of an earlier format, as the settings that repeat it. Nothing else knows of those formats."""

from typing import Any

from bedside.core.settings import FitSettings, ModelSettings, Settings


def migrated(settings: Settings, found: int) -> Settings:
    for step in (_from_format_1, _from_format_2, _from_format_3)[found - 1 :]:
        settings = step(settings)
    return settings


def _from_format_1(settings: Settings) -> Settings:
    """Such a study had no cluster unless it named one, and took whole weights for counts."""
    if settings.weights and not settings.weight_kind:
        # No user can give this kind. The study records what its weights turn out to be.
        settings = settings.updated(weight_kind="counts-if-whole")
    return settings.updated(cluster=settings.cluster or "none")


def _from_format_2(settings: Settings) -> Settings:
    """It used the lasso and filled gaps, censored other events, used all follow-up, and hid nothing."""
    given, usual = settings.values(), dict[str, Any]()
    if isinstance(settings, ModelSettings):
        usual["missing"] = "fill"
    if isinstance(settings, FitSettings) and not settings.flexible:
        usual |= {"penalty": "lasso", "missing": "drop" if settings.penalty == "none" else "fill"}
    if settings.horizon or (given.get("formula") or given.get("outcome") or "").lstrip().startswith("Surv"):
        usual |= {"competing": "censor", "censoring": "km", "follow_up": "all"}
    return settings.updated(**{k: own for k, own in usual.items() if k in given and not given[k]}, min_cell=1)


def _from_format_3(settings: Settings) -> Settings:
    """An ordinal model's odds were proportional."""
    if not isinstance(settings, ModelSettings) or settings.odds or settings.by_cut:
        return settings
    is_ordinal = settings.family == "ordinal" or settings.formula.lstrip().startswith("ordered(")
    return settings.updated(odds="proportional") if is_ordinal else settings
