"""A regression's section: its effects, its equation and its nomogram. Without a name, the main one's."""

import math
from collections.abc import Mapping
from functools import partial, update_wrapper
from typing import Any

from bedside.core.numbers import fixed, number, p_value, with_range
from bedside.core.phrases import capital, count_of, only_if
from bedside.models.analysis.result import Analysis
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Heading, Paragraph, Plot, Table, Writer
from bedside.report.effects.curves import shown_marginals, strongest_effects
from bedside.report.effects.nomogram import obstacle, points
from bedside.report.effects.parts import part_title, parts_of, reading
from bedside.report.effects.ratios import CURVE, DOUBLING, TENTH, Ratios, ratios, strongest
from bedside.report.equation import written_out
from bedside.report.results import Results
from bedside.report.wording import BY_CUT, SHARED, model_kind

MOST_RATIOS = 80
MOST_CURVES = 8
MOST_PAIRS = 4
MOST_DRAWN = 6  # parts
MOST_MARGINAL = 400
_SHRUNKEN = (
    "The penalty pulls estimates towards no effect, so a bootstrap range shows how the shrunken estimate "
    "varies, and often misses the true effect. No p-value is valid here."
)
_CREDIBLE = "Estimates are shrunken towards no effect, and have posterior standard errors and no p-values."
_QUARTILES = (
    "A curved effect is given between two values, usually its quartiles, and differs for other steps."
)
_CAUSES = (
    "The event and the competing events each have a regression. A predictor that hastens a competing event "
    "lowers the risk of this one, so no one ratio is its effect on the risk."
)


def writers(name: str | None = None) -> list[Writer]:
    """Apart, so that a fault in one loses no other."""
    parts = [effects, curves, marginal_effects, equation, nomogram]
    return [update_wrapper(partial(writer, name=name), writer) for writer in parts]


def effects(results: Results, name: str | None = None) -> Blocks:
    if (name := name or names.main_regression(results)) is None:
        return
    parts = parts_of(results, name)
    found = {part: ratios(results, name, part) for part in parts}
    opening = f"This is a {model_kind(results, name)}, fitted to all the rows used."
    if not any(own.selected for own in found.values()):
        yield Paragraph(f"{opening} It kept no predictor.")
        return
    yield Paragraph(
        f"{opening} {reading(results, name)} Each effect holds the other predictors fixed. "
        "It serves prediction, and does not show what changing that predictor would do."
        + only_if(results.outcome.kind.has_time and "competing" in parts, f" {_CAUSES}")
    )
    for position, (part, analysis) in enumerate(parts.items()):
        own, about = found[part], _about(results, name, part)
        if not own.selected:
            yield Paragraph(f"No predictor was kept{about}.")
            continue
        yield _ratio_table(analysis, own, about)
        if len(tests := analysis.joint_tests.dropna(subset="p")):
            kind = "Penalized likelihood-ratio" if analysis.fitted.penalty == "firth" else "Wald"
            which = "a term has no effect in any part of the model"
            which = which if analysis.model.is_joint else f"a term with several columns has no effect{about}"
            caption = f"{kind} tests{_errors(analysis)} that {which}."
            yield chi_squared_table(results, name, caption, {test.term: test for test in tests.itertuples()})
        if position < MOST_DRAWN and (plotted := [row for row in own.rows if not row.note]):
            caption = (
                "Predictors with a single ratio; of very many, the strongest. The dashed line is no effect."
            )
            caption += only_if(any(row.curved for row in plotted), f" {_QUARTILES}")
            caption += only_if(any(row.shared for row in plotted), f" {SHARED}")
            draw = partial(figures.forest, model=name, part=part)
            yield Plot(_file(results, "forest", name, part), f"Forest plot{about}", caption, draw)


