"""Everything that a study found. The terminal, the CSV files and the report are views of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bedside import families
from bedside.core.disclosure import SmallCells
from bedside.core.findings import Check, Recommendation, Winners
from bedside.core.settings import Settings
from bedside.design.census import Census
from bedside.design.cohort import Cohort
from bedside.design.response import Response
from bedside.evaluation.metrics import Sample
from bedside.evaluation.validation.plan import Plan
from bedside.families.outcomes import Outcome
from bedside.models.analysis.result import Analysis
from bedside.models.portable.model import Model
from bedside.report.findings.comparison import verdict_sentence


@dataclass(frozen=True, kw_only=True, repr=False)
class Results:
    settings: Settings  # as really used; its type tells fit, compare and validate apart
    response: Response
    outcome: Outcome  # of the rows that were used
    census: Census
    scheme: str  # of the headline figures: a plan's, "external", or "apparent" without validation
    tables: dict[str, pd.DataFrame]  # saved as tables/NAME.csv
    samples: dict[str, Sample]  # each model's predictions under that scheme, for drawing curves
    notes: list[str]
    checks: Mapping[str, Sequence[Check]]  # by model; one that is not `ok` is a caution
    models: dict[str, Model] = field(default_factory=dict)  # those to save; the first is the main one
    subgroup_sizes: dict[str, int] = field(default_factory=dict)  # in patients
    group_samples: dict[str, dict[str, Sample]] = field(
        default_factory=dict
    )  # by model, and site or subgroup

    # The rest is for studies that fit models.
    cohort: Cohort | None = None
    plan: Plan | None = None
    analyses: dict[str, Analysis] = field(default_factory=dict)  # of each regression
    # In place of `checks`, for each regression that was also fitted as written.
    shared_checks: Mapping[str, Sequence[Check]] = field(default_factory=dict)
    tuning: dict[str, str] = field(default_factory=dict)  # how each other learner was tuned
    failed: dict[str, str] = field(default_factory=dict)  # why a model could not be fitted
    winners: Winners | None = None
    recommendation: Recommendation | None = None

    @property
    def verdict(self) -> str:
        """Whether anything beat the simplest model of a comparison."""
        return verdict_sentence(self.winners) if self.winners else ""

    @property
    def horizon(self) -> float | None:
        """The main one, which the headline and the figures are for."""
        return self.settings.main_horizon

    @property
    def predicts(self) -> bool:
        """False for intervals of follow-up with changing predictors, which give effects and no risks."""
        return self.horizon is not None or not self.outcome.kind.has_time

    @property
    def has_several_models(self) -> bool:
        return len(self.checks) > 1

    @property
    def small_cells(self) -> SmallCells:
        """The rule for what a shared file may say of these patients."""
        return SmallCells(self.settings.min_cell)

    @cached_property
    def worked_out(self) -> dict[object, Any]:
        """Where a view keeps what is slow to find, and is wanted by the summary, a table and a figure."""
        return {}

    @cached_property
    def _group_sizes(self) -> dict[str, dict[str, int]]:
        sizes = {"site": {}, "subgroup": self.subgroup_sizes}
        if self.cohort and (sites := self.cohort.sites):
            patients = self.cohort.patients
            sizes["site"] = {
                name: len(np.unique(patients[sites.codes == k])) for k, name in enumerate(sites.levels)
            }
        return sizes

    def small_among(self, noun: str) -> set[str]:
        """The sites, or the subgroups, that a shared file neither names nor shows alone."""
        return {name for name, size in self._group_sizes[noun].items() if self.small_cells.is_small(size)}

    @property
    def small_groups(self) -> set[str]:
        return set().union(*map(self.small_among, self.groupings))

    @property
    def groupings(self) -> dict[str, list[str]]:
        """For "site" and "subgroup", if the study scored them, those that may be shown."""
        return {
            noun: [name for name, size in sizes.items() if size >= self.small_cells.least]
            for noun, sizes in self._group_sizes.items()
            if sizes and (noun == "subgroup" or self.scheme == "site")
        }

    @property
    def ranked(self) -> list[str]:
        """The given scores that are not risks."""
        return [name for name, sample in self.samples.items() if sample.only_ranks]

    def family_of(self, regression: str) -> families.Family:
        return families.family(self.analyses[regression].model.family)
