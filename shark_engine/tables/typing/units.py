"""Amounts that are written with a unit, such as 61.4 M, 3.4KB, 15ms and 00:01:02.5, in their base unit."""

from collections.abc import Collection

import polars as pl

from shark_engine.tables.options import Decimal
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.name_words import words

_SECONDS = {
    spelling: float(seconds)
    for spellings, seconds in {
        "ns nsec nanos nanosecond nanoseconds": 1e-9,
        "us µs μs usec micros microsecond microseconds": 1e-6,
        "ms msec msecs millis millisecond milliseconds": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w wk week weeks": 604_800,
        "y yr yrs year years": 31_536_000,
    }.items()
    for spelling in spellings.split()
}
_STEPS = list(enumerate(("", "k", "m", "g", "t", "p")))
#: In lower case. Programs that print KB mean 1,024 bytes; those that print a rate or a bare K mean 1,000.
_FACTORS = {
    **dict.fromkeys(("db", "dbm", "°", "°c", "°f", "pkts", "packets"), 1.0),
    **{
        p + unit: 1e3**n for n, p in _STEPS for unit in ("", "bps", "b/s", "bit/s", "bits/sec", "bit", "bits")
    },
    **{p + unit: 1e3**n for n, p in _STEPS for unit in ("pps", "hz")},
    **{p + unit: 1024.0**n for n, p in _STEPS for unit in ("b", "byte", "bytes")},
    **{p + unit: 1024.0**n for n, p in _STEPS[1:] for unit in ("i", "ib", "ib/s")},
    **{p + "o": 1024.0**n for n, p in _STEPS[1:]},  # French octets
    **_SECONDS,
}
_AS_SPELT = {"M": 1e6, "kB": 1e3}
_WITH_UNIT = r"^(?<number>[-+]?[.,]?[0-9][0-9.,'\u00a0\u202f ]*?)\s?(?<unit>[\p{L}°][\p{L}/]{0,11})?$"
_PART = r"[0-9]+(?:[.,][0-9]+)? ?[a-zµμ]+"
_PARTS = rf"^{_PART}(?:[,:]? ?{_PART}){{1,5}}$"
_CLOCK = (
    r"^(?<minus>-)?(?:(?:(?<days>[0-9]+)(?: ?d(?:ays?)?,? ?|[-+.:]))?(?<hours>[0-9]+):)?"
    r"(?<minutes>[0-9]{1,4}):(?<seconds>[0-5][0-9](?:[.,][0-9]+)?)$"
)
_ISO = (
    r"^(?<minus>-)?P(?:(?<days>[0-9.]+)D)?"
    r"(?:T(?:(?<hours>[0-9.]+)H)?(?:(?<minutes>[0-9.]+)M)?(?:(?<seconds>[0-9.,]+)S)?)?$"
)
_EXACT_BYTES = r"^[0-9.,]+ ?[KMGT]?B \(([0-9.,]+) bytes\)$"  # Exchange's 1.5 MB (1,572,864 bytes)
_SPAN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_LASTING = {"duration", "dur", "elapsed", "uptime", "latency", "length", "taken", "spent", "runtime", "age"}
_LASTING |= {"idle", "delay", "rtt", "interval", "total", "cpu", "wait", "response", "timeout", "etime"}


