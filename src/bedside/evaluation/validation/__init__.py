"""Validation, written once over recipes and row indices.

plan = plan_for(cohort, n_columns, "nested")
validation = resample(recipes, cohort, plan)
performance(validation)
comparisons(validation, against=["simple"])
"""

from bedside.evaluation.validation.differences import comparison_method, comparisons
from bedside.evaluation.validation.fitting import (
    Inspect,
    Validation,
    require_suitable,
    resample,
    sample_of,
)
from bedside.evaluation.validation.plan import Plan, plan_for
from bedside.evaluation.validation.scoring import apparent, by_resample, heterogeneity, performance, scores

__all__ = [
    "Inspect",
    "Plan",
    "Validation",
    "apparent",
    "by_resample",
    "comparison_method",
    "comparisons",
    "heterogeneity",
    "performance",
    "plan_for",
    "require_suitable",
    "resample",
    "sample_of",
    "scores",
]
