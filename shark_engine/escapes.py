"""Text in which every character can be seen.

A direction mark can pass a program off as a document, and one invisible character may be all that makes a
value new. So pages and the terminal show such characters as escapes, such as `\\u202e`.
"""

import re

#: Python calls these printable, but they draw nothing: the letters and marks among Unicode's default
#: ignorable code points, and the blank of Braille.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def visible(text: str) -> str:
    """Return the text with an escape for each control character, direction mark and other invisible one."""
    if _is_visible(text):
        return text
    return "".join(character if _is_visible(character) else ascii(character)[1:-1] for character in text)


def _is_visible(text: str) -> bool:
    return text.isprintable() and not _BLANK.search(text)
