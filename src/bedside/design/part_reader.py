"""Evaluating parts, and their products, on rows that may have gaps."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import combinations, combinations_with_replacement

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.design.columns import Columns
from bedside.design.gaps import Gap, find_gaps
from bedside.design.imputer import Imputer
from bedside.design.inputs import CategoryInput, NumberInput
from bedside.design.parts import Part

KEPT_CELLS = 4_000_000


class PartReader:
    """At a gap a part takes its expectation under the imputer.

    Without one, a number takes its median, and a row without a level the average flags.
    """

    def __init__(
        self,
        columns: Columns,
        numbers: Mapping[str, NumberInput],
        categories: Mapping[str, CategoryInput],
        imputer: Imputer | None = None,
        scores_gaps: bool = False,
    ) -> None:
        self._scores_gaps = scores_gaps
        self.columns, self._numbers, self._categories, self._imputer = columns, numbers, categories, imputer
        self._gappy = set(columns.gappy)
        self._factors: dict[Part, tuple[Floats, list[tuple[str, Gap, Floats]]]] = {}
        self._gaps: dict[str, Gap] | None = None
        self._places = {
            name: categories[name].places(category.levels)
            for name, category in columns.categories.items()
            if name in categories
        }

    @property
    def gaps(self) -> dict[str, Gap]:
        """The imputed inputs that some of these rows lack."""
        if self._gaps is None:  # under Python 3.11, `cached_property` would have all threads take turns
            self._gaps = self._find_gaps()
        return self._gaps

    def _find_gaps(self) -> dict[str, Gap]:
        if self._imputer is None:
            return {}
        margins = self._imputer.margins
        lacking = {name: self.columns.gaps(name) for name in self._gappy if name in margins}
        lacking |= {k: rows for k in self._places if k in margins and (rows := self._levels(k) < 0).any()}
        return find_gaps(self._imputer, lacking, self._observed)

    def __call__(self, part: Part) -> Floats:
        if part.is_plain and part.column not in self._gappy:
            return self.columns.number(part.column)
        if part.missing:
            return self.columns.were_gaps(part.column) - part.centre
        if part.level is None:
            values = part.at(*map(self._filled, part.inputs))
        else:
            values = self._flag(part.column, part.level)
        if self._scores_gaps:
            values = np.where(self.columns.gaps(part.column), 0.0, values)
        for _, gap, at_states in self._effects(part):
            values[gap.lacking] = gap.mean(at_states)
        if len(part.inputs) == 2 and all(name in self.gaps for name in part.inputs):
            values += self._ratios_covariance(part)
        return values - part.centre if part.centre else values

    def product(self, parts: Sequence[Part]) -> Floats:
        """The product of the parts' expectations, plus what the covariance of each two gaps adds."""
        if len(parts) == 1:
            return self(parts[0])
        means = [self._factor(part)[0] for part in parts]
        values = _product_without(means)
        for (j, _, one, first), (k, _, other, second) in combinations(self._imputed(parts), 2):
            if j != k:
                values = values + one.covariance(first, other, second) * _product_without(means, j, k)
        return values

    def numbers(self, parts: Sequence[Part], out: Floats) -> None:
        """Fill a row for each of some plain numbers."""
        rows = [self.columns.numbers[part.column] for part in parts]
        self.columns.matrix.take(rows, axis=0, out=out, mode="clip")  # the default mode would copy twice
        for k, part in enumerate(parts if self._gappy else ()):
            if part.column in self._gappy:
                out[k] = self(part)

    def flags(self, parts: Sequence[Part], out: Floats) -> None:
        """Fill a row for each of some levels of one category."""
        name = parts[0].column
        places, chances = self.levels(name)
        own = self._categories[name].places([str(part.level) for part in parts])[:-1]
        np.equal(own[:, None], places, out=out)
        if len(chances):
            out[:, places < 0] = chances[:, own].T

    def curves(self, parts: Sequence[Part], out: Floats) -> None:
        """Fill a row for each of some curves that differ only in their heights, and so share one search."""
        name, (knots, _) = parts[0].column, parts[0].corners
        heights = np.array([part.corners[1] for part in parts])
        x = self._filled(name).clip(*parts[0].limits) if parts[0].limits else self._filled(name)
        position = np.where(np.isfinite(x), np.interp(x, knots, np.arange(len(knots))), np.nan)
        before = np.fmin(position, len(knots) - 2).astype(np.int64)
        np.multiply((heights[:, 1:] - heights[:, :-1]).take(before, axis=1), position - before, out=out)
        out += heights.take(before, axis=1)
        if gap := self.gaps.get(name):
            out[:, gap.lacking] = [part.at(self._states(name)) for part in parts] @ gap.chances.T

    def levels(self, name: str) -> tuple[Ints, Floats]:
        """The place of each row's level, or −1; and for each row that has none, every level's flag."""
        category, places = self._categories[name], self._levels(name)
        shape = int(np.count_nonzero(places < 0)), len(category.levels)
        if shape[0] and name in self.gaps:
            return places, self.gaps[name].chances
        return places, np.broadcast_to(np.array(0.0 if category.random else category.shares or np.nan), shape)

    def variance(self, terms: Iterable[tuple[float, Sequence[Part]]]) -> Floats:
        """That of a weighted sum of products, to first order in each gap's effect."""
        effects: dict[str, Floats] = {}
        for weight, parts in terms if self.gaps else ():
            if imputed := self._imputed(parts):
                means = [self(part) for part in parts]
                for j, name, gap, values in imputed:
                    slope = weight * _product_without(means, j)[gap.lacking, None]
                    effects[name] = effects.get(name, 0) + slope * values
        total = np.zeros(len(self.columns))
        for one, other in combinations_with_replacement(effects, 2):
            covariance = self.gaps[one].covariance(effects[one], self.gaps[other], effects[other])
            total += covariance if one == other else 2 * covariance
        return np.maximum(total, 0)

    def combinations(self, names: Sequence[str]) -> tuple[tuple[tuple[str, ...], ...], Ints]:
        """The combinations of these categories' levels that occur, in order; and which each row has."""
        rank, located = np.zeros(len(self.columns), dtype=np.int64), []
        for name in names:
            levels = np.array([*self._categories[name].levels, ""], dtype=object)  # last, for a row with none
            places = self._levels(name)
            _, first, rank = np.unique(rank * len(levels) + places, return_index=True, return_inverse=True)
            located.append((levels, places))
        return tuple(zip(*(levels[places[first]] for levels, places in located), strict=True)), rank

    def _imputed(self, parts: Sequence[Part]) -> list[tuple[int, str, Gap, Floats]]:
        """The parts' effects, each after its part's position."""
        each = [self._effects(parts[0])] if len(parts) == 1 else [self._factor(part)[1] for part in parts]
        return [(j, *effect) for j, effects in enumerate(each) for effect in effects]

    def _factor(self, part: Part) -> tuple[Floats, list[tuple[str, Gap, Floats]]]:
        """Its values and effects. They are kept, since a part of one product is usually in many."""
        if (known := self._factors.get(part)) is None:
            known = self(part), self._effects(part)
            if len(self._factors) * len(self.columns) < KEPT_CELLS:
                self._factors[part] = known
        return known

    def _effects(self, part: Part) -> list[tuple[str, Gap, Floats]]:
        """Each input of a part that some row has to impute: its gaps, and the part's value in each state."""
        names = () if part.missing else part.inputs
        return [(name, self.gaps[name], self._at_states(part, name)) for name in names if name in self.gaps]

    def _at_states(self, part: Part, name: str) -> Floats:
        if part.level is not None:
            levels = self._categories[name].levels
            return np.eye(1, len(levels), levels.index(part.level)).ravel()
        if len(part.inputs) == 1:
            return part.at(self._states(name))
        # A ratio has a row for each gap: at the other column's value, or averaged over its states.
        (other,), rows = set(part.inputs) - {name}, self.gaps[name].lacking

        def at(others: Floats) -> Floats:
            given = {name: self._states(name), other: others[:, None]}
            return part.at(*(given[each] for each in part.inputs))

        values = at(self._filled(other)[rows])
        if gap := self.gaps.get(other):
            values[gap.lacking[rows]] = gap.chances[rows[gap.lacking]] @ at(self._states(other))
        return values

    def _ratios_covariance(self, ratio: Part) -> Floats:
        """What the dependence of two gaps adds. A ratio is a sum of products: of a flag for each state of
        its divisor, and the ratio to that state."""
        (above, tops), (below, bottoms) = ((self.gaps[name], self._states(name)) for name in ratio.inputs)
        shared = [above.covariance(ratio.at(tops, x), below, 1.0 * (bottoms == x)) for x in bottoms]
        return np.where(above.lacking & below.lacking, np.sum(shared, axis=0), 0)

    def _states(self, name: str) -> Floats:
        assert self._imputer
        return np.array(self._imputer.margins[name].values)

    def _observed(self, name: str) -> Floats | Ints:
        return self._levels(name) if name in self._places else self.columns.number(name)

    def _levels(self, name: str) -> Ints:
        return self._places[name].take(self.columns.categories[name].codes)

    def _flag(self, name: str, level: str) -> Floats:
        category = self._categories[name]
        index = category.levels.index(level)
        flags = np.zeros(len(category.levels) + 1)
        flags[index] = 1
        if not category.random:
            flags[-1] = category.shares[index] if category.shares else np.nan
        return flags[self._places[name]].take(self.columns.categories[name].codes)

    def _filled(self, name: str) -> Floats:
        """A copy, if there are gaps."""
        values, median = self.columns.number(name), self._numbers[name].median
        if name not in self._gappy:
            return values
        return np.where(np.isnan(values), np.nan if median is None else median, values)


def _product_without(factors: Sequence[Floats], *skipped: int) -> Floats:
    return reduce(
        np.multiply,
        [each for j, each in enumerate(factors) if j not in skipped] or [np.ones(len(factors[0]))],
    )
