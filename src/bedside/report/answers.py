"""The summary's answers on what is predicted, in whom, from what, and what to be careful of."""

from typing import TypeAlias

from bedside.core.disclosure import SmallCells
from bedside.core.findings import PatientCheck
from bedside.core.phrases import capital, count_of, only_if, some
from bedside.report import names
from bedside.report.blocks import Table
from bedside.report.counts import event_counts, gap_counts, median_follow_up
from bedside.report.effects.parts import part_title, parts_of, reading
from bedside.report.effects.ratios import ratios, side_by_side, strongest
from bedside.report.findings import distinct_checks, message
from bedside.report.findings.patients import left_out_for
from bedside.report.points import GAP_RULE, card_of, is_score
from bedside.report.results import Results
from bedside.report.wording import BY_CUT, GAP_RULES, SHARED, model_kind

MOST_LISTED = 16
MOST_GAPS = 6
MOST_PARTS = 3

Reply: TypeAlias = tuple[str, list[str]] | tuple[str, list[str], Table]  # the lead, paragraphs and a table


def prediction(results: Results, spell_out: bool) -> Reply:
    """The event's coding is spelt out for an analyst to check, and not for a paper."""
    coding = only_if(spell_out, f"The event is: {results.response.event}.")
    if not results.predicts:
        return "Nothing: this study estimates effects only.", [coding]
    response, outcome, what = results.response, names.outcome_name(results), names.prediction_name(results)
    if response.event:
        lead = f"The {names.prediction_name(results, ' of the event')}."
        if results.settings.outcome_label or not spell_out:
            lead = f"{outcome}: the {what}."
        details = [coding]
    elif response.kind.has_classes:
        lead = f"{outcome}: the chance of each class."
        details = [f"The classes, taken to have no order: {some(response.levels, 12)}."]
    elif response.levels:
        lead = f"{outcome}: the chance of each level."
        details = [f"From lowest to highest: {some(response.levels, 12)}."]
    else:
        lead = f"{outcome}: the expected {what}."
        details = [
            only_if(
                response.shift, f"The model is of {response.text}; predictions are on the original scale."
            )
        ]
    if others := results.settings.horizon[1:]:
        details.append(
            f"Risks are also given by {some([names.time_name(results, time) for time in others])}."
        )
    if results.outcome.span is not None:
        details.append("Time counts from each patient's entry.")
    if results.outcome.competing.any():
        details.append("The risk allows for the competing events, which rule this one out.")
    elif response.competing:
        details.append("This is the risk if the competing events could not happen.")
    return lead, [" ".join(filter(None, details))]


def patients(results: Results, cells: SmallCells) -> Reply:
    outcome, census = results.outcome, results.census
    is_sampled, rows = census.weight_kind == "sampling", count_of(len(outcome), "row")
    used = rows if census.cluster or is_sampled else count_of(len(outcome), "patient")
    if census.patients:
        used = f"{count_of(census.patients, 'patient')}, {rows}"
    if census.cluster and census.clusters != census.patients:
        used += f" from {count_of(census.clusters, 'cluster')} ({census.cluster})"
    if results.response.event:
        events, competing = event_counts(results, cells)
        used += f"; {events} had the event{only_if(outcome.kind.has_time, ' during follow-up')}"
        used += only_if(competing, f", and {competing} a competing event")
    details = [
        _class_sizes(results, cells) if outcome.kind.has_classes else "",
        only_if(follow_up := median_follow_up(results, cells), f"The median follow-up was {follow_up}."),
        _left_out(census.left_out, cells),
        _gaps(results, cells),
        only_if(
            is_sampled, f"These counts are not weighted; the analysis is, by {results.settings.weights}."
        ),
    ]
    return f"{used}.", [" ".join(filter(None, details))]


def _class_sizes(results: Results, cells: SmallCells) -> str:
    levels, sizes = results.outcome.levels, results.outcome.indicators.sum(axis=0)
    shown = [
        f"{level} {'withheld' if hidden else f'{size:,}'}"
        for level, size, hidden in zip(levels, sizes, cells.hidden(sizes), strict=True)
    ]
    return f"Rows in each class: {'; '.join(shown)}."


def _left_out(left_out: dict[str, int], cells: SmallCells) -> str:
    if not left_out:
        return "No row was left out."
    total = "some rows" if cells.any_small(*left_out.values()) else count_of(sum(left_out.values()), "row")
    return f"Left out {total}: {left_out_for(left_out, cells)}."