def to_amounts(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Float64, null where unreadable. Sizes are in bytes, and durations in seconds."""
    name, text = text.name, _bare(text)
    number, unit = text.str.extract_groups(_WITH_UNIT).struct.unnest()
    amounts = cells.to_numbers(number, decimal) * _factors(unit.fill_null(""))
    for read in (_clocks, _sums):
        if len(rows := (amounts.is_null() & text.is_not_null()).arg_true()):
            amounts = amounts.scatter(rows, read(text.gather(rows)))
    return amounts.alias(name)


def is_unit(unit: str) -> bool:
    """Return whether it is a unit of a size, a rate or a duration, in lower case."""
    return unit in _FACTORS


def are_unrelated(units: Collection[str]) -> bool:
    """Return whether some are of time and others not. An m may be minutes or millions."""
    clear = set(units) - {"m"}
    return bool(clear & _SECONDS.keys() and clear & (_FACTORS.keys() - _SECONDS.keys()))


def number_part(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.extract(_WITH_UNIT)


def has_units(sample: pl.Series) -> bool:
    """Whether the present cells, in their order, are amounts of which some have a unit."""
    name, sample = sample.name, _bare(sample)
    if 10 * sample.str.contains(r"^[-+.,]?[0-9]|^-?PT?[0-9]").sum() < 9 * len(sample):
        return False
    amounts = to_amounts(sample, ".").fill_null(to_amounts(sample, ","))
    marked = amounts.is_not_null() & ~sample.str.contains(cells.NUMBER_LIKE)
    if not marked.any() or 10 * amounts.count() < 9 * len(sample):
        return False
    if sample.str.contains(r"^([01]?[0-9]|2[0-4]):[0-9:.,]*$").all() and not _LASTING & set(words(name)):
        # Times of day fill the day, or run in order. Durations crowd near zero.
        steps = amounts.diff()
        mixed = min((steps > 0).sum(), (steps < 0).sum()) >= len(steps) / 4
        return mixed and 2 * sample.str.contains(r"^0?0:.*[:.]").sum() > len(sample)
    if are_unrelated(set(sample.str.extract(_WITH_UNIT, 2).drop_nulls().str.to_lowercase())):
        return False  # 12B and 7D are no size and duration, but seats or flats
    if sample.str.contains("^(19|20)[0-9]0s$").all():
        return False  # decades
    # 3G and 4G are names, and 1b and 2d are hexadecimal.
    coded = sample.str.contains(r"^[0-9]{1,2}[A-Za-z]$").all() and sample.n_unique() <= 6
    return not coded and not sample.str.contains(r"^([0-9a-f]{2}|[0-9A-F]{2})$").all()


def _bare(text: pl.Series) -> pl.Series:
    """With the bound in <1 ms as its value, and the exact count where a rounded size has one beside it."""
    text = text.alias("cell").str.strip_chars().str.replace(r"^< ?([0-9.,]+ ?\p{L}+)$", "${1}")
    exact = text.str.extract(_EXACT_BYTES).str.replace_all("[.,]", "") + "B"
    return exact.fill_null(text)


def _factors(unit: pl.Series) -> pl.Series:
    spelt = _AS_SPELT
    if unit.is_in(["k", "g"]).any():
        spelt = {**spelt, "m": 1e6}
    elif unit.is_in(["H", "S"]).any():
        spelt = {**spelt, "M": 60.0}
    exact = unit.replace_strict(spelt, default=None, return_dtype=pl.Float64)
    return exact.fill_null(unit.str.to_lowercase().replace_strict(_FACTORS, default=None))


def _clocks(text: pl.Series) -> pl.Series:
    """Such as 1:02.5, 26:01:02, 1 day, 2:01:02 and PT1M2.5S."""
    parts = {name: pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False) for name in _SPAN}
    total = pl.sum_horizontal(parts[name] * seconds for name, seconds in _SPAN.items())
    signed = pl.when(pl.col("minus").is_null()).then(total).otherwise(-total)
    found = pl.when(pl.coalesce(parts.values()).is_not_null()).then(signed)
    clock, iso = (
        text.str.extract_groups(form).struct.unnest().select(found)[:, 0] for form in (_CLOCK, _ISO)
    )
    return clock.fill_null(iso)


def _sums(text: pl.Series) -> pl.Series:
    """Such as 1h30m and 2 min, 5 sec."""
    cell, part = pl.col("cell").str.to_lowercase(), pl.element()
    number = part.str.extract("^([0-9.,]+)").str.replace(",", ".").cast(pl.Float64, strict=False)
    factor = part.str.extract("([a-zµμ]+)$").replace_strict(_SECONDS, default=None, return_dtype=pl.Float64)
    parts = pl.when(cell.str.contains(_PARTS)).then(cell).str.extract_all(_PART).list.eval(number * factor)
    whole = parts.list.drop_nulls().list.len() == parts.list.len()
    return text.to_frame().select(pl.when(whole).then(parts.list.sum()))[:, 0]
