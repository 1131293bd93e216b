"""From a cohort's terms to a frozen design. Everything here is learned again in each resample."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import compress, product

import numpy as np

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.phrases import some
from bedside.core.sums import distinct
from bedside.data.names import quote_name
from bedside.design.cohort import Cohort
from bedside.design.design import Column, Design
from bedside.design.inputs import NumberInput
from bedside.design.learn_imputer import learn_imputer
from bedside.design.learn_levels import hides_the_few, joining_note, pooling_note, summarize_category
from bedside.design.learn_numbers import place_knots, scarce_numbers, summarize_numbers
from bedside.design.lone_flags import LoneCells, LoneCounts, lone_flags
from bedside.design.part_reader import PartReader
from bedside.design.parts import Part
from bedside.design.terms import Term, Variable, is_monotone, term_label, term_quantities

MIN_GAPS_FOR_FLAG = 10


def learn_design(cohort: Cohort, *, penalized: bool, undescribed: Mapping[str, NumberInput] = {}) -> Design:
    """Learn the imputer or fills, knots, levels, centres and ranges from these rows, with their weights.

    Nothing is learned of the `undescribed` numbers, each of which is a term by itself and in no other.
    """
    return _Learner(cohort.as_observed, penalized, undescribed).design()


def leaves_out_the_few(cohort: Cohort) -> bool:
    """Whether a plain regression lacks a column of the formula, since it would describe too few patients."""
    if cohort.min_cell == 1:
        return False
    cohort = cohort if cohort.missing == "fill" else replace(cohort, missing="drop")  # spares the imputer
    shared, written = (
        learn_design(replace(cohort, as_written=own), penalized=False) for own in (False, True)
    )
    held = LoneCounts.of(cohort, shared.categories, penalized=False).held(shared.columns)
    return shared.names != written.names or held is not None


class _Learner:
    def __init__(self, cohort: Cohort, penalized: bool, undescribed: Mapping[str, NumberInput]) -> None:
        self.terms, self.undescribed = cohort.terms, undescribed
        if undescribed:
            names = (cohort.columns.numbers | cohort.columns.categories).keys() - undescribed.keys()
            terms = tuple(term for term in cohort.terms if term[0].column in names)
            cohort = replace(cohort, terms=terms, columns=cohort.columns.only(names))
        self.cohort, self.penalized = cohort, penalized
        self.weights = cohort.outcome.weights
        self.variables = {k: v for term in cohort.terms for v in term if not v.gap for k in v.inputs}
        if not penalized:
            _refuse_random_intercepts(self.variables.values())
        fillable = {name for name, variable in self.variables.items() if not variable.random}
        fillable -= {*cohort.strata, *(name for offset in cohort.offsets for name in offset.inputs)}
        filled = fillable if cohort.missing == "fill" else set()
        scarce = scarce_numbers(cohort)
        self.numbers = {name: own for name, own in summarize_numbers(cohort, filled) if name not in scarce}
        # Pooling small strata, such as matched pairs, would change the coefficients. Saving hides them.
        exact, strata = replace(cohort, min_cell=1), set(cohort.strata) - set(self.variables)
        self.categories = {
            name: category
            for name in cohort.columns.categories
            if (
                category := summarize_category(
                    exact if name in strata else cohort, self._variable(name), name in filled
                )
            )
        }
        self.imputer = None
        if cohort.missing in ("impute", "multiple"):
            numbers = [name for name in self.numbers if name in fillable]
            categories = {name: own for name, own in self.categories.items() if name in fillable}
            self.imputer = learn_imputer(cohort, numbers, categories)
        self.read = PartReader(cohort.columns, self.numbers, self.categories, self.imputer)
        too_few = f"Left out, as fewer than {cohort.min_cell:,} patients have a value"
        self.notes = [f"{too_few}: {some(scarce)}."] if scarce else []
        self.lone = set(lone_flags(cohort))
        self._hides = hides_the_few(cohort)
        self._unsaid: dict[str, None] = {}  # the lone flags that were left out
        self._knots: dict[Variable, tuple[float, ...]] = {}
        # Terms whose span the design already has; the empty one is the intercept.
        self._spanned: set[frozenset[str]] = {frozenset()}

    def design(self) -> Design:
        columns = list(self._columns())
        if self.cohort.missing == "fill":
            columns = self._with_gap_flags(columns)
        names = Counter(column.name for column in columns)
        if len(names) < len(columns):
            raise InputError(
                f"The formula makes two columns called '{names.most_common(1)[0][0]}'. "
                "Rename the table's column of that name."
            )
        self._note_constants()
        if lone := LoneCounts.of(self.cohort, self.categories, self.penalized):
            self._note_lone_counts(list(compress(names, lone.among(columns))), lone.fewest)
        offsets = tuple(Part(column=offset.column, steps=offset.steps) for offset in self.cohort.offsets)
        design = Design(
            numbers=self.numbers,
            categories=self.categories,
            columns=tuple(each for each in columns if each.parts[0].column not in self.undescribed),
            offsets=offsets,
            strata=self.cohort.strata,
            stratum_levels=self.read.combinations(self.cohort.strata)[0],
            imputer=self.imputer,
            notes=tuple(self.notes),
        )
        # The undescribed have nothing to check, and there may be very many.
        numbers = {**self.numbers, **self.undescribed}
        return design.model_copy(update={"numbers": numbers, "columns": tuple(columns)})

    def _variable(self, name: str) -> Variable:
        return self.variables.get(name) or Variable(name)

    def _columns(self) -> Iterator[Column]:
        # `rcs(a):b` and `a:b` share their straight-line columns.
        made: set[frozenset[str]] = set()
        interacting = any(len(term) > 1 for term in self.cohort.terms)
        for term in self.terms:
            if term[0].column in self.undescribed:
                yield _plain_column(term[0].column)
                continue
            label, kept = term_label(term), self.cohort.keeps(term)
            for parts in self._products(term, kept):
                names = [part.name for part in parts]
                if len(parts) > 1:
                    if frozenset(names) in made:
                        continue
                    made.add(frozenset(names))
                yield Column(name=":".join(names), term=label, parts=parts, kept=kept)
            if interacting:
                self._spanned.add(frozenset(variable.label for variable in term))
                self._spanned.add(term_quantities(term))

    def _products(self, term: Term, kept: bool) -> Iterator[tuple[Part, ...]]:
        if len(term) == 1:
            own = self._parts(term[0], kept)
            is_derived = (term[0].gap or term[0].steps) and not kept
            return self._without_lone_cells(term, [own]) if is_derived else product(own)
        factors, nested = [], []
        for variable in term:
            margin = frozenset(other.label for other in term if other != variable)
            if variable.column in self.categories and variable.factor and margin not in self._spanned:
                # As in R: without `age` itself, `age:sex` is a slope for each sex.
                nested.append(margin)
                levels = self.categories[variable.column].levels
                factors.append([Part(column=variable.column, level=level) for level in levels])
            else:
                parts = self._parts(variable, kept)
                factors.append([self._centred(part) for part in parts] if self.penalized else parts)
        self._spanned.update(nested)
        products = product(*factors) if kept else self._without_lone_cells(term, factors)
        if (kept or not self.penalized) and len(nested) == len(term):
            next(products, None)  # flags for every cell would add up to the intercept
        return products

    def _without_lone_cells(self, term: Term, factors: list[list[Part]]) -> Iterator[tuple[Part, ...]]:
        """Where every level has a shrunken flag, the others would stand in for one that was left out."""
        is_full = any(part.against and part.level == part.against for parts in factors for part in parts)
        if is_full or not all(factors) or not self._hides:
            yield from product(*factors)
            return
        cells = LoneCells(self.cohort, term, self.categories)
        for parts in product(*factors):
            if cells.covers(parts):
                self._unsaid[":".join(part.name for part in parts)] = None
            else:
                yield parts

    def _parts(self, variable: Variable, kept: bool) -> list[Part]:
        name = variable.column
        if any(k not in self.numbers and k not in self.categories for k in variable.inputs):
            return []
        if variable.gap:
            return [Part(column=name, missing=True)]
        if variable.inputs == (name,) and name in self.lone and not kept:
            self._unsaid[name] = None
            return []
        if variable.factor:
            levels = self.categories[name].levels
            if variable.random:
                return [Part(column=name, level=level) for level in levels]
            ref = self.categories[name].joins.get(variable.ref or "", variable.ref)
            against = ref if ref in levels else levels[0]
            # Under a penalty a level without a flag would be the one that all others shrink towards.
            every = self.penalized and not kept and variable.ref is None and len(levels) >= 3
            return [Part(column=name, level=k, against=against) for k in levels if every or k != against]
        parts = [Part(column=name, steps=variable.steps)]
        if not is_monotone(variable.steps):
            self._require_values_at_gaps(parts[0])
        if variable.spline:
            knots = self._knots_of(variable)
            pieces = range(1, len(knots) - 1)
            parts += [Part(column=name, steps=variable.steps, knots=knots, piece=k) for k in pieces]
        return parts

    def _require_values_at_gaps(self, part: Part) -> None:
        """A typical value may be one that no patient has, such as a divisor of 0."""
        if set(part.inputs) & set(self.cohort.columns.gappy) and not np.isfinite(self.read(part)).all():
            raise InputError(
                f"{part.name} does not exist for some of the values that a gap could have. Add it to the "
                f"table as a column, or give {option('missing', 'drop')}."
            )

    def _centred(self, part: Part) -> Part:
        if part.level is None:
            values = self.read(part)
            centre = float(np.median(values))
            # The mean of a flag that few have would be their number.
            if len(distinct(self.cohort.patients[values != centre])) >= self.cohort.min_cell:
                centre = float(np.average(values, weights=self.weights))
        else:
            category = self.categories[part.column]
            centre = category.shares[category.levels.index(part.level)]
        return part.model_copy(update={"centre": centre})

    def _knots_of(self, variable: Variable) -> tuple[float, ...]:
        if variable not in self._knots:
            knots = place_knots(self.cohort, variable, self.numbers[variable.column])
            if len(knots) < len(variable.quantiles):
                result = f"has {len(knots)} knots" if knots else "is a straight line"
                self.notes.append(
                    f"{variable.quantity} has too few different values for a spline with "
                    f"{len(variable.quantiles)} knots, so its term {result}."
                )
            self._knots[variable] = knots
        return self._knots[variable]

    def _with_gap_flags(self, columns: list[Column]) -> list[Column]:
        """Add a flag for each number with enough gaps, after the last of its main effects."""
        typed, counts = self.cohort.columns, self.cohort.counts
        flagged = [name for name in typed.gappy if counts[typed.gaps(name)].sum() >= MIN_GAPS_FOR_FLAG]
        written = {v.column for term in self.cohort.terms for v in term if v.gap and len(term) == 1}
        if not (flagged := [name for name in flagged if name not in written]):
            return columns
        anchor = {name: j for j, column in enumerate(columns) for name in column.inputs}
        anchor |= {column.parts[0].column: j for j, column in enumerate(columns) if len(column.parts) == 1}
        placed = list(enumerate(columns))
        for name in flagged:
            if name in anchor:
                part, j = Part(column=name, missing=True), anchor[name]
                flag = Column(name=part.name, term=part.name, parts=(part,), kept=columns[j].kept)
                placed.append((j, flag))
        return [column for _, column in sorted(placed, key=lambda pair: pair[0])]

    def _note_lone_counts(self, names: list[str], fewest: int) -> None:
        if names:
            few = f"fewer than {fewest:,} patients with a count above zero"
            self.notes.append(f"Left out of the count part, as it would rest on {few}: {some(names)}.")

    def _note_constants(self) -> None:
        constant = {name for name, number in self.numbers.items() if number.distinct == 1}
        constant |= {name for name, category in self.categories.items() if len(category.named) == 1}
        if names := [name for name in self.variables if name in constant]:
            self.notes.append(f"Nothing can be learned from a column with only one value: {some(names)}.")
        if self._unsaid:
            few = f"fewer than {self.cohort.min_cell:,} patients"
            self.notes.append(f"Left out, as it would describe {few}: {some(list(self._unsaid))}.")
        for name, category in self.categories.items():
            if category.pool is not None or category.unnamed:
                self.notes.append(pooling_note(self._variable(name), category, self.cohort.min_cell))
            if category.joins:
                self.notes.append(joining_note(name, category, self.cohort.min_cell))


@lru_cache(maxsize=2**17)  # every resample has the same ones
def _plain_column(name: str) -> Column:
    part = Part(column=name)
    return Column(name=part.name, term=part.name, parts=(part,))


def _refuse_random_intercepts(variables: Iterable[Variable]) -> None:
    if random := [quote_name(variable.column) for variable in variables if variable.random]:
        raise InputError(
            f"(1 | {random[0]}) shrinks its intercepts, so it needs a penalty. Give "
            f"{option('penalty', 'smooth')}; or for unshrunk ones, write factor({random[0]})."
        )
