"""Phrases that the summary and the sections share."""

import numpy as np

from bedside.core.settings import CompareSettings, ModelSettings, ValidateSettings
from bedside.report.display.names import outcome_name
from bedside.report.results import Results

FAMILIES = {
    "gaussian": "linear regression",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "negbin": "negative binomial regression",
    "ordinal": "proportional odds regression",
    "cox": "Cox regression",
}
PENALTIES = {
    "ridge": "ridge",
    "lasso": "lasso",
    "enet": "elastic net",
    "adaptive": "adaptive lasso",
    "mcp": "minimax concave (MCP)",
    "scad": "SCAD",
    "mnet": "Mnet (MCP with ridge)",
    "snet": "Snet (SCAD with ridge)",
}
READINGS = {
    "gaussian": "A difference above 0 means a higher outcome.",
    "binomial": "An odds ratio above 1 means a higher risk.",
    "ordinal": "An odds ratio above 1 means higher odds of a higher level.",
    "cox": "A hazard ratio above 1 means a higher risk.",
    "poisson": "A rate ratio above 1 means a higher count.",
    "negbin": "A rate ratio above 1 means a higher count.",
}
SHARED = "† One part of an effect that has several terms. Read the effect curves, not this figure alone."


def fault(part: str, error: Exception) -> str:
    return f"Left out after an error in bedside: {part} ({type(error).__name__}: {error})."


def penalty_of(results: Results, name: str) -> str:
    """A regression's name is its method, perhaps after its family."""
    method = name.rpartition(":")[2]
    return method if results.analyses[name].fitted.penalized else "none"


def is_flexible(name: str) -> bool:
    return name.rpartition(":")[2] == "flexible"


def model_kind(results: Results, name: str) -> str:
    """Such as `Cox regression with the lasso penalty`."""
    family, penalty = FAMILIES[results.analyses[name].model.family], penalty_of(results, name)
    if is_flexible(name):
        return f"flexible {family}"
    return f"{family} with the {PENALTIES[penalty]} penalty" if penalty in PENALTIES else family


def title_of(results: Results) -> str:
    kinds = {CompareSettings: "Comparison of models", ValidateSettings: "External validation"}
    kind = kinds.get(type(results.settings), "Prediction model")
    return results.settings.title or f"{kind}: {outcome_name(results)}"


def validation_sentence(results: Results) -> str:
    if results.plan is None:
        return "The predictions were scored as they stand, with nothing refitted to these patients."
    return results.plan.sentence


def tuning_rule(results: Results) -> str:
    assert isinstance(results.settings, ModelSettings) and results.cohort is not None
    folds = f"{min(results.settings.folds, len(np.unique(results.cohort.units)))}-fold cross-validation"
    return {
        "loglik": f"the held-out log-likelihood in {folds}",
        "1se": f"the one-standard-error rule, on the held-out log-likelihood in {folds}",
        "misclassification": f"the held-out misclassification rate in {folds}",
        "aic": "Akaike's information criterion (AIC)",
        "bic": "the Bayesian information criterion (BIC)",
    }[results.settings.rule or "loglik"]
