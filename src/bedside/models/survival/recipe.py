"""Any regression, fitted to each cause and to the follow-up that suits it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from bedside import families
from bedside.core.choices import Ties
from bedside.core.errors import FitError, InputError
from bedside.design.cohort import Cohort
from bedside.design.compact import encode_compactly
from bedside.design.learn_design import learn_design
from bedside.families.predictions import Predictions
from bedside.families.weights import row_counts
from bedside.models.inference.fit import null_fit
from bedside.models.portable.build_model import build_model
from bedside.models.portable.hazards import CAUSES, LATER, PARTS, part_outcome
from bedside.models.portable.model import Model
from bedside.models.recipe import FittedRegression, Goodness, Recipe
from bedside.models.survival.fading import time_of_change

FEWEST_EVENTS = 5  # a further part with fewer is its baseline alone


class SurvivalRegression(Recipe, Protocol):
    @property
    def family(self) -> str: ...

    @property
    def ties(self) -> Ties: ...

    def fit(self, cohort: Cohort, seed: int, /) -> FittedRegression: ...


@dataclass(frozen=True)
class FittedHazards:
    parts: dict[str, FittedRegression]
    cuts: dict[str, float]  # for each cause whose follow-up is cut, the one time at which it is

    @property
    def model(self) -> Model:
        return joined({part: fitted.model for part, fitted in self.parts.items()}, self.cuts)

    def score(self, cohort: Cohort, horizon: float | None = None) -> Predictions:
        return self.model.score(cohort, horizon)


@dataclass(frozen=True)
class Hazards:
    regression: SurvivalRegression
    horizons: tuple[float, ...]
    follow_up: Literal["all"] | float | None = "all"  # None: a test decides on a cut at a horizon

    @property
    def name(self) -> str:
        return self.regression.name

    @property
    def allows_optimism(self) -> bool:
        return self.regression.allows_optimism

    def fit(self, cohort: Cohort, seed: int) -> FittedHazards:
        """The parts that the horizons need. `completed` adds the rest, of which a resample has no use."""
        is_apart = not families.family(self.regression.family).allows_for_competing
        last = max(self.horizons)
        times = (
            self.horizons if self.follow_up is None else () if self.follow_up == "all" else (self.follow_up,)
        )
        parts, cuts = {}, {}
        for cause in CAUSES if is_apart and cohort.outcome.competing.any() else CAUSES[:1]:
            own = part_cohort(cohort, cause, {}, self.regression.family)
            events = own.outcome.values[own.outcome.event]
            dividing = [time for time in times if (events <= time).any() and (events > time).any()]
            cut = dividing[0] if dividing else None
            if self.follow_up is None or cut is None:
                parts[cause] = self._fit(cohort, cause, {}, seed)
                if dividing:
                    main = parts[cause].model.main.pruned()
                    cut = time_of_change(own, main.linear(encode_compactly(main.design, own)), dividing, last)
            if cut is not None:
                cuts[cause], times = cut, (cut,)  # a model has one cut, and the event chooses first
                parts[cause] = self._fit(cohort, cause, cuts, seed)
        fitted = FittedHazards(parts, cuts)
        return self.completed(fitted, cohort, seed) if any(cut < last for cut in cuts.values()) else fitted

    def completed(self, fitted: FittedHazards, cohort: Cohort, seed: int) -> FittedHazards:
        """With the hazards after the cut."""
        lacking = [LATER[cause] for cause in fitted.cuts if LATER[cause] not in fitted.parts]
        later = {part: self._fit(cohort, part, fitted.cuts, seed) for part in lacking}
        return replace(fitted, parts=fitted.parts | later)

    def _fit(self, cohort: Cohort, part: str, cuts: Mapping[str, float], seed: int) -> FittedRegression:
        own, recipe = part_cohort(cohort, part, cuts, self.regression.family), self.regression
        if part == "event":
            return recipe.fit(own, seed)
        if row_counts(own.outcome.weights)[own.outcome.event].sum() < FEWEST_EVENTS:
            return _baseline_alone(own.with_terms(()), recipe.ties)
        try:
            return recipe.fit(own, seed)
        except (FitError, InputError) as error:
            raise FitError(f"In the model of the {part} hazard: {error}") from error


def _baseline_alone(cohort: Cohort, ties: Ties) -> FittedRegression:
    design = learn_design(cohort, penalized=False)
    encoded = design.encode(cohort)
    fit = null_fit(cohort.family, encoded.X, cohort.outcome, encoded.offset, encoded.strata, ties)
    model = build_model(cohort, design, encoded, fit.coef, ties=ties)
    goodness = Goodness.of(fit.derivatives().loglik, 0, fit.likelihood)
    return FittedRegression(model=model, penalty="none", goodness=goodness)


def part_cohort(cohort: Cohort, part: str, cuts: Mapping[str, float], family: str) -> Cohort:
    """The rows and outcome that a part is fitted to."""
    cause = part.split()[-1]
    rows, outcome = part_outcome(cohort.outcome, part, cuts.get(cause), family)
    cohort = cohort if len(rows) == len(cohort) else cohort.take(rows)
    # An offset is a known effect on the event, and says nothing of the others.
    return replace(cohort, outcome=outcome, family=family, offsets=cohort.offsets * (cause == "event"))


def joined(models: Mapping[str, Model], cuts: Mapping[str, float]) -> Model:
    """The parts' own models as one."""
    if len(models) == 1:
        return models["event"]
    predictors = tuple(
        models[part].main.model_copy(update={"part": part}) for part in PARTS if part in models
    )
    cut = None if models.keys() <= set(CAUSES) else max(cuts.values())
    return models["event"].updated(rule="hazards", linear_predictors=predictors, cut=cut)
