"""One reading of SHARK_BROKER_URL for both Redis clients, which would each read it their own way."""

from typing import Any
from urllib.parse import urlsplit

import redis
from redis.connection import parse_url

from shark_worker import messages

_ADDRESS_OPTIONS = ("connection_class", "username", "password", "host", "port", "db")


def parse(url: str | None) -> tuple[str, dict[str, Any]]:
    """Return the URL without its options, and those options as redis-py's arguments."""
    if not url or not url.startswith(("redis://", "rediss://")):
        raise messages.broker_url_not_redis()
    try:
        parts = urlsplit(url)
        options = parse_url(url)  # type: ignore[no-untyped-call]
        if parts.scheme == "rediss":
            # Left unsaid, kombu verifies nothing. It also takes CERT_REQUIRED for redis-py's "required".
            requirement = options.get("ssl_cert_reqs", "required")
            options["ssl_cert_reqs"] = requirement.lower().removeprefix("cert_")
        redis.ConnectionPool(**options).make_connection()  # checks the options, and does not connect
    except ValueError:  # its text may quote part of a password
        raise messages.broker_url_unusable(cause=None) from None
    except (TypeError, redis.RedisError) as error:
        raise messages.broker_url_unusable(cause=str(error)) from None
    address = f"{parts.scheme}://{parts.netloc}/{options.get('db', 0)}"
    return address, {name: value for name, value in options.items() if name not in _ADDRESS_OPTIONS}
