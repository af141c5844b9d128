"""What a column holds, judged from its name and its values."""

from typing import Literal, NamedTuple, cast

import polars as pl

from shark_engine.columns import numbers
from shark_engine.columns.addresses import ADDRESS, are_addresses_and_names
from shark_engine.columns.code_names import are_named_codes
from shark_engine.columns.codes import LAST_PORT, LAST_PROTOCOL, code_of
from shark_engine.columns.names import Hint, hint, names_a_process_or_session, names_a_transient_id
from shark_engine.columns.prose import reads_as_text
from shark_engine.columns.sampling import MIN_EVIDENCE, even_sample
from shark_engine.columns.spelling import case_matters
from shark_engine.tables.typing.cells import is_missing, to_lists
from shark_engine.tables.typing.cellwise import character_lengths, contains, count_matches
from shark_engine.tables.typing.shortcuts import unique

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
_SHAPES = {
    MAC_ADDRESS: r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}",
    IP_ADDRESS: ADDRESS,
    TIMESTAMP: rf"\[?({_DATE})([ T:,].{{0,40}})?|\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m|z)?|\\?/date\(.*/",
    IDENTIFIER: r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?",
    HASH: r"([0-9a-f]{8}){4,}",
    LIST: r"\[(.*, .*|[-.0-9]+)\]",
}
_ANY_SHAPE = f"(?i)^({'|'.join(_SHAPES.values())})$"
#: The kinds of text that a name alone settles.
_KIND_BY_HINT: dict[Hint | None, Kind] = {
    "identifier": IDENTIFIER,
    "hash": HASH,
    "timestamp": TIMESTAMP,
    "source_port": SOURCE_PORT,
    "port": PORT,
}
_KIND_BY_CODE = {"port": PORT, "protocol": PROTOCOL, "code": CODE, None: NUMBER}
_WORDS_AFTER_A_TIME = r"\d:\d\d.*\s\p{L}{3,}\W.*\p{L}{3,}"  # a short log line
_TEXT_AFTER_A_TAG = r"""^\[[^\[\]"']*\]."""  # as in "[INFO] started [main]", which is no list
_IN_BRACKETS = r"(?s)^\[.*\]$"

#: The most levels that a category tells apart.
_MAX_LEVELS = 32
#: An identifier names groups only if its values have this many rows each, on average.
_MIN_ROWS_PER_GROUP = 4
#: 1.0.0.0 as a number. Smaller numbers under a name such as `addr` are no IP addresses.
_LOWEST_IP_ADDRESS = 2**24
#: So many values that all differ are no category, even in a small table.
_MIN_ALL_DISTINCT = 8
#: Free text is long, by its mean spaces or characters, and has more than this share of distinct values.
_MIN_TEXT_SPACES = 3
_LONG_TEXT_CHARACTERS = 80
_MIN_TEXT_DISTINCT_SHARE = 0.2
#: Lists whose items hardly repeat have nothing to compare. Only their first items are counted.
_MAX_DISTINCT_ITEM_SHARE = 0.8
_SAMPLED_ITEMS = 100


def classify(values: pl.Series, *, first: bool, unnamed: bool) -> Kind:
    """Return the kind of a column, from its present values.

    `first` marks the leftmost column, and `unnamed` one that has no name although the others do.
    """
    may_be_index = first and unnamed
    named = "counter" if may_be_index else hint(values.name)
    if named == "internal":
        return INTERNAL
    if values.dtype == pl.Boolean:
        return BOOLEAN
    if values.dtype.is_temporal():
        return TIMESTAMP
    if names_a_process_or_session(values.name) and (values.dtype == pl.String or numbers.is_whole(values)):
        return IDENTIFIER
    if values.dtype == pl.String:
        kind = _text_kind(values, named)
    elif may_be_index and numbers.is_index(values):
        kind = ROW_NUMBER
    else:
        kind = _number_kind(values, named, first)
    if kind == IDENTIFIER and _names_groups(values):
        return FEW_IDS
    return kind


def any_spelt_as(values: pl.Series, kind: Kind) -> bool:
    """Return whether some of a column's present strings are spelt as this kind of address or as a time."""
    return contains(even_sample(values), f"(?i)^({_SHAPES[kind]})$").any()


