"""The methods: the outcome, the records and the predictors."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from bedside.core.numbers import number
from bedside.core.phrases import count_of, only_if, some
from bedside.design.cohort import Cohort
from bedside.design.inputs import CategoryInput
from bedside.design.learn_levels import LONGEST_SCALE
from bedside.design.lone_flags import LoneCounts, lone_terms, thinned_terms
from bedside.design.parts import Part
from bedside.design.terms import Term, Variable, spell
from bedside.report import names
from bedside.report.counts import event_counts, gap_counts, median_follow_up
from bedside.report.findings.patients import left_out_for
from bedside.report.points import is_score
from bedside.report.results import Results

MOST_LISTED = 25
_GAPS = {
    "drop": "Only records with every predictor were used.",
    "fill": "A missing number was replaced by the median, with an indicator where at least ten records "
    "lacked it, and a missing category became a level of its own.",
    "impute": "Each term with a missing value was replaced by its expectation given the patient's other "
    "predictors, under a joint normal model of their normal scores that was fitted without the outcome. "
    "The same imputation serves new patients.",
}


def outcome(results: Results) -> Iterator[str]:
    response, name = results.response, names.outcome_name(results)
    if kind := response.kind.words.outcome:
        levels = only_if(response.kind.is_ordered, f", in {len(response.levels)} levels")
        levels += only_if(response.kind.has_classes, f" ({some(response.levels, 12)})")
        yield f"The outcome was {kind}: {name}{levels}."
    else:
        yield (
            f"The outcome was {name}"
            f"{only_if(response.shift, f', less {number(response.shift)} for modelling')}."
        )
    if times := [names.time_name(results, time) for time in results.settings.horizon]:
        yield f"Risks were predicted by {times[0]}{only_if(times[1:], f', and also by {some(times[1:])}')}."
    if not results.predicts:
        yield (
            "Each record was an interval of follow-up with its own predictors, so we estimated hazard "
            "ratios only."
        )
    elif results.outcome.span is not None:
        yield "Patients were at risk only from their own entry (left truncation), and risks count from then."
        entry, exit = results.outcome.span.T
        if not np.allclose(exit - entry, results.outcome.values):
            yield "Follow-up was known only in steps, so events were placed in the middle of their last step."
    if response.competing and not results.outcome.competing.any():
        yield (
            "Competing events were treated as censoring, so risks are those if such an event could "
            "not happen."
        )


def records(results: Results) -> Iterator[str]:
    census, cells, rows = results.census, results.small_cells, len(results.outcome)
    counted = ""
    if results.response.event:
        events, competing = event_counts(results, cells, shares=False)
        counted = (
            f", of which {events} had the event{only_if(competing, f' and {competing} a competing event')}"
        )
    if not census.left_out:
        yield f"We analysed all {rows:,} records{counted}."
    else:
        reasons = left_out_for(census.left_out, cells)
        start = f"Of {census.rows_read:,} records, we left out {reasons}"
        if cells.any_small(*census.left_out.values()):
            start = f"We left out some records ({reasons})"
        yield f"{start}, and analysed {rows:,} records{counted}."
    if census.patients:
        yield f"These records were of {census.patients:,} patients."
    if follow_up := median_follow_up(results, cells):
        yield f"The median follow-up, by the reverse Kaplan–Meier method, was {follow_up}."
    if weights := results.settings.weights:
        label = names.label(results, weights)
        if census.weight_kind == "counts":
            yield f"Each row of the table gave as many records as {label} counts."
        else:
            yield f"Records were weighted by {label}, as sampling weights."


def predictors(results: Results, cohort: Cohort) -> Iterator[str]:
    def quantity(variable: Variable) -> str:
        return spell(variable.column, variable.steps, lambda column: names.label(results, column))

    def product(term: Term) -> str:
        return " × ".join(f"missing({quantity(v)})" if v.gap else quantity(v) for v in term)

    labels = [names.label(results, name) for name in cohort.predictors]
    listed = only_if(0 < len(labels) <= MOST_LISTED, f": {'; '.join(labels)}")
    yield f"We considered {count_of(len(labels), 'predictor')}{listed}."
    variables = dict.fromkeys(variable for term in cohort.terms for variable in term)
    splines = [f"{quantity(v)} (up to {len(v.knots or v.quantiles)} knots)" for v in variables if v.spline]
    if changed := list(dict.fromkeys(quantity(v) for v in variables if v.steps and not v.gap)):
        yield f"We used the transformations {some(changed)}."
    if splines:
        yield f"Restricted cubic splines were used for {some(splines)}."
    if products := [product(term) for term in cohort.terms if len(term) > 1]:
        yield f"We included the interaction{only_if(len(products) > 1, 's')} {some(products)}."
    designs, few = [each.model.design for each in results.analyses.values()], f"fewer than {cohort.min_cell}"
    if left := dict.fromkeys(product(term) for design in designs for term in lone_terms(cohort, design)):
        yield f"We then left out {some(list(left))}, which would describe {few} patients."
    if thin := dict.fromkeys(product(term) for design in designs for term in thinned_terms(cohort, design)):
        yield f"In {some(list(thin))} we left out each contrast that involved a cell of {few} patients."
    yield from dict.fromkeys(_lone_counts(results, cohort))
    for v in variables:
        if v.min_rows:
            yield (
                f"Levels of {names.label(results, v.column)} with fewer than {v.min_rows:,} records were "
                "pooled."
            )
    unnamed = [name for name, own in _categories(results) if own.unnamed]
    if rare := [names.label(results, name) for name in dict.fromkeys(unnamed) if name not in cohort.strata]:
        yield (
            f"In {some(rare)}, levels with fewer than {cohort.min_cell} patients were pooled, and if still "
            "too few were counted as the commonest level or, in a long list, as of no particular level."
        )
    for name, category in dict(_categories(results)).items():
        if category.joins:
            joins = some([f"{level} as {other}" for level, other in category.joins.items()], LONGEST_SCALE)
            yield f"In {names.label(results, name)} we counted {joins}, as the patients were too few."
    if random := [names.label(results, v.column) for v in variables if v.random]:
        yield f"Each value of {some(random)} had its own intercept, shrunk towards the average."
    if flagged := [names.label(results, v.column) for v in variables if v.gap]:
        yield f"Whether a value was missing was itself a predictor for {some(flagged)}."
    if cohort.offsets:
        yield f"The offset was {' + '.join(quantity(v) for v in cohort.offsets)}."
    if cohort.strata:
        yield (
            f"The baseline hazard was stratified by {some([names.label(results, s) for s in cohort.strata])}."
        )
    if set(unnamed) & set(cohort.strata):
        yield f"Strata of fewer than {cohort.min_cell} patients shared one baseline, or had none."


def _lone_counts(results: Results, cohort: Cohort) -> Iterator[str]:
    def words(part: Part) -> str:
        label = names.label(results, part.column)
        return f"missing({label})" if part.missing else label + only_if(part.level, f" = {part.level}")

    for name, each in results.analyses.items():
        design = each.model.design
        lone = LoneCounts.of(
            replace(cohort, family=each.model.family), design.categories, each.fitted.penalized
        )
        if lone and (out := lone.among(design.columns)).any():
            left = dict.fromkeys(" × ".join(map(words, c.parts)) for c in compress(design.columns, out))
            whose = only_if(results.has_several_models, f" of the {names.model_title(results, name)} model")
            yield (
                f"The count part{whose} left out {'every predictor' if out.all() else some(list(left))}, "
                f"which would rest on fewer than {lone.fewest} patients with a count above zero."
            )


def _categories(results: Results) -> list[tuple[str, CategoryInput]]:
    return [pair for each in results.analyses.values() for pair in each.model.design.categories.items()]


def gaps(results: Results, cohort: Cohort) -> Iterator[str]:
    if not gap_counts(results)[0].keys() & set(cohort.predictors):
        yield "No predictor had a missing value."
        return
    if cohort.missing == "multiple":
        yield from _multiple(results)
        return
    scores = [is_score(results, name) and cohort.missing != "drop" for name in results.checks]
    if not all(scores):
        yield _GAPS[cohort.missing]
    if any(scores):
        is_learned = cohort.missing == "fill" or any(v.gap for term in cohort.terms for v in term)
        yield (
            "In the score, a missing value got the predictor's average points, rounded"
            f"{only_if(is_learned, ', or points of its own where its absence was a candidate predictor')}."
        )


def _multiple(results: Results) -> Iterator[str]:
    fits = [each.fitted for each in results.analyses.values() if each.fitted.copies]
    if fits:
        outcome = "the event and the Nelson–Aalen hazard" if results.outcome.kind.has_time else "the outcome"
        yield (
            f"Missing values were imputed {len(fits[0].copies)} times by chained equations that "
            f"included {outcome}, "
            "with predictive mean matching for numbers and logistic models for categories."
        )
    if not all(fit.penalized for fit in fits):
        yield (
            "Unshrunken estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom."
        )
    if any(fit.penalized for fit in fits):
        yield "A model with shrinkage was fitted once, to all the imputations stacked."
    others = only_if(results.tuning, ", and the machine-learning models throughout,")
    yield (
        f"Held-out and new patients{others} had a single imputation from their other predictors, without "
        "the outcome."
    )
