"""Putting the page together."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from bedside import __version__
from bedside.design.terms import spell_number
from bedside.models.portable.model import Model, Performance
from bedside.report.calculator.fields import form_fields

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
    """One HTML file. Its policy lets only its own script and styles run, and forbids every request."""
    needed = model.pruned()
    script, style = "\n".join(map(_source, _SCRIPTS)), _source("page.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = spell_number
    return environment.from_string(_source("page.html")).render(
        model=needed,
        data=needed.model_dump(mode="json", exclude_defaults=True),
        fields=form_fields(needed),
        dropped=len(model.design.inputs) - len(needed.design.inputs),
        outcome=_outcome(model),
        performance=_performance(model.performance),
        script=script,
        style=style,
        policy=(
            f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
        version=__version__,
    )


def _source(name: str) -> str:
    return files("bedside.report.calculator").joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _outcome(model: Model) -> str:
    column = model.response.expression.column
    return model.outcome_label or model.response.event or model.labels.get(column, column)


def _performance(performance: Performance | None) -> str:
    if performance is None:
        return "This model has not been validated, so how well it predicts is unknown."
    metric = _METRICS.get(performance.metric, performance.metric)
    scheme = _SCHEMES.get(performance.scheme, f"under {performance.scheme} validation")
    interval = ""
    if performance.lower is not None and performance.upper is not None:
        interval = f" (95% interval {performance.lower:.2f} to {performance.upper:.2f})"
    scale = (
        " 0.5 is no better than chance, and 1 is perfect." if performance.metric in ("auc", "c_index") else ""
    )
    return f"{metric} was {performance.estimate:.2f}{interval} {scheme}.{scale}"
