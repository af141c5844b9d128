"""What the SQL engines of the tests have in common."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import polars as pl
import polars.selectors as cs
import pytest


class SqlEngine(NamedTuple):
    name: str
    #: The `dialect` of the exports that it speaks.
    dialect: str
    #: `load(table, frame)` makes a table of the frame, in place of any table of that name.
    load: Callable[[str, pl.DataFrame], None]
    #: `query(sql)` hands the text to the engine as it is, and returns the rows as tuples.
    query: Callable[[str], list[tuple]]


def lacking(what):
    """Skip the test, or fail it where CI has installed everything."""
    stop = pytest.fail if os.environ.get("SHARK_TEST_REQUIRE_PROGRAMS") else pytest.skip
    stop(f"needs {what}: run scripts/install engines")


def require_module(name):
    if find_spec(name) is None:
        lacking(name)


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


def in_utc(frame):
    """Return the frame with its times in UTC and without a zone, for engines that keep none."""
    zoned = cs.datetime(time_zone="*")
    return frame.with_columns(zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
