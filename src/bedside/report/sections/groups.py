"""How well the models predict at each site and in each subgroup."""

from functools import partial

from bedside.core.numbers import fixed, number
from bedside.core.phrases import capital, count_of, only_if
from bedside.evaluation.metrics import Estimate, metric
from bedside.evaluation.validation.fairness import FEWEST, RANK_GAP
from bedside.evaluation.validation.horizons import at_horizon
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Footnotes, Heading, Paragraph, Plot, Table
from bedside.report.cuts import shown_classes
from bedside.report.estimates import at_new_site, by_group, estimate_text
from bedside.report.fairness import fairness_sentences
from bedside.report.figures.by_group import MOST_CURVES
from bedside.report.results import Results
from bedside.report.sections.curves import SCORED
from bedside.report.sections.performance import cell, key_metrics

MOST_GROUPS = 200
_RULES = (
    f"A group is named only if its shortfall is beyond chance, allowing for the number of groups, and large "
    f"enough to matter: {RANK_GAP} in an AUC or C-index, or a quarter in errors, odds or slope. Comparing an "
    f"AUC takes {FEWEST} events. A small group can hide a real fault, so read the intervals too. These "
    "figures cannot show whether the outcome was recorded, or care given, equally in all groups."
)


def groups(results: Results) -> Blocks:
    for noun, shown in results.groupings.items():
        yield Heading(f"By {names.label(results, names.grouping_column(results, noun))}")
        yield Paragraph(" ".join(fairness_sentences(results, noun)))
        if shown:
            yield _table(results, noun)
            yield from _forests(results, noun)
            yield from _curves(results, noun)
        if noun == "site" and "heterogeneity" in results.tables:
            yield _heterogeneity(results)
    if results.groupings:
        yield Paragraph(_RULES, "aside")


def _table(results: Results, noun: str) -> Table:
    models, labels = names.model_names(results), results.groupings[noun]
    chosen, notes = key_metrics(results, "observed_expected"), Footnotes()
    cells = {
        (row.group, row.model, row.metric): Estimate(row.estimate, row.lower, row.upper, row.note)
        for row in by_group(results).itertuples()
    }
    rows = [
        [
            group,
            only_if(len(models) > 1, names.model_title(results, name)),
            *(cell(each, cells[group, name, each.name], notes) for each in chosen),
        ]
        for group in labels[:MOST_GROUPS]
        for name in models
    ]
    rest = only_if(len(labels) > MOST_GROUPS, f"These are the first {MOST_GROUPS} of {len(labels):,}.")
    if small := results.small_among(noun):
        rest += (
            f" Not shown, with fewer than {results.small_cells.least} patients: {count_of(len(small), noun)}."
        )
    head, caption = [capital(noun), "Model", *(each.label for each in chosen)], f"Performance by {noun}"
    return Table(
        f"{caption}, with 95% intervals.", head, rows, [*notes.lines, rest.strip()], 2, len(rows) > 60
    )


def _file(results: Results, noun: str) -> str:
    return "groups" if noun == next(iter(results.groupings)) else "subgroups"


def _whose(results: Results, model: str) -> str:
    return only_if(results.has_several_models, f", for {names.model_title(results, model)}")


def _forests(results: Results, noun: str) -> Blocks:
    main, *others = key_metrics(results, "observed_expected")
    pooled = only_if(
        noun == "site",
        " The diamond is the pooled value with its 95% interval, and the bar below it the range in which a "
        "new site's true value should lie, 95 times in 100.",
    )
    for k, name in enumerate(names.model_names(results), start=1):
        title, draw = f"{main.label} by {noun}", partial(figures.groups, model=name, among=noun)
        caption = f"The dashed line is the figure for all the {noun}s.{pooled}"
        yield Plot(f"{_file(results, noun)}-{k}", title + _whose(results, name), caption, draw)
    name = names.leading_model(results)
    for each in others if name not in results.ranked else ():
        if each.better == 1:
            yield Plot(
                f"{_file(results, noun)}-{each.name.replace('_', '-')}",
                f"{each.label} by {noun}{_whose(results, name)}",
                f"The dashed line is the ideal.{pooled}",
                partial(figures.groups, model=name, metric=each.name, among=noun),
            )


def _curves(results: Results, noun: str) -> Blocks:
    name, kind = names.leading_model(results), results.outcome.kind
    if name in results.ranked:
        return
    told = SCORED[results.scheme]
    told += only_if(
        len(results.groupings[noun]) > MOST_CURVES, f" These are the {MOST_CURVES} largest groups."
    )
    for numbered, named, level in shown_classes(results):
        yield Plot(
            f"{_file(results, noun)}-calibration{numbered}",
            f"Calibration by {noun}{_whose(results, name)}{named}",
            f"Each group's curve should follow the diagonal. A small group's strays by chance. {told}",
            partial(figures.calibration_by_group, model=name, among=noun, level=level),
        )
    if kind.has_event:
        yield Plot(
            f"{_file(results, noun)}-decision",
            f"Net benefit by {noun}{_whose(results, name)}",
            "The model helps a group where its line lies above zero, and above the thin line of the same "
            f"colour for treating them all. A group with more events has more to gain. {told}",
            partial(figures.decision_by_group, model=name, among=noun),
        )


def _heterogeneity(results: Results) -> Table:
    several, rows = len(names.model_names(results)) > 1, []
    chosen = [each.name for each in key_metrics(results, "observed_expected", "calibration_intercept")]
    for row in at_horizon(results.tables["heterogeneity"], results.horizon).itertuples():
        if row.metric in chosen:
            each = metric(row.metric)
            scale = {"rank": " (logit)", "ratio": " (log)"}.get(each.scale, "")
            tau = number(row.tau) if each.scale == "loss" else fixed(row.tau)
            new = estimate_text(each, at_new_site(results, row.model, row.metric))
            rows.append(
                [
                    each.label,
                    only_if(several, names.model_title(results, row.model)),
                    tau + scale if tau else "–",
                    new or "–",
                ]
            )
    return Table(
        "How much the sites differ, beyond chance.",
        ["Measure", "Model", "Standard deviation between sites", "At a new site (95% prediction interval)"],
        rows,
        ["Few or small sites show their differences poorly, and the prediction interval is then too narrow."],
        words=2,
    )
