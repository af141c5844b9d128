"""How long work gives up its worker, and goes on later from where it was.

Such work is made of pieces: starts, trees, or each cluster's profile and rule. It is taken up again by
running it from its beginning, with the outcomes of the pieces that are done.
"""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, TypeVar

from shark_engine.packing import Record

Value = TypeVar("Value")

#: The CPU time that a unit of work may spend on pieces. It does one at least, and finishes each.
SLICE_SECONDS = 2.0
#: Or this many times what it has spent on all else, which is about what it costs to stop and go on.
_PIECES_TO_OVERHEAD = 2


class SliceOver(Exception):
    """The unit's time is up, and there is another piece to do."""


@dataclass(frozen=True)
class Codec(Generic[Value]):
    """How the outcome of a piece is stored."""

    write: Callable[[Value], Record]
    read: Callable[[Record], Value]


@dataclass
class _Clock:
    began: float = field(default_factory=time.process_time)
    in_pieces: float = 0.0


@dataclass(frozen=True)
class TimeSlice:
    """One unit's time, and the pieces that are done, as seen from the part of the work that has `prefix`."""

    seconds: float = SLICE_SECONDS
    prefix: str = ""
    _clock: _Clock = field(default_factory=_Clock)
    _restored: dict[str, Record] = field(default_factory=dict)
    _new: dict[str, Callable[[], Record]] = field(default_factory=dict)  # written only if they are stored

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    def part(self, name: object) -> "TimeSlice":
        """Return the slice as seen from a part of this work, whose pieces have names of their own."""
        return replace(self, prefix=f"{self.prefix}{name}/")

    def piece(self, name: object, work: Callable[[], Value], codec: Codec[Value]) -> Value:
        """Return the outcome of `work`, or raise if it is still to do and the time is up."""
        if not self.is_limited:
            return work()
        key = f"{self.prefix}{name}"
        if key in self._restored:
            return codec.read(self._restored[key])
        began = time.process_time()
        overhead = began - self._clock.began - self._clock.in_pieces
        if self._clock.in_pieces > max(self.seconds, _PIECES_TO_OVERHEAD * overhead):
            raise SliceOver
        value = work()
        self._clock.in_pieces += time.process_time() - began
        self._new[key] = partial(codec.write, value)
        return value

    def new_outcomes(self) -> dict[str, Record]:
        """Return those of this part's pieces that this unit did, for a later unit to `restore`."""
        return {key: record() for key, record in self._new.items() if key.startswith(self.prefix)}

    def restore(self, outcomes: Mapping[str, Record]) -> None:
        self._restored.update(outcomes)


#: For work that has its process to itself. It keeps no outcomes.
UNLIMITED = TimeSlice(math.inf)
