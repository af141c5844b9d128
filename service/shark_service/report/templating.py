"""The templates' environment, in which no text can become markup or hide a character."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shark_engine.escapes import visible
from shark_engine.wording import counted
from shark_service.report import charts, conditions, emphasis, findings, wording
from shark_service.report.view import MOST_LISTED

_PACKAGE = "shark_service.report"
_STYLESHEET = (files(_PACKAGE) / "report.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLESHEET.encode()).digest()).decode()
#: In a content security policy, this allows the stylesheet and no other inline style.
STYLE_SOURCE = f"'sha256-{_STYLE_HASH}'"


def environment(*packages: str) -> Environment:
    """Return the report's templates. Those of `packages` are added, and replace any of the same name."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, _PACKAGE)]),
        autoescape=True,
        finalize=_made_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "as_json": wording.as_json,
        "cell": wording.cell,
        "counted": counted,
        "in_words": conditions.in_words,
        "lasting": wording.lasting,
        "lines": _with_line_breaks,
        "moment": wording.moment,
        "percent": wording.percent,
        "rounded_down": wording.rounded_down,
        "shortened": wording.shortened,
        "shown": wording.shown,
        "sizes_by_job": charts.sizes_by_job,
        "strip": charts.strip,
        "typical": wording.typical,
    }
    templates.globals |= {
        "charts": charts,
        "findings": findings,
        "most_listed": MOST_LISTED,
        "period": wording.period,
        "split_context": emphasis.split_context,
        "split_warnings": emphasis.split_warnings,
        "stylesheet": Markup(_STYLESHEET),
    }
    return templates


def _made_visible(value: object) -> object:
    """Return what a template writes for an expression. Markup comes from a macro, and has been here."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return visible(value)
    return value


def _with_line_breaks(text: str) -> Markup:
    """Return a rule or a note as HTML, in which a line break is no invisible character."""
    return Markup("\n").join(visible(line) for line in text.split("\n"))
