"""Which fields of a form or a query were left blank, and so count as absent."""

from collections import Counter
from collections.abc import Container, Iterable

Pairs = list[tuple[str, str]]

NULL = "null"
#: These hold the caller's own names and values, and a column, a marker or a series may be called `null`.
MAY_BE_CALLED_NULL = frozenset(
    {
        "categorical",
        "column_names",
        "columns",
        "features",
        "group_by",
        "id_column",
        "ignore",
        "index",
        "label_column",
        "missing_values",
        "numeric",
        "search",
        "series",
        "sheet",
        "sort",
        "text",
        "time_column",
        "vector",
    }
)
#: In this list an empty item holds a place. Without it, the later names would go to the wrong columns.
_BY_POSITION = "column_names"


def without_blanks(pairs: Iterable[tuple[str, str]], known: Container[str]) -> Pairs:
    """Return the pairs of a name and a text that say something. An unknown name stays, to be refused."""
    return _without_nulls(_without_empty(list(pairs), known), known)


def _without_empty(pairs: Pairs, known: Container[str]) -> Pairs:
    last_filled = {name: place for place, (name, text) in enumerate(pairs) if text}
    kept = []
    for place, (name, text) in enumerate(pairs):
        holds_a_place = name == _BY_POSITION and place < last_filled.get(name, 0)
        if text or holds_a_place or name not in known:
            kept.append((name, text))
    return kept


def _without_nulls(pairs: Pairs, known: Container[str]) -> Pairs:
    """Return the pairs, less the fields whose whole text is `null`.

    Where `null` could be a name it is one, unless another field shows that this sender writes blanks so.
    """
    times = Counter(name for name, _ in pairs)
    nulls = {name for name, text in pairs if text == NULL and times[name] == 1 and name in known}
    if nulls <= MAY_BE_CALLED_NULL:
        return pairs
    return [(name, text) for name, text in pairs if name not in nulls]
