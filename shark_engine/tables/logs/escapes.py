"""The backslash escapes in which servers write the bytes that would break a line of their log."""

import re
from collections.abc import Mapping

_ESCAPE = re.compile(r"(?:\\x[0-9a-fA-F]{2})+|\\.")


def with_bytes_decoded(cell: str, others: Mapping[str, str]) -> str:
    """Return the cell with `\\xNN` and the `others` decoded. NUL and what is not UTF-8 stay escaped."""

    def decode(match: re.Match[str]) -> str:
        escape = match[0]
        if len(escape) == len(r"\n"):
            return others.get(escape, escape)
        text = bytes.fromhex(escape.replace("\\x", "")).decode(errors="backslashreplace")
        return text.replace("\0", "\\x00")

    return _ESCAPE.sub(decode, cell)
