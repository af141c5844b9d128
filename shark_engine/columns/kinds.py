"""What a column holds, judged from its name and its values."""

from typing import Literal, NamedTuple, cast

import polars as pl

from shark_engine.columns.codes import FIRST_EPHEMERAL_PORT, code_of, has_known_port
from shark_engine.columns.names import Hint, hint, names_a_passing_thing, names_an_amount
from shark_engine.columns.prose import reads_as_text
from shark_engine.columns.spelling import case_matters
from shark_engine.tables.typing.cells import IPV4, is_missing, to_lists
from shark_engine.tables.typing.times import FILE_TIMES, SERIAL_DATES

Use = Literal["number", "boolean", "category", "text", "list", "vector", "hour", "weekday"]
#: The uses of numbers that wrap around.
CYCLES: tuple[Use, ...] = ("hour", "weekday")


class Kind(NamedTuple):
    name: str
    use: Use | None  # how it serves as a feature by default, if it does
    reason: str


NUMBER = Kind("number", "number", "A numeric column.")
BOOLEAN = Kind("boolean", "boolean", "True or false.")
CATEGORY = Kind("category", "category", "Its values name groups.")
CODE = Kind("category", "category", "Its numbers are codes, not magnitudes.")
PORT = Kind("port", "category", "A port names a service, so it is a category.")
PROTOCOL = Kind("protocol", "category", "A protocol number is a category, not a magnitude.")
SOURCE_PORT = Kind("port", None, "A source port is picked at random.")
EPHEMERAL_PORT = Kind("port", None, "Most of these ports are ephemeral.")
IDENTIFIER = Kind("identifier", None, "It identifies something instead of describing it.")
FEW_IDS = Kind("category", "category", "An identifier with few values names groups.")
DISTINCT = Kind("identifier", None, "Too few of its values repeat for it to be a category.")
HASH = Kind("hash", None, "A hash says nothing about similarity.")
IP_ADDRESS = Kind("ip_address", None, "An IP address identifies a host instead of describing it.")
MAC_ADDRESS = Kind("mac_address", None, "A MAC address identifies a device instead of describing it.")
TIMESTAMP = Kind("timestamp", None, "A timestamp says when, not what.")
ROW_NUMBER = Kind("row_number", None, "A running row number.")
TEXT = Kind("text", "text", "Free text.")
NAMES = Kind("text", "text", "Many different names, paths, commands or phrases.")
TEMPLATE = Kind("template", None, "The pattern of a text column.")
LIST = Kind("list", "list", "Its cells are lists of several values.")
LIST_OF_IDS = Kind("list", None, "Its cells are lists, and too few of their items repeat.")
VECTOR = Kind("vector", "vector", "Its cells are equally long lists of numbers.")
UNEQUAL_VECTORS = Kind("vector", None, "Its cells are lists of numbers that differ in length.")
ABRIDGED_VECTOR = Kind(
    "vector", None, "Its vectors were saved with '...' for most of their numbers. Save them as lists."
)
NESTED = Kind("nested", None, "Its fields are columns of their own.")
SOURCE_FILE = Kind("category", None, "The file that the row came from.")
INTERNAL = Kind("internal", None, "Bookkeeping of the system that exported the data.")
CONSTANT = Kind("constant", None, "Every row has the same value.")
EMPTY = Kind("empty", None, "It has no values.")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}|\d{{8}}T\d{{4,6}}"
    r"|\d\d/\d\d-\d\d:\d\d:[\d.]+|\d\d?/\d\d?/\d{2,4}-\d\d:\d\d:[\d.]+|\d{4}-W\d\d(-[1-7])?|\d{4}W\d\d[1-7]"
    rf"|([a-z]{{3,9}},? )?({_MONTH} +\d\d?|\d\d?[-/ ]{_MONTH}[-/ ]\d{{2,4}})"
)
_IPV6 = r"([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]*::[0-9a-f:.]*(%\w+)?"
_SHAPES = {
    MAC_ADDRESS: r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}",
    IP_ADDRESS: rf"\[?({IPV4}|{_IPV6})\]?([:/]\d+)?(,({IPV4}|{_IPV6}))*",
    TIMESTAMP: rf"\[?({_DATE})([ T:,].{{0,40}})?|\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m|z)?|\\?/date\(.*/",
    IDENTIFIER: r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?",
    HASH: r"([0-9a-f]{8}){4,}",
    LIST: r"\[(.*, .*|[-.0-9]+)\]",
}
_ANY_SHAPE = f"(?i)^({'|'.join(_SHAPES.values())})$"
_NAMED: dict[Hint | None, Kind] = {
    "identifier": IDENTIFIER,
    "hash": HASH,
    "timestamp": TIMESTAMP,
    "source_port": SOURCE_PORT,
}
_AFTER_A_TIME = r"\d:\d\d.*\s\p{L}{3,}\W.*\p{L}{3,}"  # a short log line
_AFTER_A_TAG = r"""^\[[^\[\]"']*\]."""  # as in "[INFO] started [main]", which is no list
_SAMPLE = 1000
_MOST_LEVELS = 32  # that a category tells apart
_COINCIDENCE = 20  # fewer values than this may count up, or all differ, by chance
_LOWEST_KEY = 1000  # offices start their numbers at four digits or more
_EXPECTED_REPEATS = 10  # where so many are expected, none occur once in 20,000 columns


