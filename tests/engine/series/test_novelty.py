import numpy as np
import polars as pl
import pytest

from benchmarks.in_process import Nights
from benchmarks.novelty import cases, trial
from shark_engine.series.distant.wording import _clause
from shark_engine.series.past import Past
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from tests.samples import night


def results(frames, **fields):
    nights = Nights(**fields)
    return [nights.run(from_frame(frame)).result for frame in frames]


def sizes(found):
    return [[one.size for one in result.novelties] for result in found]


def test_a_small_new_group_is_explained_and_outranks_a_lone_oddity():
    tonight = night(2, tool=12)
    tonight[0, "bytes"] = 10**13
    first, second, third = results([night(0), night(1), tonight])
    assert sizes([first, second, third]) == [[], [], [12, 1]]
    tool = third.novelties[0]
    assert tool.summary.startswith("First sighting of src_ip 10.0.3.7 and dst_port 1177")
    assert (tool.context[0].top[0].value, tool.first_seen.day) == ("10.0.3.7", 7)
    assert tool.examples[0].values["dst_port"] == 1177
    assert (tool.rule.precision, tool.rule.recall) == (1, 1)


def test_keys_and_k_stay_and_a_weekly_job_returns():
    found = results(night(day, backup=80 * (day % 4 == 0)) for day in range(5))
    keys = [{one.center["dst_port"]: one.key for one in result.clusters} for result in found]
    assert keys[1] == keys[2] == keys[3] != keys[0] == keys[4]
    assert [change.after for change in found[4].changes.returned] == [[keys[0]["445"]]]
    assert not found[4].changes.new and not any(sizes(found))


@pytest.mark.slow
@pytest.mark.parametrize(
    "restless",
    [
        lambda day, rng, n: [f"build-{day}"] * n,
        lambda day, rng, n: [f"s{day}-{one}" for one in rng.integers(20, size=n)],
        lambda day, rng, n: np.where(rng.random(n) < 0.3, rng.integers(2000, 60_000, n).astype(str), "none"),
        lambda day, rng, n: [f"user {''.join(rng.choice(list('abcdefgh'), 7))} logged in" for _ in range(n)],
        lambda day, rng, n: 1000 * day + rng.random(n),
    ],
)
def test_a_column_that_always_brings_unseen_values_makes_no_row_novel(restless):
    def frame(day):
        rows = night(day, tool=15 * (day == 3))
        return rows.with_columns(pl.Series("tag", restless(day, np.random.default_rng(day), rows.height)))

    assert sizes(results(map(frame, range(4)), k=3)) == [[], [], [], [15]]


def test_columns_may_come_and_go_and_a_constant_one_may_change():
    extra = pl.when(pl.col("proto") == "tcp").then(pl.lit("a")).otherwise(pl.lit("b"))
    frames = [night(0, backup=60), night(1).with_columns(zone=extra), night(2).drop("duration")]
    frames += [night(3, backup=60).with_columns(zone=extra, action=pl.lit("allow"))]
    frames += [night(4).with_columns(action=pl.Series(["deny"] * 6 + ["allow"] * 594))]
    found = results(frames, k=3)
    assert sizes(found) == [[], [], [], [], [6]]
    assert (
        found[4].novelties[0].summary
        == "First sighting of action deny; src_ip is 10.0.0.7 and dst_port is 443."
    )


@pytest.mark.slow
def test_what_is_bad_never_fades_and_what_is_not_seen_is_forgotten():
    nights = Nights()
    nights.past = Past(jobs_kept=2)

    def run(day, **counts):
        return nights.run(from_frame(night(day, **counts)))

    run(0, backup=80)
    backup = next(key for key, one in nights.past.groups.items() if "445" in one.summary)
    nights.judge(backup, "suspicious")
    for day, count in enumerate((0, 0, 0, 3, 3, 90), 1):
        outcome = run(day, backup=count)
        assert [(one.key, one.size) for one in outcome.result.novelties] == [(backup, count)] * bool(count)
        assert outcome.labels["verdict"].to_list() == [None] * 600 + ["suspicious"] * count
    found = [run(day, tool=count).result for day, count in enumerate((20, 20, 0, 0, 20), 7)]
    assert sizes(found) == [[20], [], [], [], [20]]


def test_a_new_kind_of_group_is_novel_in_a_grouped_job():
    def frame(day, scanned=0):
        rng, rows = np.random.default_rng(day), night(day)
        rows = rows.with_columns(
            src_ip=pl.Series([f"10.1.{port % 7}.{rng.integers(20)}" for port in rows["dst_port"]])
        )
        scan = night(day, web=0, dns=0, ssh=0, tool=scanned).with_columns(dst_port=pl.int_range(pl.len()))
        return pl.concat([rows, scan]) if scanned else rows

    found = results([frame(0), frame(1), frame(2, 500)], group_by=["src_ip"])
    assert sizes(found) == [[], [], [1]]
    assert found[2].novelties[0].examples[0].id == "10.0.3.7"


def test_predict_tells_a_surprising_level_from_a_usual_unseen_one():
    def scans(seed):
        rows = night(seed, tool=300)
        ports = np.random.default_rng(seed).integers(2000, 30_000, 900)
        return rows.with_columns(
            dst_port=pl.when(pl.col("dst_port") == 1177).then(ports).otherwise("dst_port")
        )

    model, later = Nights(k=4).run(from_frame(scans(0))).model, scans(1)
    later[0, "dst_port"] = 8443
    labels = model.predict(later).labels
    assert labels["novel"].mean() > 0.3 and labels["unusual"].mean() < 0.01
    assert labels["unusual"][0]


