"""The methods: how the models were fitted, and where their intervals come from."""

from collections.abc import Iterator

import numpy as np

from bedside.core.findings import LEVEL
from bedside.core.numbers import number
from bedside.core.phrases import count_of, only_if, some
from bedside.core.settings import ModelSettings
from bedside.families.two_part import TwoPart
from bedside.models.analysis.result import Analysis
from bedside.models.learners.flexible import FittedFlexible
from bedside.models.learners.stepwise import CONTINUOUS, ENTRY
from bedside.models.points.recipe import FittedPoints
from bedside.models.recipe import FittedRegression
from bedside.models.smooth.blocks import Role
from bedside.models.smooth.departures import FEWEST_PATIENTS
from bedside.models.smooth.recipe import FittedSmooth
from bedside.models.survival.fading import EARLIER_LEVEL
from bedside.report import names
from bedside.report.results import Results
from bedside.report.wording import model_kind, tuning_rule

_CAUSES = {"event": "the event", "competing": "the competing events"}
_LEARNERS = {
    "svm": "a support vector machine with a radial kernel and sigmoid probabilities",
    "forest": "a random forest",
    "boosting": "gradient-boosted trees with four splits each",
}


def fitted(results: Results, settings: ModelSettings) -> Iterator[str]:
    kinds = {name: f"a {model_kind(results, name)}" for name in results.analyses}
    kinds |= {name: _LEARNERS.get(name, "a scikit-learn estimator") for name in results.tuning}
    if len(kinds) == 1:
        yield f"We fitted {next(iter(kinds.values()))}."
    else:
        listed = "; ".join(f"{kind} ({names.model_title(results, name)})" for name, kind in kinds.items())
        yield f"We compared {len(kinds)} models on the same records: {listed}."
    if results.failed:
        yield (
            f"We also tried {some([names.model_title(results, name) for name in results.failed])}, which "
            "could not be fitted."
        )
    for family in dict.fromkeys(map(results.family_of, results.analyses)):
        if isinstance(family, TwoPart):
            yield family.method
    if settings.ties:
        yield f"Tied times were handled by {settings.ties.title()}'s method."
    fits = [part.fitted for each in results.analyses.values() for part in [each, *each.parts.values()]]
    if flexible := [fit for fit in fits if isinstance(fit, FittedFlexible)]:
        chosen = count_of(len(flexible[0].stepwise), "interaction")
        yield (
            f"The flexible model gave each linear predictor with at least {CONTINUOUS} different values a "
            "restricted cubic spline with knots at the deciles, and added pairwise interactions stepwise by "
            f"score tests at p < {ENTRY}, which chose {chosen}."
        )
    if smooth := [fit for fit in fits if isinstance(fit, FittedSmooth)]:
        yield from _smooth(smooth)
    if results.outcome.kind.is_ordered:
        yield from _odds(fits, settings)
    if scores := [fit for fit in fits if isinstance(fit, FittedPoints)]:
        yield (
            "For the score, each number was divided at round values near its quantiles, and at most "
            f"{count_of(scores[0].most, 'predictor')} were chosen by a beam search on the marginal "
            "likelihood. Their shrunken effects were rounded to whole points at several scales, with a local "
            "search over cuts and points. A point's weight was chosen to match those shrunken effects."
        )
    if any(fit.is_firth for fit in fits) and results.outcome.kind.is_yes_or_no:
        yield (
            "After Firth's method the intercept was refitted without the penalty (FLIC), so that the mean "
            "risk is right."
        )
    if settings.keep and any(fit.penalized for fit in fits):
        yield f"{some([names.label(results, term) for term in settings.keep])} stayed unpenalized."


def _odds(fits: list[FittedRegression], settings: ModelSettings) -> Iterator[str]:
    which = f"the effect of {some(settings.by_cut)}" if settings.by_cut else "an effect"
    if settings.odds != "proportional" and any(fit.is_smooth for fit in fits):
        yield (
            f"Given {FEWEST_PATIENTS} patients, and score tests that showed a need, the smooth model would "
            f"let {which} differ between the cuts of the scale, shrunk toward one common effect."
        )
    if any(fit.departures and not fit.is_smooth for fit in fits):
        yield f"We let {which} differ between the cuts of the scale (partial proportional odds)."
    if any(fit.model.departures for fit in fits):
        yield "A patient's differences were scaled down if they left almost no chance of some level."


def _smooth(fits: list[FittedSmooth]) -> Iterator[str]:
    roles = {block.role for fit in fits for block in fit.candidates.blocks}
    if Role.CURVE in roles:
        yield (
            "In the smooth model a number could act through its logarithm or have a curved effect, "
            "piecewise linear between knots at "
            "its quantiles."
        )
    yield "Each of its effects had a normal prior, whose variance was learned from the marginal likelihood."
    if Role.PAIR in roles:
        yield "Interactions between the strongest predictors were offered in the same way."
    yield "Effects that barely changed the predictions were then removed."


