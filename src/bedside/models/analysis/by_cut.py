"""What an ordinal model's departures add to its analysis: their coefficients, and odds ratios cut by cut."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.findings import Check, ConstantEffects
from bedside.design.cohort import Cohort
from bedside.design.design import Column, Design
from bedside.models.analysis import coefficients, credible
from bedside.models.analysis.bootstrap import RANGE
from bedside.models.inference.fit import Fit
from bedside.models.inference.uncertainty import Covariance, wald
from bedside.models.odds.departures import Departures, present_cuts
from bedside.models.odds.errors import Errors, by_part
from bedside.models.portable.model import Model
from bedside.models.smooth.posterior import Posterior


def centred_draws(draws: Floats, departures: Departures, cohort: Cohort) -> Floats:
    """A path's bootstrap samples, with the thresholds of a usual patient as the model has them."""
    cuts = present_cuts(cohort.outcome)
    thresholds, coef = np.split(draws, [len(cuts)], axis=1)
    by_shape = coef.reshape(len(draws), -1, len(departures.centres))
    return np.hstack([departures.thresholds(thresholds, by_shape, cuts), coef])


def errors_of(
    model: Model,
    departures: Departures,
    posterior: Posterior | None,
    errors: Covariance | None,
    draws: Floats,
) -> Errors | None:
    """From whichever the fit has."""
    shapes, width = len(departures.shapes), len(departures.centres)
    if posterior:
        design, root, leftover = posterior.design, posterior.root, float(posterior.leftover)
        return Errors(design, root, posterior.departures, credible.INTERVAL, posterior.df, leftover)
    if errors:
        common, own = np.split(errors.root, [-shapes * len(departures.columns)])
        every = np.zeros((shapes, width, own.shape[1]))
        every[:, departures.columns] = own.reshape(shapes, -1, own.shape[1])
        return Errors(model.design, common, every, errors.interval, errors.df)
    if len(draws) < 2:
        return None
    common, own = np.split(draws.T, [-shapes * width])
    return Errors(model.design, common, own.reshape(shapes, width, -1), coefficients.BOOTSTRAP, None)


def departing_terms(model: Model) -> list[str]:
    return list(dict.fromkeys(term for each in model.departures for term in each.pruned().design.terms))


def to_test(common: Fit, model: Model) -> Fit:
    """The checks refit the columns whose coefficient is not 0, which must include any that only depart."""
    if not (terms := departing_terms(model)):
        return common
    departs = np.isin([column.term for column in model.design.columns], terms)
    return replace(common, coef=np.where(departs & (common.coef == 0), 1e-12, common.coef))


def allowing_for(check: Check, model: Model) -> Check:
    """Odds that are not proportional are no fault in the terms whose effects the model lets differ."""
    if not isinstance(check, ConstantEffects) or check.over_time:
        return check
    terms = departing_terms(model)
    ok = check.ok or (bool(terms) and set(check.suspects) <= set(terms))
    return replace(check, ok=ok, departing=terms)


def marked(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The table of common effects, with a note on each that is only an average."""
    terms = departing_terms(model)
    names = [
        column.name for column in model.design.columns if column.term in terms and not column.is_reference
    ]
    noted = (table["note"].replace("not selected", "") + "; averaged over the cuts").str.removeprefix("; ")
    return table.assign(note=table["note"].mask(table["term"].isin(names), noted))


def departure_table(model: Model, departures: Departures, errors: Errors | None) -> pd.DataFrame:
    """Rows for the table of coefficients."""
    tables = []
    by_shape = errors.departures if errors else np.empty((len(departures.shapes), len(departures.centres), 0))
    for each, own in by_part(model, departures, by_shape):
        estimate, own = np.r_[each.intercept or 0, each.coef], np.vstack([-departures.centres @ own, own])
        table = pd.DataFrame({"term": ["(Intercept)", *each.design.names], "estimate": estimate})
        table = table.assign(**_uncertainty(estimate, own, errors), measure="", note="", part=each.part)
        tables.append(table[np.r_[True, each.coef != 0]])
    return pd.concat(tables, ignore_index=True)


def ratios_by_cut(
    model: Model, departures: Departures, errors: Errors | None, cohort: Cohort
) -> pd.DataFrame:
    """For each contrast of a departing term, and each cut: the log odds ratio of `level` or any above it."""
    tables, levels, design = [], model.response.levels[1:], model.departures[0].design
    for name, column, ends in _contrasts(model, cohort):
        common, own = (_contrast(each, column, ends) for each in (model.design, design))
        estimate = common @ model.coef + sum(
            np.array(each.shape) * (own @ each.coef) for each in model.departures
        )
        spread = np.empty((len(levels), 0))
        if errors:
            rows = errors.common[len(errors.common) - len(errors.design.columns) :]
            spread = _contrast(errors.design, column, ends) @ rows + departures.shapes.T @ (
                own @ errors.departures
            )
        table = pd.DataFrame({"term": name, "level": levels, "estimate": estimate})
        table = table.assign(**_uncertainty(estimate, spread, errors))
        with np.errstate(over="ignore"):
            table[["effect", "effect_lower", "effect_upper"]] = np.exp(table[["estimate", "lower", "upper"]])
        low, high = (np.nan, np.nan) if ends is None else ends
        tables.append(table.assign(at=high, against=low))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _uncertainty(estimate: Floats, spread: Floats, errors: Errors | None) -> dict[str, object]:
    if errors is None:
        return dict.fromkeys(["se", "lower", "upper"], np.nan) | {"interval": ""}
    if errors.df is None:
        se, (lower, upper) = spread.std(axis=1, ddof=1), np.quantile(spread, RANGE, axis=1)
    else:
        se = np.linalg.norm(spread, axis=1)
        lower, upper, _ = wald(estimate, se, errors.df)
    return {"se": se, "lower": lower, "upper": upper, "interval": errors.interval}


def _contrasts(model: Model, cohort: Cohort) -> Iterator[tuple[str, Column, Floats | None]]:
    """As in the table of ratios. A curve or a spline has one, between its quartiles."""
    design = model.design
    for term in departing_terms(model):
        columns = [design.columns[j] for j in design.terms[term]]
        if not (knots := [part.knots for column in columns for part in column.parts if part.knots]):
            yield from ((column.name, column, None) for column in columns if not column.is_reference)
        elif len(columns[0].parts) == len(columns[0].inputs) == 1:
            first, seen = columns[0], design.numbers[columns[0].parts[0].column]
            limits = (knots[0][0], knots[0][-1]) if first.is_curve else (seen.low, seen.high)
            x = cohort.columns.number(first.parts[0].column)
            ends = credible.round_quartiles(x, cohort.outcome.weights, *limits)
            yield first.name if first.is_curve else term, first, np.array(ends)


def _contrast(design: Design, column: Column, ends: Floats | None) -> Floats:
    """The weight of each of this design's columns in it."""
    if ends is not None:
        return credible.changes(design, column.term, ends)
    return np.asarray(np.equal(design.names, column.name) @ design.contrast())
