"""Who the patients were."""

import numpy as np

from bedside.core.numbers import number, percent
from bedside.core.phrases import only_if
from bedside.data.table_one import format_table_one, table_one_notes
from bedside.report import figures, names
from bedside.report.blocks import Blocks, Plot, Table
from bedside.report.results import Results

MOST_GAPS = 30
COMMONEST = 10
_TABLES = {
    "patients": "The patients",
    "patients_by_sample": "The training rows against the test rows",
    "patients_training": "The training rows, by outcome",
    "patients_test": "The test rows, by outcome",
}


def outcome(results: Results) -> Blocks:
    weighted = only_if(results.census.weight_kind == "sampling", " Weighted.")
    if results.outcome.kind.has_time:
        caption = "The Kaplan–Meier curve and its 95% band. The dashed line is the horizon."
        caption += only_if(results.census.cluster, " The band takes rows as independent.")
        caption += only_if(weighted, " The curve is weighted, and the numbers at risk are not.")
        yield Plot("outcome", "Survival", caption, figures.outcome)
    else:
        yield Plot("outcome", "The outcome", f"Among the rows used.{weighted}", figures.outcome)
    if results.response.competing:
        yield Plot(
            "competing-events",
            "Competing events",
            "Predictions here are of the first kind: the risk if the other event could not happen. Where "
            "that event rules this one out, the Aalen–Johansen curve is what really happens to patients.",
            figures.competing_events,
        )


def table_one(results: Results) -> Blocks:
    for name, caption in _TABLES.items():
        if (described := results.tables.get(name)) is None:
            continue
        printed, notes = format_table_one(described, typeset=True), table_one_notes(described)
        if results.census.weight_kind == "sampling":
            notes.append("This table is not weighted.")
        if results.census.cluster:
            notes.append("It counts rows, and takes no account of the clusters.")
        if results.cohort and (shown := described["variable"].nunique()) < len(results.cohort.predictors):
            notes.append(f"It shows {shown:,} of {len(results.cohort.predictors):,} predictors.")
        head, rows = list(printed), printed.to_numpy().tolist()
        yield Table(f"{caption}.", head, rows, notes, folded=name in ("patients_training", "patients_test"))


def common_levels(results: Results) -> Blocks:
    """The outcome for the commonest levels of a long list, such as one of procedures."""
    cohort, observed = results.cohort, results.outcome
    if cohort is None or observed.kind.has_time or observed.kind.has_levels:
        return
    long = [name for name, own in cohort.columns.categories.items() if len(own.levels) > COMMONEST]
    for name in long[:3]:
        codes, levels = cohort.columns.categories[name]
        sizes, rows = np.bincount(codes[codes >= 0], minlength=len(levels)), []
        for k in np.argsort(-sizes, kind="stable")[: min(COMMONEST, np.count_nonzero(sizes))]:
            values = observed.values[codes == k] + results.response.shift
            found = f"{values.sum():,.0f} ({percent(values.mean())})" if observed.kind.has_event else ""
            rows.append([levels[k], f"{sizes[k]:,}", found, "" if found else number(values.mean())])
        yield Table(
            f"The outcome for the {len(rows)} commonest of {len(levels):,} values of "
            f"{names.label(results, name)}.",
            [names.label(results, name), "Rows", "Events", "Mean outcome"],
            rows,
            [only_if(results.census.weight_kind == "sampling", "This table is not weighted.")],
        )


def rows(results: Results) -> Blocks:
    if results.census.left_out:
        left_out = [
            [f"Left out: {reason}", f"{count:,}"] for reason, count in results.census.left_out.items()
        ]
        flow = [["Read", f"{results.census.rows_read:,}"], *left_out, ["Used", f"{len(results.outcome):,}"]]
        yield Table("From the rows read to the rows used.", ["Rows", "Number"], flow)
    if (gaps := results.tables.get("missing")) is not None and results.cohort:
        handling = {
            "fill": "A missing number took the median, and a missing category became Unknown.",
            "drop": "A row with a missing predictor was left out.",
        }[results.cohort.missing]
        yield Table(
            "Missing values, among the rows with an outcome.",
            ["Column", "Rows without a value"],
            [
                [names.label(results, name), f"{count:,}"]
                for name, count in gaps.nlargest(MOST_GAPS, "missing").values
            ],
            [handling, only_if(len(gaps) > MOST_GAPS, f"tables/missing.csv has all {len(gaps):,} columns.")],
        )
