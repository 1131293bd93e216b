"""The main model: its effects, its equation and its nomogram."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from bedside.core.numbers import fixed, number, p_value, with_range
from bedside.core.phrases import capital, only_if, some
from bedside.models.analysis.regression import Analysis
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Equation, Heading, Paragraph, Plot, Table
from bedside.report.effects.curves import curved_effects
from bedside.report.effects.nomogram import obstacle, points
from bedside.report.effects.ratios import CURVE, Ratios, ratios, strongest
from bedside.report.equation import MOST_TERMS, equation_key, equation_lines
from bedside.report.results import Results
from bedside.report.wording import SHARED, model_kind

MOST_RATIOS = 80
MOST_CURVES = 8
MOST_MARGINAL = 400
_SHRUNKEN = (
    "The penalty pulls estimates towards no effect, so a bootstrap range shows how the shrunken estimate "
    "varies, and often misses the true effect. No p-value is valid here."
)


def effects(results: Results) -> Blocks:
    if (name := names.main_regression(results)) is None:
        return
    analysis, found = results.analyses[name], ratios(results, name)
    opening = f"{names.main_model(results)} is a {model_kind(results, name)}, fitted to all the rows used."
    if not found.selected:
        yield Paragraph(f"{opening} It kept no predictor.")
        return
    yield Paragraph(
        f"{opening} {results.family_of(name).reading} Each effect holds the other predictors fixed. "
        "It serves prediction, and does not show what changing that predictor would do."
    )
    yield _ratio_table(analysis, found)
    if len(tests := analysis.joint_tests.dropna(subset="p")):
        by_term = {test.term: test for test in tests.itertuples()}
        caption = f"Wald tests{_errors(analysis)} that a term with several columns has no effect."
        yield chi_squared_table(results, name, caption, by_term)
    if plotted := [row for row in found.rows if not row.note]:
        caption = "Predictors with a single ratio; of very many, the strongest. The dashed line is no effect."
        caption += only_if(any(row.shared for row in plotted), f" {SHARED}")
        yield Plot("forest", "Forest plot", caption, figures.forest)


def chi_squared_table(
    results: Results, model: str, caption: str, tests: Mapping[str, Any], folded: bool = False
) -> Table:
    """A χ² test for each of a regression's terms."""
    terms = list(tests)[:MOST_RATIOS]
    labels = names.term_names(results, results.analyses[model].model.design, terms)
    rows = [
        [label, fixed(tests[term].statistic, 1), str(tests[term].df), p_value(tests[term].p)]
        for label, term in zip(labels, terms, strict=True)
    ]
    note = only_if(len(terms) < len(tests), f"These are the first {len(terms)} of {len(tests):,} terms.")
    return Table(caption, ["Term", "χ²", "Degrees of freedom", "p"], rows, [note], folded=folded)


def _errors(analysis: Analysis) -> str:
    return only_if(analysis.covariance and analysis.covariance.overdispersed, " from sandwich errors")


def _ratio_table(analysis: Analysis, found: Ratios) -> Table:
    shown = found.rows if len(found.rows) <= MOST_RATIOS else strongest(found.selected, MOST_RATIOS)
    dropped, measure = len(found.rows) - len(found.selected), capital(found.measure)
    notes = {
        _SHRUNKEN: analysis.fitted.penalized and found.interval,
        "A coefficient is for one unit of a number, or for a level against its reference.": True,
        SHARED: any(row.shared for row in shown),
        "An interaction says how one effect changes with the other.": any(
            len(column.parts) > 1 for column in analysis.model.design.columns
        ),
        "A curve's p-value tests all its pieces.": any(row.note == CURVE and row.p >= 0 for row in shown),
        f"Shown: {len(shown)} of {len(found.selected):,} effects. Not selected: {dropped:,} more. "
        "tables/coefficients.csv has them all.": len(shown) < len(found.rows),
    }
    return Table(
        f"{measure} for each predictor{only_if(found.interval, f', with the {found.interval}')}.",
        ["Predictor", measure, "p", "Coefficient", "Standard error"],
        [
            [row.marked_name, row.text, p_value(row.p), number(row.coefficient), number(row.se)]
            for row in shown
        ],
        [note for note, applies in notes.items() if applies],
    )


