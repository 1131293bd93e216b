"""Putting the page together."""

import math

from bedside.core.numbers import with_range
from bedside.models.portable.model import Model, Performance
from bedside.report.calculator.fields import form_fields
from bedside.report.templating import source, web_page

_SCRIPTS = ("links.js", "predict.js", "spread.js", "pictures.js", "form.js")
_METRICS = {
    "auc": "The area under the ROC curve (AUC)",
    "c_index": "The C-index",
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


def render_calculator(model: Model) -> str:
    needed = model.pruned()
    return web_page(
        "calculator",
        script="\n".join(source(f"calculator/{name}") for name in _SCRIPTS),
        model=needed,
        data=needed.model_dump(mode="json", exclude_defaults=True),
        fields=form_fields(needed),
        dropped=len(model.design.inputs) - len(needed.design.inputs),
        outcome=_outcome(model),
        performance=_performance(model.performance),
    )


def _outcome(model: Model) -> str:
    column = model.response.expression.column
    return model.outcome_label or model.response.event or model.labels.get(column, column)


def _performance(performance: Performance | None) -> str:
    if performance is None:
        return "This model has not been validated, so how well it predicts is unknown."
    metric = _METRICS.get(performance.metric, performance.metric)
    scheme = _SCHEMES.get(performance.scheme, f"under {performance.scheme} validation")
    lower, upper = (math.nan if end is None else end for end in (performance.lower, performance.upper))
    figure = with_range(performance.estimate, lower, upper, name="95% interval")
    scale = (
        " 0.5 is no better than chance, and 1 is perfect." if performance.metric in ("auc", "c_index") else ""
    )
    return f"{metric} was {figure} {scheme}.{scale}"
