"""A regression's parts: the hazards of competing events or after a cut, classes, or a count and its zeros."""

from bedside.core.errors import require_choice
from bedside.models.analysis.result import Analysis
from bedside.models.portable.hazards import CAUSES, LATER
from bedside.models.portable.model import Model
from bedside.report import names
from bedside.report.results import Results


def parts_of(results: Results, name: str) -> dict[str, Analysis]:
    analysis = results.analyses[name]
    return {analysis.model.main.part: analysis, **analysis.parts}


def analysis_of(results: Results, name: str, part: str | None = None) -> Analysis:
    """The named part's, or else the first's."""
    if part is None:
        return results.analyses[name]
    require_choice("part of the model", part, parts := parts_of(results, name))
    return parts[part]


def part_title(results: Results, name: str, part: str | None) -> str:
    """Such as `the event, after 2 years`; empty if the model has only one part."""
    model = results.analyses[name].model
    if model.response.kind.has_classes:
        return f"{part or model.main.part} against {model.response.levels[0]}"
    if model.is_joint:
        return {each.name: each.title for each in results.family_of(name).parts(())}[part or model.main.part]
    if len(model.common.linear_predictors) == 1:
        return ""
    return describe_part(model, part or model.main.part, names.time_name(results, model.cut or 0))


def reading(results: Results, name: str) -> str:
    """How to read the ratios of every part."""
    family = results.family_of(name)
    parts = family.parts(results.response.levels) if family.is_joint else ()
    return " ".join(dict.fromkeys(part.reading for part in parts)) or family.reading


def describe_part(model: Model, part: str, cut: str) -> str:
    cause = "a competing event" if part in ("competing", LATER["competing"]) else "the event"
    if model.cut_of(part) is None:
        return cause
    return f"{cause} {'up to' if part in CAUSES else 'after'} {cut}"
