"""The words for a check on one model: what was found, and what to do."""

import math

from bedside.core import findings as found
from bedside.core.disclosure import SmallCells
from bedside.core.numbers import fixed, number, p_equals
from bedside.core.option_names import option
from bedside.core.phrases import capital, count_of, only_if, some
from bedside.data.names import quote_name
from bedside.evaluation.validation.scoring import losses_note
from bedside.report.findings.calibration import MOST_NAMED, by_group, calibration_fault
from bedside.report.findings.counts import IDLE_ZERO_PART, of_separated_part, of_zeros

_PARTS = {
    "competing": "the competing events",
    "later event": "the event's later hazard",
    "later competing": "the competing events' later hazard",
}
_TAKE_OUT = "If so, take it out of the formula."
_OVER_TIME = (
    "with time",
    "Each hazard ratio is then an average over the follow-up that it was fitted to.",
    "Put a category in strata(…), or fit to a shorter stretch of follow-up with {follow_up}.",
)
_OVER_CUTS = (
    "from one cut of the scale to another",
    "Each odds ratio is then an average over the cuts.",
    "Look at each cut's calibration. The default model, or any with {odds}, lets effects differ where that "
    "helps it to predict.",
)


def _allowed_for(check: found.ConstantEffects, p: str) -> tuple[str, str]:
    """The test is of the same columns with proportional odds."""
    verb = "are not" if (check.p or 0) < found.LEVEL else "may not be"
    allowed = (
        f"The odds {verb} proportional (overall {p}), and the model lets the effect of "
        f"{some(check.departing, MOST_NAMED)} differ between cuts."
    )
    if check.ok:
        return allowed, ""
    rest = some([term for term in check.suspects if term not in check.departing], MOST_NAMED)
    also = f"That of {rest} seems to differ too, but has one average ratio."
    return f"{allowed} {also}", "Look at each cut's calibration."


