"""A formula's right side, settled against a table: what `.` means, and which columns are categories."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bedside.core.arrays import Floats
from bedside.core.errors import InputError, Problems, did_you_mean
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.data.checks import as_numbers, has_faulty_numbers, require_readable, require_usable, unusable
from bedside.data.levels import Category, as_category, is_category, match_levels
from bedside.data.names import quote_name
from bedside.design.cohort import count_columns
from bedside.design.expansion import RightSide
from bedside.design.formula import Formula, parse_formula
from bedside.design.limits import MAX_LEVELS, require_size
from bedside.design.non_predictors import Screen
from bedside.design.terms import Term, Variable, term_label, term_quantities


class Predictors(NamedTuple):
    right: RightSide
    numbers: dict[str, Floats]  # integers stay as they are, to be copied only once
    categories: dict[str, Category]
    notes: list[str]
    misread: list[str]  # refused columns that seem meant as numbers


def settle_predictors(
    columns: Mapping[str, pd.Series],
    formula: Formula,
    reserved: Collection[str],
    screen: Screen,
    problems: Problems,
) -> Predictors:
    """`reserved` names the columns with another job, which `.` passes over."""
    rows = len(columns[formula.outcome.column])
    right, notes = _expand(formula, reserved, screen)
    require_size(rows, len(right.terms))
    uses: dict[str, list[Variable]] = {name: [] for name in right.strata}
    for variable in dict.fromkeys([*(variable for term in right.terms for variable in term), *right.offsets]):
        for name in variable.inputs:
            uses.setdefault(name, []).append(variable)
    # What `.` brings in follows the rest of the formula, as in `. + factor(stage)`.
    written = [variable for term in formula.expand().terms for variable in term]
    written_plain = {variable.column for variable in written if not (variable.factor or variable.gap)}
    named = {name for variable in written for name in variable.inputs} - set(right.strata)
    numbers: dict[str, Floats] = {}
    categories: dict[str, Category] = {}
    factors: dict[str, Variable] = {}
    widths, as_codes = {}, []
    random, unfillable = right.random, right.unfillable

    def settle(name: str, variables: list[Variable]) -> None:
        column = columns[name]
        if name in formula.outcome.columns:
            raise InputError(f"Column '{name}' is part of the outcome, so it cannot also be a predictor.")
        asked = name in right.strata or any(variable.factor for variable in variables)
        computed = [v for v in variables if v.steps or v.spline or v in right.offsets]
        if name in random and (len(variables) > 1 or name in right.strata):
            raise InputError(f"The formula has (1 | {quote_name(name)}), so it cannot use '{name}' again.")
        if name in named and (reason := screen.objection(name, named=True)):
            raise unusable(column, reason)
        if name not in named and name in unfillable and name not in screen.as_is:
            require_usable(column, as_category=asked)
        require_readable(column, as_category=asked)
        if asked and (computed or (name in written_plain and not is_category(column))):
            raise InputError(
                f"The formula uses '{name}' both as a number and as a category. Choose one: for a "
                f"category, write factor({quote_name(name)}) in every term."
            )
        if is_code := not asked and not computed and screen.holds_codes(name):
            as_codes.append(name)
        if is_code or asked or (is_category(column) and not computed):
            category = _in_order(column, as_category(column), variables)
            factor = _factor(column, category, variables)
            widths[name] = _width(name, category, factor.min_rows)
            categories[name], factors[name] = category, factor
        else:
            numbers[name] = as_numbers(column) if is_category(column) else column.to_numpy()

    for name, variables in uses.items():
        with problems.gathered():
            settle(name, variables)
    terms = distinct_terms(
        tuple(dict.fromkeys(v if v.gap else factors.get(v.column, v) for v in term)) for term in right.terms
    )
    require_size(rows, count_columns(terms, widths))
    if as_codes:
        notes.append(f"An identifier's numbers are only names, so it is a category here: {some(as_codes)}.")
    refused = [name for name in uses if name not in numbers and name not in categories]
    misread = [name for name in refused if has_faulty_numbers(columns[name])]
    return Predictors(right._replace(terms=terms), numbers, categories, notes, misread)


def kept_terms(
    keep: Iterable[str], terms: tuple[Term, ...], setting: str = "keep"
) -> frozenset[frozenset[str]]:
    """The terms that `--keep` or another setting names. A column stands for all of its main effects."""
    kept = set()
    known = {term_quantities(term) for term in terms}
    mains: dict[str, list[Term]] = {}
    for term in terms:
        if len(term) == 1:
            mains.setdefault(term[0].column, []).append(term)
    for text in [keep] if isinstance(keep, str) else keep:
        named = mains.get(text) or parse_formula(f"y ~ {text}").expand().terms
        for term in named or [(Variable(text),)]:
            if any((other[0].random and other[0].column == term[0].column) for other in terms):
                raise InputError(
                    f"{option(setting)} cannot name '{term[0].column}', whose intercepts are meant to be "
                    f"shrunk. For unshrunk ones, write factor({quote_name(term[0].column)})."
                )
            bare = len(term) == 1 and not (term[0].steps or term[0].gap)
            for meant in (mains.get(term[0].column) if bare else None) or [term]:
                if term_quantities(meant) not in known:
                    hint = did_you_mean(term_label(meant), map(term_label, terms))
                    raise InputError(
                        f"{option(setting)} names '{term_label(meant)}', which is not a term of the "
                        f"formula.{hint}"
                    )
                kept.add(term_quantities(meant))
    return frozenset(kept)


def _expand(formula: Formula, reserved: Collection[str], screen: Screen) -> tuple[RightSide, list[str]]:
    written = formula.expand()
    if not formula.has_dot:
        return written, []
    taken = {*reserved, *formula.outcome.columns, *written.unfillable, *written.random}
    candidates = [name for name in screen.columns if name not in taken]
    wanted = {variable.column for term in formula.expand(candidates).terms for variable in term}
    wanted -= {name for term in written.terms for variable in term for name in variable.inputs}
    judged = [name for name in candidates if name in wanted]
    by_reason: dict[str, list[str]] = {}
    for name in judged:
        if reason := screen.objection(name, named=False):
            by_reason.setdefault(reason, []).append(name)
    passed_over = {name for group in by_reason.values() for name in group}
    notes = [
        f"{some(group)} {'was left out, as it' if len(group) == 1 else 'were left out, as each'} {reason}."
        for reason, group in by_reason.items()
    ]
    return formula.expand([name for name in candidates if name not in passed_over]), notes


def _factor(column: pd.Series, category: Category, variables: list[Variable]) -> Variable:
    """The one way in which a category is coded, wherever the formula uses it."""
    name = str(column.name)
    options = {(v.ref, v.min_rows) for v in variables if v.ref is not None or v.min_rows}
    if len(options) > 1:
        raise InputError(f"The formula gives factor({name}) different options. Give them once.")
    ref, min_rows = options.pop() if options else (None, 0)
    if ref is not None:
        matching = np.flatnonzero(match_levels(column, [ref]) == 0)
        if not len(matching):
            raise InputError(
                f"Column '{name}' has no level '{ref}' to be the reference."
                f"{did_you_mean(ref, category.levels)} Its levels are {some(category.levels)}."
            )
        ref = category.levels[category.codes[matching[0]]]
    return Variable(name, factor=True, ref=ref, min_rows=min_rows, random=any(v.random for v in variables))


def _in_order(column: pd.Series, category: Category, variables: list[Variable]) -> Category:
    """With its levels in the order that the formula gives, if it gives one."""
    orders = {variable.levels for variable in variables if variable.levels}
    if len(orders) > 1:
        raise InputError(f"The formula gives the levels of '{column.name}' in two orders. Give one.")
    if not orders:
        return category
    present, rank = category.codes >= 0, np.empty(len(category.levels), dtype=np.int64)
    rank[category.codes[present]] = match_levels(column, orders.pop())[present]
    if unlisted := [category.levels[k] for k in np.flatnonzero(rank < 0)]:
        raise InputError(
            f"The formula lists the levels of '{column.name}' without {some(unlisted)}. List all."
        )
    order = np.argsort(rank, kind="stable")
    return Category(
        np.append(np.argsort(order), -1)[category.codes], tuple(category.levels[k] for k in order)
    )


def _width(name: str, category: Category, min_rows: int) -> int:
    """The most columns that a category can make."""
    levels = len(category.levels)
    if min_rows:
        levels = int(np.count_nonzero(np.bincount(category.codes + 1)[1:] >= min_rows))
    if levels > MAX_LEVELS:
        raise InputError(
            f"Column '{name}' has {levels:,} levels, and the limit is {MAX_LEVELS:,}. "
            f"Pool the rare ones with factor({quote_name(name)}, min=…), or leave it out."
        )
    return levels + 1


def distinct_terms(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Each term once. A spline takes the place of its own straight line, as in `. + rcs(age, 4)`."""
    distinct: dict[frozenset[str], Term] = {}
    splines: dict[str, Variable] = {}
    for term in terms:
        for variable in term:
            if variable.spline and splines.setdefault(variable.quantity, variable) != variable:
                raise InputError(f"The formula has two different splines of {variable.quantity}. Use one.")
        if len(term) > 1:
            distinct.setdefault(frozenset(variable.label for variable in term), term)
        elif term[0].spline or term_quantities(term) not in distinct:
            distinct[term_quantities(term)] = term
    return tuple(sorted(distinct.values(), key=len))
