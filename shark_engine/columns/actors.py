"""Which columns say who and when, whether or not they are features."""

import re
from collections.abc import Mapping
from enum import IntEnum

import polars as pl

from shark_engine.columns.kinds import EPHEMERAL_PORT, SOURCE_PORT, TEMPLATE, TIMESTAMP, Kind
from shark_engine.columns.names import hint
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.cellwise import contains, pooled
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.tables.typing.shortcuts import drop_nulls, gather_every
from shark_engine.tables.typing.times import Times, read_times

#: Each of these columns is tallied for every cluster, so their number is bounded.
_MAX_ACTORS = 16
#: The cells of a column that are matched against a pattern.
_SAMPLE_SIZE = 200
_DEFAULT_OPTIONS = ReadOptions()
# Matched against a name's words, joined by spaces.
_WHO = (
    r"(src|dst|dest|[sd])?(host|user)(name|id)?|computer|machine|device|workstation|endpoint|server|client"
    r"|account|acct|principal|actor|login|owner|sender|recipient|e?mail|upn|src|dst|dest|destination"
)
_WHAT = r"domain|fqdn|sni|signature|process|image|exe|program|app|application"
_ACTOR_NAME = re.compile(rf"\b({_WHO}|{_WHAT})( (dns )?(name|id|address|arn))?$")
_WHO_NAME = re.compile(rf"\b({_WHO})( (dns )?(name|id|address|arn|sid))?$")
#: Mail addresses, Windows accounts and host names.
_ACTOR_VALUE = r"(?i)^([^@\s]+@[\w-]+(\.[\w-]+)+|[\w .-]+\\[\w .$-]+|([\w-]+\.){2,}[a-z]{2,}\.?)$"
_TIME_OF_DAY = r"(?i)^\d\d?:\d\d[\d:.,]* ?([ap]m|z)?$"
_EVENT_TIME = re.compile(
    r"^(event |utc |start )?(ts|time|time ?stamp|date ?time|date)( generated| created| unix nano)?$"
)
_JUST_A_TIME = re.compile(r"(event )?(ts|time|time ?stamp|date ?time)( generated| created)?")
_CREATION = re.compile(r"\b(created?|creation|launch(ed)?|born|birth|registered|joined|issued|installed)\b")
_OTHER_TIME = re.compile(r"\b(end|last|stop|updated|modified)\b")
_NO_EVENT_TIME = re.compile(r"\b(expires?|expiry|until|due|previous|batch|ingest(ed)?|index(time)?)\b")
_HEADER_TIME = "@timestamp"  # as a syslog header's time is named
_WITHOUT_YEAR = r"^[A-Za-z]{3} +\d\d? +\d\d?:[\d:.]+( [A-Z]+)?$"
#: Snare, CEF and LEEF have names of their own for the time of the event.
_OWN_TIME = re.compile(rf"{_EVENT_TIME.pattern}|(submit|dev|generated) time$|rt$")
#: An event's own time replaces its header's only if about as many rows have it.
_MIN_OWN_TIME_SHARE = 0.9
#: The last part of a name that only says how the time is wrapped, as in `createdAt.$date`.
_WRAPPER = re.compile(r"(?i)\.(\$date|date|systemtime|value|seconds)$")


class _Rank(IntEnum):
    """The order in which actors are listed."""

    ADDRESS = 0
    NAME = 1
    PORT = 2
    RANDOM_PORT = 3


