"""What further terms add to a formula: the models `base` and `added`, and their tests."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.errors import InputError
from bedside.core.findings import ADDED, BASE
from bedside.core.option_names import option
from bedside.core.settings import CompareSettings
from bedside.data.names import quote_name
from bedside.design.cohort import Cohort
from bedside.design.columns import Columns
from bedside.design.formula import parse_formula
from bedside.design.predictors import distinct_terms
from bedside.design.terms import term_label
from bedside.evaluation.metrics import Sample
from bedside.evaluation.validation.resampling import Validation
from bedside.models.inference.added_terms import AddedTest, added_terms_test
from bedside.models.portable.hazards import CAUSES
from bedside.models.recipe import Fitted, Recipe
from bedside.models.smooth.recipe import suits
from bedside.models.survival.recipe import FEWEST_EVENTS, part_cohort
from bedside.study.candidates import Candidate, candidate_for

THRESHOLDS = np.array([1, 2, 5, 10, 20, 30, 50, 70, 80, 90]) / 100


@dataclass(frozen=True)
class Narrowed:
    """A recipe that sees only the base's terms and columns, even when it imputes."""

    recipe: Recipe
    base: Cohort

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def allows_optimism(self) -> bool:
        return self.recipe.allows_optimism

    def fit(self, cohort: Cohort, seed: int) -> Fitted:
        columns = _among(cohort.columns, {*self.base.columns.numbers, *self.base.columns.categories})
        return self.recipe.fit(
            replace(cohort, formula=self.base.formula, terms=self.base.terms, columns=columns), seed
        )


def two_formulas(settings: CompareSettings) -> tuple[str, str]:
    """Without and with the added terms. A `.` does not bring in a column that is to be added."""
    formula, further = parse_formula(settings.formula), parse_formula(f"y ~ {settings.add}")
    right = further.expand()
    if further.has_dot or right.offsets or right.strata:
        raise InputError(
            f"{option('add')} takes named terms, such as crp + log(bnp). Both models share the formula's "
            "offsets and strata."
        )
    named = {name for term in formula.expand().terms for variable in term for name in variable.inputs}
    new = dict.fromkeys(term[0].column for term in right.terms if len(term) == 1 and not term[0].gap)
    base = formula.text + "".join(f" - {quote_name(k)}" for k in new if formula.has_dot and k not in named)
    return base, f"{base} + ({settings.add})"


def base_cohort(cohort: Cohort, formula: str) -> Cohort:
    """The same rows, under the formula that lacks the added terms."""
    variables = (variable for term in cohort.terms for variable in term)
    factors = {v.column: v for v in variables if v.column in cohort.columns.categories and not v.gap}
    written = parse_formula(formula).expand(cohort.predictors).terms
    terms = distinct_terms(tuple(v if v.gap else factors.get(v.column, v) for v in term) for term in written)
    if not terms:
        raise InputError("The formula has no predictor to add to. Name at least one after the ~.")
    if set(map(frozenset, terms)) == set(map(frozenset, cohort.terms)):
        raise InputError(f"The formula has these terms already. Give {option('add')} one that it lacks.")
    base = replace(cohort, formula=formula, terms=terms)
    read = {*base.predictors, *base.strata, *(name for offset in base.offsets for name in offset.inputs)}
    gaps = {name: count for name, count in cohort.gaps.items() if name in read}
    return replace(base, columns=_among(cohort.columns, read), gaps=gaps)


def _among(columns: Columns, names: set[str]) -> Columns:
    numbers = {name: columns.number(name) for name in columns.numbers if name in names}
    categories = {name: own for name, own in columns.categories.items() if name in names}
    return Columns.gather(np.arange(len(columns)), numbers, categories)


def named_method(settings: CompareSettings) -> Candidate | None:
    """The way of fitting both models, if one was named."""
    named = [candidate_for(model) for model in settings.models]
    if len(named) > 1 or any(each.penalty is None or each.is_score for each in named):
        raise InputError(
            f"With {option('add')}, {option('models')} names the one regression that both formulas are "
            f"fitted by, such as {option('models', 'simple')}. Or leave it out."
        )
    if settings.against:
        raise InputError(f"The added model is tested against the base. Leave out {option('against')}.")
    return next(iter(named), None)


def usual_method(cohort: Cohort, settings: CompareSettings) -> Candidate:
    return candidate_for("smooth" if suits(cohort) and not settings.rule else "lasso")


def added_tests(
    cohort: Cohort, base: Cohort, settings: CompareSettings, departing: Collection[str] = ()
) -> pd.DataFrame:
    """Of the added terms in each hazard, since either one moves the risk; or else of the one regression.

    A term that helps at one end of a scale and harms at the other can have no effect on average. So if an
    added one is among those whose odds need not be proportional, that has a test too.
    """
    parts = {"outcome": cohort}
    if cohort.outcome.kind.has_time:
        is_apart = not families.family(cohort.family).allows_for_competing
        causes = CAUSES if is_apart and cohort.outcome.competing.sum() >= FEWEST_EVENTS else CAUSES[:1]
        cuts = dict.fromkeys(causes, cut) if isinstance(cut := settings.follow_up, float) else {}
        parts = {cause: part_cohort(cohort, cause, cuts, cohort.family) for cause in causes}
    rows = [
        (part, *added_terms_test(own, base.terms, settings.ties or "efron", settings.seed))
        for part, own in parts.items()
    ]
    if set(departing) - set(map(term_label, base.terms)):
        rows.append(("departures", *added_terms_test(cohort, base.terms, "efron", settings.seed, departing)))
    return pd.DataFrame(rows, columns=["part", *AddedTest._fields])


def benefit_differences(
    validated: Validation, differences: Callable[..., pd.DataFrame], given: float | None
) -> pd.DataFrame:
    """At the main horizon: at the given threshold, or else at round ones about the observed risk.

    `fewest` is the smallest count, other than 0, of cases or controls who crossed the threshold one way.
    """
    main = validated.at(validated.plan.horizon)
    if not main.cohort.outcome.kind.has_event or not (repeats := main.repeats(ADDED, BASE)):
        return pd.DataFrame()
    added, base = repeats[0].samples
    nearest = int(np.abs(np.log(THRESHOLDS / max(base.known.observed_risk.value, 1e-9))).argmin())
    tables = [
        differences(replace(main, plan=replace(main.plan, threshold=own)), only=["net_benefit"]).assign(
            threshold=own, fewest=_fewest_moved(added, base, own)
        )
        for own in ([given] if given else THRESHOLDS[max(nearest - 1, 0) : nearest + 2].tolist())
    ]
    return pd.concat(tables, ignore_index=True)


def _fewest_moved(added: Sample, base: Sample, threshold: float) -> int:
    change = (added.risk >= threshold).astype(int) - (base.risk >= threshold)
    counts = [
        int(((change == way) & (own > 0)).sum())
        for way in (-1, 1)
        for own in (base.known.cases, base.known.controls)
    ]
    return min(filter(None, counts), default=0)
