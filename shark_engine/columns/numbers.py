"""Tests for numbers that are no amounts: times, keys, counters and ports.

`low` and `high` are the least and the greatest of the `values`, none of which is missing.
"""

from typing import cast

import polars as pl

from shark_engine.columns.codes import FIRST_EPHEMERAL_PORT, LAST_PORT, has_known_port
from shark_engine.columns.names import Hint, hint, names_an_amount
from shark_engine.columns.sampling import MIN_EVIDENCE, even_sample
from shark_engine.tables.typing.epochs import FILE_TIMES, SERIAL_DATES

_FIRST_UNPRIVILEGED_PORT = 1024
#: Ports that are picked at random are nearly all high, and have more than a handful of values.
_MIN_EPHEMERAL_SHARE = 0.8
_MIN_RANDOM_PORTS = 8

#: An index starts again where frames were joined, so it need only rise in this share of the rows.
_MIN_RISING_SHARE = 0.8
#: Shuffled keys rise from row to row about half of the time.
_SHUFFLED_RISING_SHARES = (0.2, 0.8)
#: Offices start their numbers at four digits or more.
_LOWEST_KEY = 1000
_LOWEST_SHUFFLED_KEY = 10 * _LOWEST_KEY
#: Keys that were handed out in order leave few gaps, and small ones must leave fewer to be believed.
_MAX_KEY_STEP = 10
_MAX_SMALL_KEY_STEP = 3
#: Numbers of ten digits may be codes, and those of fifteen are hardly ever amounts.
_LONG_CODE = 1e9
_VERY_LONG_CODE = 1e14
#: Sizes come in blocks, and large amounts are rounded.
_AMOUNT_MULTIPLES = (64, 100)
#: Where so many repeats are expected, none occur once in 20,000 columns.
_EXPECTED_REPEATS = 10

#: Seconds, and thousandths, millionths and billionths of them.
_EPOCH_UNITS = (1, 1e3, 1e6, 1e9)
#: The seconds since 1970 that are believed of a column named like a time: 1989 to 2103.
_NAMED_EPOCHS = (6e8, 4.2e9)
#: Without such a name, they must lie in 2001 to 2039, and within five years of each other.
_UNNAMED_EPOCHS = (1e9, 2.2e9)
_FIVE_YEARS_IN_SECONDS = 1.6e8
_FIVE_YEARS_IN_FILE_TIME = 1.6e15
#: Likewise, a spreadsheet's days must lie in 2010 to 2030, and within about a year.
_RECENT_SERIAL_DATES = (40_179, 47_848)
_MAX_SERIAL_DAYS = 400
#: The years 1990 to 2099, written as in 20240514 and as in 20240514093000.
_DIGIT_DATES = (19_900_101, 20_991_231)
_DIGIT_TIMES = (1.99e13, 2.1e13)


def is_whole(values: pl.Series) -> bool:
    if values.dtype.is_integer():
        return True
    return float(values[0]).is_integer() and (values == values.floor()).all()


def all_differ(values: pl.Series) -> bool:
    return values.n_unique() == len(values)


def is_index(values: pl.Series) -> bool:
    """Return whether numbers mostly rise from row to row, as the index of joined or filtered frames does."""
    return is_whole(values) and _count_rises(values) > _MIN_RISING_SHARE * len(values)


def is_counter(values: pl.Series, low: float, high: float) -> bool:
    """Return whether numbers named like a counter behave as one, though rows may be shuffled or left out."""
    if values.name.lower() in ("index", "offset", "no"):  # also names of measurements
        in_order = values.is_sorted() or high - low == len(values) - 1
        return in_order and all_differ(values)
    if values.name.startswith("Unnamed: 0") and is_index(values):
        return True
    return values.n_unique() > len(values) / 2


def counts_rows(values: pl.Series, low: float, high: float, *, first: bool) -> bool:
    """Return whether whole numbers go up by one in each row: from 0 or 1, unless the column is `first`."""
    if high - low != len(values) - 1 or len(values) < MIN_EVIDENCE:
        return False
    return (first or low in (0, 1)) and values.is_sorted() and all_differ(values)


def is_numbered(values: pl.Series, low: float, high: float) -> bool:
    """Return whether numbers under a name such as `customer` are labels. They may repeat."""
    if low >= _LOWEST_KEY and _same_length(low, high):
        return True
    return low >= 0 and len(values) >= MIN_EVIDENCE and _avoids_repeats(values, high - low)


