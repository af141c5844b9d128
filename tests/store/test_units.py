from concurrent.futures import ThreadPoolExecutor

import pytest

from shark_engine.messages import in_jobs
from shark_store import jobs, schema
from shark_store.queue import units


def expire_leases(store):
    with store.db.write() as connection:
        connection.execute(schema.units.update().values(lease_until=0))
    units.requeue_expired(store)


def fan_out(store, count):
    lead = units.claim(store, "lead")
    tasks = [f"task {n}" for n in range(count)]
    assert units.start_round(store, lead, tasks, output="carried", prepared="prepared", start=0.2, end=0.8)


def test_a_claim_starts_the_oldest_job_and_a_live_lease_keeps_it(store, new_job):
    first, second = new_job(), new_job()
    claim = units.claim(store, "a")
    units.requeue_expired(store)
    assert (claim.job.id, claim.job.status, claim.task) == (first.id, "running", None)
    assert units.claim(store, "b").job.id == second.id
    assert units.claim(store, "c") is None


def test_a_stale_attempt_changes_nothing(store, new_job):
    job = new_job()
    stale = units.claim(store, "a")
    expire_leases(store)
    fresh = units.claim(store, "b")
    before = jobs.get(store, job.id)
    assert not units.heartbeat(store, stale, 0.9, "late")
    assert not units.succeed(store, stale)
    assert not units.complete(store, stale, "late")
    assert not units.restart(store, stale)
    assert not units.give_up(store, stale, in_jobs.every_row_has_a_gap())
    assert not units.start_round(store, stale, ["x"], output="o", prepared="p", start=0, end=1)
    assert jobs.get(store, job.id) == before
    assert units.succeed(store, fresh)
    assert jobs.get(store, job.id).output == fresh.output_folder != stale.output_folder


def test_a_canceled_job_stays_canceled_and_its_claim_fits_no_later_unit(store, new_job):
    job = new_job()
    claim = units.claim(store, "a")
    canceled = jobs.cancel(store, job.id)
    new_job()
    units.claim(store, "b")
    assert not units.heartbeat(store, claim, 0.5, "fitting")
    assert not units.succeed(store, claim)
    assert canceled.status == "canceled"
    assert jobs.cancel(store, job.id) == canceled


def test_concurrent_workers_run_each_unit_once_and_queue_one_lead_step(store, new_job):
    job = new_job()
    fan_out(store, 60)

    def drain(holder):
        tasks = []
        while claim := units.claim(store, holder):
            tasks.append(claim.task)
            assert claim.task is None or units.complete(store, claim, claim.task)
        return tasks

    with ThreadPoolExecutor(6) as pool:
        claimed = [task for tasks in pool.map(drain, "abcdef") for task in tasks]
    expected = [f"task {n}" for n in range(60)]
    assert sorted(claimed, key=str) == sorted([None, *expected], key=str)
    assert units.outputs(store, job.id) == ["carried", *expected]


def test_progress_adds_up_over_units_and_never_falls(store, new_job):
    job = new_job()
    fan_out(store, 2)
    first, second = units.claim(store, "a"), units.claim(store, "b")
    units.heartbeat(store, first, 0.5, "fitting")
    units.heartbeat(store, first, 0.1, "fitting")
    assert jobs.get(store, job.id).progress == pytest.approx(0.35)
    units.complete(store, second, "b")
    units.complete(store, first, "a")
    units.heartbeat(store, units.claim(store, "c"), 0.0, "")
    now = jobs.get(store, job.id)
    assert (now.progress, now.stage) == (pytest.approx(0.8), "fitting")


def write(store, folder):
    with store.blobs.scratch() as scratch:
        (scratch / "output").touch()
        store.blobs.put(folder, scratch)
    return f"{folder}/output"


