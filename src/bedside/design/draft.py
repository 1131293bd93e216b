"""A design for thousands of numbers, of which a path will select few.

A path needs only their values. Their ranges and their imputer would take longer to learn than the path does,
so those wait until it is known which numbers the model keeps.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.sums import standard_rows
from bedside.design.cohort import Cohort
from bedside.design.design import Design
from bedside.design.imputer import Imputer
from bedside.design.inputs import NumberInput
from bedside.design.learn_design import learn_design
from bedside.design.learn_imputer import CLEAR, CORRELATES
from bedside.design.lone_flags import lone_flags
from bedside.design.terms import Term, Variable

MANY_NUMBERS = 1000
FEW_GAPS = 0.05  # a number that lacks no more than this share takes its mean until a path selects it
_UNDESCRIBED, _PLAIN = NumberInput(), Variable("")[1:]


def draft_design(cohort: Cohort, wanted: Collection[str] = ()) -> Design:
    """For a penalized path. In a narrower table it is the finished design. `wanted` numbers do not wait."""
    return learn_design(cohort, penalized=True, undescribed=_waiting(cohort.as_observed, wanted))


def selected_drafts(draft: Design, coef: Floats) -> dict[str, NumberInput]:
    """The numbers that have a coefficient, and are still undescribed."""
    selected = [draft.columns[j].parts[0].column for j in np.flatnonzero(np.atleast_2d(coef).any(axis=0))]
    return {k: draft.numbers[k] for k in selected if k in draft.numbers and not draft.numbers[k].has_range}


def finished(draft: Design, cohort: Cohort, coef: Floats) -> Design:
    """With all that a prediction needs to know of each number that has a coefficient."""
    if not (names := list(selected_drafts(draft, coef))):
        return draft
    terms, cohort = tuple((Variable(name),) for name in names), cohort.as_observed
    own = learn_design(
        replace(cohort, terms=terms, offsets=(), strata=(), columns=cohort.columns.only(names)),
        penalized=True,
    )
    imputer = draft.imputer
    if imputer and own.imputer:
        margins, groups = imputer.margins | own.imputer.margins, imputer.groups + own.imputer.groups
        imputer = Imputer(margins=margins, groups=groups)
    return draft.model_copy(update={"numbers": draft.numbers | own.numbers, "imputer": imputer})


def _waiting(cohort: Cohort, wanted: Collection[str]) -> dict[str, NumberInput]:
    """The numbers that vary, are shrunk, enter only as they are, and neither need imputing nor help in it."""
    columns, weights = cohort.columns, cohort.outcome.weights
    if len(columns.numbers) <= MANY_NUMBERS:
        return {}
    lacking, gappy = np.zeros(len(columns.numbers)), [columns.numbers[name] for name in columns.gappy]
    lacking[gappy] = np.isnan(columns.matrix[gappy]).mean(axis=1)
    waits = lacking <= FEW_GAPS * (cohort.missing == "impute")
    waits &= np.less(*columns.extremes)
    other_uses = [term for term in cohort.terms if not _is_plain(term) or cohort.keeps(term)]
    names = {name for term in (*other_uses, cohort.offsets) for variable in term for name in variable.inputs}
    names.update(lone_flags(cohort), wanted)
    waits[[columns.numbers[name] for name in names & columns.numbers.keys()]] = False
    imputed = [*columns.matrix[~waits & (lacking > 0)]]
    imputed += [
        np.where(codes < 0, np.nan, codes) for codes, _ in columns.categories.values() if codes.min() < 0
    ]
    if len(imputed) > MANY_NUMBERS:
        return {}
    if imputed:
        waits[_correlates(imputed, columns.matrix)] = False

    means = np.zeros(len(waits))
    if (filled := waits & (lacking > 0)).any():
        values = columns.matrix[filled]
        means[filled] = np.nan_to_num(values) @ weights / (~np.isnan(values) @ weights)
    return {
        name: NumberInput(median=means[row], fills=True) if filled[row] else _UNDESCRIBED
        for name, row in columns.numbers.items()
        if waits[row]
    }


def _is_plain(term: Term) -> bool:
    return len(term) == 1 and term[0][1:] == _PLAIN


def _correlates(some: Collection[Floats], matrix: Floats) -> list[int]:
    """The matrix's rows that are most clearly correlated with each of these, itself included."""
    z = np.abs(standard_rows(np.array(some)) @ standard_rows(matrix).T) / matrix.shape[1] ** 0.5
    strongest = np.argpartition(-z, CORRELATES)[:, : CORRELATES + 1]
    return strongest[np.take_along_axis(z, strongest, axis=1) > CLEAR].tolist()  # type: ignore[no-any-return]
