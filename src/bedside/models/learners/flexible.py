"""An unpenalized regression that first chooses its own splines and interactions."""

from dataclasses import dataclass, replace

from bedside.core.choices import Penalty
from bedside.design.cohort import Cohort
from bedside.design.terms import term_label
from bedside.models.learners.interactions import FEWEST
from bedside.models.learners.stepwise import ENTRY, Selection, choose_interactions, with_splines
from bedside.models.recipe import FittedRegression, Regression


@dataclass(frozen=True, kw_only=True)
class FittedFlexible(FittedRegression):
    selection: Selection

    @property
    def note(self) -> str:
        pairs, entered = self.selection.pairs, len(self.stepwise)
        if not pairs:
            noun = "events" if self.model.response.kind.has_event else "rows"
            return f"No interaction was tried: no new pair of predictors has {FEWEST} {noun} in each cell."
        return (
            f"Of {pairs:,} possible interaction{'s' * (pairs > 1)} with enough data, {entered:,} entered at "
            f"p < {ENTRY}. Chance alone admits 1 in {1 / ENTRY:.0f}."
        )


@dataclass(frozen=True)
class Flexible(Regression):
    penalty: Penalty = "none"

    def fit(self, cohort: Cohort, seed: int) -> FittedFlexible:
        cohort = with_splines(replace(cohort, family=self.family))
        selection = choose_interactions(cohort, self.ties)
        fitted = super().fit(cohort.with_terms(cohort.terms + selection.terms), seed)
        labels = tuple(map(term_label, selection.terms))
        return FittedFlexible(**vars(replace(fitted, stepwise=labels)), selection=selection)