def is_key(values: pl.Series, low: float, high: float, named: Hint | None, *, first: bool) -> bool:
    """Return whether whole numbers are named as a key, are long codes, or were handed out one by one."""
    beyond_floats = values.dtype.is_integer() and high > 2**53
    if beyond_floats and not names_an_amount(values.name) and all_differ(values):
        return True
    if len(values) < MIN_EVIDENCE or low < 0:
        return False
    if named == "key":
        return all_differ(values)
    sample = even_sample(values)
    if names_an_amount(values.name) or any((sample % step == 0).all() for step in _AMOUNT_MULTIPLES):
        return False
    span = high - low
    # A table may also be sorted by a measurement, but that leaves wider gaps.
    max_step = _MAX_KEY_STEP if low >= _LOWEST_KEY else _MAX_SMALL_KEY_STEP
    in_order = first and (values.is_sorted() or values.is_sorted(descending=True))
    is_sequence = in_order and span < max_step * len(values)
    # Codes have one length, and lead the table or share their first digit. Amounts spread.
    is_long_code = low >= _LONG_CODE and _same_length(low, high) and (first or span < low / 4)
    if is_sequence or is_long_code or cast(float, sample.median()) >= _VERY_LONG_CODE:
        return all_differ(values)
    if low < max(_LOWEST_SHUFFLED_KEY, span):
        return False
    min_share, max_share = _SHUFFLED_RISING_SHARES
    return min_share < _count_rises(sample) / len(sample) < max_share and _avoids_repeats(values, span)


def is_epoch(values: pl.Series, low: float, high: float, named: Hint | None) -> bool:
    """Return whether these are seconds since 1970, or thousandths, millionths or billionths of them."""
    if high < _NAMED_EPOCHS[0] or (named is None and names_an_amount(values.name)):
        return False
    if named == "moment" and low <= 0:
        low = cast(float, values.filter(values > 0).min())  # 0 and -1 stand for "never"
    for unit in _EPOCH_UNITS:
        start = low / unit
        end = high / unit
        if named == "moment" and _within(start, end, _NAMED_EPOCHS):
            return True
        if _within(start, end, _UNNAMED_EPOCHS) and end - start < _FIVE_YEARS_IN_SECONDS:
            return True
    return False


def is_date(values: pl.Series, low: float, high: float, named: Hint | None) -> bool:
    """Return whether these are a spreadsheet's days, Windows' file times, or digits such as 20240514."""
    if _within(low, high, FILE_TIMES):
        return named == "moment" or high - low < _FIVE_YEARS_IN_FILE_TIME
    if _within(low, high, SERIAL_DATES) and not names_an_amount(values.name):
        if named is not None:
            return named == "moment"
        is_recent = _within(low, high, _RECENT_SERIAL_DATES) and high - low < _MAX_SERIAL_DAYS
        return is_recent and (values.is_sorted() or not is_whole(values))
    if _within(low, high, _DIGIT_DATES) or _within(low, high, _DIGIT_TIMES):
        digits = even_sample(values).cast(pl.Int64).cast(pl.String).str.pad_end(14, "0")
        return is_whole(values) and not digits.str.to_datetime("%Y%m%d%H%M%S", strict=False).has_nulls()
    return False


def are_ephemeral_ports(ports: pl.Series) -> bool:
    """Return whether a column that is named as a port holds ports that were picked at random."""
    high_ports = ports.filter(ports >= FIRST_EPHEMERAL_PORT)
    return high_ports.n_unique() >= MIN_EVIDENCE and len(high_ports) > _MIN_EPHEMERAL_SHARE * len(ports)


def are_random_ports(values: pl.Series) -> bool:
    """Return whether numbers that stand beside a port are the other end's ports."""
    if not values.dtype.is_integer() or hint(values.name) == "measure":
        return False
    sample = even_sample(values)
    high_ports = sample.filter(sample.is_between(FIRST_EPHEMERAL_PORT, LAST_PORT))
    return (
        len(high_ports) > _MIN_EPHEMERAL_SHARE * len(sample)
        and high_ports.n_unique() >= _MIN_RANDOM_PORTS
        and cast(int, values.max()) <= LAST_PORT
    )


def are_port_pair(source: pl.Series, destination: pl.Series) -> bool:
    """Return whether two columns with short names, such as `sp` and `dp`, hold the two ends' ports."""
    for ports in (source, destination):
        if ports.is_empty() or not ports.dtype.is_integer() or not ports.is_between(0, LAST_PORT).all():
            return False
    return cast(int, source.max()) >= _FIRST_UNPRIVILEGED_PORT and has_known_port(destination)


def _within(low: float, high: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= low and high <= bounds[1]


def _count_rises(values: pl.Series) -> int:
    return int((values.cast(pl.Float64).diff() > 0).sum())


def _same_length(low: float, high: float) -> bool:
    return len(str(int(low))) == len(str(int(high)))


def _avoids_repeats(values: pl.Series, span: float) -> bool:
    """Return whether all differ, although measurements that lie so close would often coincide."""
    count = len(values)
    pairs = count**2 / 2
    return span >= count - 1 and pairs > _EXPECTED_REPEATS * span and all_differ(values)
