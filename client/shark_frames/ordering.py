"""The order in which a folder's files are read. The client and the service share this, and so agree."""

from typing import Any

from natsort import natsort_key


def natural_order(path: str) -> tuple[Any, str]:
    """Return the key by which hour 2 sorts before hour 10. The text settles ties, as of `01` and `1`."""
    return natsort_key(path), path
