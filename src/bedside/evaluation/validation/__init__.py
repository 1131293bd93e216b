"""Validation, written once over recipes and row indices.

plan = plan_for(cohort, n_columns, "nested")
validation = resample(recipes, cohort, plan)
performance(validation)
comparisons(validation, against=["simple"])
"""
