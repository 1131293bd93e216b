"""Chained equations: each column's gaps are drawn in turn from its regression on the others."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.sums import standard_rows
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.terms import Term, is_monotone, transform
from bedside.families import FAMILIES
from bedside.families.outcomes import CENSORED, Outcome
from bedside.models.multiple.draws import ClassModel, draw_matches

FEWEST_COPIES, MOST_COPIES, SWEEPS = 20, 50, 10
MOST_TARGETS, MOST_PREDICTORS, MOST_CLASSES = 500, 30, 10


def count_copies(columns: Columns) -> int:
    """About as many as the percentage of incomplete rows (White, Royston and Wood, 2011)."""
    incomplete = np.any([columns.gaps(name) for name in (*columns.numbers, *columns.categories)], axis=0)
    return int(np.clip(np.ceil(100 * np.mean(incomplete)), FEWEST_COPIES, MOST_COPIES))


def copies_of(cohort: Cohort, seed: int) -> list[Columns]:
    """For fitting a model of its terms and outcome."""
    outcome = cohort.outcome
    zero_apart = outcome.kind.is_whole and FAMILIES[cohort.family].is_joint
    return imputed_copies(
        cohort.columns, outcome.weights, seed, outcome, terms=cohort.terms, zero_apart=zero_apart
    )


def imputed_copies(
    columns: Columns,
    weights: Floats,
    seed: int,
    outcome: Outcome | None = None,
    copies: int | None = None,
    terms: Collection[Term] = (),
    zero_apart: bool = False,
) -> list[Columns]:
    """Completed copies, in which every gap has some other row's value. A column with no value stays empty.

    The `terms` say on which scale each number acts, and with which other columns. If the model gives a count
    of zero a part of its own, the imputations must keep that `zero_apart` too.
    """
    names = sorted([*columns.numbers, *columns.categories])
    left = {variable.column for term in terms for variable in term if variable.random}
    targets = [name for name in names if name not in left and np.ptp(columns.gaps(name).astype(int))]
    if len(targets) > MOST_TARGETS:
        raise InputError(
            f"{len(targets):,} columns have gaps, and multiple imputation takes at most {MOST_TARGETS}. "
            f"Give {option('missing', 'impute')}."
        )
    copies = copies or count_copies(columns)
    if not targets:
        return [columns] * copies
    known = [] if outcome is None else list(_outcome_features(outcome, zero_apart))
    chain = _Chain(
        columns, names, targets, terms, standard_rows(np.array(known).reshape(-1, len(columns))), weights
    )
    seeds = np.random.SeedSequence(seed, spawn_key=[2]).spawn(copies)
    return [_completed(columns, chain.donors(np.random.default_rng(each))) for each in seeds]


class _Chain:
    """Every array of features has a row for each feature, and a column for each of the table's rows."""

    def __init__(
        self,
        columns: Columns,
        names: list[str],
        targets: list[str],
        terms: Collection[Term],
        outcome: Floats,
        weights: Floats,
    ) -> None:
        plain = [v for term in terms for v in term if not v.gap and is_monotone(v.steps)]
        steps = {v.column: v.steps for v in reversed(plain)}
        self.classes: dict[str, Ints] = {}
        self.features: dict[str, Floats] = {}
        for name in names:
            if name in columns.categories:
                self.classes[name] = _classes(columns.categories[name].codes)
                self.features[name] = standard_rows(_flags(self.classes[name]))
                continue
            values = transform(columns.number(name), steps.get(name, ()))
            self.features[name] = standard_rows(values[None])
            if name in targets and len(distinct := np.unique(values[~np.isnan(values)])) <= 2:
                self.classes[name] = np.where(np.isnan(values), -1, values == distinct[-1])
        self.gaps = {name: columns.gaps(name) for name in targets}
        self.outcome, self.design = outcome, standard_rows(weights[None])  # weights inform of the sampling
        self.products = [
            own for term in terms if len(own := {k for v in term if not v.gap for k in v.inputs}) == 2
        ]
        self.predictors = {name: self._strongest(name) for name in targets}

    def donors(self, rng: np.random.Generator) -> dict[str, Ints]:
        """For each column with gaps, the row that each row takes its value from."""
        donors, current = {}, dict(self.features)
        for name, gaps in self.gaps.items():
            donors[name] = np.arange(len(gaps))
            donors[name][gaps] = rng.choice(np.flatnonzero(~gaps), gaps.sum())
            current[name] = self.features[name][:, donors[name]]
        models = {
            name: ClassModel(self.classes[name][~gaps])
            for name, gaps in self.gaps.items()
            if name in self.classes
        }
        for _ in range(SWEEPS if len(donors) > 1 else 1):
            for name, gaps in self.gaps.items():
                X = np.vstack([*self._predictors(name, current)]).T
                if name in models:
                    drawn = models[name].draw(X[~gaps], X[gaps], rng)
                else:
                    drawn = draw_matches(X[~gaps], self.features[name][0, ~gaps], X[gaps], rng)
                donors[name][gaps] = np.flatnonzero(~gaps)[drawn]
                current[name] = self.features[name][:, donors[name]]
        return donors

    def _predictors(self, name: str, current: Mapping[str, Floats]) -> Iterator[Floats]:
        yield from (np.ones(self.design.shape[1]), self.outcome, self.design[: int(self.design.any())])
        yield from (current[other] for other in self.predictors[name])
        # Without these, the copies would have less of an interaction than the patients do.
        for pair in self.products[:MOST_PREDICTORS]:
            one, other = (self.outcome if each == name else current[each] for each in sorted(pair))
            yield (one[:, None] * other).reshape(-1, other.shape[1])

    def _strongest(self, name: str) -> list[str]:
        """The columns most correlated with this one, or with the outcome."""
        others = [other for other in self.features if other != name]
        if len(others) <= MOST_PREDICTORS:
            return others
        own = np.vstack([self.features[name], self.outcome]).T
        return sorted(others, key=lambda k: -np.abs(self.features[k] @ own).max(initial=0))[:MOST_PREDICTORS]


