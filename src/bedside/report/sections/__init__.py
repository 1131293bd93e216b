"""The report's sections, in order. Each writer yields what suits the study, which may be nothing."""

from bedside.report.blocks import Writer
from bedside.report.sections import (
    checklist,
    checks,
    comparison,
    methods,
    model,
    patients,
    performance,
    stability,
    tuning,
)

SECTIONS: list[tuple[str, str, list[Writer]]] = [
    ("patients", "Patients", [patients.table_one, patients.outcome, patients.rows, patients.common_levels]),
    ("performance", "Performance", [performance.metrics, performance.curves, performance.groups]),
    ("comparison", "Comparison", [comparison.differences, comparison.importance, comparison.regressions]),
    ("model", "Model", [model.effects, model.curves, model.marginal_effects, model.equation, model.nomogram]),
    ("tuning", "Tuning", [tuning.tuning]),
    ("stability", "Stability", [stability.stability]),
    ("checks", "Checks", [checks.checks]),
    ("methods", "Methods", [methods.methods]),
    ("checklist", "Reporting checklist", [checklist.checklist]),
]