def _gaps(results: Results, cells: SmallCells) -> str:
    counts, among = gap_counts(results)
    if not counts or results.cohort is None:
        return ""
    lacking = [
        f"{names.label(results, name)} in {cells.words(count, among)} row"
        f"{only_if(cells.words(count) != '1', 's')}"
        for name, count in counts.items()
    ]
    rules = (
        GAP_RULE if is_score(results, name) else GAP_RULES[results.cohort.missing] for name in results.checks
    )
    rule = only_if(results.cohort.missing != "drop", f" {' '.join(dict.fromkeys(rules))}")
    return f"Missing: {some(lacking, MOST_GAPS)}.{rule}"


def predictors(results: Results) -> Reply:
    if (name := names.main_regression(results)) is None or results.cohort is None:
        return "", []
    analysis, candidates = results.analyses[name], len(results.cohort.predictors)
    inputs = [
        {name for column in each.design.columns for name in column.inputs}
        for each in analysis.model.pruned().parts_until(results.horizon)
    ]
    used = len(set().union(*inputs))
    subject, kind = names.main_model(results), f"It is a {model_kind(results, name)}."
    lead = f"{subject} uses {count_of(used, 'predictor')}."
    if analysis.fitted.penalized and candidates:
        lead = f"{subject} kept {f'{used:,}' if used else 'none'} of {count_of(candidates, 'predictor')}."
        kind = only_if(not used, "In these data nothing predicts the outcome. ") + kind
    if (others := used - len(inputs[0])) and not analysis.model.is_fitted_together:
        lead = f"{lead.removesuffix('.')}, {others:,} of them only in a further equation."
    kind = " ".join([kind, *_further_parts(results, name)])
    if used and is_score(results, name):
        return lead, [kind], card_of(results, results.models[name])
    return (lead, [kind], table) if (table := _ratio_table(results, name)) else (lead, [kind])


def _ratio_table(results: Results, name: str) -> Table | None:
    """A joint model has a column for each part, since all make up its prediction."""
    model = results.analyses[name].model
    parts = list(parts_of(results, name)) if model.is_joint else [model.main.part]
    found = {part: ratios(results, name, part) for part in parts}
    ranked = sorted(parts, key=lambda part: -sum(row.strength for row in found[part].selected))
    found = {part: own for part, own in found.items() if part in ranked[:MOST_PARTS]}
    merged = side_by_side(list(found.values()))
    if not (shown := strongest(merged, MOST_LISTED)):
        return None
    is_narrow = len(found) <= 2  # otherwise there is no room for intervals
    first = next(iter(found.values()))
    notes = [
        reading(results, name) + only_if(first.interval and is_narrow, f" In brackets: {first.interval}."),
        only_if(
            any(row.curved for row in shown),
            "A curved effect is given between two values, usually its quartiles, and differs for "
            "other steps.",
        ),
        only_if(any(row.by_cut for row in shown), BY_CUT),
        only_if(any(row.shared for row in shown), SHARED),
        only_if(
            len(shown) < len(merged), f"These are the {len(shown)} strongest of {len(merged):,} effects."
        ),
        only_if(
            len(found) < len(parts), f"Of the model's {len(parts)} parts, these have the strongest effects."
        ),
    ]
    head = [
        capital(own.measure) + (f" for {part_title(results, name, part)}" if model.is_joint else "")
        for part, own in found.items()
    ]
    lines = ([own.beside(row) for own in found.values()] for row in shown)
    rows = [
        [row.marked_name, *(each.text if is_narrow else each.bare for each in line)]
        for row, line in zip(shown, lines, strict=True)
    ]
    return Table("", ["Predictor", *head], rows, notes).trimmed()


def _further_parts(results: Results, name: str) -> list[str]:
    model = results.analyses[name].model
    sentences = []
    if model.rule == "hazards" and "competing" in results.analyses[name].parts:
        sentences.append(
            "Ratios here are for the event's own hazard; the competing events have a second equation."
        )
    if cut := model.cut_of("event"):
        sentences.append(
            f"The ratios shown are those up to {names.time_name(results, cut)}; later ones were fitted apart."
        )
    return sentences


def cautions(results: Results, cells: SmallCells, advise: bool) -> Reply:
    """Failed models, then failed checks. In a comparison, one that is about some models names them."""
    found = [
        f"{names.model_title(results, name)} could not be fitted, and is left out"
        f"{f': {why}' if advise else '.'}"
        for name, why in results.failed.items()
    ]
    for check, among in distinct_checks(results.checks):
        general = isinstance(check, PatientCheck) or len(among) == len(results.checks)
        if check.ok is False:
            whose = some([names.model_title(results, name) for name in among])
            found.append(only_if(not general, f"{whose}: ") + message(check, cells, advise))
    return "", found
