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
#: Minutes east of UTC. A name with several meanings, such as CST or IST, counts as no zone.
ZONE_MINUTES = {name: int(60 * hours) for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
#: A log's lines may be this much out of order without any clock having been put back.
_JITTER = timedelta(minutes=2)
#: In a column with more steps back than this share, the order of the rows says nothing.
_MOST_STEPS_BACK = 0.1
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

    def convert(times: pl.Series, ambiguous: str) -> pl.Series:
        zoned = times.dt.replace_time_zone(zone, ambiguous=pl.Series([ambiguous]), non_existent="null")
        return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

    local = local.set(~local.is_between(datetime.min, datetime.max).fill_null(True), None)
    values = convert(local, "null")
    unclear = (values.is_null() & local.is_not_null()).arg_true()
    if unclear.is_empty():
        return values
    times = local.gather(unclear)
    first = convert(times, "earliest")
    shifts = convert(times, "latest") - first
    values = values.scatter(unclear, first.fill_null(convert(times - _DAY, "earliest") + _DAY))
    if not by_order or not shifts.count():
        return values
    shifts = shifts.clear(len(local)).scatter(unclear, shifts)
    rows = pl.DataFrame({"time": local, "shift": shifts}).with_row_index("row").drop_nulls("time")
    second = _second_pass(rows)
    return values.scatter(second["row"], values.gather(second["row"]) + second["shift"])


def _second_pass(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that came after the clocks went back. Only a repeated `time` has a `shift`."""
    time = pl.col("time")
    shift = pl.col("shift")
    step = time.diff()
    may_be_the_change = (step.abs() > shift / 2) & shift.shift().is_not_null()
    drift = step.filter(~may_be_the_change.fill_null(False)).clip(-_LONG_STEP, _LONG_STEP).sum()
    if rows.select(drift).item() < timedelta(0):  # the newest row is the first
        rows = rows.reverse()
    if rows.select((step < -_JITTER).sum()).item() > 1 + _MOST_STEPS_BACK * rows.height:
        return rows.clear()
    enters = shift.shift().is_null() | (step.abs() > shift)
    rows = rows.with_columns(step=step, enters=enters, run=shift.is_null().rle_id(), equal=time.rle_id())
    rows = rows.with_columns(equals=pl.len().over("equal"), place=pl.int_range(pl.len()).over("equal"))
    step = pl.col("step")
    turns_back = ~pl.col("enters") & (step < -_JITTER)
    # Hourly readings never step back: they show the same time twice as often.
    doubled = (step == shift) & (pl.col("equals") == 2 * pl.col("equals").shift())
    rows = rows.with_columns(doubled=doubled)
    # Rows that begin within the hour and leave it without a step back began in its second pass.
    leaves = (pl.col("run") == 1) & (step <= shift.shift()) & (step > timedelta(0))
    begins_late = leaves.any() & ~(turns_back & (pl.col("run") == 0)).any()
    is_second = (
        pl.when(pl.col("doubled").any().over("equal"))
        .then(2 * pl.col("place") >= pl.col("equals"))
        .when(step.is_null())
        .then(begins_late)
        .when("enters")
        .then(step.is_between(-_JITTER, timedelta(0), closed="left"))
        .when(turns_back)
        .then(True)
        .when(step > shift - _JITTER)
        .then(False)
    )
    return rows.filter(is_second.forward_fill(), shift.is_not_null())