def curves(results: Results, name: str | None = None) -> Blocks:
    if (name := name or names.main_regression(results)) is None:
        return
    for position, (part, analysis) in enumerate(parts_of(results, name).items()):
        found, about = strongest_effects(results, analysis), _about(results, name, part)
        # The event's own part matters most, so the others get half as many figures. Joint parts are equals.
        among = len(analysis.model.linear_predictors) if analysis.model.is_joint else 2 if position else 1
        alone = [effect for effect in found if not effect[1]][: MOST_CURVES // min(among, MOST_CURVES)]
        pairs = [effect for effect in found if effect[1]][: MOST_PAIRS // among]
        caption = "With the other predictors at their median or commonest level."
        caption += only_if(
            analysis.model.departures, " An effect that differs between cuts is averaged over them."
        )
        selection = only_if(analysis.fitted.stepwise, " that ignore the selection")
        caption += only_if(analysis.covariance, f" With 95% Wald intervals{_errors(analysis)}{selection}.")
        caption += only_if(analysis.posterior, " With 95% credible intervals.")
        for k, (column, by) in enumerate(alone + pairs, start=1):
            title = "The effect of " + ", by ".join(
                names.label(results, each) for each in (column, by) if each
            )
            draw = partial(figures.effect, column=column, by=by, model=name, part=part)
            yield Plot(
                _file(results, f"effect-{k}", name, part), title + only_if(about, f",{about}"), caption, draw
            )
        if rest := len(found) - len(alone + pairs):
            yield Paragraph(f"Not drawn{about}: {count_of(rest, 'weaker effect')} of this kind.", "aside")


def marginal_effects(results: Results, name: str | None = None) -> Blocks:
    name = name or names.main_regression(results)
    if name is None or (own := shown_marginals(results.analyses[name])).empty:
        return
    measure, interval = own.iloc[0][["measure", "interval"]]
    title = f"{capital(measure)}s{_about(results, name, None)}"
    caption = (
        "Every patient is given one value of a predictor and then another, and the model's two averages "
        f"are compared. A number with many values is shown at its percentiles. With the {interval}."
    )
    position = list(results.analyses).index(name) + 1
    yield Plot(f"marginal-{position}", title, caption, partial(figures.marginal, model=name))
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
    yield Table(f"{title}, as a table", ["Predictor", "Comparison", capital(measure)], rows, notes, 2, True)


def equation(results: Results, name: str | None = None) -> Blocks:
    if (
        name := name or names.main_regression(results) or next(iter(results.models), "")
    ) not in results.models:
        return
    yield Heading("The equation" if results.analyses else "The recalibrated equation")
    if not results.analyses:
        yield Paragraph("The performance above is that of the model before recalibration.")
    yield from written_out(results.models[name], results.settings.horizon or (), results.cohort)


def nomogram(results: Results, name: str | None = None) -> Blocks:
    if (name := name or names.main_regression(results)) is None or name not in results.models:
        return
    model = results.models[name]
    if reason := obstacle(model):
        yield Paragraph(f"There is no nomogram. {reason}", "aside")
        return
    caption = (
        "Find the patient's value on each predictor's line, and read its points from the top line. "
        "Add them up, find the total, and read the prediction below it."
    )
    if any(number.fills for number in model.pruned().design.numbers.values()):
        caption += " For a missing number with no mark of its own, use the median given under the equation."
    caption += only_if(model.design.imputer, " For a patient with a missing value, use the calculator.")
    draw = partial(figures.nomogram, model=name)
    yield Plot(_file(results, "nomogram", name), "Nomogram", f"{caption} {model.competing_note or ''}", draw)
    found = points(results, name)
    rows = [
        [scale.name, text, f"{value:z.1f}"]
        for scale in found.predictors + found.predictions
        for text, value in scale.marks
    ]
    yield Table("The nomogram's points, as a table", ["Line", "Value", "Points"], rows, words=2, folded=True)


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


def _about(results: Results, name: str, part: str | None) -> str:
    title = part_title(results, name, part)
    return only_if(title, f" for {title}")


def _file(results: Results, figure: str, name: str, part: str | None = None) -> str:
    """The main regression's first part has the plain name. No name is a user's text."""
    is_first = part in (None, results.analyses[name].model.main.part)
    if part and results.outcome.kind.has_classes:
        part = f"class-{results.outcome.levels.index(part) + 1}"
    words = [figure, only_if(name != names.main_regression(results), name), only_if(not is_first, str(part))]
    return "-".join(filter(None, words)).replace(":", "-").replace(" ", "-")


def _ratio_table(analysis: Analysis, found: Ratios, about: str) -> Table:
    shown = found.rows if len(found.rows) <= MOST_RATIOS else strongest(found.selected, MOST_RATIOS)
    dropped, measure = len(found.rows) - len(found.selected), capital(found.measure)
    notes = {
        _CREDIBLE if analysis.posterior else _SHRUNKEN: analysis.fitted.penalized and found.interval,
        "A coefficient is for one unit of a number, or for a level against its reference.": any(
            math.isfinite(row.coefficient) for row in shown
        ),
        "Beside a ratio per doubling or per 10%, it is for one unit of the natural logarithm.": any(
            DOUBLING in row.contrast or TENTH in row.contrast for row in shown
        ),
        _QUARTILES: any(row.curved for row in shown),
        f"{BY_CUT} tables/by_cut.csv has every cut.": any(row.by_cut for row in shown),
        SHARED: any(row.shared for row in shown),
        "An interaction says how one effect changes with the other.": any(
            len(column.parts) > 1 for column in analysis.model.design.columns
        ),
        "A curve's p-value tests all its pieces.": any(row.note == CURVE and row.p >= 0 for row in shown),
        f"Shown: {len(shown)} of {len(found.selected):,} effects. Not selected: {dropped:,} more. "
        "tables/coefficients.csv has them all.": len(shown) < len(found.rows),
    }
    return Table(
        f"Each predictor's {found.measure}{about}{only_if(found.interval, f', with the {found.interval}')}.",
        ["Predictor", measure, "p", "Coefficient", "Standard error"],
        [
            [row.marked_name, row.text, p_value(row.p), number(row.coefficient), number(row.se)]
            for row in shown
        ],
        [note for note, applies in notes.items() if applies],
    )