def hazards(results: Results, settings: ModelSettings) -> Iterator[str]:
    """How the regressions dealt with competing events, and with effects that change."""
    if not results.analyses or results.horizon is None:
        return
    fits = [each.fitted for each in results.analyses.values()]
    scores = [fit for fit in fits if isinstance(fit, FittedPoints)]
    if settings.competing == "fine-gray" or (len(scores) == len(fits) and results.outcome.competing.any()):
        yield "Competing events were allowed for by Fine and Gray's model of the subdistribution hazard."
    elif results.outcome.competing.any():
        yield (
            "The hazards of the event and of the competing events were modelled separately and alike, and "
            "combined into the cumulative incidence."
            + only_if(scores, " The score instead used Fine and Gray's model of the subdistribution hazard.")
        )
    models = {name: each.model for name, each in results.analyses.items()}
    if settings.follow_up is None and any(each.fitted.penalized for each in results.analyses.values()):
        last = names.time_name(results, max(settings.horizon))
        yield (
            f"Where there were events on both sides of {last}, score tests of the linear predictor, and of "
            "each predictor with Bonferroni's correction, asked whether the effects changed then (p < "
            f"{LEVEL})."
        )
        if len(settings.horizon) > 1:
            yield (
                f"The earlier horizons were tested likewise, at {EARLIER_LEVEL} between them, and the "
                "clearest change was allowed for."
            )
        if not any(model.cut for model in models.values()) and not any(fit.cut for fit in scores):
            yield "No change was found, so all follow-up was used."
    if scores and scores[0].cut:
        yield f"The score was fitted to follow-up until {names.time_name(results, scores[0].cut)}."
    for name, model in models.items():
        if model.cut:
            causes = [words for cause, words in _CAUSES.items() if model.cut_of(cause)]
            whose = only_if(results.has_several_models, f" of the {names.model_title(results, name)} model")
            yield (
                f"The effects{whose} on {some(causes)} were estimated separately before and after "
                f"{names.time_name(results, model.cut)}."
            )


def tuning(results: Results, settings: ModelSettings) -> Iterator[str]:
    tuned = {
        name: each.fitted.tuned
        for name, each in results.analyses.items()
        if each.fitted.tuned and each.fitted.penalized
    }
    if tuned:
        yield f"Predictors were standardized for the penalty, which was tuned by {tuning_rule(results)}."
    for name, fit in tuned.items():
        values = [f"λ = {number(fit.lambda_)}"]
        for symbol, chosen_value, grid in [
            ("α", fit.alpha, {curve.alpha for curve in fit.curves}),
            ("γ", fit.gamma, {curve.gamma for curve in fit.curves if np.isfinite(curve.gamma)}),
        ]:
            if len(grid) > 1:
                values.append(
                    f"{symbol} = {number(chosen_value)} (from {', '.join(map(number, sorted(grid)))})"
                )
            elif np.isfinite(chosen_value) and (symbol == "γ" or 0 < chosen_value < 1):
                values.append(f"{symbol} = {number(chosen_value)} (fixed)")
        part = only_if(results.analyses[name].parts, " for the event's own hazard")
        adaptive = only_if(fit.method.adaptation is not None, ", with weights from a tuned ridge fit")
        yield (
            f"{f'For {names.model_title(results, name)} this' if results.has_several_models else 'This'} "
            f"gave {some(values)}{part}{adaptive}."
        )
    for name, how in results.tuning.items():
        if name in _LEARNERS:
            yield f"The {name} model used {how}."


def _has_profile(analysis: Analysis) -> bool:
    """Imputations have no one likelihood to profile."""
    return analysis.fitted.is_firth and not analysis.fitted.copies


def inference(results: Results, settings: ModelSettings) -> Iterator[str]:
    analyses, census = results.analyses.values(), results.census
    is_dependent = census.cluster or census.weight_kind == "sampling"
    if covariances := {
        name: each.covariance
        for name, each in results.analyses.items()
        if each.covariance and not _has_profile(each)
    }:
        errors = "the observed information"
        if is_dependent or settings.competing == "fine-gray":
            errors = "the sandwich estimator" + only_if(census.cluster, f", clustered by {census.cluster}")
        elif overdispersed := [name for name, covariance in covariances.items() if covariance.overdispersed]:
            sandwich = "the sandwich estimator (HC3), since the counts were overdispersed"
            alone = len(overdispersed) == len(covariances)
            errors = sandwich if alone else f"{errors}, or for {some(overdispersed)} from {sandwich}"
        which = "Unpenalized estimates" if results.has_several_models else "Estimates"
        yield f"{which} have 95% Wald confidence intervals, with standard errors from {errors}."
        if any(each.fitted.stepwise for each in analyses):
            yield "These intervals ignore the stepwise selection."
    if any(map(_has_profile, analyses)):
        yield (
            "Firth's estimates have 95% profile-likelihood intervals and penalized likelihood-ratio tests"
            f"{only_if(is_dependent, ', with each likelihood ratio divided by its design effect')}."
        )
    if any(each.fitted.is_smooth for each in analyses):
        yield (
            "The smooth model's estimates have 95% credible intervals, from the posterior before any effect "
            f"was removed{only_if(is_dependent, ', with a sandwich correction for the design')}."
        )
    if settings.bootstrap and any(each.fitted.tuned and each.fitted.penalized for each in analyses):
        yield (
            "For penalized estimates we give the 95% bootstrap range of the shrunken estimate, from "
            f"{settings.bootstrap:,} samples at the chosen tuning; it may often miss the true effect."
        )
    if any(model.main.uncertainty for model in results.models.values()):
        which = only_if(results.has_several_models, " from a smooth or unshrunken regression")
        yield (
            f"A patient's prediction{which} has a 95% interval by the delta method, widened for any "
            "imputed value."
        )
    if any(each.stability for each in analyses):
        yield (
            "Stability was assessed by repeating the whole process on "
            f"{count_of(settings.retuned or 0, 'bootstrap sample')}."
        )