def _outcome_features(outcome: Outcome, zero_apart: bool) -> Iterator[Floats]:
    """For survival, each kind of event and its Nelson–Aalen hazard (White and Royston, 2009)."""
    if outcome.status is None:
        if outcome.kind.has_classes:
            yield from _flags(outcome.stratifier.astype(np.int64))
        elif outcome.kind.has_levels and len(outcome.levels) <= MOST_CLASSES:
            yield from _flags(_classes(outcome.values.astype(np.int64)))
        else:
            yield outcome.values
        if zero_apart:
            yield from (np.equal(outcome.values, 0).astype(float), np.log1p(outcome.values))
        return
    entry, end = (np.full(len(outcome), -np.inf), outcome.values) if outcome.span is None else outcome.span.T
    for code in sorted(set(outcome.status.tolist()) - {CENSORED}):
        event = outcome.status == code
        times = np.sort(end[event])
        at_risk = np.searchsorted(np.sort(entry), times) - np.searchsorted(np.sort(end), times)
        hazard = np.r_[0, np.cumsum(1 / np.maximum(at_risk, 1))]
        yield event.astype(float)
        yield hazard[np.searchsorted(times, end, "right")] - hazard[np.searchsorted(times, entry, "right")]


def _classes(codes: Ints) -> Ints:
    """The levels by rank, the commonest first, with the rarest as one. A gap stays −1."""
    counts = np.bincount(codes.astype(np.int64) + 1)[1:]
    rank = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), MOST_CLASSES - 1)
    return np.append(rank, -1)[codes]


def _flags(classes: Ints) -> Floats:
    return np.where(classes < 0, np.nan, classes == np.arange(1, classes.max() + 1)[:, None])


def _completed(columns: Columns, donors: Mapping[str, Ints]) -> Columns:
    matrix, categories = columns.matrix.copy(), dict(columns.categories)
    for name, rows in donors.items():
        if name in categories:
            categories[name] = categories[name].take(rows)
        else:
            matrix[columns.numbers[name]] = columns.number(name)[rows]
    return replace(
        columns, matrix=matrix, categories=categories, imputed={k: columns.gaps(k) for k in donors}
    )
