import os
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from shark_worker.environment import gc_paused
from tests import servers
from tests.engines.fixtures import sql_engine, start_engine  # noqa: F401
from tests.engines.opensearch import opensearch_server

# A developer's own settings must not point the tests at a real database, broker or file store.
for name in [name for name in os.environ if name.upper().startswith("SHARK_")]:
    if not name.startswith("SHARK_TEST_"):
        del os.environ[name]


def pytest_xdist_auto_num_workers(config):
    """One process more than there are cores, since many tests only wait. None for a few chosen tests."""
    if not names_no_test(config):
        return 0
    return min((os.cpu_count() or 1) + 1, 8)


def pytest_xdist_setupnodes():
    """Fill Numba's cache once, before several processes would each compile the kernels."""
    with gc_paused():
        from shark_engine.kernels.loading import load_all

        load_all()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with gc_paused():
        return (yield)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Also run the slow tests.")


def is_slow(item):
    in_slow_folder = item.path.parent.name in ("acceptance", "browser", "chaos")
    needs_a_server = {"postgresql", "s3_port", "opensearch"} & set(item.fixturenames)
    return bool(in_slow_folder or needs_a_server or item.get_closest_marker("slow"))


def names_no_test(config):
    """Whether a folder was asked for, and no keyword."""
    return not config.option.keyword and any(Path(path).is_dir() for path in config.args)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Leave out the slow tests, unless they were asked for by `--all`, by their file or by `-k`."""
    if names_no_test(config) and not config.option.all:
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]
    for item in items:
        # All the users of a server go to one process, so that it starts once.
        # A test with a second group would go to yet another, so those that use OpenSearch have none.
        if "opensearch" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("opensearch"))
        elif "server" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("server"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`shark serve` with two workers, for tests that change no setting and stop no process."""
    with servers.shark_serve(tmp_path_factory.mktemp("server")) as api:
        yield api.until_ready()


@pytest.fixture(scope="session")
def data_folder():
    if not (folder := os.environ.get("SHARK_TEST_DATA")):
        pytest.skip("needs real data sets: set SHARK_TEST_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql_server() as url:
        yield url


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    with servers.s3_server(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture(scope="session")
def opensearch():
    """The URL of an OpenSearch. Its tests share it, so each names an index of its own."""
    with opensearch_server() as url:
        yield url


@pytest.fixture
def postgresql_url(postgresql):
    """An empty database."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgresql}/{name}"


@pytest.fixture
def database_url():
    """SQLite, unless a folder's conftest says otherwise."""
    return None


@pytest.fixture
def store(tmp_path, database_url):
    from shark_store.migrations import upgrade
    from shark_store.settings import Settings
    from shark_store.store import Store

    with closing(Store(Settings(data_dir=tmp_path / "data", database_url=database_url))) as store:
        upgrade(store.db)
        yield store


@pytest.fixture
def new_job(store):
    """Queues a job straight in the store."""
    from shark_store import datasets, jobs

    def create(table=b"x\n1\n2\n", deadline_seconds=3600, dataset_id=None, **spec):
        with store.blobs.scratch() as folder:
            (folder / datasets.SOURCE_FILE).write_bytes(table)
            dataset = dataset_id or datasets.NewDataset(folder, "csv", len(table), "", {}, [], [])
            return jobs.create(store, jobs.NewJob(spec, {}, {}, deadline_seconds), dataset)

    return create


@pytest.fixture
def stored_files(store):
    """Lists the blobs and scratch files that exist."""
    folder = store.settings.data_dir
    return lambda: sorted(path.name for path in servers.files_below(folder))
