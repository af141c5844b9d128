from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config

from shark_engine.messages import in_jobs
from shark_engine.result import Group
from shark_store import jobs, judgements, migrations, series
from shark_store.errors import ConflictError, NotFoundError
from shark_store.queue import units
from shark_store.settings import Settings
from shark_store.store import Store


@pytest.fixture
def join(store, new_job):
    first = new_job()
    jobs.cancel(store, first.id)
    return lambda name: jobs.create(store, jobs.NewJob({}, {}, {}, 60, series=name), first.dataset_id)


def succeed(store, claim, *keys):
    before = series.get(store, claim.job.series, "")
    groups = [Group(key=key, size=1, summary="a\0", examples=[]) for key in keys]
    return units.succeed(
        store, claim, None, series.SeriesUpdate(before, claim.job.id, [*before.job_ids, claim.job.id], groups)
    )


def test_a_job_waits_for_the_earlier_ones_of_its_series_however_they_end(store, join):
    first, second, third, fourth, other = *(join("a") for _ in range(4)), join("b")
    claim = units.claim(store, "w")
    assert (claim.job.id, units.claim(store, "w").job.id) == (first.id, other.id)
    assert units.claim(store, "w") is None and not units.queued(store)
    jobs.cancel(store, second.id)
    assert units.claim(store, "w") is None
    units.give_up(store, claim, in_jobs.every_row_has_a_gap())
    claim = units.claim(store, "w")
    assert claim.job.id == third.id
    with pytest.raises(ConflictError):
        series.delete(store, "a", "")
    assert succeed(store, claim, "c-1") and not succeed(store, claim, "c-2")
    found = series.get(store, "a", "")
    assert (found.job_ids, [one.key for one in series.groups(store, found)]) == ([third.id], ["c-1"])
    assert units.claim(store, "w").job.id == fourth.id


def test_jobs_that_arrive_together_get_places_of_their_own(join):
    with ThreadPoolExecutor(4) as callers:
        assert sorted(job.night for job in callers.map(join, "a" * 12)) == list(range(12))


def test_only_what_is_marked_outlasts_the_remembered_jobs(store, join):
    store.settings = store.settings.model_copy(update={"series_jobs": 2})
    for keys, kept in ((["c-1", "c-2"], "12"), (["c-3"], "312"), (["c-3"], "32")):
        join("a")
        succeed(store, units.claim(store, "w"), *keys)
        judgements.mark(store, "a", "", "c-2", {"name": "kept"})
        assert "".join(one.key[-1] for one in series.groups(store, series.get(store, "a", ""))) == kept
    with pytest.raises(NotFoundError):
        judgements.mark(store, "a", "someone else", "c-2", {})


def test_a_database_of_format_1_migrates_with_its_queued_job(tmp_path, database_url):
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        with store.db.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(migrations.__file__).parent))
            command.upgrade(config, "0001")
            for statement in (
                "jobs (id, status, dataset_id, spec, read_options, metadata, deadline_seconds, progress,"
                " stage, pending, created_at, owner)"
                " VALUES ('job_1', 'queued', 'ds_1', '{}', '{}', '{}', 60, 0, 'queued', 0, 1, '')",
                "units (job_id, status, attempt, crashes, expiries, span, progress, owner, lane, turn)"
                " VALUES ('job_1', 'queued', 0, 0, 0, 0, 0, '', '', 1)",
                "owners VALUES ('', 0)",
            ):
                connection.exec_driver_sql(f"INSERT INTO {statement}")
        migrations.upgrade(store.db)
        assert units.succeed(store, units.claim(store, "w"))
        assert (jobs.get(store, "job_1").status, jobs.get(store, "job_1").series) == ("succeeded", None)
