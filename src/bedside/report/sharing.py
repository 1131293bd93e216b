"""What a shared file may know of a study. The report and its Word copy are written from this view alone.

Tables, notes and names are made safe here. A sentence that gives a count takes it from `small_cells`.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bedside.core.findings import CalibrationByGroup, Check, EventsPerParameter, FailedValidation, OfPart
from bedside.data.table_one.concealing import conceal
from bedside.data.table_one.layout import OTHER
from bedside.evaluation.metrics import metric
from bedside.families.outcomes import CENSORED, EVENT
from bedside.report.estimates import AT_THRESHOLD
from bedside.report.results import Results

_SCORES = {"performance", "comparisons", "updating", "added_value"}
_DIFFERENCE = ("difference", "lower", "upper", "p")
_BY_OUTCOME = ("patients_training", "patients_test")


def for_sharing(results: Results) -> Results:
    cells = results.small_cells
    if cells.least == 1:
        return results
    unnamed = _without_rare_names(results)
    tables = results.tables | _tables_one(results) | _scores(results)
    if (pairs := tables.get("correlations")) is not None:
        tables["correlations"] = pairs[pairs["fewest"] >= cells.least]
    for name in tables.keys() & _SCORES:
        tables[name] = tables[name].assign(note=tables[name]["note"].map(unnamed))
    return replace(
        results,
        tables={name: table for name, table in tables.items() if len(table) or name == "coefficients"},
        notes=[unnamed(text) for note in results.notes if (text := cells.note(note))],
        checks={
            name: [_check(_blurred(c, results, name), results, unnamed) for c in own]
            for name, own in {**results.checks, **results.shared_checks}.items()
        },
        failed={name: unnamed(reason) for name, reason in results.failed.items()},
    )


def _tables_one(results: Results) -> dict[str, pd.DataFrame]:
    names = results.tables.keys() & {"patients", "patients_by_sample", *_BY_OUTCOME}
    tables = {name: conceal(results.tables[name], results.small_cells) for name in names}
    if names >= set(_BY_OUTCOME):
        # Each part is the whole less the other, so what either one hides is left out of both.
        parts = [tables[name] for name in _BY_OUTCOME]
        unsafe = {
            name
            for part in parts
            for name in [*part.attrs["altered"], *part.loc[part["level"] == OTHER, "variable"]]
        }
        is_divided = all(part.attrs["by"] for part in parts)
        for name, part in zip(_BY_OUTCOME, parts, strict=True):
            tables[name] = part[~part["variable"].isin(unsafe) & is_divided]
    return tables


def _scores(results: Results) -> dict[str, pd.DataFrame]:
    """Sensitivity and specificity are counts in disguise, so they go if one of those is small."""
    tables = {name: results.tables[name].copy() for name in results.tables.keys() & _SCORES}
    table = tables["performance"]
    table = tables["performance"] = table[~table["group"].isin(results.small_groups)]
    cells = results.small_cells
    note = f"Withheld, since it would give away a count of fewer than {cells.least} patients."
    if rare := _rare_classes(results):
        for own in (own for own in tables.values() if "metric" in own):
            withheld = own["metric"].map(lambda name: metric(name).level in rare)
            own.loc[withheld, own.columns.intersection(["estimate", *_DIFFERENCE])] = np.nan
            own.loc[withheld, "note"] = note
    if not results.outcome.kind.is_yes_or_no:
        return tables
    everyone = np.bincount(results.outcome.event, minlength=2)
    for (model, scheme), rows in table[table["group"] == ""].groupby(["model", "scheme"]):
        sample = results.samples.get(model)
        held_out = everyone if sample is None else np.bincount(sample.outcome.event, minlength=2)
        sizes = {"apparent": everyone, "training": everyone - held_out}.get(scheme, held_out)
        right = (
            sizes * rows.set_index("metric")["estimate"].reindex(["specificity", "sensitivity"]).to_numpy()
        )
        counts = np.r_[right, sizes - right].round(6)
        if cells.is_small(counts[counts % 1 == 0]).any():  # an average over repeats is no count
            withheld = rows.index[rows["metric"].isin(AT_THRESHOLD)]
            table.loc[withheld, ["estimate", "lower", "upper", "note"]] = [np.nan, np.nan, np.nan, note]
            if (tests := tables.get("comparisons")) is not None and scheme == results.scheme:
                is_its = (tests["model"] == model) | (tests["against"] == model)
                tests.loc[is_its & tests["metric"].isin(AT_THRESHOLD), [*_DIFFERENCE, "note"]] = [
                    *[np.nan] * 4,
                    note,
                ]
    return tables


def _rare_classes(results: Results) -> set[str]:
    """Those that few of the scored patients had, as in new patients or a small test sample."""
    if not results.outcome.kind.has_classes:
        return set()
    sizes = [sample.outcome.indicators.sum(axis=0) for sample in results.samples.values()]
    return {
        results.outcome.levels[k] for own in sizes for k in np.flatnonzero(results.small_cells.is_small(own))
    }


def _blurred(check: Check, results: Results, model: str) -> Check:
    """A group's observed risk and its size give its events, which may be few."""
    if not isinstance(check, CalibrationByGroup):
        return check
    clear = dict(check.clear)
    for name, sample in results.group_samples.get(model, {}).items():
        if (gap := clear.get(name)) and gap.measure in ("risk", "early risk"):
            events = round(gap.observed * len(sample))
            if results.small_cells.any_small(events, len(sample) - events):
                clear[name] = gap._replace(observed=np.nan)
    return replace(check, clear=clear)


def _check(check: Check, results: Results, unnamed: Callable[[str], str]) -> Check:
    if isinstance(check, OfPart):
        return replace(check, check=_check(check.check, results, unnamed))
    if isinstance(check, EventsPerParameter) and (status := results.outcome.status) is not None:
        rest = np.count_nonzero(status != EVENT), np.count_nonzero(status == CENSORED)
        return replace(
            check, is_private=results.small_cells.any_small(*map(int, rest)) and results.outcome.kind.has_time
        )
    if isinstance(check, FailedValidation):
        return replace(check, errors=list(map(unnamed, check.errors)))
    if isinstance(check, CalibrationByGroup) and (small := results.small_among(check.noun)):
        return replace(
            check,
            groups=max(check.groups - len(small.difference(check.untested)), 0),
            clear={name: gap for name, gap in check.clear.items() if name not in small},
            untested=[name for name in check.untested if name not in small],
            short=[name for name in check.short if name not in small],
            unnamed=len(small),
            ok=None if check.clear and small >= check.clear.keys() and not check.short else check.ok,
        )
    return check


def _without_rare_names(results: Results) -> Callable[[str], str]:
    """A last guard for text that bedside did not write, such as another library's error message."""
    rare, common = results.small_groups | results.small_among("site"), set(results.census.header)
    for codes, levels in results.cohort.columns.categories.values() if results.cohort else ():
        sizes = np.bincount(codes[codes >= 0], minlength=len(levels))
        for level, is_small in zip(levels, results.small_cells.is_small(sizes), strict=True):
            (rare if is_small else common).add(level)
    # Between quotes or brackets only, since a level may be as plain a word as "other".
    names = sorted(rare - common, key=len, reverse=True)

    def unnamed(text: str) -> str:
        for name in (name for name in names if name in text) if text else ():
            text = re.sub(rf"""(?<=['"\[]){re.escape(name)}(?=['"\]])""", "…", text)
        return text

    return unnamed
