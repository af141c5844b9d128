"""Long jobs give way to short ones on the cores.

Only privilege can undo a process's own nice value. That of its session's autogroup can be set both ways, and
each worker process has a session to itself. See "The autogroup feature" in sched(7). Where Linux does not
group by session, as in a container, all the processes have equal shares.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

#: A job counts as long once it has taken this much CPU time, if it has further units, or in a batch.
_SHORT_SECONDS = 0.5
#: A third of the usual weight. Much less would starve long jobs on a machine that has other work.
_LONG_NICE = 5
_AUTOGROUP = Path("/proc/self/autogroup")


class Priority:
    """The priority of this process during one unit."""

    def __init__(self, *, may_be_short: bool) -> None:
        self._short_until = time.process_time() + _SHORT_SECONDS if may_be_short else 0
        self._nice: int | None = None

    def update(self) -> None:
        """Set what is due now. Call it often, since Linux refuses more than ten changes a second."""
        nice = 0 if time.process_time() < self._short_until else _LONG_NICE
        if nice == self._nice or os.getsid(0) != os.getpid():  # another's session is not ours to slow
            return
        with suppress(OSError):
            if not _AUTOGROUP.read_text().endswith(f" nice {nice}\n"):
                _AUTOGROUP.write_text(str(nice))
            self._nice = nice
