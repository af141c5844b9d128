"""Amounts that are written with a unit, such as 61.4 M, 3.4KB, 15ms and 00:01:02.5, in their base unit."""

from collections.abc import Collection

import polars as pl

from shark_engine.tables.options import Decimal
from shark_engine.tables.readings import MeaningOfM
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import cellwise, contains, extract
from shark_engine.tables.typing.name_words import words
from shark_engine.tables.typing.shortcuts import drop_nulls, has_value, is_among, unique

_SECONDS_BY_SPELLINGS = {
    "ns nsec nanos nanosecond nanoseconds": 1e-9,
    "us µs μs usec micros microsecond microseconds": 1e-6,
    "ms msec msecs millis millisecond milliseconds": 1e-3,
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": 86_400,
    "w wk week weeks": 604_800,
    "y yr yrs year years": 31_536_000,
}


def _duration_factors() -> dict[str, float]:
    factors = {}
    for spellings, seconds in _SECONDS_BY_SPELLINGS.items():
        for spelling in spellings.split():
            factors[spelling] = float(seconds)
    return factors


def _size_and_rate_factors() -> dict[str, float]:
    factors = dict.fromkeys(("db", "dbm", "°", "°c", "°f", "pkts", "packets"), 1.0)
    for power, prefix in enumerate(("", "k", "m", "g", "t", "p")):
        # Programs that print KB mean 1,024 bytes; those that print a rate or a bare K mean 1,000.
        for unit in ("", "bps", "b/s", "bit/s", "bits/sec", "bit", "bits", "pps", "hz"):
            factors[prefix + unit] = 1e3**power
        for unit in ("b", "byte", "bytes"):
            factors[prefix + unit] = 1024.0**power
        if prefix:
            for unit in ("i", "ib", "ib/s", "o"):  # the o is for French octets
                factors[prefix + unit] = 1024.0**power
    return factors


_SECONDS = _duration_factors()
#: By a unit in lower case, the factor to its base unit.
_FACTORS = _size_and_rate_factors() | _SECONDS
#: The units whose case matters, which come before `_FACTORS`.
_CASED_FACTORS: dict[MeaningOfM, dict[str, float]] = {
    "by_case": {"M": 1e6, "kB": 1e3},
    "millions": {"M": 1e6, "kB": 1e3, "m": 1e6},
    "minutes": {"M": 60.0, "kB": 1e3},
}
_WITH_UNIT = r"^(?<number>[-+]?[.,]?[0-9][0-9.,'\u00a0\u202f ]*?)\s?(?<unit>[\p{L}°][\p{L}/]{0,11})?$"
_TERM = r"[0-9]+(?:[.,][0-9]+)? ?[a-zµμ]+"
_SUM_OF_TERMS = rf"^{_TERM}(?:[,:]? ?{_TERM}){{1,5}}$"
_CLOCK = (
    r"^(?<minus>-)?(?:(?:(?<days>[0-9]+)(?: ?d(?:ays?)?,? ?|[-+.:]))?(?<hours>[0-9]+):)?"
    r"(?<minutes>[0-9]{1,4}):(?<seconds>[0-5][0-9](?:[.,][0-9]+)?)$"
)
_ISO_DURATION = (
    r"^(?<minus>-)?P(?:(?<days>[0-9.]+)D)?"
    r"(?:T(?:(?<hours>[0-9.]+)H)?(?:(?<minutes>[0-9.]+)M)?(?:(?<seconds>[0-9.,]+)S)?)?$"
)
_EXACT_BYTES = r"^[0-9.,]+ ?[KMGT]?B \(([0-9.,]+) bytes\)$"  # Exchange's 1.5 MB (1,572,864 bytes)
_STARTS_AS_AN_AMOUNT = r"^[-+.,]?[0-9]|^-?PT?[0-9]"
#: No amount begins as a date does. In 1-02:03:04, the dash follows the days.
_STARTS_AS_A_DATE = r"^[0-9]+(/|-[0-9]+-)[0-9]"
_MAY_BE_TIME_OF_DAY = r"^([01]?[0-9]|2[0-4]):[0-9:.,]*$"
_UNDER_AN_HOUR = r"^0?0:.*[:.]"
_FIELD_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_DURATION_NAMES = {
    "duration", "dur", "elapsed", "uptime", "latency", "length", "taken", "spent", "runtime", "age",
    "idle", "delay", "rtt", "interval", "total", "cpu", "wait", "response", "timeout", "etime",
}  # fmt: skip