def _names_groups(ids: pl.Series) -> bool:
    """Return whether there are few ids, and they are not the random tokens of connections or sessions."""
    max_levels = min(_MAX_LEVELS, len(ids) // _MIN_ROWS_PER_GROUP)
    if even_sample(ids).n_unique() > max_levels:  # cheaper than counting them all
        return False
    levels = unique(ids)
    if len(levels) > max_levels or names_a_transient_id(ids.name):
        return False
    return not (ids.dtype == pl.String and case_matters(levels))


def _number_kind(values: pl.Series, named: Hint | None, first: bool) -> Kind:
    if are_named_codes(values):
        return CODE
    if named == "measure":
        return NUMBER
    low = cast(float, values.min())
    high = cast(float, values.max())
    if (
        named == "timestamp"
        or numbers.is_epoch(values, low, high, named)
        or numbers.is_date(values, low, high, named)
    ):
        return IDENTIFIER if named in ("identifier", "numbered") else TIMESTAMP
    is_flag = low == 0 and high == 1 and len(values) > 2  # whatever its name
    if is_flag or not numbers.is_whole(values):
        return NUMBER
    kind = _named_integer_kind(values, low, high, named)
    if kind is not None:
        return kind
    if numbers.counts_rows(values, low, high, first=first):
        return ROW_NUMBER
    if numbers.is_key(values, low, high, named, first=first):
        return IDENTIFIER
    return _KIND_BY_CODE[code_of(values, low, high)]


def _named_integer_kind(values: pl.Series, low: float, high: float, named: Hint | None) -> Kind | None:
    """Return the kind that the name of whole numbers suggests, if their values bear it out."""
    if named == "identifier" or (named == "numbered" and numbers.is_numbered(values, low, high)):
        return IDENTIFIER
    # -1 may stand for no port or no protocol.
    if named == "source_port" and low >= -1 and high <= LAST_PORT:
        return SOURCE_PORT
    if named == "port" and low >= -1 and high <= LAST_PORT:
        return EPHEMERAL_PORT if numbers.are_ephemeral_ports(values) else PORT
    if named == "protocol" and low >= -1 and high <= LAST_PROTOCOL:
        return PROTOCOL
    if named == "code":
        return CODE
    if named == "hash":
        return HASH
    if named == "address" and high >= _LOWEST_IP_ADDRESS:
        return IP_ADDRESS
    if named == "counter" and numbers.is_counter(values, low, high):
        return ROW_NUMBER
    return None


def _text_kind(values: pl.Series, named: Hint | None) -> Kind:
    sample = even_sample(values)
    kind = _kind_by_shape(sample)
    if kind == LIST:
        return _list_kind(sample)
    if kind is not None:
        return kind
    if are_addresses_and_names(values):
        return IP_ADDRESS
    if named in _KIND_BY_HINT:
        return _KIND_BY_HINT[named]
    return _kind_by_variety(values, sample, is_named_text=named == "text")


def _kind_by_shape(sample: pl.Series) -> Kind | None:
    """Return the kind that nearly all the cells are spelt as, such as an address, or None."""
    is_tagged = _most_match(sample, _TEXT_AFTER_A_TAG)
    shaped = contains(sample, _ANY_SHAPE).sum()
    if shaped and 5 * shaped >= 4 * (~is_missing(sample)).sum():  # four in five of those that are present
        kind = max(_SHAPES, key=lambda kind: contains(sample, f"(?i)^({_SHAPES[kind]})$").sum())
        is_tagged_line = kind == LIST and is_tagged
        is_dated_line = kind == TIMESTAMP and _most_match(sample, _WORDS_AFTER_A_TIME)
        if not (is_tagged_line or is_dated_line):
            return kind
    if is_tagged or not contains(sample, _IN_BRACKETS).all():
        return None
    if shaped >= len(sample) / 2 or sample.n_unique() > _MAX_LEVELS:
        return LIST
    return None


def _kind_by_variety(values: pl.Series, sample: pl.Series, *, is_named_text: bool) -> Kind:
    """Return whether strings are text, names, identifiers or a category, by how many differ."""
    distinct = values.n_unique()
    distinct_share = distinct / len(values)
    mostly_differ = distinct_share > 0.5 and distinct > MIN_EVIDENCE
    rarely_repeat = mostly_differ or (distinct_share == 1 and distinct >= _MIN_ALL_DISTINCT)
    is_varied = distinct_share > _MIN_TEXT_DISTINCT_SHARE
    if is_named_text and (is_varied or _is_long(sample)):
        return TEXT
    if (rarely_repeat or distinct > MIN_EVIDENCE) and is_varied and _is_long(sample):
        return TEXT
    if (rarely_repeat or distinct > _MAX_LEVELS) and (is_named_text or reads_as_text(sample)):
        return NAMES
    return DISTINCT if rarely_repeat else CATEGORY


def _is_long(sample: pl.Series) -> bool:
    spaces = cast(float, count_matches(sample, " ").mean())
    return spaces >= _MIN_TEXT_SPACES or cast(float, character_lengths(sample).mean()) > _LONG_TEXT_CHARACTERS


def _most_match(sample: pl.Series, pattern: str) -> bool:
    return contains(sample, pattern).sum() > len(sample) / 2


def _list_kind(sample: pl.Series) -> Kind:
    items = to_lists(sample).list.head(_SAMPLED_ITEMS).explode(empty_as_null=False).drop_nulls()
    return LIST if items.n_unique() <= _MAX_DISTINCT_ITEM_SHARE * len(items) else LIST_OF_IDS
