"""What further terms add to a formula."""

from functools import partial

import pandas as pd

from bedside.core.numbers import fixed, number, p_value, percent, with_range
from bedside.core.phrases import capital, only_if
from bedside.report import figures, names
from bedside.report.added_value import PARTS
from bedside.report.blocks import Blocks, Plot, Table
from bedside.report.cuts import shown_classes
from bedside.report.results import Results
from bedside.report.rounding import small_rows
from bedside.report.sections.curves import SCORED


def added_value(results: Results) -> Blocks:
    if (tests := results.tables.get("added_value")) is None:
        return
    yield _tests(tests)
    if (benefits := results.tables.get("added_net_benefit")) is not None:
        yield _benefits(results, benefits)
    least = results.small_cells.least
    for numbered, named, level in shown_classes(results):
        yield Plot(
            f"before-after{numbered}",
            f"The {names.prediction_name(results)} before and after{named}",
            "A darker square has more patients. Above the diagonal, the added terms raised the prediction. "
            f"{SCORED[results.scheme]}{only_if(least > 1, f' Those of under {least} patients are blank.')}",
            partial(figures.before_after, level=level),
        )


def _tests(tests: pd.DataFrame) -> Table:
    rows = [
        [
            capital(row.test or "none"),
            only_if(len(tests) > 1, capital(PARTS.get(row.part, ""))),
            *(cell or "–" for cell in (fixed(row.statistic), number(row.df), p_value(row.p))),
        ]
        for row in tests.itertuples()
    ]
    notes = [
        "From fits to all the rows without a penalty, with each term as the formula writes it. A small "
        "p-value shows information, and the held-out differences show how much it helps.",
        only_if(
            len(tests) > 1, "Either one moves the predictions. To ask about both, double the smaller p-value."
        ),
        *tests["note"].unique(),
    ]
    return Table("Do the added terms carry information?", ["Test", "In", "χ²", "df", "p"], rows, notes, 2)


def _benefits(results: Results, benefits: pd.DataFrame) -> Table:
    hidden = small_rows(results).is_small(benefits["fewest"]) & (
        results.plan is not None and results.plan.repeats == 1
    )
    rows = [
        [percent(row.threshold), "withheld", ""]
        if is_hidden
        else [
            percent(row.threshold),
            with_range(row.difference, row.lower, row.upper, 3) or "–",
            p_value(row.p),
        ]
        for row, is_hidden in zip(benefits.itertuples(), hidden, strict=True)
    ]
    notes = [
        "A gain of 0.010 is worth one more true positive in 100 patients, with no more false ones.",
        only_if(hidden.any(), "A figure is withheld where it could give away a small count of patients."),
    ]
    head = ["Threshold", "Added minus base", "p"]
    return Table("The gain in net benefit, with 95% intervals.", head, rows, notes)