#: So many of a column's cells must be amounts. The rest are taken for faults.
_MIN_AMOUNT_SHARE = 0.9
#: Values are in no order if at least this share of the steps goes up, and as many go down.
_MIN_SHARE_EACH_WAY = 0.25
#: So few distinct cells of a number and a letter are names, such as 3G and 4G.
_MAX_NAMES = 6


def to_amounts(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Return Float64, null where unreadable. Sizes are in bytes, and durations in seconds."""
    amounts, _ = read_amounts(text, decimal)
    return amounts


def read_amounts(
    text: pl.Series, decimal: Decimal, meaning_of_m: MeaningOfM | None = None
) -> tuple[pl.Series, MeaningOfM]:
    """Return `to_amounts`, and what an m was taken for. Unless that is given, the other units tell."""
    if meaning_of_m is None:
        meaning_of_m = _meaning_of_m(text)
    return _amounts(text, decimal, meaning_of_m), meaning_of_m


@cellwise
def _amounts(text: pl.Series, decimal: Decimal, meaning_of_m: MeaningOfM) -> pl.Series:
    simple = _simplified(text)
    number, unit = simple.str.extract_groups(_WITH_UNIT).struct.unnest()
    unit = unit.fill_null("")
    amounts = cells.to_numbers(number, decimal) * _factors(unit, meaning_of_m)
    for read_seconds in (_seconds_of_clocks, _seconds_of_sums):
        unread_rows = (amounts.is_null() & simple.is_not_null()).arg_true()
        if not unread_rows.is_empty():
            amounts = amounts.scatter(unread_rows, read_seconds(simple.gather(unread_rows)))
    return amounts


def is_unit(unit: str) -> bool:
    """Return whether it is a unit of a size, a rate or a duration, in lower case."""
    return unit in _FACTORS


def are_unrelated(units: Collection[str]) -> bool:
    """Return whether some are of time and others not. An m may be minutes or millions."""
    clear_units = set(units) - {"m"}
    has_duration = any(unit in _SECONDS for unit in clear_units)
    has_other = any(unit in _FACTORS and unit not in _SECONDS for unit in clear_units)
    return has_duration and has_other


@cellwise
def number_part(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.extract(_WITH_UNIT)


def has_units(sample: pl.Series) -> bool:
    """Return whether the present cells, in their order, are amounts of which some have a unit."""
    text = _simplified(sample)
    min_amounts = _MIN_AMOUNT_SHARE * len(text)
    if contains(text, _STARTS_AS_AN_AMOUNT).sum() < min_amounts:
        return False
    is_bare = contains(text, cells.NUMBER_LIKE)
    # A quick no for addresses, versions and dates.
    if is_bare.all() or (~contains(text, _STARTS_AS_A_DATE)).sum() < min_amounts:
        return False
    with_points = to_amounts(text, ".")
    amounts = with_points.zip_with(has_value(with_points), to_amounts(text, ","))
    has_unit = has_value(amounts) & ~is_bare
    if not has_unit.any() or amounts.count() < min_amounts:
        return False
    if contains(text, _MAY_BE_TIME_OF_DAY).all() and _DURATION_NAMES.isdisjoint(words(sample.name)):
        return _are_clocks_durations(text, amounts)
    return not _are_labels(text)


def _are_clocks_durations(text: pl.Series, seconds: pl.Series) -> bool:
    """Return whether the clocks crowd near zero in no order. Times of day fill the day, or run in order."""
    steps = seconds.slice(1) - seconds.head(-1)
    steps_each_way = min((steps > 0).sum(), (steps < 0).sum())
    is_unordered = steps_each_way >= _MIN_SHARE_EACH_WAY * len(seconds)
    return is_unordered and contains(text, _UNDER_AN_HOUR).sum() > len(text) / 2


def _are_labels(text: pl.Series) -> bool:
    """Return whether the letters after the numbers only look like units."""
    units = unique(drop_nulls(extract(text, _WITH_UNIT, 2)))
    if are_unrelated({unit.lower() for unit in units}):
        return True  # 12B and 7D are no size and duration, but seats or flats
    if contains(text, "^(19|20)[0-9]0s$").all():
        return True  # decades
    if contains(text, r"^[0-9]{1,2}[A-Za-z]$").all() and text.n_unique() <= _MAX_NAMES:
        return True
    return contains(text, r"^([0-9a-f]{2}|[0-9A-F]{2})$").all()  # 1b and 2d are hexadecimal


@cellwise
def _simplified(text: pl.Series) -> pl.Series:
    """Return the cells with <1 ms as 1 ms, and with the exact count where a rounded size has one."""
    cell = pl.first().str.strip_chars().str.replace(r"^< ?([0-9.,]+ ?\p{L}+)$", "${1}")
    exact_bytes = cell.str.extract(_EXACT_BYTES).str.replace_all("[.,]", "") + "B"
    return text.to_frame().select(exact_bytes.fill_null(cell)).to_series()


def _meaning_of_m(text: pl.Series) -> MeaningOfM:
    if not contains(text, r"[kgHS]\s*$").any():  # which spares most columns the search for their units
        return "by_case"
    units = extract(_simplified(text), _WITH_UNIT, 2).alias("unit")
    if is_among(units, ["k", "g"]).any():
        return "millions"
    if is_among(units, ["H", "S"]).any():
        return "minutes"
    return "by_case"


def _factors(unit: pl.Series, meaning_of_m: MeaningOfM) -> pl.Series:
    by_case = unit.replace_strict(_CASED_FACTORS[meaning_of_m], default=None, return_dtype=pl.Float64)
    in_any_case = unit.str.to_lowercase().replace_strict(_FACTORS, default=None)
    return by_case.fill_null(in_any_case)


def _seconds_of_clocks(text: pl.Series) -> pl.Series:
    """Return the seconds in cells such as 1:02.5, 26:01:02, "1 day, 2:01:02" and PT1M2.5S."""
    fields = {name: _to_float(pl.col(name)) for name in _FIELD_SECONDS}
    total = pl.sum_horizontal(fields[name] * seconds for name, seconds in _FIELD_SECONDS.items())
    signed = pl.when(pl.col("minus").is_null()).then(total).otherwise(-total)
    has_a_field = pl.coalesce(fields.values()).is_not_null()
    duration = pl.when(has_a_field).then(signed)
    from_clock = text.str.extract_groups(_CLOCK).struct.unnest().select(duration).to_series()
    from_iso = text.str.extract_groups(_ISO_DURATION).struct.unnest().select(duration).to_series()
    return from_clock.fill_null(from_iso)


def _seconds_of_sums(text: pl.Series) -> pl.Series:
    """Return the seconds in cells such as 1h30m and "2 min, 5 sec"."""
    cell = pl.col("cell").str.to_lowercase()
    terms = pl.when(cell.str.contains(_SUM_OF_TERMS)).then(cell).str.extract_all(_TERM)
    number = _to_float(pl.element().str.extract("^([0-9.,]+)"))
    unit = pl.element().str.extract("([a-zµμ]+)$")
    factor = unit.replace_strict(_SECONDS, default=None, return_dtype=pl.Float64)
    seconds = terms.list.eval(number * factor)
    are_all_read = seconds.list.drop_nulls().list.len() == seconds.list.len()
    return text.to_frame().select(pl.when(are_all_read).then(seconds.list.sum())).to_series()


def _to_float(digits: pl.Expr) -> pl.Expr:
    return digits.str.replace(",", ".").cast(pl.Float64, strict=False)