def test_a_restart_drops_every_unit_and_its_files_but_not_those_of_the_new_start(store, new_job):
    job, lead = new_job(deadline_seconds=1000), units.claim(store, "lead")
    prepared = f"{lead.work_folder}/prepared"
    old = [write(store, lead.work_folder), write(store, prepared)]
    units.start_round(store, lead, "abcd", output=old[0], prepared=prepared, start=0.2, end=0.8)
    done, running, finder = (units.claim(store, holder) for holder in "abc")
    old += [write(store, done.work_folder), write(store, running.work_folder)]
    units.complete(store, done, old[2])
    with store.db.write() as connection:
        connection.execute(schema.jobs.update().values(spent_seconds=2000))

    assert units.restart(store, finder)
    jobs.fail_overdue(store)
    assert not units.restart(store, running)
    fresh = units.claim(store, "d")
    assert (fresh.task, fresh.job.status, fresh.job.prepared, fresh.job.pending) == (None, "running", None, 0)
    assert (units.claim(store, "e"), units.outputs(store, job.id)) == (None, [])
    new = write(store, fresh.work_folder)
    store.empty_trash()
    assert [key for key in (*old, new) if store.blobs.find(key)] == [new]
    assert units.succeed(store, fresh)
    store.empty_trash()
    assert not store.blobs.find(new)


def test_progress_after_a_restart_neither_falls_nor_overshoots(store, new_job):
    job = new_job()
    fan_out(store, 3)
    for _ in range(2):
        units.complete(store, units.claim(store, "a"), "")
    units.restart(store, units.claim(store, "a"))
    fan_out(store, 2)
    seen = [jobs.get(store, job.id).progress]
    for _ in range(2):
        units.complete(store, units.claim(store, "a"), "")
        seen.append(jobs.get(store, job.id).progress)
    assert seen == pytest.approx([0.6, 0.7, 0.8])


def test_an_empty_round_leads_straight_to_the_next_step(store, new_job):
    new_job()
    fan_out(store, 0)
    assert units.claim(store, "a").task is None


@pytest.mark.parametrize(
    ("last_straw", "code"),
    [(lambda store: units.record_crash(store, "a"), "worker_crashed"), (expire_leases, "worker_lost")],
)
def test_crashes_and_expiries_are_counted_apart_and_shutdowns_not_at_all(store, new_job, last_straw, code):
    job = new_job()
    for _ in range(12):
        assert units.claim(store, "a")
        units.hand_back(store, "a")
    for _ in range(store.settings.max_crashes - 1):
        assert units.claim(store, "a")
        units.record_crash(store, "a")
    for _ in range(store.settings.max_expiries - 1):
        assert units.claim(store, "a")
        expire_leases(store)
    assert units.claim(store, "a")
    last_straw(store)
    assert jobs.get(store, job.id).error["code"] == code
    assert units.claim(store, "a") is None


def test_a_deadline_counts_from_the_start(store, new_job):
    started, waiting = new_job(deadline_seconds=-1), new_job(deadline_seconds=-1)
    units.claim(store, "a")
    jobs.fail_overdue(store)
    assert jobs.get(store, started.id).error["code"] == "deadline_exceeded"
    assert jobs.get(store, waiting.id).status == "queued"


def let_pass(store, seconds):
    times = {name: schema.jobs.c[name] - seconds for name in ("started_at", "counted_at")}
    with store.db.write() as connection:
        connection.execute(schema.jobs.update().values(times))


def test_work_counts_against_a_deadline_and_a_pause_does_not(store, new_job):
    job = new_job(deadline_seconds=10)
    fan_out(store, 30)
    units.claim(store, "a")
    let_pass(store, 86_400)
    expire_leases(store)
    jobs.fail_overdue(store)
    claim = units.claim(store, "b")
    assert units.heartbeat(store, claim, 0, "fitting")
    jobs.fail_overdue(store)
    assert jobs.get(store, job.id).status == "running"

    for _ in range(10):  # neither these reports nor the short units reach the deadline by themselves
        let_pass(store, 0.5)
        units.heartbeat(store, claim, 0, "fitting")
        let_pass(store, 0.5)
        units.complete(store, units.claim(store, "c"), "")
    jobs.fail_overdue(store)
    assert jobs.get(store, job.id).error["code"] == "deadline_exceeded"


def test_a_job_is_started_even_if_its_claim_met_a_cancellation_that_rolled_back(store, new_job):
    job, claim = new_job(), units.claim(store, "a")
    with store.db.write() as connection:  # as that claim leaves it
        connection.execute(schema.jobs.update().values(status="queued", started_at=None))
    assert units.succeed(store, claim)
    assert jobs.get(store, job.id).started_at
