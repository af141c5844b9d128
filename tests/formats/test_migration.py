"""The results of the releases are converted to one layout, however often that is interrupted."""

import signal
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from shark_engine.errors import SharkError
from shark_store import jobs, results
from shark_store.migrations import upgrade
from shark_store.migrations.results import convert_all
from shark_store.schema import unconverted
from shark_store.settings import Settings
from shark_store.store import Store
from tests.formats.folders import FROZEN, assert_keeps, expected_of, move_to_postgresql, unpack
from tests.formats.freeze import KEY, OWNER
from tests.servers import SHARK, shark_serve, variables

RELEASED = FROZEN[:2]
OBSOLETE = {"rows.arrow", "rows.json", "shards.json"}
#: `shark migrate`, killed as soon as it has changed the file store so many times.
DYING = """
import os, signal, sys
from shark_cli.main import app
from shark_store.blobs import Blobs

left = int(sys.argv[1])

def counted(change):
    def changed(*arguments):
        global left
        change(*arguments)
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
    return changed

Blobs.put, Blobs.delete_file = counted(Blobs.put), counted(Blobs.delete_file)
app(["migrate"])
"""


def names_in(folder):
    return [path.name for path in (folder / "blobs").rglob("*")]


def waiting(store):
    with store.db.read() as connection:
        return list(connection.scalars(sa.select(unconverted.c.job_id).order_by(unconverted.c.job_id)))


@pytest.fixture
def upgraded(tmp_path):
    """Format 2's data folder, with today's tables but with its results as they were."""
    unpack(RELEASED[1], tmp_path)
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        upgrade(store.db)
        yield store


@pytest.mark.slow
@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
@pytest.mark.parametrize("frozen", RELEASED, ids=lambda path: path.name)
def test_a_migration_that_is_killed_again_and_again_loses_nothing(frozen, database, tmp_path, request):
    unpack(frozen, tmp_path)
    settings = {}
    if database == "PostgreSQL":
        settings["database_url"] = request.getfixturevalue("postgresql_url")
        move_to_postgresql(tmp_path, settings["database_url"])
    environment = variables(tmp_path, **settings)
    # Before a job's layout is stored, just after, among the deletions, and in the next job.
    for changes in (1, 2, 1, 5):
        killed = subprocess.run([sys.executable, "-c", DYING, str(changes)], env=environment)
        assert killed.returncode == -signal.SIGKILL
    assert 0 < names_in(tmp_path).count("layout.json") < names_in(tmp_path).count("result.json")
    subprocess.run([*SHARK, "migrate"], env=environment, check=True)
    assert names_in(tmp_path).count("layout.json") == names_in(tmp_path).count("result.json")
    expected = expected_of(frozen)
    with shark_serve(tmp_path, api_keys=f"{OWNER}:{KEY}", **settings) as api:
        api.headers["Authorization"] = f"Bearer {KEY}"
        for asked, answer in expected["answers"]:
            assert_keeps(api.request(**asked).json(), answer, asked["url"])
        assert "<svg" in api.get(f"/v1/jobs/{expected['job']}/report").text
        api.until_ready()
        for job_id in expected["unfinished"]:
            assert api.job({"id": job_id}, wait=60)["status"] == "succeeded"


def test_each_result_is_converted_once_and_its_obsolete_files_go(upgraded, tmp_path):
    assert waiting(upgraded) and OBSOLETE & set(names_in(tmp_path))
    assert convert_all(upgraded) == 0
    assert waiting(upgraded) == []
    assert not OBSOLETE & {path.name for path in tmp_path.glob("blobs/jobs/*/output-*/*")}


def test_a_result_that_the_migration_has_not_reached_is_converted_when_it_is_read(upgraded):
    first, *others = waiting(upgraded)
    with results.opened(upgraded, jobs.get(upgraded, first)) as stored:
        assert stored.labels().stretch(0, 10**6).height == stored.result.rows
    assert waiting(upgraded) == others


def test_a_damaged_result_stays_listed_and_does_not_hold_up_the_others(upgraded, caplog):
    first, *_ = waiting(upgraded)
    labels = upgraded.blobs.file(f"{jobs.get(upgraded, first).output}/labels.parquet")
    content = labels.read_bytes()
    labels.write_bytes(b"damaged")
    assert convert_all(upgraded) == 1
    assert waiting(upgraded) == [first] and first in caplog.text
    with results.opened(upgraded, jobs.get(upgraded, first)) as stored:
        assert stored.result.clusters and stored.model.clusters
        with pytest.raises(SharkError, match="could not be converted"):
            stored.labels()
    labels.write_bytes(content)
    assert convert_all(upgraded) == 0 and waiting(upgraded) == []