def actor_columns(frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> list[str]:
    """Return the columns of addresses, then those of hosts and users, then those of ports."""
    ranks = {}
    for column in pooled(frame[name] for name in kinds):
        rank = _actor_rank(column, kinds[column.name])
        if rank is not None:
            ranks[column.name] = rank
    return sorted(ranks, key=ranks.__getitem__)[:_MAX_ACTORS]


def names_who(name: str) -> bool:
    """Return whether a column is called after a host or a user, as opposed to what they did."""
    return _WHO_NAME.search(as_phrase(name)) is not None


def _actor_rank(column: pl.Series, kind: Kind) -> _Rank | None:
    if kind.name in ("ip_address", "mac_address"):
        return _Rank.ADDRESS
    if kind == TEMPLATE:
        sample = _sample(column)
        has_words = contains(sample, r"\p{L}{2}").sum() > len(sample) / 2
        return _Rank.NAME if has_words else None
    if kind in (SOURCE_PORT, EPHEMERAL_PORT):
        return _Rank.RANDOM_PORT
    if kind.name == "port" or (kind.name == "category" and hint(column.name) in ("port", "source_port")):
        return _Rank.PORT
    if kind.name not in ("category", "identifier", "text") or column.dtype == pl.List:
        return None
    if _ACTOR_NAME.search(as_phrase(column.name)):
        return _Rank.NAME
    if column.dtype != pl.String:
        return None
    share = contains(_sample(column), _ACTOR_VALUE).mean()
    return _Rank.NAME if isinstance(share, float) and share >= 0.5 else None


def time_columns(
    frame: pl.DataFrame, kinds: Mapping[str, Kind], named: str | None, options: ReadOptions = _DEFAULT_OPTIONS
) -> list[str]:
    """Return the columns of the events' time: none, one, or a date and a time of day.

    `named` is the spec's `time_column`.
    """
    timestamps = [name for name, kind in kinds.items() if kind == TIMESTAMP and frame[name].dtype != pl.List]
    times_of_day = [
        column.name for column in pooled(frame[name] for name in timestamps) if is_time_of_day(column)
    ]
    undated = set(times_of_day)
    dated = [name for name in timestamps if name not in undated]
    dated.sort(key=lambda name: (frame[name].null_count() > frame.height / 2, _doubts(name)))
    if _HEADER_TIME in dated:
        dated.sort(key=lambda name: not _is_better_than_header(frame, name, bool(times_of_day)))
    if named in times_of_day and dated:
        return [dated[0], named]
    chosen = named
    if chosen is None:
        chosen = _first_readable([frame[name] for name in dated], options)
    if chosen is None:
        return []
    if times_of_day and _is_date_alone(frame[chosen]):
        return [chosen, times_of_day[0]]
    return [chosen]


def is_time_of_day(column: pl.Series) -> bool:
    """Return whether its cells are times without a date."""
    return column.dtype == pl.Time or _all_match(column, _TIME_OF_DAY)


def event_times(frame: pl.DataFrame, columns: list[str], options: ReadOptions) -> Times:
    """Return the times in the columns that `time_columns` gave."""
    return read_times(event_cells(frame, columns), options)


def event_cells(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Return the time's column, or its date and its time of day joined."""
    column = frame[columns[0]]
    if len(columns) > 1:
        column = column.cast(pl.String) + " " + frame[columns[1]].cast(pl.String)
    return column


def _is_better_than_header(frame: pl.DataFrame, name: str, has_time_of_day: bool) -> bool:
    """Return whether a column is the event's own time, and is no less complete than a syslog header's."""
    column = frame[name]
    header = frame[_HEADER_TIME]
    if not _OWN_TIME.match(as_phrase(name)) or column.count() < _MIN_OWN_TIME_SHARE * header.count():
        return False
    is_header_yearless = _all_match(header, _WITHOUT_YEAR)
    if column.dtype.is_numeric():  # an epoch has a zone too, so it loses nothing against any header
        return is_header_yearless or "log.syslog.facility.name" in frame.columns
    has_clock = has_time_of_day or not _is_date_alone(column)
    return is_header_yearless and has_clock and not _all_match(column, _WITHOUT_YEAR)


def _is_date_alone(column: pl.Series) -> bool:
    sample = _sample(column)
    return sample.dtype == pl.Date or _all_match(sample, "^[^:]*$")


def _first_readable(columns: list[pl.Series], options: ReadOptions) -> str | None:
    for column in pooled(columns):
        if _is_mostly_readable(column, options):
            return column.name
    return None


def _is_mostly_readable(column: pl.Series, options: ReadOptions) -> bool:
    sample = _sample(column)
    times = read_times(sample, ReadOptions(year_first=options.year_first))
    return times.values.count() > len(sample) / 2


def _doubts(name: str) -> tuple[bool, int, int]:
    """Return what counts against a column's being the events' time, as a sort key with the weightiest first.

    A time within a nested object is more often that object's than the event's, unless it is called just that.
    """
    phrase = as_phrase(name)
    if _EVENT_TIME.match(phrase):
        return False, 0, 0
    path = _WRAPPER.sub("", name).split(".")
    is_field_of_event = phrase.startswith("event ") and len(path) == 2
    depth = len(path) - 1
    if is_field_of_event or _JUST_A_TIME.fullmatch(as_phrase(path[-1])):
        depth = 0
    if _OTHER_TIME.search(phrase):
        rank = 3
    elif len(path) > 1 and not is_field_of_event and _CREATION.search(phrase):
        rank = 2
    else:
        rank = 1
    return bool(_NO_EVENT_TIME.search(phrase)), depth, rank


def _sample(column: pl.Series) -> pl.Series:
    present = drop_nulls(column)
    return gather_every(present, len(present) // _SAMPLE_SIZE + 1)


def _all_match(column: pl.Series, pattern: str) -> bool:
    return column.dtype == pl.String and contains(_sample(column), pattern).all()