def classify(values: pl.Series, *, first: bool, unnamed: bool) -> Kind:
    """The kind of a column from its present values.

    `first` marks the leftmost column, and `unnamed` one that has no name although the others do.
    """
    named = "counter" if first and unnamed else hint(values.name)
    if named == "internal":
        return INTERNAL
    if values.dtype == pl.Boolean:
        return BOOLEAN
    if values.dtype.is_temporal():
        return TIMESTAMP
    if values.dtype != pl.String and first and unnamed and _is_index(values):
        return ROW_NUMBER
    kind = _text_kind(values, named) if values.dtype == pl.String else _number_kind(values, named, first)
    return FEW_IDS if kind == IDENTIFIER and _names_groups(values) else kind


def picked_at_random(values: pl.Series) -> bool:
    """Whether numbers that stand beside a port are the other end's ports."""
    if not values.dtype.is_integer() or hint(values.name) == "measure":
        return False
    sample = _sample(values)
    high = sample.filter(sample.is_between(FIRST_EPHEMERAL_PORT, 65535))
    return len(high) > 0.8 * len(sample) and high.n_unique() >= 8 and cast(int, values.max()) <= 65535


def are_ports(source: pl.Series, destination: pl.Series) -> bool:
    """Whether a pair of columns with short names, such as `sp` and `dp`, holds the two ends' ports."""
    for ports in (source, destination):
        if ports.is_empty() or not ports.dtype.is_integer() or not ports.is_between(0, 65535).all():
            return False
    return cast(int, source.max()) >= 1024 and has_known_port(destination)


