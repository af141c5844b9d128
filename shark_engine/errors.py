"""The errors that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class SharkError(Exception):
    """A failure with a stable `code`, and a `detail` that names the cause and the remedy."""

    def __init__(self, code: str, detail: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(code, detail, row, column)
        self.code = code
        self.detail = detail
        self.row = row
        self.column = column

    def __str__(self) -> str:
        return self.detail


class InputError(SharkError, ValueError):
    """The file or the spec cannot be used as it is."""


class LimitError(InputError):
    """The input is larger than a configured limit allows."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' for the known name nearest to `name`, or '' when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
