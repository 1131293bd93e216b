"""Filling the templates, which escape all text. Files are named from this package's folder."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from bedside import __version__
from bedside.design.terms import spell_number

TEMPLATES = Environment(
    loader=PackageLoader("bedside", "report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["kind"] = lambda block: type(block).__name__
TEMPLATES.filters["number"] = spell_number
TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()


def web_page(folder: str, script: str = "", **values: object) -> str:
    """A folder's page.html. Its policy lets only its own script and styles run, and forbids every request."""
    style = source("templates/base.css") + source(f"{folder}/page.css")
    own = "".join(
        f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'; "
        for kind, text in [("script", script), ("style", style)]
        if text
    )
    policy = f"default-src 'none'; {own}img-src data:; base-uri 'none'; form-action 'none'"
    template = TEMPLATES.get_template(f"{folder}/page.html")
    return template.render(values, script=script, style=style, policy=policy, version=__version__)


def source(name: str) -> str:
    return files("bedside.report").joinpath(name).read_text(encoding="utf-8")
