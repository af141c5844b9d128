"""Who is behind some rows: the addresses, hosts and users that most of them have."""

import re
from collections.abc import Sequence

import numpy as np

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.series.counting.items import Items
from shark_engine.tables.typing.name_words import as_phrase

#: Some rows have an actor if this share of them have it.
_ACTOR_SHARE = 0.8
#: An actor that has this share of the ordinary rows too says nothing of the others.
_COMMON_SHARE = 0.5
_TARGET = re.compile(r"\b(dst|dest|destination|host|server|observer|agent)\b")
_SOURCE = re.compile(r"\b(src|source|orig|client|remote|sender|user|username|account|principal|actor)\b")


def is_source(field_name: str) -> bool:
    """Return whether a field says who acted, as opposed to where. So does the address in a message."""
    column = field_name.partition(":")[2]
    is_in_message = column.endswith(".ip") and not _TARGET.search(as_phrase(column))
    return is_in_message or _SOURCE.search(as_phrase(column)) is not None


class Actors:
    """An actor is the name of a field, and the code of one of its items."""

    def __init__(self, singles: Sequence[Items], is_ordinary: Flags) -> None:
        self.fields = {items.name: items for items in singles if items.fields[0].is_who}
        self._common = set()
        for name, items in self.fields.items():
            counts = np.bincount(items.codes[is_ordinary], minlength=1)
            if counts.max() > _COMMON_SHARE * is_ordinary.sum():
                self._common.add((name, int(counts.argmax())))

    def of(self, rows: I64) -> dict[str, int]:
        actors = {}
        for name, items in self.fields.items():
            codes, counts = np.unique(items.codes[rows], return_counts=True)
            code = int(codes[counts.argmax()])
            if counts.max() >= _ACTOR_SHARE * len(rows) and not items.is_blank[code]:
                actors[name] = code
        return actors

    def telling(self, rows: I64) -> set[tuple[str, int]]:
        """Return those actors of the rows that few other rows have."""
        return set(self.of(rows).items()) - self._common
