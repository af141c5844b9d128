"""Windows of time on a zone's clocks, and those in which nothing happened."""

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.tables.typing.zones import to_local, to_utc

_TIME = pl.Datetime("us")
_SECOND = 1_000_000
_HOUR = 3600 * _SECOND
_YEAR = 366 * 24 * _HOUR
#: A pause is due to a stray time if it has more windows than this, and this many for each one with events.
_LONGEST_PAUSE = 1000
_MAX_PAUSE_PER_FILLED = 10
#: There are no more empty windows than this, or than those with events.
_MAX_EMPTY = 100_000
#: A change of clocks shortens a window, so windows are looked for this many times in each length.
_PROBES = 4


def window_starts(times: pl.Series, seconds: int, zone: str | None) -> pl.Series:
    """Return the start of each time's window, in UTC. Windows are counted from 1970 on the zone's clocks."""
    width = seconds * _SECOND
    local = (times if zone is None else to_local(times, zone)).cast(pl.Int64)
    elapsed = local % width
    if zone is None or width <= _HOUR:  # an hour that is repeated has windows of its own
        return (times.cast(pl.Int64) - elapsed).cast(_TIME)
    return to_utc((local - elapsed).cast(_TIME), zone)


def empty_windows(starts: pl.Series, seconds: int, zone: str | None) -> tuple[pl.Series, list[Problem]]:
    """Return the starts of the windows that lie between these, and a warning if some are left out."""
    width = seconds * _SECOND
    filled = starts.drop_nulls().unique().sort()
    edges = filled.cast(pl.Int64).to_numpy()
    pauses = np.diff(edges)
    sizes = np.maximum(np.round(pauses / width).astype(np.int64) - 1, 0)
    omitted = _omitted_pauses(pauses, sizes, len(filled))
    shown = np.flatnonzero(~omitted & (pauses > width))
    step = width if zone is None else width // _PROBES
    probes = pl.int_ranges(pl.Series(edges[shown]), pl.Series(edges[shown + 1]), step, eager=True).explode()
    probed = window_starts(probes.drop_nulls().cast(_TIME), seconds, zone).unique().sort()
    empty = probed.filter(~probed.is_in(filled.implode())).alias("window_start")
    if not omitted.any():
        return empty, []
    longest = int(np.where(omitted, sizes, 0).argmax())
    warning = in_transforms.windows_omitted(
        count=int(sizes[omitted].sum()),
        pauses=int(omitted.sum()),
        start=filled[longest].isoformat(),
        end=filled[longest + 1].isoformat(),
    )
    return empty, [warning]


def _omitted_pauses(pauses: I64, sizes: I64, filled_count: int) -> Flags:
    """Return which pauses get no windows: those beside a stray time, and the longest if there are too many.

    `pauses` are in microseconds, and `sizes` are their numbers of empty windows.
    """
    is_stray = sizes > max(_LONGEST_PAUSE, _MAX_PAUSE_PER_FILLED * filled_count)
    is_stray |= (pauses > _YEAR) & (sizes > filled_count)
    shortest_first = np.argsort(sizes, kind="stable")
    running_total = np.cumsum(np.where(is_stray, 0, sizes)[shortest_first])
    omitted = is_stray.copy()
    omitted[shortest_first] |= running_total > max(_MAX_EMPTY, filled_count)
    return omitted
