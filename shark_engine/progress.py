"""How long work reports its progress, and how it is stopped."""

from collections.abc import Callable
from dataclasses import dataclass

#: Called often with the share done (0 to 1) and the stage. It stops the work by raising.
Listener = Callable[[float, str], None]


@dataclass(frozen=True)
class Progress:
    """A listener, seen from a piece of work that fills the span `start` to `end` of the whole."""

    listener: Listener | None = None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, share: float = 0.0) -> None:
        if self.listener:
            self.listener(self._overall(share), self.stage)

    def part(self, start: float, end: float, stage: str | None = None) -> "Progress":
        """Return the progress of the part that fills the shares `start` to `end` of this work."""
        return Progress(self.listener, stage or self.stage, self._overall(start), self._overall(end))

    def step(self, index: int, count: int) -> "Progress":
        """Return the progress of one of `count` equal parts."""
        return self.part(index / count, (index + 1) / count)

    def _overall(self, share: float) -> float:
        return self.start + share * (self.end - self.start)


SILENT = Progress()
