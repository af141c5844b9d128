"""The options of the HTTP clients that speak to S3, under obstore's names."""

import os
from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from obstore.store import RetryConfig

#: obstore's own retries last three minutes, far longer than a caller waits for a 503.
RETRIES: "RetryConfig" = {"max_retries": 4, "retry_timeout": timedelta(seconds=10)}

#: obstore reads these from AWS_* variables, but only if it is given no option at all.
_OPTION_NAMES = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "default_content_type",
    "http1_only",
    "http2_keep_alive_interval",
    "http2_keep_alive_timeout",
    "http2_keep_alive_while_idle",
    "http2_only",
    "pool_idle_timeout",
    "pool_max_idle_per_host",
    "proxy_url",
    "proxy_ca_certificate",
    "proxy_excludes",
    "randomize_addresses",
    "read_timeout",
    "timeout",
    "user_agent",
)


def options() -> Any:
    """Return the client's options, with those that the AWS_* variables give."""
    given = {}
    for name in _OPTION_NAMES:
        value = os.environ.get(f"AWS_{name.upper()}")
        if value:
            given[name] = value
    # `timeout` covers a whole body and cannot be switched off, so the limit is put on silence instead.
    return {"read_timeout": given.get("timeout", "30s"), **given, "timeout": "1day"}