def curves(results: Results) -> Blocks:
    if (name := names.main_regression(results)) is None:
        return
    analysis = results.analyses[name]
    curved = curved_effects(analysis.model.pruned().design)
    caption = "With the other predictors at their median or commonest level."
    selection = only_if(analysis.fitted.stepwise, " that ignore the selection")
    caption += only_if(analysis.covariance, f" With 95% confidence intervals{_errors(analysis)}{selection}.")
    for k, (column, by) in enumerate(curved[:MOST_CURVES], start=1):
        title = "The effect of " + ", by ".join(names.label(results, each) for each in (column, by) if each)
        yield Plot(f"effect-{k}", title, caption, partial(figures.effect, column=column, by=by))
    if rest := [" by ".join(filter(None, pair)) for pair in curved[MOST_CURVES:]]:
        yield Paragraph(f"bedside.figures.effect draws the others: {some(rest)}.", "aside")


def marginal_effects(results: Results) -> Blocks:
    if (table := results.tables.get("marginal")) is None:
        return
    for k, (name, own) in enumerate(table.groupby("model", sort=False), start=1):
        measure, interval = own.iloc[0][["measure", "interval"]]
        title = f"{capital(measure)}s" + only_if(results.has_several_models, f" of {name}")
        caption = (
            "Every patient is given one value of a predictor and then another, and the model's two averages "
            f"are compared. A number with many values is shown at its percentiles. With the {interval}."
        )
        yield Plot(f"marginal-{k}", title, caption, partial(figures.marginal, model=name))
        ratio = results.family_of(name).exponentiated
        rows = [
            [
                names.label(results, row.predictor),
                names.compared(row),
                row.note or with_range(row.estimate, row.lower, row.upper, ratio=ratio),
            ]
            for row in own.head(MOST_MARGINAL).itertuples()
        ]
        notes = [
            f"In brackets: {interval}.",
            only_if(len(own) > MOST_MARGINAL, "tables/marginal.csv has the rest."),
        ]
        yield Table(
            f"{title}, as a table", ["Predictor", "Comparison", capital(measure)], rows, notes, 2, True
        )


def equation(results: Results) -> Blocks:
    if not results.models:
        return
    model = next(iter(results.models.values())).pruned()
    yield Heading("The equation" if results.analyses else "The recalibrated equation")
    if not results.analyses:
        yield Paragraph("The performance above is that of the model before recalibration.")
    if (size := len(model.coefficients) + len(model.main.baselines)) > MOST_TERMS:
        yield Paragraph(f"It has {size:,} terms, too many to print. model.json holds them all.")
        return
    yield Equation(equation_lines(model))
    yield Paragraph(" ".join(equation_key(model)), "aside")


def nomogram(results: Results) -> Blocks:
    if (name := names.main_regression(results)) is None:
        return
    model = results.analyses[name].model
    caption = (
        "Find the patient's value on each predictor's line, and read its points from the top line. "
        "Add them up, find the total, and read the prediction below it."
    )
    if results.cohort and results.cohort.missing == "fill" and model.pruned().design.numbers:
        caption += " For a missing number with no mark of its own, use the median given under the equation."
    yield Plot("nomogram", "Nomogram", f"{caption} {model.competing_note or ''}", figures.nomogram)
    if not obstacle(model):
        found = points(results, name)
        rows = [
            [scale.name, text, f"{value:z.1f}"]
            for scale in found.predictors + found.predictions
            for text, value in scale.marks
        ]
        yield Table(
            "The nomogram's points, as a table", ["Line", "Value", "Points"], rows, words=2, folded=True
        )
