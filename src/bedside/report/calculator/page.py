"""Putting the page together."""

import math
from collections.abc import Sequence

from bedside.core.numbers import with_range
from bedside.core.phrases import only_if, some
from bedside.families import FAMILIES
from bedside.models.portable.model import Model
from bedside.report.calculator.embedding import embedded
from bedside.report.calculator.fields import form_fields, horizon_field
from bedside.report.templating import source, web_page

_SCRIPTS = (
    *(
        "known",
        "arithmetic",
        "links",
        "imputer",
        "design",
        "hazards",
        "intervals",
        "joint",
        "cuts",
        "predict",
        "spread",
    ),  # the model
    *("numerals", "pictures", "views", "fields", "explain", "form"),  # the page
)
_METRICS = {
    "auc": "The area under the ROC curve (AUC)",
    "c_index": "The C-index",
    "pdi": "The polytomous discrimination index",
    "r2": "The share of variation explained (R²)",
    "rmse": "The root mean square error",
}
_SCHEMES = {
    "nested": "in cross-validation of the whole modelling process",
    "bootstrap": "after a bootstrap correction for optimism",
    "split": "on rows held out from fitting",
    "site": "on sites left out from fitting",
    "external": "on external data",
    "apparent": "on the development rows themselves, which is optimistic and no validation",
}


def render_calculator(
    model: Model,
    *,
    name: str | None = None,
    cautions: Sequence[str] = (),
    report: str | None = None,
    horizons: Sequence[float] = (),
) -> str:
    """`name` is the kind of model in words, `report` the address of its report from this page, and
    `horizons` the times at which the study measured it."""
    needed = model.pruned()
    fields, horizon = form_fields(needed), horizon_field(model)
    return web_page(
        "calculator",
        script="\n".join(source(f"calculator/{script}.js") for script in _SCRIPTS),
        model=needed,
        name=name or FAMILIES[model.family].title,
        cautions=cautions,
        report=report,
        data=embedded(needed, fields, horizons),
        fields=fields,
        horizon=horizon,
        specs={"patient": [field._asdict() for field in fields], "horizon": horizon and horizon._asdict()},
        dropped=len(form_fields(model)) - len(fields),
        outcome=_outcome(model),
        words=_words(model),
        performance=_performance(model),
    )


def _outcome(model: Model) -> str:
    column = model.response.expression.column
    return model.outcome_label or model.response.event or model.labels.get(column, column)


def _words(model: Model) -> dict[str, str]:
    """The phrases that views.js puts round a prediction."""
    response = model.response
    if not response.kind.has_time:
        return {"unit": model.units.get(response.expression.column, "")}
    return {
        "unit": model.time_unit or "",
        "since": only_if(model.entry, " after entry"),
        "proviso": only_if(model.competing_note, ", if the competing event could not happen"),
        "rivals": f"{response.expression.column}: {some(response.competing)}",
    }


def _performance(model: Model) -> str:
    if (performance := model.performance) is None:
        return "This model has not been validated, so how well it predicts is unknown."
    metric = _METRICS.get(performance.metric, performance.metric)
    scheme = _SCHEMES.get(performance.scheme, f"under {performance.scheme} validation")
    lower, upper = (math.nan if end is None else end for end in (performance.lower, performance.upper))
    figure = with_range(performance.estimate, lower, upper, name="95% interval")
    chance = {"auc": 0.5, "c_index": 0.5, "pdi": 1 / (len(model.response.levels) or 1)}.get(
        performance.metric
    )
    scale = f" {chance:.2g} is no better than chance, and 1 is perfect." if chance else ""
    return f"{metric} was {figure} {scheme}.{scale}"
