"""Phrases that the summary and the sections share."""

import numpy as np

from bedside.core.settings import CompareSettings, ModelSettings, ValidateSettings
from bedside.models.learners.flexible import FittedFlexible
from bedside.report.names import outcome_name
from bedside.report.results import Results
from bedside.solver.penalties import kind_of

BY_CUT = (
    "An effect that differs between the cuts of the scale has a line for each: the ratio of the odds of "
    "those levels against all the lower ones."
)
SHARED = "† One part of an effect that has several terms. Read the effect curves, not this figure alone."
GAP_RULES = {
    "fill": "A missing number took the median, and a missing category became a level of its own.",
    "impute": "Each gap was imputed from the patient's other predictors.",
    "multiple": "Gaps were handled by multiple imputation.",
    "drop": "A row with a missing predictor was left out.",
}


def fault(part: str, error: Exception) -> str:
    return f"Left out after an error in bedside: {part} ({type(error).__name__}: {error})."


def model_kind(results: Results, name: str) -> str:
    """Such as `Cox regression with the lasso penalty`."""
    family, fitted = results.family_of(name).title, results.analyses[name].fitted
    family = f"partial {family}" if fitted.model.departures else family
    if fitted.is_smooth:
        return f"smooth additive {family}"
    if fitted.is_score:
        return f"points score by {family}"
    if fitted.is_firth:
        return f"{family} with Firth's penalty"
    if fitted.penalized:
        return f"{family} with the {kind_of(fitted.penalty).title} penalty"
    return f"flexible {family}" if isinstance(fitted, FittedFlexible) else family


def title_of(results: Results) -> str:
    kinds = {CompareSettings: "Comparison of models", ValidateSettings: "External validation"}
    kind = kinds.get(type(results.settings), "Prediction model" if results.predicts else "Hazard ratios")
    return results.settings.title or f"{kind}: {outcome_name(results)}"


def validation_sentence(
    results: Results, validated: str = "Validated", unvalidated: str = "Not validated"
) -> str:
    """What was done, after one of two openings."""
    if (plan := results.plan) is None:
        return "The predictions were scored as they stand, with nothing refitted to these patients."
    if plan.scheme == "none":
        return f"{unvalidated}: performance was measured on the development rows, and is optimistic."
    repeated = {1: "", 2: ", repeated twice"}.get(plan.repeats, f", repeated {plan.repeats} times")
    splits = "one random split" if plan.repeats == 1 else f"{plan.repeats} random splits"
    method = {
        "nested": f"{plan.folds}-fold cross-validation{repeated}",
        "bootstrap": f"correcting for the optimism in {plan.repeats} bootstrap samples",
        "split": f"{splits}, {1 - plan.test_share:.0%} for training and {plan.test_share:.0%} for testing",
        "site": f"leaving out each of {plan.folds} sites in turn",
    }[plan.scheme]
    return f"{validated} by {method}. Every step that learns from data was repeated on the training rows."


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
