"""What the caller's regular expression must be.

Polars runs it with Rust's `regex`, which has no backtracking: time is linear in the text, and in the size of
the expression with its counted repetitions written out.
"""

import re

import polars as pl

# At worst, each byte of a file costs the product of these two.
_MAX_STEPS = 1000  # characters and classes, with the repetitions written out
_MAX_GROUPS = 100
_ESCAPE = r"\\[pPxuU]\{[^{}]*\}|\\."
_OPENING = r"(?P<opening>\((?:\?P?<[^>]*>)?)"
_COUNT = r"\{\s*(?P<least>[0-9]+)\s*(?:,\s*(?P<most>[0-9]*)\s*)?\}"
_VERBOSE = re.compile(r"\(\?[A-Za-z]*x")
_TOKEN = re.compile(f"(?s){_ESCAPE}|{_OPENING}|{_COUNT}|.")


def check_pattern(pattern: str) -> None:
    """Raise `ValueError`, which says what was expected, unless the pattern can be used."""
    if _steps(pattern) > _MAX_STEPS:
        raise ValueError(
            f"expected at most {_MAX_STEPS:,} characters and classes, with counted repetitions written out. "
            "Use + or * in place of a large count"
        )
    try:
        groups = _groups(pattern)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"expected a valid regular expression ({_cause(error)})") from None
    if len(groups) > _MAX_GROUPS:
        raise ValueError(f"expected at most {_MAX_GROUPS} groups")
    if not named_groups(pattern):
        raise ValueError("expected a named group for each column, such as (?<user>\\S+), but there is none")


def named_groups(pattern: str) -> list[str]:
    return [name for name in _groups(pattern) if not name.isdigit()]


def _groups(pattern: str) -> list[str]:
    return pl.Series([""]).str.extract_groups(pattern).struct.fields


def _cause(error: Exception) -> str:
    """Return the library's reason, without the copy of the pattern that stands above it."""
    reason = str(error).rpartition("error: ")[2]
    return reason.strip().partition("\n")[0]


def _steps(pattern: str) -> int:
    """Return about how many characters and classes the pattern would have without its counted repetitions."""
    lengths = [0]  # of each group that is open
    last = 0  # the length of what a count would repeat
    class_depth = 0
    is_verbose = _VERBOSE.search(pattern) is not None
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if text == "[" or (text == "]" and class_depth):
            class_depth += 1 if text == "[" else -1
        if class_depth or text in "?*+":  # a count after such a sign repeats what stands before both
            continue
        if token["opening"]:
            lengths.append(0)
            continue
        if token["least"]:
            times = max(int(token["most"] or token["least"]), 1)
            lengths[-1] += last * (times - 1)
            last *= times
            continue
        length = lengths.pop() if text == ")" and len(lengths) > 1 else 1
        lengths[-1] += length
        # A verbose pattern may have spaces and comments between a group and its count.
        last = max(last, length) if is_verbose else length
    return sum(lengths)
