"""The SQL engines as fixtures. Only the top conftest imports them, since each import starts its own."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.engines.clickhouse import clickhouse_engine
from tests.engines.mariadb import mariadb_engine
from tests.engines.postgresql import postgresql_engine
from tests.engines.spark import spark_engine
from tests.engines.sqlite import sqlite_engine

ENGINES = {
    "sqlite": sqlite_engine,
    "postgresql": postgresql_engine,
    "mariadb": mariadb_engine,
    "clickhouse": clickhouse_engine,
    "spark": spark_engine,
}


def marked(name):
    """Return the engine as a parameter. All its users go to one process, so that it starts once."""
    marks = [] if name == "sqlite" else [pytest.mark.slow, pytest.mark.xdist_group(name)]
    return pytest.param(name, marks=marks)


def on_engines(*names):
    """Return a decorator that narrows a test's `sql_engine` to these."""
    return pytest.mark.parametrize("sql_engine", [marked(name) for name in names], indirect=True)


@pytest.fixture(scope="session")
def start_engine():
    """Gives an engine by its name. It starts at its first use, and runs until the session ends."""
    with ExitStack() as started:
        yield cache(lambda name: started.enter_context(ENGINES[name]()))


@pytest.fixture(params=[marked(name) for name in ENGINES])
def sql_engine(request, start_engine):
    """Each engine in turn. Tests share it, so each loads the tables that it reads."""
    return start_engine(request.param)
