"""What requests change in a series, also while one of its jobs runs, and what a repeated table changes."""

from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from shark_engine.errors import SharkError
from shark_engine.result import Compared, Group
from shark_engine.series.memory import Memory
from shark_engine.series.records import JobRecord, Records
from shark_store import jobs, judgements, migrations, series
from shark_store.queue import units
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker.remembering import series_update
from tests.formats.folders import FROZEN, expected_of, move_to_postgresql, unpack
from tests.formats.freeze import OWNER

SSH = judgements.JudgedCondition("w-1", {"port": 22, "text": "a\0"}, "port is 22")
COMPARED = Compared(columns=["port"], missing=["user"])


@pytest.fixture
def start(store, new_job):
    """Starts the next job of the series `a`, which remembers three jobs."""
    store.settings = store.settings.model_copy(update={"series_jobs": 3})
    first = new_job()
    jobs.cancel(store, first.id)

    def started():
        jobs.create(store, jobs.NewJob({}, {}, {}, 60, series="a"), first.dataset_id)
        return units.claim(store, "w")

    return started


def outcome_of(*keys, repeats=None):
    """Return what the worker reads of an outcome. Its novelties recur, and its conditions are benign."""
    groups = {"c": [], "n": [], "w": []}
    for key in keys:
        groups[key[0]].append(Group(key=key, size=1, summary="tonight", examples=[]))
    result = SimpleNamespace(clusters=groups["c"], novelties=[], recurring=groups["n"])
    memory = Memory(records=Records(jobs=[JobRecord(id="", digest=0, compared=COMPARED)]))
    return SimpleNamespace(
        result=result, unlisted=groups["w"], compared_columns=COMPARED, repeats=repeats, memory=memory
    )


def finish(store, claim, outcome):
    assert units.succeed(store, claim, None, series_update(store, claim, outcome))
    return claim.job.id


def remembered(store):
    return {group.key: group for group in series.groups(store, series.get(store, "a", ""))}


def histories(store):
    return {key: [seen["job_id"] for seen in group.history] for key, group in remembered(store).items()}


def refusal(function, *arguments):
    with pytest.raises(SharkError) as raised:
        function(*arguments)
    return raised.value.code


def test_a_condition_keeps_its_words_and_never_expires(store, start):
    claim = start()
    assert refusal(judgements.judge_condition, store, "a", "", SSH, {"verdict": "benign"}) == "series_empty"
    first = finish(store, claim, outcome_of("c-1"))
    judgements.judge_condition(store, "a", "", SSH, {"verdict": "benign"})
    second = finish(store, start(), outcome_of("c-1", "w-1"))
    judgements.mark(store, "a", "", "w-1", {"verdict": None})
    for _ in range(4):
        finish(store, start(), outcome_of("c-2"))
    assert list(remembered(store)) == ["c-2", "w-1"]
    kept = remembered(store)["w-1"]
    assert (kept.where, kept.summary, kept.first_job_id) == (SSH.where, SSH.summary, first)
    assert histories(store)["w-1"] == [second]


def test_a_full_series_takes_no_further_condition_but_updates_its_own(store, start, monkeypatch):
    monkeypatch.setattr(judgements, "MAX_CONDITIONS", 1)
    finish(store, start(), outcome_of("c-1"))
    judgements.judge_condition(store, "a", "", SSH, {"verdict": "benign"})
    other = SSH._replace(key="w-2")
    assert refusal(judgements.judge_condition, store, "a", "", other, {}) == "too_many_conditions"
    assert judgements.judge_condition(store, "a", "", SSH, {"verdict": "malicious"}).verdict == "malicious"
    judgements.forget(store, "a", "", "w-1")
    assert judgements.judge_condition(store, "a", "", other, {}).key == "w-2"


def test_each_verdict_records_how_many_jobs_were_counted(store, start):
    for marks, expected in (
        ({"verdict": "benign"}, 1),
        ({"name": "Web"}, 1),
        ({"verdict": "benign"}, 3),
        ({"verdict": None}, None),
    ):
        finish(store, start(), outcome_of("c-1"))
        assert judgements.mark(store, "a", "", "c-1", marks).judged_after == expected


