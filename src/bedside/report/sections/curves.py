"""The figures of the outcome and of performance, with their captions."""

from functools import partial

from bedside.core.phrases import only_if
from bedside.evaluation.metrics import metric
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Plot
from bedside.report.cuts import shown_cuts
from bedside.report.results import Results

SCORED = {
    "apparent": "From the development rows themselves, and so optimistic.",
    "nested": "From each patient's prediction when first held out in cross-validation.",
    "bootstrap": "From each patient's prediction by the first bootstrap sample that left them out.",
    "split": "From the test rows, counting each patient's first prediction only.",
    "site": "From each patient's prediction when their site was left out.",
    "external": "From the new patients.",
}


def outcome(results: Results) -> Blocks:
    sampled, observed = results.census.weight_kind == "sampling", results.outcome
    if not observed.kind.has_time:
        joined = only_if(
            not observed.kind.has_event, _if_hiding(results, "Bars of fewer than {} patients are joined.")
        )
        yield Plot(
            "outcome",
            "The outcome",
            f"Among the rows used.{only_if(sampled, ' Weighted.')}{joined}",
            figures.outcome,
        )
        return
    if not results.predicts:
        return
    title, caption = "Survival", "The Kaplan–Meier curve and its 95% band."
    if observed.competing.any():
        title, caption = "Cumulative incidence", "Aalen–Johansen curves, with a 95% band for the event."
    caption += _over_time(results)
    caption += only_if(results.census.cluster, " The band takes rows as independent.")
    caption += only_if(sampled, " The curve is weighted, and the numbers at risk are not.")
    yield Plot("outcome", title, caption, figures.outcome)
    if results.response.competing and not observed.competing.any():
        yield Plot(
            "competing-events",
            "Competing events",
            "Predictions here are of the first kind: the risk if the other event could not happen. Where "
            "that event rules this one out, the Aalen–Johansen curve is what really happens to patients.",
            figures.competing_events,
        )


def performance(results: Results) -> Blocks:
    kind, scored = results.outcome.kind, SCORED[results.scheme]
    if not results.predicts:
        return
    has_risks = results.ranked != names.model_names(results)
    if has_risks:
        yield from _calibration(results)
    if kind.has_event:
        by = only_if(kind.has_time, f" for the {names.prediction_name(results)}")
        grouped = _if_hiding(results, "Patients are grouped, at least {} at a time.")
        exact = results.scheme in ("apparent", "external") or "patients_by_sample" in results.tables
        area = only_if(
            grouped or not exact, " The AUC is that of the table, and not the area under this curve."
        )
        caption = f"Closer to the top left is better. {scored}{grouped}{area}"
        yield Plot("roc", f"ROC curve{by}", caption, figures.roc)
        if not has_risks:
            return
        yield Plot(
            "decision",
            "Decision curve",
            "True positives per patient, less false positives weighed by the odds of the threshold. A model "
            f"helps at the thresholds where it lies above treating everyone and nobody. {scored}{grouped}",
            figures.decision,
        )
    if kind.has_classes:
        name = names.leading_model(results)
        whose = only_if(results.has_several_models, f": {names.model_title(results, name)}")
        grouped = _if_hiding(results, "Patients are grouped, at least {} at a time.")
        caption = f"Each class against the rest. Closer to the top left is better. {scored}{grouped}"
        yield Plot("roc", f"ROC curves{whose}", caption, partial(figures.roc, model=name))
    if kind.has_time:
        yield from _survival(results)
    if kind.is_whole:
        caption = f"A family that suits the counts follows the bars, at the low end and in the tail. {scored}"
        yield Plot("counts", "Observed and expected counts", caption, figures.counts)


def _calibration(results: Results) -> Blocks:
    models, levels = names.model_names(results), results.outcome.levels
    kind = results.outcome.kind
    lines = len(shown_cuts(results) if kind.is_ordered else models)
    caption = (
        "A good model follows the diagonal. Curves are lowess smooths"
        f"{only_if(lines <= 2, ', with pointwise 95% bands')}"
        f", and the strip at the foot shows how the predictions are distributed. {SCORED[results.scheme]}"
    )
    caption += only_if(
        kind.is_ordered and lines < len(levels) - 1,
        f" Of {len(levels) - 1:,} cuts in the scale, {lines} are shown.",
    )
    if kind.has_event or kind.has_classes:
        caption += " ICI is the mean distance from the curve to the diagonal"
        caption += ", and E90 its 90th percentile." if kind.has_event and len(models) == 1 else "."
    if kind.has_classes:
        for k, level in enumerate(levels, start=1):
            draw = partial(figures.calibration, level=level)
            yield Plot(
                f"calibration-{k}",
                f"Calibration: {level}",
                caption if k == 1 else "As for the first class.",
                draw,
            )
    elif levels and len(models) > 1:
        for k, name in enumerate(models, start=1):
            title = f"Calibration: {names.model_title(results, name)}"
            yield Plot(f"calibration-{k}", title, caption, partial(figures.calibration, model=name))
    else:
        yield Plot("calibration", "Calibration", caption, figures.calibration)


def _survival(results: Results) -> Blocks:
    what, curves = "Survival", "Kaplan–Meier"
    if results.outcome.competing.any():
        what, curves = "Cumulative incidence", "Aalen–Johansen"
    main = names.model_title(results, next((k for k in results.samples if k not in results.ranked), ""))
    yield Plot(
        "risk-groups",
        f"{what} by predicted risk{only_if(results.has_several_models, f': {main}')}",
        f"{curves} curves for thirds of the patients, as far as ties and numbers allow, with 95% bands. Each "
        f"should pass through its group's mean prediction. {SCORED[results.scheme]}{_over_time(results)}",
        figures.risk_groups,
    )
    if len(results.settings.horizon or ()) > 1:
        for name in ("auc", "scaled_brier"):
            title, draw = f"{metric(name).label} at each horizon", partial(figures.horizons, metric=name)
            yield Plot(
                f"horizons-{name.replace('_', '-')}", title, "Higher is better. With 95% intervals.", draw
            )


def _over_time(results: Results) -> str:
    marked = (
        " Dashed lines are the horizons."
        if len(results.settings.horizon or ()) > 1
        else " The dashed line is the horizon."
    )
    return marked + _if_hiding(
        results,
        "A curve joins its values at round times, at least {} events apart, while enough patients remain.",
    )


def _if_hiding(results: Results, sentence: str) -> str:
    return only_if(results.small_cells.least > 1, " " + sentence.format(results.small_cells.least))