def of_model(check: found.Check, cells: SmallCells) -> tuple[str, str]:
    p = "" if check.p is None else p_equals(check.p)
    match check:
        case found.OfPart(part=part, check=own):
            finding, remedy = of_model(own, cells)
            return f"In the model of {_PARTS[part]}: {finding[:1].lower()}{finding[1:]}", remedy
        case found.EventsPerParameter(count=count, parameters=parameters):
            told, each = cells.words(count), f"{math.floor(count / parameters * 10) / 10:,.1f}"
            if cells.is_small(count):
                each = "very few"
            elif check.is_private and count:
                told, each = cells.roughly(count), f"about {number(cells.rounded(count) / parameters, 2)}"
            return (
                f"With {told} {check.counted} and "
                f"{count_of(parameters, 'candidate parameter')}, "
                f"there are {each} for each"
                f"{only_if(not check.ok, f', short of the customary {check.needed}')}."
                + only_if(not check.ok, " The model is likely to be unstable, with or without a penalty."),
                "Use fewer candidate predictors, chosen on clinical grounds, or collect more data.",
            )
        case found.RequiredRows(needed=None):
            return "The criteria of Riley et al. for sample size do not cover this outcome.", ""
        case found.RequiredRows(parameters=parameters, clusters=clusters):
            but = f" But rows from {clusters or 0:,} clusters count for less than as many separate patients."
            return (
                f"By the criteria of Riley et al., a model of {count_of(parameters, 'candidate parameter')} "
                f"needs {check.needed:,} patients if it explains a cautious 15% of the variation, and the "
                f"data have {check.rows:,} rows.{only_if(check.ok is None, but)}",
                "A stronger model needs fewer: the command bedside sample-size takes the R² of an "
                "earlier study. "
                "Otherwise use fewer candidate predictors or more data, and validate on new patients before "
                "use.",
            )
        case found.ConstantEffects(p=None):
            return "With two levels, the odds are proportional by definition.", ""
        case found.ConstantEffects(departing=[_, *_]):
            return _allowed_for(check, p)
        case found.ConstantEffects(by_term=tests, suspects=suspects):
            change, meaning, remedy = _OVER_TIME if check.over_time else _OVER_CUTS
            named = ", ".join(f"{term} ({p_equals(tests[term].p)})" for term in suspects[:MOST_NAMED])
            if check.ok:
                but = only_if(named, f", except for {named}. {meaning}") or "."
                return f"There is no clear sign that the effects change {change} (overall {p}){but}", ""
            most = only_if(named, f", most clearly for {named}")
            return f"The effects change {change} (overall {p}){most}. {meaning}", remedy.format(
                follow_up=option("follow_up", "T"), odds=option("odds", "partial")
            )
        case found.Overdispersion():
            vary = f"The counts vary {fixed(check.dispersion)} times as much as a Poisson model expects"
            if check.ok:
                return f"{vary}: no clear sign of overdispersion ({p}).", ""
            errors = only_if(check.sandwich, " Meanwhile, its intervals and tests use sandwich errors.")
            return (
                f"{vary} ({p}), so it understates how far patients differ.",
                f"Use the family negbin.{errors}",
            )
        case found.FittedDispersion(theta=theta) if math.isfinite(theta):
            return f"The negative binomial model allows for overdispersion, with θ = {number(theta)}.", ""
        case found.FittedDispersion():
            return "The counts show no overdispersion, so θ = ∞ and the fit is the same as Poisson's.", ""
        case found.ExcessZeros():
            return of_zeros(check, p, cells)
        case found.IdleZeroPart():
            return IDLE_ZERO_PART, f"Use {option('family', 'negbin')}, which is simpler."
        case found.Untested():
            return f"{capital(check.name)} could not be tested: {check.error}.", ""
        case found.Giveaways():
            flags = [
                f"{'all' if event else 'none'} of {f'the {count:,}' if cells.least == 1 else 'those'} "
                f"{'with' if present else 'without'} {column}"
                for count, event, present, column in check.flags
            ]
            return (
                f"A predictor may give the outcome away. The event occurred in {some(flags, MOST_NAMED)}. "
                "If it is recorded, or left blank, only once the outcome is known, the performance is "
                "not real.",
                _TAKE_OUT,
            )
        case found.NearGiveaways():
            terms = [f"{term} ({measure} {fixed(value)})" for value, term, measure in check.terms]
            return (
                f"One predictor alone nearly gives the outcome: {some(terms, MOST_NAMED)}. "
                "If it is known only after the time of prediction, the performance is not real.",
                _TAKE_OUT,
            )
        case found.Separated(in_a_part=True):
            return of_separated_part(check)
        case found.Separated(causes=causes, others=others):
            return (
                f"Separation: {some(causes)} predicts some patients' outcomes perfectly, so there is no "
                f"finite estimate and no ratio is given{only_if(others, f', nor for {some(others)}')}. "
                "Predictions that rest on it are too extreme.",
                "Merge rare levels, or use a penalty: for a binary or survival outcome, "
                f"{option('penalty', 'firth')}.",
            )
        case found.InformativeGaps(columns=[]):
            return "No predictor's gaps clearly predict the outcome, beyond the model.", ""
        case found.InformativeGaps(columns=columns):
            added = " + ".join(f"missing({quote_name(name)})" for name in columns[:MOST_NAMED])
            return (
                "Whether a value is missing predicts the outcome beyond the model, for "
                f"{some(columns, MOST_NAMED)} ({p}).",
                f"If values will be missing for the same reasons in use, add {added} to the formula.",
            )
        case found.LocalSolution():
            return (
                "The penalty is not convex at the chosen tuning, so other predictors may fit about as well.",
                f"Compare with the lasso or elastic net, or give a larger γ with {option('gamma')}.",
            )
        case found.FailedBootstraps():
            return (
                f"{check.failed} of {check.drawn} bootstrap samples could not be fitted and were left out, "
                "so the ranges may be too narrow.",
                "Rare events or levels are the usual cause: merge levels, or use fewer predictors.",
            )
        case found.FailedValidation():
            remedy = "The validated figures rest on the rest. Merge rare levels, or use a simpler model."
            return losses_note(check), remedy
        case found.Calibration(value=value, ideal=ideal):
            fault, remedy = calibration_fault(check)
            measured = f"{capital(check.name)}: {fixed(value)}, against an ideal {ideal:g} ({p})."
            return measured + only_if(check.ok is False, f" {fault}"), remedy
        case found.CalibrationByGroup():
            return by_group(check)
    return f"{capital(check.name)}.", ""