@pytest.mark.parametrize("moment", ["before the job makes its update", "just before it commits"])
def test_a_commit_undoes_nothing_that_was_asked_while_its_job_ran(store, start, moment):
    keys = ("c-1", "c-2", "n-1", "w-1", "w-2")
    finish(store, start(), outcome_of("c-1", "c-2", "n-1"))
    for condition in (SSH, SSH._replace(key="w-2")):
        judgements.judge_condition(store, "a", "", condition, {"verdict": "malicious", "name": "Old"})
    judgements.mark(store, "a", "", "c-1", {"verdict": "malicious"})
    claim = start()
    update = series_update(store, claim, outcome_of(*keys))
    for key in ("c-1", "n-1", "w-1", "w-2"):
        judgements.forget(store, "a", "", key)
    judgements.judge_condition(store, "a", "", SSH, {"verdict": "benign"})
    judgements.mark(store, "a", "", "c-2", {"verdict": "suspicious"})
    if moment == "before the job makes its update":
        update = series_update(store, claim, outcome_of(*keys))
    assert units.succeed(store, claim, None, update)
    marks = {key: (group.verdict, group.name, len(group.history)) for key, group in remembered(store).items()}
    assert marks == {"c-2": ("suspicious", None, 2), "w-1": ("benign", None, 0)}

    later = finish(store, start(), outcome_of("c-1", "w-2"))
    anew = remembered(store)["c-1"]
    assert (anew.verdict, anew.first_job_id, histories(store)["c-1"]) == (None, later, [later])
    assert "w-2" not in remembered(store)


def test_a_job_commits_although_all_its_groups_were_forgotten(store, start):
    finish(store, start(), outcome_of("c-1"))
    claim = start()
    judgements.forget(store, "a", "", "c-1")
    assert refusal(judgements.forget, store, "a", "", "c-1") == "cluster_not_found"
    finish(store, claim, outcome_of("c-1"))
    assert (series.get(store, "a", "").nights, remembered(store)) == (2, {})


def test_a_repeat_takes_the_earlier_jobs_place_and_ages_nothing(store, start):
    first = finish(store, start(), outcome_of("c-1", "n-1"))
    earlier = finish(store, start(), outcome_of("c-1", "n-2", "n-3"))
    third = finish(store, start(), outcome_of("c-1", "n-2", "n-3"))
    for _ in range(4):
        outcome = outcome_of("c-1", "n-2", repeats=earlier)
        repeat = finish(store, start(), outcome)
        place = outcome.result.series
        assert (place.job_ids, place.repeats, place.compared) == ([first, third, repeat], earlier, COMPARED)
        assert [seen.job_id for seen in outcome.result.recurring[0].history] == [third, repeat]
        found = series.get(store, "a", "")
        assert (found.nights, found.job_ids) == (3, place.job_ids)
        assert histories(store) == {
            "c-1": [first, third, repeat],
            "n-1": [first],
            "n-2": [third, repeat],
            "n-3": [third, repeat],
        }
        earlier = repeat
    finish(store, start(), outcome_of("c-1"))
    assert set(remembered(store)) == {"c-1", "n-2", "n-3"}


@pytest.mark.parametrize("frozen", FROZEN[:2], ids=lambda path: path.name)
def test_a_release_migrates_with_its_keys_names_notes_and_verdicts(frozen, tmp_path, database_url):
    unpack(frozen, tmp_path)
    before = []
    if frozen.name != "version-1":  # which had no series
        sqlite = sa.create_engine(f"sqlite:///{tmp_path / 'shark.db'}")
        with sqlite.begin() as connection:
            connection.exec_driver_sql("UPDATE series_groups SET name = 'Näme ' || key, note = 'On ' || key")
            before = connection.exec_driver_sql("SELECT key, name, note, verdict FROM series_groups").all()
        sqlite.dispose()
        assert "malicious" in [row.verdict for row in before]
    if database_url:
        move_to_postgresql(tmp_path, database_url)
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        migrations.upgrade(store.db)
        job = jobs.get(store, expected_of(frozen)["job"])
        assert (job.status, job.recurring, job.silences) == ("succeeded", None, None)
        rows, _ = series.page(store, cursor=None, limit=10, owner=OWNER)
        groups = [group for row in rows for group in series.groups(store, row)]
        assert {(one.key, one.name, one.note, one.verdict) for one in groups} == set(map(tuple, before))
        assert all(group.where is None and group.judged_after is None for group in groups)
        for row in rows:
            assert row.forgotten == {}
            judged = judgements.judge_condition(store, row.name, OWNER, SSH, {"verdict": "benign"})
            assert (judged.judged_after, judged.first_job_id) == (row.nights, row.job_ids[-1])
