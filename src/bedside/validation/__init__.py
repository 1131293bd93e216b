"""Validation, written once over recipes and row indices.

plan = plan_for(cohort, n_columns, "nested")
validation = resample(recipes, cohort, plan)
performance(validation)
comparisons(validation, against=["simple"])
"""

from bedside.validation.differences import comparisons
from bedside.validation.fitting import (
    Fitted,
    Inspect,
    Recipe,
    Validation,
    require_suitable,
    resample,
    sample_of,
)
from bedside.validation.plan import Plan, plan_for
from bedside.validation.scoring import apparent, by_resample, heterogeneity, performance, scores

__all__ = [
    "Fitted",
    "Inspect",
    "Plan",
    "Recipe",
    "Validation",
    "apparent",
    "by_resample",
    "comparisons",
    "heterogeneity",
    "performance",
    "plan_for",
    "require_suitable",
    "resample",
    "sample_of",
    "scores",
]