@pytest.mark.slow
def test_a_remote_access_tool_is_found_on_an_exposed_server_and_named_the_next_night(data_folder):
    found = trial(next(cases()))
    assert found["Rank"] <= 3 and found["In it"] >= 20 and found["Named next night"] >= 20
    assert found["Others in it"] + found["Others named"] <= 2
    assert found["Most of a night's other rows novel"] <= 0.01


def test_a_column_may_have_any_name():
    names = {"dst_port": "^port.*$", "bytes": "key", "duration": "total", "proto": "a:b"}
    frames = (night(day, tool=12 * day).rename(names) for day in range(2))
    assert sizes(results(frames, k=3)) == [[], [12]]


class Judged(Nights):
    def on(self, frame):
        return self.run(from_frame(frame))

    def reported(self, frame):
        return [(one.verdict, one.size) for one in self.on(frame).result.novelties]

    def judge_cluster(self, outcome, row, verdict):
        self.judge(outcome.result.clusters[outcome.labels["cluster"][row]].key, verdict)


def on_port(frame, port, last):
    is_last = pl.int_range(pl.len()) >= frame.height - last
    return frame.with_columns(dst_port=pl.when(is_last).then(port).otherwise("dst_port"))


def test_a_benign_novelty_does_not_hide_a_group_that_resembles_it():
    nights = Judged(k=3)
    nights.on(night(0))
    nights.judge(nights.on(night(1, backup=12)).result.novelties[0].key, "benign")
    outcome = nights.on(on_port(night(2, backup=22), 4444, 10))
    assert [one.size for one in outcome.result.novelties] == [10]
    assert outcome.labels["verdict"].to_list()[600:] == ["benign"] * 12 + [None] * 10


@pytest.mark.parametrize("count", [5, 80])
def test_a_benign_cluster_is_not_new_after_a_long_absence(count):
    nights = Judged()
    nights.past = Past(jobs_kept=2)
    nights.judge_cluster(nights.on(night(0, backup=80)), 600, "benign")
    for day in (1, 2, 3):
        nights.on(night(day))
    outcome = nights.on(night(4, backup=count))
    assert not outcome.result.novelties
    assert outcome.labels["verdict"].to_list() == [None] * 600 + ["benign"] * count


def test_a_malicious_novelty_keeps_its_rows_within_a_suspicious_cluster():
    nights = Judged(k=3)
    nights.on(night(0))
    outcome = nights.on(night(1, tool=20))
    nights.judge(outcome.result.novelties[0].key, "malicious")
    nights.judge_cluster(outcome, 600, "suspicious")
    assert nights.on(night(2, tool=20)).labels["verdict"].to_list()[600:] == ["malicious"] * 20


def test_both_parts_of_a_malicious_cluster_stay_reported_after_it_splits():
    nights = Judged(k=2)
    first = nights.on(night(0, ssh=0, backup=100))
    nights.judge_cluster(first, 0, "malicious")
    expected = (first.labels["cluster"] == first.labels["cluster"][0]).sum()
    assert expected > 300
    nights.spec = Spec(k=3)
    for day in (1, 2, 3):
        assert nights.reported(night(day, ssh=0, backup=100)) == [("malicious", expected)]


def test_a_night_without_the_telling_column_does_not_widen_a_verdict():
    nights = Judged(k=3)
    nights.on(night(0))
    nights.judge(nights.on(on_port(night(1), 4444, 15)).result.novelties[0].key, "malicious")
    blind = nights.on(night(2).drop("dst_port")).result
    assert "'dst_port'" in next(one.message for one in blind.warnings if one.code == "verdict_uncertain")
    assert nights.reported(night(3)) == []
    again = nights.on(on_port(night(4), 4444, 7)).result
    assert [(one.size, one.summary) for one in again.novelties] == [
        (7, "Another sighting of dst_port 4444; src_ip is 10.0.2.7 and proto is tcp.")
    ]
    assert not again.warnings


def test_a_night_of_another_log_gets_no_verdict_and_the_keys_return_after_it():
    nights = Judged(k=3)
    nights.on(night(0))
    before = nights.on(night(1, tool=12)).result
    nights.judge(before.novelties[0].key, "malicious")
    other = nights.on(night(2).rename(lambda name: f"other_{name}")).result
    assert not other.novelties
    assert [one.code for one in other.warnings] == [
        "not_tracked",
        "few_columns_compared",
        "verdict_uncertain",
    ]
    after = nights.on(night(3, tool=12)).result
    assert [one.key for one in after.clusters] == [one.key for one in before.clusters]
    assert len(after.changes.returned) == len(after.changes.gone) == 3
    assert [(one.verdict, one.size) for one in after.novelties] == [("malicious", 12)]
    tonight = night(4)
    tonight[list(range(10)), "bytes"] = 10**13
    assert nights.reported(tonight) == [(None, 10)]


def test_a_summary_holds_a_level_against_another():
    here, there = pl.Series(["shutdown"] * 5), pl.Series(["shutdown"] * 3 + ["timeout"] * 2)
    assert _clause("reason", here, there, there) == "reason is shutdown (timeout in the nearest ones)"
