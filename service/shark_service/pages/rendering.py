"""From a template to the reply that holds a page."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from shark_service.replies import Reply
from shark_service.report.rules import LANGUAGES
from shark_service.report.templating import STYLE_SOURCE, environment
from shark_service.report.view import job_title

#: A page runs our own scripts and no inline one, and they cannot turn text into markup.
POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        f"style-src 'self' {STYLE_SOURCE}",
        "img-src 'self'",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
    ]
)


def page(template: str, caller: str, status: int = 200, /, **values: Any) -> Reply:
    """Return the page. `caller` is the name that is signed in, or '' if there is none."""
    text = _templates.get_template(template).render(caller_name=caller, **values)
    return Reply.of(text, "text/html", status=status, headers={"Content-Security-Policy": POLICY})


def query_with(parameters: Mapping[str, object], /, **changes: object) -> str:
    """Return the query of a link, with these changes. None removes a parameter."""
    changed = {**parameters, **changes}
    return "?" + urlencode({name: value for name, value in changed.items() if value is not None})


def _exact(text: str) -> Markup:
    """Return a field's value that the browser sends back as it is, where visible escapes would change it."""
    # HTML reads a reference to one of these as a character of Windows-1252.
    written = [char if "\x80" <= char <= "\x9f" else f"&#{ord(char)};" for char in text]
    return Markup("".join(written))


_templates = environment("shark_service.pages")
_templates.filters |= {"exact": _exact, "job_title": job_title}
_templates.globals |= {"languages_by_format": LANGUAGES, "query_with": query_with}
