"""The colour codes of terminals: raw, as syslog saves them (`#033[`), and as JSON does (`\\u001b[`)."""

import re

_OPENINGS = (b"\x1b", b"#033[", b"\\u001b[", b"\\u001B[")
LONGEST_OPENING = max(map(len, _OPENINGS))
# Programs also erase the rest of the line (K) and reset the character set ((B) when they change colour.
_CODE = r"(?:\[[0-9;:]{0,64}[mK]|\(B(?=(?:\x1b|#033|\\{1,8}u001[bB])\[))"
_RAW = re.compile(rf"\x1b{_CODE}")
_IN_SYSLOG = re.compile(f"#033{_CODE}")
_IN_JSON = re.compile(rf"(\\(?<!\\\\)\\*+)u001[bB]{_CODE}")


def may_hold_colours(data: bytes) -> bool:
    # One byte is found many times faster than several.
    return any(opening[:1] in data and opening in data for opening in _OPENINGS)


def without_colours(text: str) -> str:
    if "\x1b" in text:
        text = _RAW.sub("", text)
    if "#033[" in text:
        text = _IN_SYSLOG.sub("", text)
    if "\\u001" in text:
        text = _IN_JSON.sub(_backslashes_before, text)
    return text


def _backslashes_before(code: re.Match[str]) -> str:
    """Return the backslashes that precede a code, without those that belong to it."""
    backslashes = code[1]
    # Each further layer of JSON doubles the code's backslash, so it has the greatest power of two that
    # divides their number.
    in_code = len(backslashes) & -len(backslashes)
    return backslashes[in_code:]
