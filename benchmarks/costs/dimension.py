"""A way in which a request can grow."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Request(NamedTuple):
    """A job as a caller posts it."""

    files: dict[str, bytes]  # by file name
    spec: dict[str, Any]


class Dimension(NamedTuple):
    """A request that is measured at `size` and at a tenth of it."""

    name: str
    size: int  # within the stated limits
    request: Callable[[int], Request]
