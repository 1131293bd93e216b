"""How well the models predict."""

from collections.abc import Collection
from functools import partial

from bedside.core.numbers import fixed, percent
from bedside.core.phrases import capital, only_if
from bedside.evaluation.metrics import Estimate, Metric, metric
from bedside.evaluation.validation.scoring import OPTIMISTIC
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Footnotes, Paragraph, Plot, Table
from bedside.report.estimates import (
    AT_THRESHOLD,
    estimate_of,
    estimate_text,
    headline,
    of_class,
    shown_metrics,
)
from bedside.report.results import Results
from bedside.report.wording import validation_sentence

_BY_CLASS = ("auc", "observed_expected", "calibration_slope", "ici")
_OVER_TIME = ("c_index", "auc", "scaled_brier", "observed_expected", "calibration_slope")


def metrics(results: Results) -> Blocks:
    if not results.predicts:
        return
    table, models = results.tables["performance"], names.model_names(results)
    schemes = list(dict.fromkeys([results.scheme, *table["scheme"]]))
    yield Paragraph(validation_sentence(results))
    if len(models) == 1:
        columns = {names.SCHEMES[scheme]: (models[0], scheme) for scheme in schemes}
        yield _table(results, "Performance, with 95% intervals.", columns)
    for scheme in schemes if len(models) > 1 else ():
        caption = f"{names.SCHEMES[scheme]}: each model's performance, with 95% intervals."
        columns = {names.model_title(results, name): (name, scheme) for name in models}
        yield _table(results, caption, columns, scheme != results.scheme)
    if results.outcome.kind.has_classes:
        yield _by_class(results, models)
    if len(results.settings.horizon) > 1:
        yield _over_horizons(results, models)


def splits(results: Results) -> Blocks:
    if results.plan and results.plan.scheme == "split" and results.plan.repeats > 1:
        caption = (
            f"Medians, quartiles and ranges over {results.plan.repeats:,} splits, with outliers as dots."
        )
        for each in key_metrics(results):
            draw = partial(figures.splits, metric=each.name)
            yield Plot(f"splits-{each.name.replace('_', '-')}", f"{each.label} in each split", caption, draw)


def reading_notes(results: Results, shown: Collection[str]) -> list[str]:
    """What a reader must know to compare these metrics with another paper's."""
    settings, notes = results.settings, []
    if at_threshold := [metric(name).in_sentence for name in shown if name in AT_THRESHOLD]:
        which = at_threshold[0] + only_if(len(at_threshold) > 1, f" to {at_threshold[-1]}")
        notes.append(
            f"{capital(which)}: a risk of {percent(settings.threshold or 0.5)} or more counts as positive."
        )
    if settings.main_horizon is not None:
        notes.append(f"All are at {names.time_name(results, settings.main_horizon)}.")
    if "pdi" in shown:
        notes.append(
            "The polytomous discrimination index (PDI) is the share of patients who have the highest chance "
            "of their own class, among one patient from each class. Chance gives "
            f"{fixed(metric('pdi').by_chance(results.outcome))}. The Brier score is summed over the classes, "
            "from 0 to 2. An AUC is for one class against the rest."
        )
    if "ici" in shown:
        notes.append(
            "The integrated calibration index (ICI) is the mean distance between the predicted risk "
            f"and the calibration curve{only_if('e90' in shown, ', and E90 its 90th percentile')}."
        )
    if "scaled_brier" in shown:
        notes.append(
            "The scaled Brier score is 0 for giving everyone the average risk, and 1 for perfect predictions."
        )
    if "deviance" in shown and results.outcome.kind.is_whole and results.has_several_models:
        notes.append(
            "Deviances under different families or θ are on different scales: compare log-likelihoods."
        )
    if results.scheme == "site":
        notes.append(
            "With sites left out, each figure is measured within sites and pooled by random effects."
        )
    if results.response.shift:
        notes.append(f"Ratios and slopes are for {results.response.text}.")
    return notes


def _table(
    results: Results, caption: str, columns: dict[str, tuple[str, str]], folded: bool = False
) -> Table:
    shown, notes = shown_metrics(results), Footnotes()
    rows = []
    for each in map(metric, shown):
        estimates = [estimate_of(results, name, each.name, scheme) for name, scheme in columns.values()]
        rows.append([each.label, *(cell(each, one, notes) for one in estimates), capital(str(each.better))])
    head = ["Measure", *columns, "Best"]
    return Table(caption, head, rows, [*reading_notes(results, shown), *notes.lines], folded=folded)


def _by_class(results: Results, models: list[str]) -> Table:
    notes = Footnotes()
    rows = [
        [
            level,
            only_if(len(models) > 1, names.model_title(results, name)),
            *(cell(*of_class(results, name, each, level), notes) for each in _BY_CLASS),
        ]
        for level in results.outcome.levels
        for name in models
    ]
    caption = f"{names.SCHEMES[results.scheme]}: each class against the rest, with 95% intervals."
    head = ["Class", "Model", *(metric(name).label for name in _BY_CLASS)]
    return Table(caption, head, rows, [*reading_notes(results, _BY_CLASS), *notes.lines], words=2)


def _over_horizons(results: Results, models: list[str]) -> Table:
    chosen, notes = [*map(metric, _OVER_TIME)], Footnotes()
    rows = [
        [
            capital(names.time_name(results, time)),
            only_if(len(models) > 1, names.model_title(results, name)),
            *(cell(each, estimate_of(results, name, each.name, horizon=time), notes) for each in chosen),
        ]
        for time in sorted(results.settings.horizon)
        for name in models
    ]
    caption = f"{names.SCHEMES[results.scheme]}: performance at each horizon, with 95% intervals."
    return Table(caption, ["Horizon", "Model", *(each.label for each in chosen)], rows, notes.lines, words=2)


def cell(each: Metric, estimate: Estimate, notes: Footnotes) -> str:
    note = estimate.note.removeprefix(OPTIMISTIC).strip()  # the heading says that already
    return (estimate_text(each, estimate) or "–") + notes.mark(note)


def key_metrics(results: Results, *others: str) -> list[Metric]:
    present = set(results.tables["performance"]["metric"])
    wanted = [headline(results).name, *others, "calibration_slope", "brier", "rmse", "rps"]
    return [metric(name) for name in wanted if name in present]
