"""Time zones: their short names, and local times as UTC."""

from datetime import datetime, timedelta

import polars as pl

_NAMES_BY_HOURS = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "mdt",
    -5: "est cdt cot pet",
    -4: "edt clt vet bot",
    -3.5: "nst",
    -3: "brt art uyt clst",
    -2.5: "ndt",
    0: "z ut utc gmt wet",
    1: "west cet met mez wat",
    2: "cest mest mesz eet sast cat",
    3: "eest msk trt eat idt",
    3.5: "irst",
    4: "msd",
    5: "pkt",
    5.75: "npt",
    7: "ict wib",
    8: "hkt sgt myt pht awst wita",
    9: "jst kst wit",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}


def _minutes_by_name() -> dict[str, int]:
    minutes = {}
    for hours, names in _NAMES_BY_HOURS.items():
        for name in names.split():
            minutes[name] = int(60 * hours)
    return minutes


#: Minutes east of UTC. A name with several meanings, such as CST or IST, counts as no zone.
ZONE_MINUTES = _minutes_by_name()
#: A log's lines may be this much out of order without any clock having been put back.
_JITTER = timedelta(minutes=2)
#: In a column with more steps back than this share, the order of the rows says nothing.
_MAX_STEP_BACK_SHARE = 0.1
#: No step counts for more than this in telling which way the rows run, as one may lead to another file.
_LONG_STEP = timedelta(minutes=10)
_DAY = timedelta(days=1)


def to_local(times: pl.Series, zone: str) -> pl.Series:
    """Return what the zone's clocks show at these times of UTC."""
    return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)


def to_utc(local: pl.Series, zone: str | None, *, by_order: bool = False) -> pl.Series:
    """Return the times in UTC. One that the clocks skip or repeat keeps the offset from before the change.

    With `by_order`, the order of the rows tells the two passes of a repeated hour apart.
    """
    if zone is None:
        return local
    is_in_range = local.is_between(datetime.min, datetime.max).fill_null(True)
    local = local.set(~is_in_range, None)
    utc = _convert(local, zone, ambiguous="null")
    unclear_rows = (utc.is_null() & local.is_not_null()).arg_true()
    if unclear_rows.is_empty():
        return utc

    unclear = local.gather(unclear_rows)
    first_pass = _convert(unclear, zone, ambiguous="earliest")  # null for a time that the clocks skip
    shifts = _convert(unclear, zone, ambiguous="latest") - first_pass
    by_previous_day = _convert(unclear - _DAY, zone, ambiguous="earliest") + _DAY
    utc = utc.scatter(unclear_rows, first_pass.fill_null(by_previous_day))
    if not by_order or shifts.count() == 0:
        return utc

    shift_by_row = shifts.clear(len(local)).scatter(unclear_rows, shifts)
    rows = pl.DataFrame({"time": local, "shift": shift_by_row}).with_row_index("row").drop_nulls("time")
    second_pass = _second_pass(rows)
    return utc.scatter(second_pass["row"], utc.gather(second_pass["row"]) + second_pass["shift"])


def _convert(local: pl.Series, zone: str, *, ambiguous: str) -> pl.Series:
    zoned = local.dt.replace_time_zone(zone, ambiguous=pl.Series([ambiguous]), non_existent="null")
    return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _second_pass(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that came after the clocks went back.

    Only a `time` in a repeated hour has a `shift`, which is how far they went back.
    """
    if _is_newest_first(rows):
        rows = rows.reverse()
    steps_back = rows.select((pl.col("time").diff() < -_JITTER).sum()).item()
    if steps_back > 1 + _MAX_STEP_BACK_SHARE * rows.height:  # one step back is the change itself
        return rows.clear()
    return _with_steps(rows).filter(_is_in_second_pass(), pl.col("shift").is_not_null())


def _is_newest_first(rows: pl.DataFrame) -> bool:
    step = pl.col("time").diff()
    shift = pl.col("shift")
    may_be_the_change = (step.abs() > shift / 2) & shift.shift().is_not_null()
    ordinary_steps = step.filter(~may_be_the_change.fill_null(False))
    drift: timedelta = rows.select(ordinary_steps.clip(-_LONG_STEP, _LONG_STEP).sum()).item()
    return drift < timedelta(0)


def _with_steps(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with the columns that `_is_in_second_pass` reads."""
    time = pl.col("time")
    shift = pl.col("shift")
    step = time.diff()
    rows = rows.with_columns(
        step=step,
        enters_hour=shift.shift().is_null() | (step.abs() > shift),
        stretch=shift.is_null().rle_id(),  # counts up wherever the rows enter or leave a repeated hour
        tie=time.rle_id(),  # is the same for neighbours with the same time
    )
    rows = rows.with_columns(tie_size=pl.len().over("tie"), place_in_tie=pl.int_range(pl.len()).over("tie"))
    # Hourly readings never step back: they show the same time twice as often.
    tie_size = pl.col("tie_size")
    return rows.with_columns(is_doubled=(pl.col("step") == shift) & (tie_size == 2 * tie_size.shift()))


def _is_in_second_pass() -> pl.Expr:
    """Return whether each row is in the second pass. One that shows nothing goes with the row before."""
    step = pl.col("step")
    shift = pl.col("shift")
    stretch = pl.col("stretch")
    turns_back = ~pl.col("enters_hour") & (step < -_JITTER)
    # Rows that begin within the hour and leave it without a step back began in its second pass.
    leaves_hour = (stretch == 1) & (step <= shift.shift()) & (step > timedelta(0))
    begins_in_second_pass = leaves_hour.any() & ~(turns_back & (stretch == 0)).any()
    is_in_later_half_of_tie = 2 * pl.col("place_in_tie") >= pl.col("tie_size")
    is_slightly_late = step.is_between(-_JITTER, timedelta(0), closed="left")
    returns_to_first_pass = step > shift - _JITTER
    return (
        pl.when(pl.col("is_doubled").any().over("tie"))
        .then(is_in_later_half_of_tie)
        .when(step.is_null())
        .then(begins_in_second_pass)
        .when("enters_hour")
        .then(is_slightly_late)
        .when(turns_back)
        .then(True)
        .when(returns_to_first_pass)
        .then(False)
        .forward_fill()
    )
