"""When a series expires, and what may happen meanwhile."""

import os
import time
from contextlib import closing

import polars as pl
import pytest

from shark_engine.results.rule_files import SeriesRuleOptions
from shark_store import (
    datasets,
    jobs,
    judgements,
    memories,
    results,
    retention,
    series,
    series_expiry,
    series_rules,
)
from shark_store.blobs import Blobs
from shark_store.errors import ConflictError
from shark_store.migrations import upgrade
from shark_store.migrations.results import convert_all
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker.work import run_next
from tests.formats.folders import FROZEN, unpack
from tests.formats.freeze import OWNER
from tests.samples import night
from tests.traces import holders


def submit(store, frame, name="dmz", owner=""):
    with store.blobs.scratch() as folder:
        frame.write_csv(folder / datasets.SOURCE_FILE)
        dataset = datasets.NewDataset(folder, "csv", 1, "", {}, [], [])
        new = jobs.NewJob({"k": 3, "restarts": 1}, {}, {}, 600, series=name)
        return jobs.create(store, new, dataset, jobs.Origin(owner))


def finish(store, job):
    while run_next(store, "test", lambda count: None):
        pass
    job = jobs.get(store, job.id)
    assert job.status == "succeeded", job.error
    return job


def due(store, cutoff):
    return [row.name for row in retention.expiring_series(store, cutoff)]


def soon():
    return time.time() + 1


def just_now():
    """A time that the database's clock, in milliseconds, tells from what came before and comes after."""
    time.sleep(0.005)
    moment = time.time()
    time.sleep(0.005)
    return moment


def test_a_job_a_verdict_and_scoring_count_as_use(store):
    store.settings = store.settings.model_copy(update={"retention_days": 1})
    finish(store, submit(store, night(0)))
    key = series.groups(store, series.get(store, "dmz", ""))[0].key
    assert due(store, retention.present_cutoff(store)) == []
    for use in (
        lambda: jobs.cancel(store, submit(store, night(1)).id),
        lambda: judgements.mark(store, "dmz", "", key, {"name": "Web"}),
        lambda: series.note_scoring(store, "dmz", ""),
    ):
        cutoff = just_now()
        assert due(store, cutoff) == ["dmz"]
        use()
        assert due(store, cutoff) == []
    submit(store, night(1))
    assert due(store, soon()) == []


def test_a_series_that_is_used_while_it_expires_stays_whole(store, monkeypatch):
    finish(store, submit(store, night(0)))
    row = series.get(store, "dmz", "")
    groups = series.groups(store, row)
    save = memories.save
    for use in (
        lambda: judgements.mark(store, "dmz", "", groups[0].key, {"verdict": "malicious"}),
        lambda: submit(store, night(1)),
    ):
        monkeypatch.setattr(memories, "save", lambda *files, use=use: (save(*files), use()))
        series_expiry.expire_all(store, soon())
        assert store.blobs.folders_in("series") == [row.memory]
        assert len(series.groups(store, series.get(store, "dmz", ""))) == len(groups)
        assert memories.past(store, "dmz", "").memory.known.height


def test_an_expired_series_keeps_a_groups_rows_until_it_is_deleted(store):
    frame = night(0).with_columns(night(0)["proto"].replace("udp", "quokka"))
    jobs.delete(store, finish(store, submit(store, frame)).id)
    row = series.get(store, "dmz", "")
    (dns,) = [group for group in series.groups(store, row) if group.history[0]["size"] == 200]
    judgements.mark(store, "dmz", "", dns.key, {"verdict": "benign", "note": "Ours"})
    with store.blobs.scratch() as scratch:
        (scratch / "rows").write_text("zanzibar")
        store.blobs.put(f"{series.folder_of(row)}/of-a-dead-worker", scratch)

    series_expiry.expire_all(store, soon())
    folder = store.blobs.folder("series")
    assert [(group.key, group.note) for group in series.groups(store, row)] == [(dns.key, "Ours")]
    assert holders(folder, "quokka") and not holders(folder, "zanzibar") and not holders(folder, "10.0.0.7")
    assert due(store, soon()) == []
    with pytest.raises(ConflictError, match="has expired"):
        memories.model_and_past(store, "dmz", "")
    with pytest.raises(ConflictError, match="has expired"):
        judgements.judge_condition(store, "dmz", "", judgements.JudgedCondition("w-1", {"a": 1}, ""), {})

    judgements.forget(store, "dmz", "", dns.key)
    series_expiry.expire_all(store, retention.present_cutoff(store))
    assert not holders(folder, "quokka")
    finish(store, submit(store, frame))
    assert memories.model_and_past(store, "dmz", "")[1].memory.known.height


@pytest.mark.slow
@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
def test_a_sharded_job_has_the_verdicts_of_an_expired_series(store):
    finish(store, submit(store, night(0)))
    finish(store, submit(store, night(1, tool=15)))
    for group in series.groups(store, series.get(store, "dmz", "")):
        verdict = {300: "benign", 200: "suspicious", 15: "malicious"}.get(group.history[0]["size"])
        judgements.mark(store, "dmz", "", group.key, {"verdict": verdict})
    series_expiry.expire_all(store, soon())
    store.settings = store.settings.model_copy(update={"shard_bytes": 2**13})
    job = finish(store, submit(store, night(2, tool=2)))
    with results.opened(store, job) as stored:
        assert len(stored.layout.rows.shards) > 1
        verdicts = stored.sample_labels()["verdict"].to_list()
    assert verdicts == ["benign"] * 300 + ["suspicious"] * 200 + [None] * 100 + ["malicious"] * 2


def test_another_machine_drops_its_copy_of_a_replaced_memory(store):
    finish(store, submit(store, night(0)))
    row = series.get(store, "dmz", "")
    store.blobs = Blobs("memory:///", store.settings.data_dir)
    cache = store.settings.data_dir / "cache"
    for folder in (row.memory, f"{series.folder_of(row)}/replaced", series.folder_of(row)):
        (cache / folder).mkdir(parents=True, exist_ok=True)
        os.utime(cache / folder, (0, 0))
    store.drop_deleted_copies()
    assert list((cache / series.folder_of(row)).iterdir()) == [cache / row.memory]


@pytest.mark.slow
@pytest.mark.parametrize("frozen", FROZEN[1:], ids=lambda path: path.name)
def test_a_series_of_a_release_expires_and_keeps_its_rule_and_verdict(tmp_path, frozen):
    unpack(frozen, tmp_path)
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        upgrade(store.db)
        convert_all(store)
        for job in jobs.page(store, cursor=None, limit=100)[0]:
            jobs.cancel(store, job.id)
        options = SeriesRuleOptions(verdict=["malicious"], format="sql")
        rule = series_rules.write(store, "s", OWNER, options)
        series_expiry.expire_all(store, soon())
        retention.sweep(store, soon())
        assert series.get(store, "s", OWNER).expiry == "done"
        assert series_rules.write(store, "s", OWNER, options) == rule
        frame = night(1).vstack(night(1).head(20).with_columns(proto=pl.lit("gre")))
        job = finish(store, submit(store, frame, "s", OWNER))
        with results.opened(store, job) as stored:
            assert [(one.verdict, one.size) for one in stored.result.novelties] == [("malicious", 20)]
            assert "baseline_expired" in [warning.code for warning in stored.result.warnings]
