"""A study of a points score: what a card cannot do, the card's tables, and what it loses."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from bedside import families
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import count_of, some
from bedside.core.settings import ModelSettings
from bedside.design.cohort import Cohort
from bedside.design.terms import is_monotone, spell_number
from bedside.evaluation.validation.differences import comparisons
from bedside.evaluation.validation.resampling import Validation, resample
from bedside.evaluation.validation.scoring import performance
from bedside.families.fine_gray import FineGray
from bedside.models.points.recipe import Points
from bedside.models.portable.card import card_table, risk_table
from bedside.models.portable.model import Model
from bedside.models.recipe import Recipe

USUAL_SIZE = 5


def points_recipe(name: str, family: str, cohort: Cohort, settings: ModelSettings) -> Points:
    """Under competing events it is Fine and Gray's model, whose one total gives the true risk."""
    most, horizons, cut = settings.points or USUAL_SIZE, settings.horizon, settings.follow_up
    _require_card(cohort, most)
    if not horizons:
        return Points(name, family, most)
    if isinstance(cut, float) and cut < max(horizons):
        raise InputError(
            f"A points score has one card, which cannot change at time {spell_number(cut)}. Give a "
            f"{option('follow_up')} that reaches the last horizon, or leave it out."
        )
    family = FineGray.name if cohort.outcome.competing.any() else family
    return Points(name, family, most, settings.ties or "efron", horizons, cut)


def _require_card(cohort: Cohort, most: int) -> None:
    kind, kept = families.family(cohort.family).kind, [term for term in cohort.terms if cohort.keeps(term)]
    forced = {variable.column for term in kept for variable in term}
    computed = [v.quantity for term in cohort.terms for v in term if not is_monotone(v.steps)]
    faults = {
        f"is for a binary, survival or ordinal outcome, and {cohort.response.text} is {kind}.": (
            kind.has_mean or kind.has_classes
        ),
        "gives one risk for each total, and under delayed entry the risk depends on the time of entry too. "
        "Count follow-up from entry, and make the entry a predictor.": cohort.outcome.span is not None,
        f"finds its own bands of each column, and cannot use {some(computed[:1])}. Make that a column of the "
        "table, or leave it out.": computed,
        "cannot use an offset. Make it a predictor.": cohort.offsets,
        "cannot use (1 | group), since a new group would have no points. Leave it out, or make it a plain "
        "predictor.": any(variable.random for term in cohort.terms for variable in term),
        f"has points for a value that is not known, and no use for {option('missing', 'multiple')}. "
        "Leave that out.": cohort.missing == "multiple",
        f"has no interactions, so {option('keep')} cannot name one.": any(len(term) > 1 for term in kept),
        f"of {count_of(most, 'predictor')} cannot keep {len(forced)}. Give a larger {option('points')}.": (
            len(forced) > most
        ),
    }
    for fault, applies in faults.items():
        if applies:
            raise InputError(f"A points score {fault}")


def card_tables(models: Mapping[str, Model], horizons: tuple[float, ...]) -> dict[str, pd.DataFrame]:
    """Of the first score among them."""
    for model in models.values():
        if model.main.points is not None:
            return {"points": card_table(model), "points_risk": risk_table(model, horizons)}
    return {}


def cost_of_points(validated: Validation, score: str, full: Recipe) -> pd.DataFrame:
    """The score less the full model, which is validated on the same resamples unless it has been."""
    other = (
        validated if full.name in validated.attempts else resample([full], validated.cohort, validated.plan)
    )
    pair = {score: validated, full.name: other}
    both = replace(
        validated,
        attempts={name: own.attempts[name] for name, own in pair.items()},
        whole={name: own.whole[name] for name, own in pair.items() if own.whole},
    )
    table, scores = comparisons(both, [full.name]), performance(both)
    scores = scores[(scores["scheme"] == validated.plan.scheme) & (scores["group"] == "")]
    keys = [key for key in ("metric", "horizon") if key in table]
    for column, name in {"score": score, "full": full.name}.items():
        own = scores.loc[scores["model"] == name, [*keys, "estimate"]]
        table = table.merge(own.rename(columns={"estimate": column}), "left", keys)
    return table
