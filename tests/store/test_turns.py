from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from shark_store import batches, datasets, jobs, outbox, retention, schema, turns
from shark_store.errors import BacklogError, NotFoundError
from shark_store.idempotency import Origin
from shark_store.queue import units
from shark_store.queue.pools import PoolInfo

JOB = jobs.NewJob({}, {}, {}, 3600)


@pytest.fixture
def submit(store):
    """A single job, or a batch of `size`."""

    def create(size=None, owner="", webhook=None):
        with store.blobs.scratch() as folder:
            (folder / datasets.SOURCE_FILE).write_bytes(b"x")
            dataset = datasets.NewDataset(folder, "csv", 1, "", {}, [], [])
            if size is None:
                return jobs.create(store, JOB, dataset, Origin(owner))
            return batches.create(store, [(JOB, dataset)] * size, Origin(owner), metadata={}, webhook=webhook)

    return create


def step(store, split=0):
    """Run one unit, and give its job. A job that starts is split into `split` units."""
    claim = units.claim(store, "test")
    if claim.task:
        units.complete(store, claim, "output")
    elif split and not claim.job.prepared:
        units.start_round(store, claim, ["task"] * split, output="o", prepared="p", start=0, end=1)
    else:
        units.succeed(store, claim)
    return claim.job


def test_a_single_job_waits_neither_for_a_batch_nor_for_a_job_of_many_units(store, submit):
    submit()
    step(store, split=100)
    submit(100)
    for _ in range(10):
        step(store)
    single = submit()
    assert single.id in [step(store).id for _ in range(5)]


def test_a_batch_of_large_jobs_starts_few_at_a_time_and_lets_a_single_job_by(store, submit):
    batch = submit(50)
    for _ in range(100):
        step(store, split=20)
        assert batches.get(store, batch.id, "").counts["running"] <= turns.MOST_INTERLEAVED + 1
    single = submit()
    assert single.id in [step(store, split=20).id for _ in range(2 * turns.MOST_INTERLEAVED + 3)]


def test_owners_alternate_however_many_lanes_one_has(store, submit):
    for _ in range(10):
        submit(5, "busy")
    submit(5, "quiet")
    assert [step(store).owner for _ in range(10)].count("quiet") == 5


def test_a_stream_of_single_jobs_does_not_starve_a_batch(store, submit):
    batch = submit(5)
    for _ in range(12):
        submit(), submit()
        step(store)
    assert batches.get(store, batch.id, "").counts["succeeded"] == 5


def test_a_batch_ends_once_under_concurrent_workers_and_a_cancel(store, submit):
    batch = submit(60, webhook="http://127.0.0.1/")

    def drain(holder):
        while claim := units.claim(store, holder):
            units.succeed(store, claim)
            if claim.job.id == batch.job_ids[30]:
                batches.cancel(store, batch.id, "")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(drain, "abcd"))
        [message] = [row for rows in pool.map(lambda _: outbox.take(store, 5, 60), range(4)) for row in rows]
    counts = message.subject["counts"]
    assert (message.event, counts["succeeded"] + counts["canceled"]) == ("batch.done", 60)


def test_a_batch_is_its_owners_alone(store, submit):
    batch = submit(1, "a")
    for action in (batches.get, batches.cancel):
        with pytest.raises(NotFoundError):
            action(store, batch.id, "b")
    assert units.claim(store, "test").job.owner == "a"


def test_the_backlog_limit_is_exact_and_for_each_owner(store, submit):
    store.settings = store.settings.model_copy(update={"max_unfinished_jobs": 6})

    def accepted(_):
        with suppress(BacklogError):
            return submit(2, "a")

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(accepted, range(8)))) == 3
    assert submit(6, "b").pending == 6


def test_retention_is_off_by_default_and_spares_what_is_new_or_needed(store, submit, stored_files):
    submit(owner="a"), submit(1)
    step(store), step(store)
    open_batch = submit(2)
    step(store)
    with store.blobs.scratch() as folder:
        (folder / datasets.SOURCE_FILE).write_bytes(b"x")
        datasets.create(store, datasets.NewDataset(folder, "csv", 1, "", {}, [], []))
    with store.db.write() as connection:
        connection.execute(schema.jobs.update().where(schema.jobs.c.finished_at > 0).values(finished_at=1))
        connection.execute(schema.datasets.update().values(created_at=1))
    recent = submit(owner="b")
    assert step(store).id == recent.id
    retention.sweep(store)
    assert len(stored_files()) == 5
    store.settings = store.settings.model_copy(update={"retention_days": 1})
    retention.sweep(store)
    with store.db.read() as connection:
        assert {job.id for job in connection.execute(schema.jobs.select())} == {
            recent.id,
            *open_batch.job_ids,
        }
        assert [batch.id for batch in connection.execute(schema.batches.select())] == [open_batch.id]
    assert len(stored_files()) == 2


def test_a_pool_keeps_its_last_process_for_a_caller_who_has_nothing_running(store, submit):
    pool = PoolInfo("aa", 2)

    def claim(name, pool=pool):
        return units.claim(store, pool.holder(name), pool)

    submit(20, owner="busy")
    with ThreadPoolExecutor(6) as threads:
        first, second = filter(None, threads.map(claim, "abcdef"))
    assert claim("a", PoolInfo("bb", 1)).job.owner == "busy"  # another machine has room of its own

    submit(2, owner="other")
    on_spare = claim("spare")
    assert on_spare.job.owner == "other"
    units.succeed(store, first)
    assert claim("now the spare") is None
    units.succeed(store, second)
    assert claim("next")
