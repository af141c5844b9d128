"""Numbers, counts, names and values as they stand in a sentence. It needs only the standard library."""

import hashlib
from decimal import Decimal

from shark_engine.escapes import visible

#: The characters of a cell that a result shows.
_LONGEST_SHOWN = 300
#: A cut text keeps this share of its room for its start, and the rest for its end.
_START_SHARE = 0.6
#: With so many hexadecimal digits, two texts with the same ends get the same mark once in a million.
_MARK_DIGITS = 5
#: In less room than this, the mark would crowd out the text.
_LEAST_MARKED = 24
#: A float holds so many digits. A number that is larger or smaller than these bounds needs more.
_FLOAT_DIGITS = 15
_LEAST_PLAIN = 1e-15
_MOST_PLAIN = 1e16
#: A sentence quotes so many characters of a name or a value.
LONGEST_QUOTED = 100
#: Stands for a category's rare values where a result has room for only one value.
POOLED = "(other)"
_MISSING = "missing"


def number_text(number: float, digits: int = _FLOAT_DIGITS, *, commas: bool = True) -> str:
    """Return the number to so many significant digits, as 0.000005 or 1,300,000 and not with an exponent.

    Only a number that would take more than about 15 digits keeps its exponent.
    """
    if number == 0:
        return "0"  # and not -0
    rounded = f"{number:.{digits}g}"
    if not _LEAST_PLAIN <= abs(number) < _MOST_PLAIN:
        return rounded
    return format(Decimal(rounded), ",f" if commas else "f")


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a phrase such as "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def truncate(text: str, longest: int = _LONGEST_SHOWN) -> str:
    """Return the text with at most `longest` characters. A longer one has a `cut_mark` for its middle."""
    if len(text) <= longest:
        return text
    mark = cut_mark(text) if longest >= _LEAST_MARKED else "…"
    room = max(0, longest - len(mark))
    start = round(_START_SHARE * room)
    return text[:start] + mark + text[len(text) - (room - start) :]


def cut_mark(text: str) -> str:
    """Return a mark such as `…#3fa9c…`, whose digits tell a text from others that have the same ends."""
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
    return f"…#{digest[:_MARK_DIGITS]}…"


def quoted(name: str, longest: int = LONGEST_QUOTED) -> str:
    """Return a name in quotes, as a warning or an error has it."""
    return repr(truncate(name, longest))


def plain_text(cell: object, longest: int = _LONGEST_SHOWN) -> str:
    """Return text, or a list, as one short value."""
    text = ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    return truncate(text, longest)


def shown(cell: object, longest: int = LONGEST_QUOTED) -> str:
    """Return a value with nothing hidden. It is in quotes if it could be taken for words of the sentence."""
    if cell is None:
        return _MISSING
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return number_text(cell, commas=False)
    text = visible(plain_text(cell, longest))
    return f"“{text}”" if " " in text or text in ("", _MISSING, POOLED) else text
