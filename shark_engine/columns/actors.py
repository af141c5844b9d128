"""Which columns say who and when, whether or not they are features."""

import re
from collections.abc import Mapping

import polars as pl

from shark_engine.columns.kinds import EPHEMERAL_PORT, SOURCE_PORT, TEMPLATE, TIMESTAMP, Kind
from shark_engine.columns.names import hint
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.name_words import words
from shark_engine.tables.typing.times import Times, read_times

_MOST_ACTORS = 16
_SAMPLE = 200
_UNSETTLED = ReadOptions()
# Matched against a name's words, joined by spaces.
_WHO = re.compile(
    r"\b((src|dst|dest|[sd])?(host|user)(name|id)?|computer|machine|device|workstation|endpoint|server|client"
    r"|account|acct|principal|actor|login|owner|sender|recipient|e?mail|upn|domain|fqdn|sni|src|dst|dest"
    r"|destination|signature|process|image|exe|program|app|application)( (name|id|address|arn))?$"
)
_NAME_SHAPES = r"(?i)^([^@\s]+@[\w-]+(\.[\w-]+)+|[\w .-]+\\[\w .$-]+|([\w-]+\.){2,}[a-z]{2,}\.?)$"
_CLOCK = r"(?i)^\d\d?:\d\d[\d:.,]* ?([ap]m|z)?$"
_EVENT_TIME = re.compile(
    r"^(event |utc |start )?(ts|time|time ?stamp|date ?time|date)( generated| created)?$"
)
_JUST_A_TIME = re.compile(r"(event )?(ts|time|time ?stamp|date ?time)( generated| created)?")
_BIRTH = re.compile(r"\b(created?|creation|launch(ed)?|born|birth|registered|joined|issued|installed)\b")
_OTHER_TIME = re.compile(r"\b(end|last|stop|updated|modified)\b")
_NO_EVENT_TIME = re.compile(r"\b(expires?|expiry|until|due|previous|ingest(ed)?|index(time)?)\b")
#: The last part of a name that only says how the time is wrapped, as in `createdAt.$date`.
_WRAPPER = re.compile(r"(?i)\.(\$date|date|systemtime|value|seconds)$")


def actor_columns(frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> list[str]:
    """Addresses, then hosts and users, then ports."""
    ranks = {name: rank for name, kind in kinds.items() if (rank := _rank(frame[name], kind)) is not None}
    return sorted(ranks, key=ranks.__getitem__)[:_MOST_ACTORS]


def _rank(column: pl.Series, kind: Kind) -> int | None:
    if kind.name in ("ip_address", "mac_address"):
        return 0
    if kind == TEMPLATE:
        return 1 if 2 * _sample(column).str.contains(r"\p{L}{2}").sum() > len(_sample(column)) else None
    if kind.name == "port" or (kind.name == "category" and hint(column.name) in ("port", "source_port")):
        return 3 if kind in (SOURCE_PORT, EPHEMERAL_PORT) else 2
    if kind.name not in ("category", "identifier", "text") or column.dtype == pl.List:
        return None
    if _WHO.search(" ".join(words(column.name))):
        return 1
    shaped = column.dtype == pl.String and _sample(column).str.contains(_NAME_SHAPES).mean()
    return 1 if isinstance(shaped, float) and shaped >= 0.5 else None


def time_columns(
    frame: pl.DataFrame, kinds: Mapping[str, Kind], named: str | None, options: ReadOptions = _UNSETTLED
) -> list[str]:
    """Where the events' time is: nowhere, in one column, or in a date and a time of day."""
    stamps = [name for name, kind in kinds.items() if kind == TIMESTAMP and frame[name].dtype != pl.List]
    clocks = [name for name in stamps if is_time_of_day(frame[name])]
    dated = [name for name in stamps if name not in clocks]
    dated.sort(key=lambda name: (2 * frame[name].null_count() > frame.height, _unlikeliness(name)))
    if named in clocks and dated:
        return [dated[0], named]
    for name in dated if named is None else [named]:
        sample = _sample(frame[name])
        if name == named or 2 * read_times(
            sample, ReadOptions(year_first=options.year_first)
        ).values.count() > len(sample):
            day_alone = clocks and (sample.dtype == pl.Date or _all_match(sample, "^[^:]*$"))
            return [name, clocks[0]] if day_alone else [name]
    return []


def is_time_of_day(column: pl.Series) -> bool:
    """Return whether its cells are times without a date."""
    return column.dtype == pl.Time or _all_match(column, _CLOCK)


def event_times(frame: pl.DataFrame, columns: list[str], options: ReadOptions) -> Times:
    """From the columns that `time_columns` gave."""
    return read_times(event_cells(frame, columns), options)


def event_cells(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Return the time's column, or its date and its time of day joined."""
    column = frame[columns[0]]
    if len(columns) > 1:
        column = column.cast(pl.String) + " " + frame[columns[1]].cast(pl.String)
    return column


def _unlikeliness(name: str) -> tuple[bool, int, int]:
    """Return what counts against its being the events' time, the weightiest first.

    A time within a nested object is more often that object's than the event's, unless it is called just that.
    """
    phrase = " ".join(words(name))
    if _EVENT_TIME.match(phrase):
        return False, 0, 0
    path = _WRAPPER.sub("", name).split(".")
    is_own = phrase.startswith("event ") and len(path) == 2
    depth = 0 if is_own or _JUST_A_TIME.fullmatch(" ".join(words(path[-1]))) else len(path) - 1
    is_objects = len(path) > 1 and not is_own and _BIRTH.search(phrase)
    rank = 3 if _OTHER_TIME.search(phrase) else 2 if is_objects else 1
    return bool(_NO_EVENT_TIME.search(phrase)), depth, rank


def _sample(column: pl.Series) -> pl.Series:
    present = column.drop_nulls()
    return present.gather_every(len(present) // _SAMPLE + 1)


def _all_match(column: pl.Series, pattern: str) -> bool:
    return column.dtype == pl.String and _sample(column).str.contains(pattern).all()
