"""Windows of time on a zone's clocks, and those in which nothing happened."""

import numpy as np
import polars as pl

from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.tables.typing.zones import to_local, to_utc

_TIME = pl.Datetime("us")
_SECOND = 1_000_000
_HOUR = 3600 * _SECOND
_YEAR = 366 * 24 * _HOUR
#: A longer pause, both in windows and against those that have events, lies before or after a stray time.
_LONGEST_PAUSE = 1000
_PAUSE_TO_FILLED = 10
#: There are no more empty windows than this, or than those with events.
_MOST_EMPTY = 100_000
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
    is_stray = sizes > max(_LONGEST_PAUSE, _PAUSE_TO_FILLED * len(filled))
    is_stray |= (pauses > _YEAR) & (sizes > len(filled))
    by_size = np.argsort(sizes, kind="stable")
    omitted = is_stray.copy()
    omitted[by_size] |= np.cumsum(np.where(is_stray, 0, sizes)[by_size]) > max(_MOST_EMPTY, len(filled))
    shown = np.flatnonzero(~omitted & (pauses > width))
    step = width if zone is None else width // _PROBES
    probes = pl.int_ranges(pl.Series(edges[shown]), pl.Series(edges[shown + 1]), step, eager=True).explode()
    found = window_starts(probes.drop_nulls().cast(_TIME), seconds, zone).unique().sort()
    empty = found.filter(~found.is_in(filled.implode())).alias("window_start")
    if not omitted.any():
        return empty, []
    count = int(sizes[omitted].sum())
    longest = int(np.where(omitted, sizes, 0).argmax())
    return empty, [
        in_transforms.windows_omitted(
            count=count,
            pauses=int(omitted.sum()),
            start=filled[longest].isoformat(),
            end=filled[longest + 1].isoformat(),
        )
    ]
