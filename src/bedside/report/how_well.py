"""The summary's answer on how well the model predicts, or which model to use."""

import numpy as np

from bedside.core.numbers import fixed, number, percent, with_range
from bedside.core.phrases import count_of, only_if, some
from bedside.evaluation.metrics import Estimate, metric
from bedside.report import names
from bedside.report.added_value import added_value_sentences
from bedside.report.answers import Reply
from bedside.report.blocks import Table
from bedside.report.estimates import at_new_site, by_group, estimate_of, estimate_text, headline, of_class
from bedside.report.findings.comparison import recommendation_sentences
from bedside.report.points import cost_sentence
from bedside.report.results import Results
from bedside.report.wording import validation_sentence

_SLOPE_CAVEAT = "This slope describes the way of modelling; in small samples the final model's may differ."
NO_BETTER_THAN_CHANCE = "These data do not show that it does better than chance."


def performance(results: Results) -> Reply:
    if not results.predicts:
        return "", []
    if len(models := names.model_names(results)) == 1:
        lead, *paragraphs = _one_model(results, models[0])
        if results.outcome.kind.has_classes:
            return lead, list(filter(None, paragraphs)), _classes(results, models[0])
        return lead, list(filter(None, paragraphs))
    lead, *rest = [*conclusions(results), validation_sentence(results)]
    return lead, rest, _side_by_side(results, models)


def conclusions(results: Results) -> list[str]:
    """Of several models: a sentence, and then paragraphs. Empty if they were not compared."""
    paragraphs = added_value_sentences(results)
    if results.recommendation:
        lead, *reasons = recommendation_sentences(results.recommendation)
        paragraphs += [" ".join([lead, *reasons])] if paragraphs else [lead, " ".join(reasons)]
    paragraphs.append(results.verdict or _first_difference(results))
    return list(filter(None, paragraphs))


def is_like_chance(results: Results, name: str) -> bool:
    main = headline(results)
    honest = estimate_of(results, name, main.name)
    return bool(honest.lower <= main.by_chance(results.outcome) * main.is_rank)


def _side_by_side(results: Results, models: list[str]) -> Table:
    main, advice = headline(results), results.recommendation
    beside = [(names.SCHEMES["apparent"], main.name, "apparent")] * (results.scheme != "apparent")
    if advice:
        beside = [(metric(name).label, name, results.scheme) for name in (advice.score, "calibration_slope")]
    rows = [
        [
            names.model_title(results, name),
            estimate_text(main, estimate_of(results, name, main.name)) or "not estimable",
            *(
                estimate_text(metric(key), Estimate(estimate_of(results, name, key, scheme).estimate))
                for _, key, scheme in beside
            ),
        ]
        for name in models
    ]
    measured = f"{main.label} (95% interval){only_if(results.scheme == 'apparent', ', optimistic')}"
    return Table("", ["Model", measured, *(heading for heading, *_ in beside)], rows).trimmed()


def _classes(results: Results, name: str) -> Table:
    """Only the AUC has room for its interval."""
    others, rows = ("observed_expected", "calibration_slope"), []
    for level in results.outcome.levels:
        cells = [fixed(of_class(results, name, each, level)[1].estimate) for each in others]
        rows.append(
            [level, *(x or "–" for x in [estimate_text(*of_class(results, name, "auc", level)), *cells])]
        )
    return Table("", ["Class", "AUC against the rest", *(metric(each).label for each in others)], rows)


def _first_difference(results: Results) -> str:
    """Between the first two scores of an external validation."""
    tests = results.tables.get("comparisons")
    if results.cohort or tests is None or tests.empty or np.isnan((test := tests.iloc[0])["p"]):
        return ""
    gap = with_range(test["difference"], test["lower"], test["upper"], 3, "95% interval")
    return f"The {metric(test['metric']).label} of {test['model']} minus that of {test['against']} is {gap}."


def _one_model(results: Results, name: str) -> list[str]:
    main, how = headline(results), validation_sentence(results)
    honest = estimate_of(results, name, main.name)
    figure = estimate_text(main, honest, "95% interval")
    if results.scheme == "apparent" and figure:
        return [f"The apparent {main.label}, which is optimistic, is {figure}.", how]
    if apparent := fixed(estimate_of(results, name, main.name, "apparent").estimate):
        how += (
            f" The apparent {main.label}, on the rows that the model learned from, is optimistic: {apparent}."
        )
    if not figure:
        return [f"The {main.label} could not be estimated.", honest.note, how]
    reading = [
        _reading(results, name, honest.estimate),
        only_if(main.is_rank and is_like_chance(results, name), NO_BETTER_THAN_CHANCE),
        _spread(results, name),
        cost_sentence(results),
    ]
    return [
        f"The {main.label} is {figure}.",
        " ".join(filter(None, reading)),
        how,
        _calibration(results, name),
    ]


def _reading(results: Results, name: str, value: float) -> str:
    """What the headline figure means."""
    if results.outcome.kind.has_classes:
        return (
            "This is the polytomous discrimination index: given one patient of each class, the model gives a "
            f"class's highest chance to its own patient {percent(value)} of the time; chance would give "
            f"{percent(headline(results).by_chance(results.outcome))}."
        )
    if task := results.outcome.kind.words.pair:
        return f"Given two patients, {task} {percent(value)} of the time; chance would give 50%."
    miss = f"a prediction misses by {number(estimate_of(results, name, 'mae').estimate, 2)} on average"
    if value <= 0:
        whose = "their site's" if results.scheme == "site" else "the"
        return f"The model does no better than giving everyone {whose} average, and {miss}."
    return f"The model explains {percent(value)} of the variation between patients, and {miss}."


def _calibration(results: Results, name: str) -> str:
    ratio, slope = (
        fixed(estimate_of(results, name, key).estimate) for key in ("observed_expected", "calibration_slope")
    )
    found = [only_if(ratio, f"observed / expected is {ratio}"), only_if(slope, f"the slope is {slope}")]
    caveat = only_if(slope and results.scheme == "nested", f" {_SLOPE_CAVEAT}")
    return only_if(ratio or slope, f"Calibration: {some(list(filter(None, found)))}; 1 is ideal.{caveat}")


def _spread(results: Results, name: str) -> str:
    main, groups, noun = headline(results), by_group(results), next(iter(results.groupings), "")
    groups = groups[groups["group"].isin(results.groupings.get(noun, []))]
    if np.isfinite((new := at_new_site(results, name, main.name)).lower):
        return (
            f"This is for patients of one site, averaged over the sites. At a new site, expect "
            f"{fixed(new.lower)} to {fixed(new.upper)} (95% prediction interval)."
        )
    values = groups.loc[(groups["model"] == name) & (groups["metric"] == main.name), "estimate"].dropna()
    if len(values) < 2:
        return ""
    across = count_of(len(values), noun)
    return f"Across {across} the {main.label} runs from {fixed(values.min())} to {fixed(values.max())}."
