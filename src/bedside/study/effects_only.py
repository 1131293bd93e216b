"""Follow-up in several rows a patient, with predictors that change. It gives effects, and no risks."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from bedside.core.errors import InputError
from bedside.core.findings import RequiredRows
from bedside.core.option_names import option
from bedside.core.settings import ModelSettings
from bedside.design.intervals import WHY_NO_RISK
from bedside.report.findings import checks_table
from bedside.study.results import Study

S = TypeVar("S", bound=ModelSettings)


def settle_effects_only(settings: S) -> S:
    asked = {"validation": settings.validation not in (None, "none"), "follow_up": settings.follow_up}
    asked |= settings.values("horizon", "threshold", "censoring", "site", "repeats", "retuned")
    for name, value in asked.items():
        if value:
            raise InputError(f"{WHY_NO_RISK} Leave out {option(name)}.")
    if "models" in settings.options():
        raise InputError(f"{WHY_NO_RISK} Fit each model alone.")
    return settings.updated(validation="none", retuned=0, ties=settings.ties or "efron")


def without_risks(study: Study) -> Study:
    """With no model to save, and the reason in place of each measure of performance."""
    blank = study.performance.assign(estimate=np.nan, lower=np.nan, upper=np.nan, note=WHY_NO_RISK)
    settings = study.settings.updated(threshold=None, censoring=None)
    checks, shared = (
        {name: [check for check in own if not isinstance(check, RequiredRows)] for name, own in each.items()}
        for each in (study.checks, study.shared_checks)
    )
    tables = study.tables | {"performance": blank, "checks": checks_table(checks)}
    return replace(
        study, settings=settings, tables=tables, checks=checks, shared_checks=shared, samples={}, models={}
    )
