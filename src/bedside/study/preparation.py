"""From a table to a cohort, with the settings that its outcome settles."""

from typing import TypeVar

from bedside import families
from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.core.settings import ModelSettings, Settings
from bedside.design.build_cohort import build_cohort
from bedside.design.cohort import Cohort
from bedside.families.kinds import Kind
from bedside.study.reading import as_counted, read_patients
from bedside.study.subgroups import settle_subgroups
from bedside.study.survival_settings import settle_survival

S = TypeVar("S", bound=ModelSettings)


def prepare_cohort(table: object, settings: S) -> tuple[Cohort, S, list[str]]:
    """The usable rows, the settings as they will be used, and notes on what was chosen."""
    if settings.family is not None:
        families.family(settings.family)  # refuses an unknown one before a long read
    frame, settings, notes = read_patients(table, settings)
    roles = settings.values("family", "weights", "weight_kind", "cluster", "site", "missing", "keep", "as_is")
    cohort = build_cohort(frame, settings.formula, min_cell=settings.min_cell, **roles)
    refuse_unsuited_options(settings, cohort.outcome.kind)
    settings = as_counted(settings, cohort.census).updated(family=cohort.family)
    if settings.site and settings.scheme != "site":
        notes.append(
            f"'{settings.site}' was only kept out of the predictors. "
            f"{option('validation', 'site')} validates by it."
        )
    if cohort.outcome.kind.has_time:
        cohort, settings, chosen = settle_survival(frame, cohort, settings)
        notes += chosen
    cohort = settle_subgroups(frame, cohort, settings)
    return cohort, settings.updated(validation=settings.scheme), notes


def refuse_unsuited_options(settings: Settings, kind: Kind) -> None:
    """Those that this kind of outcome cannot use."""
    timed = ["horizon", "ties", "time_unit", "competing", "censoring", "follow_up"]
    suits = dict.fromkeys(timed, kind.has_time) | {"threshold": kind.has_event}
    suits |= dict.fromkeys(["odds", "by_cut"], kind.is_ordered)
    for name, is_suited in suits.items():
        if getattr(settings, name, None) and not is_suited:
            raise InputError(f"This outcome is {kind}, and has no use for {option(name)}. Leave it out.")
    if getattr(settings, "rule", None) == "misclassification" and not kind.is_yes_or_no:
        raise InputError(
            f"Only a binary outcome can be tuned by misclassification. Leave out {option('rule')}."
        )