def _sample(values: pl.Series) -> pl.Series:
    return values.gather_every(-(-len(values) // _SAMPLE))


def _names_groups(ids: pl.Series) -> bool:
    """Whether there are few of them, and they are not the random tokens of connections or sessions."""
    most = min(_MOST_LEVELS, len(ids) // 4)
    if _sample(ids).n_unique() > most or len(levels := ids.unique()) > most:
        return False
    return not names_a_passing_thing(ids.name) and not (ids.dtype == pl.String and case_matters(levels))


def _is_index(values: pl.Series) -> bool:
    """Whether numbers mostly rise from row to row, as the index of joined or filtered frames does."""
    return _is_whole(values) and (values.cast(pl.Float64).diff() > 0).sum() > 0.8 * len(values)


def _number_kind(values: pl.Series, named: Hint | None, first: bool) -> Kind:
    if named == "measure":
        return NUMBER
    low, high = cast(float, values.min()), cast(float, values.max())
    if named == "timestamp" or _is_epoch(values, low, high, named) or _is_date(values, low, high, named):
        return IDENTIFIER if named in ("identifier", "numbered") else TIMESTAMP
    count = len(values)
    if not _is_whole(values) or (low == 0 and high == 1 and count > 2):  # a flag, whatever its name
        return NUMBER
    if named == "identifier" or (named == "numbered" and _is_numbered(values, low, high)):
        return IDENTIFIER
    if named in ("port", "source_port") and low >= -1 and high <= 65535:
        return SOURCE_PORT if named == "source_port" else _port_kind(values)
    if named == "protocol" and low >= -1 and high <= 255:
        return PROTOCOL
    if named == "code":
        return CODE
    if named == "hash" or (named == "address" and high >= 2**24):
        return HASH if named == "hash" else IP_ADDRESS
    if named == "counter" and _is_counter(values, high - low):
        return ROW_NUMBER
    counts_up = high - low == count - 1 and count >= _COINCIDENCE and (first or low in (0, 1))
    if counts_up and values.is_sorted() and values.n_unique() == count:
        return ROW_NUMBER
    if (
        values.dtype.is_integer()
        and high > 2**53
        and not names_an_amount(values.name)
        and values.n_unique() == count
    ):
        return IDENTIFIER
    if count >= _COINCIDENCE and _is_key(values, low, high, named, first):
        return IDENTIFIER
    shown = code_of(_sample(values).cast(pl.Int64)) if low >= -1 and 17 <= high <= 65535 else None
    return {"port": PORT, "protocol": PROTOCOL, "code": CODE, None: NUMBER}[shown]


def _is_numbered(values: pl.Series, low: float, high: float) -> bool:
    """Return whether numbers under a name such as `customer` are labels. They may repeat."""
    if low >= _LOWEST_KEY and _same_length(low, high):
        return True
    return low >= 0 and len(values) >= _COINCIDENCE and _avoids_repeats(values, high - low)


def _is_key(values: pl.Series, low: float, high: float, named: Hint | None, first: bool) -> bool:
    """Return whether whole numbers are named as a key, are long codes, or were handed out one by one."""
    if named == "key":
        return low >= 0 and values.n_unique() == len(values)
    sample = _sample(values)
    if low < 0 or names_an_amount(values.name) or (sample % 64 == 0).all() or (sample % 100 == 0).all():
        return False  # sizes come in blocks, and large amounts are rounded
    span = high - low
    in_order = first and (values.is_sorted() or values.is_sorted(descending=True))
    close = low >= 1000 or span < 3 * len(values)  # else a table that is sorted by a measurement
    rising = in_order and close and span < 10 * len(values)
    # Codes have one length, and lead the table or share their first digit. Amounts spread.
    long = low >= 1e9 and _same_length(low, high) and (first or span < low / 4)
    if long or rising or cast(float, sample.median()) >= 1e14:
        return values.n_unique() == len(values)
    shuffled = (
        low >= max(10 * _LOWEST_KEY, span)
        and 0.2 < (sample.cast(pl.Float64).diff() > 0).sum() / len(sample) < 0.8
    )
    return shuffled and _avoids_repeats(values, span)


def _same_length(low: float, high: float) -> bool:
    return len(str(int(low))) == len(str(int(high)))


def _avoids_repeats(values: pl.Series, span: float) -> bool:
    """Return whether all differ, although measurements that lie so close would often coincide."""
    count = len(values)
    return span >= count - 1 and count**2 / 2 > _EXPECTED_REPEATS * span and values.n_unique() == count


def _is_date(values: pl.Series, low: float, high: float, named: Hint | None) -> bool:
    """Whether these are a spreadsheet's days, Windows' file times, or digits such as 20240514."""
    if FILE_TIMES[0] <= low and high <= FILE_TIMES[1]:
        return named == "moment" or high - low < 1.6e15
    if SERIAL_DATES[0] <= low and high <= SERIAL_DATES[1] and not names_an_amount(values.name):
        recent = low >= 40_179 and high <= 47_848 and high - low < 400  # about a year, 2010 to 2030
        return named == "moment" or (
            recent and named is None and (values.is_sorted() or not _is_whole(values))
        )
    if (low >= 19_900_101 and high <= 20_991_231) or (low >= 1.99e13 and high <= 2.1e13):
        digits = _sample(values).cast(pl.Int64).cast(pl.String).str.pad_end(14, "0")
        return _is_whole(values) and not digits.str.to_datetime("%Y%m%d%H%M%S", strict=False).has_nulls()
    return False


def _is_whole(values: pl.Series) -> bool:
    if values.dtype.is_integer():
        return True
    return float(values[0]).is_integer() and (values == values.floor()).all()


def _is_counter(values: pl.Series, span: float) -> bool:
    """Whether numbers named like a counter behave as one, though rows may be shuffled or left out."""
    if values.name.lower() in ("index", "offset", "no"):  # also names of measurements
        in_order = values.is_sorted() or span == len(values) - 1
        return in_order and values.n_unique() == len(values)
    return (values.name.startswith("Unnamed: 0") and _is_index(values)) or values.n_unique() > len(values) / 2


def _is_epoch(values: pl.Series, low: float, high: float, named: Hint | None) -> bool:
    """Whether these are seconds since 1970, or thousandths, millionths or billionths of them."""
    if high < 6e8 or (named is None and names_an_amount(values.name)):
        return False
    if named == "moment" and low <= 0:
        low = cast(float, values.filter(values > 0).min())  # 0 and -1 stand for "never"
    for unit in (1, 1e3, 1e6, 1e9):
        start, end = low / unit, high / unit
        if named == "moment" and start >= 6e8 and end <= 4.2e9:  # 1989 to 2103
            return True
        if start >= 1e9 and end <= 2.2e9 and end - start < 1.6e8:  # within five years, 2001 to 2039
            return True
    return False


def _port_kind(ports: pl.Series) -> Kind:
    high = ports.filter(ports >= FIRST_EPHEMERAL_PORT)
    scattered = high.n_unique() >= _COINCIDENCE and len(high) > 0.8 * len(ports)
    return EPHEMERAL_PORT if scattered else PORT


def _text_kind(values: pl.Series, named: Hint | None) -> Kind:
    sample = _sample(values)
    tagged = sample.str.contains(_AFTER_A_TAG).sum() > len(sample) / 2
    lists = not tagged and sample.str.contains(r"(?s)^\[.*\]$").all()
    shaped = sample.str.contains(_ANY_SHAPE).sum()
    if shaped and 5 * shaped >= 4 * (~is_missing(sample)).sum():
        kind = max(_SHAPES, key=lambda kind: sample.str.contains(f"(?i)^({_SHAPES[kind]})$").sum())
        dated = kind == TIMESTAMP and sample.str.contains(_AFTER_A_TIME).sum() > len(sample) / 2
        if not (tagged if kind == LIST else dated):
            return _list_kind(sample) if kind == LIST else kind
    if lists and (2 * shaped >= len(sample) or sample.n_unique() > _MOST_LEVELS):
        return _list_kind(sample)
    if named in _NAMED:
        return _NAMED[named]
    if named == "port":
        return PORT
    distinct = values.n_unique()
    share = distinct / len(values)
    scattered = (share > 0.5 and distinct > _COINCIDENCE) or (share == 1 and distinct >= 8)
    if scattered or distinct > _COINCIDENCE or named == "text":
        spaces = cast(float, sample.str.count_matches(" ", literal=True).mean())
        long = spaces >= 3 or cast(float, sample.str.len_chars().mean()) > 80
        if (named == "text" and (long or share > 0.2)) or (long and share > 0.2):
            return TEXT
    if (scattered or distinct > _MOST_LEVELS) and (named == "text" or reads_as_text(sample)):
        return NAMES
    return DISTINCT if scattered else CATEGORY


def _list_kind(sample: pl.Series) -> Kind:
    items = to_lists(sample).list.head(100).explode(empty_as_null=False).drop_nulls()
    return LIST if items.n_unique() <= 0.8 * len(items) else LIST_OF_IDS
