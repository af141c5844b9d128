"""Where a webhook may go."""

import httpx

from shark_service import messages
from shark_store.settings import Settings

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HIGHEST_PORT = 65535


def allowed_url(text: str, settings: Settings, owner: str) -> httpx.URL:
    """Return the URL to send to. It is checked by the sender's own parser, so the two cannot disagree."""
    if not (settings.webhook_allow and settings.webhook_secret_of(owner)):
        raise messages.webhooks_are_off()
    url, host, port = _parse(text)
    allowed = {entry.strip() for entry in settings.webhook_allow.lower().split(",")}
    if host not in allowed and f"{host}:{port}" not in allowed:
        raise messages.webhook_host_not_allowed(host=messages.shortened(host), port=port)
    return url


def _parse(text: str) -> tuple[httpx.URL, str, int]:
    """Return the URL, with its host and port as SHARK_WEBHOOK_ALLOW spells them."""
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode("ascii").lower()
    except (httpx.InvalidURL, ValueError):
        raise messages.webhook_url_invalid() from None
    if url.scheme not in _DEFAULT_PORTS or not host or url.userinfo:
        raise messages.webhook_url_invalid()
    port = _DEFAULT_PORTS[url.scheme] if url.port is None else url.port
    if not 0 <= port <= _HIGHEST_PORT:
        raise messages.webhook_url_invalid()
    if ":" in host:
        host = f"[{host}]"
    return url, host, port
