"""Jobs that filter their rows, or roll them up."""

import numpy as np
import polars as pl
import pytest

from shark_engine import InputError, Model
from shark_engine.explain.explanation import explain
from shark_engine.job.prepare import prepare
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import from_frame, read_table
from tests.following import after


def flows(seed=0):
    """Thirty hosts that browse, and ten that call one port every minute."""
    rng = np.random.default_rng(seed)
    hosts = np.repeat(np.arange(40), 30)
    calls = hosts >= 30
    columns = {
        "ts": 1_700_000_000 + np.where(calls, 60 * (np.arange(1200) % 30), rng.uniform(0, 7200, 1200)),
        "src_ip": [f"10.0.0.{host}" for host in hosts],
        "dst_port": np.where(calls, 8443, rng.choice([80, 443], 1200)),
        "bytes": np.where(calls, 100, 9000) + rng.integers(50, size=1200),
        "label": np.where(calls, "bot", "person"),
    }
    return pl.DataFrame(columns)[rng.permutation(1200)]


def run(frame, **spec):
    return cluster(from_frame(frame), Spec(**{"k": 2} | spec))


def test_filtered_rows_keep_their_places_and_the_rest_cluster_as_if_sent_alone():
    frame = flows()
    spec = {"where": {"bytes": {"gt": 1000}}, "exclude": [{"src_ip": {"network": "10.0.0.0/29"}}]}
    kept = (frame["bytes"] > 1000) & (frame["src_ip"].str.extract(r"(\d+)$").cast(int) > 7)
    outcome, alone = run(frame, **spec), run(frame.filter(kept))
    assert outcome.labels["cluster"].is_not_null().equals(kept, check_names=False)
    assert outcome.labels.filter(kept).drop("row").equals(alone.labels.drop("row"))
    for ours, theirs in zip(outcome.result.clusters, alone.result.clusters, strict=True):
        assert (ours.context, ours.first_seen, ours.classes) == (
            theirs.context,
            theirs.first_seen,
            theirs.classes,
        )
        assert ours.examples[0].values == frame.row(ours.examples[0].row, named=True)
    assert outcome.model.predict(frame).labels["cluster"].equals(outcome.labels["cluster"])


def test_roles_and_types_are_found_after_filtering():
    columns = {"kind": ["a", "b"] * 30, "x": ["1", "p", "9", "q"] * 15, "only_b": [None, 1, None, 2] * 15}
    result = run(pl.DataFrame(columns), where={"kind": "a"}).result
    assert [column.kind for column in result.columns] == ["constant", "number", "empty"]


def test_a_filter_reads_dates_in_the_order_that_their_column_shows():
    columns = {"when": [f"{day:02}/03/2024 10:00" for day in range(1, 21)], "x": range(0, 40, 2)}
    outcome = run(pl.DataFrame(columns), where={"when": {"lt": "2024-03-06T00:00:00Z"}})
    assert outcome.labels["cluster"].is_not_null().arg_true().to_list() == [0, 1, 2, 3, 4]
    assert [one.code for one in outcome.result.warnings] == ["time_zone_assumed", "rows_filtered"]


def test_a_missing_cell_is_named_by_its_place_in_the_input():
    with pytest.raises(InputError) as raised:
        run(
            pl.DataFrame({"x": [None, 1, 2, None], "y": [0, 1, 2, 3]}),
            where={"y": {"gt": 0}},
            missing="error",
        )
    assert raised.value.row == 3


def test_a_grouped_job_derives_its_columns_and_takes_raw_events(tmp_path):
    outcome = run(frame := flows(), group_by=["src_ip"])
    result = outcome.result
    assert (result.rows, result.events, result.metrics.ari) == (40, 1200, 1)
    assert {feature.name for feature in result.features} == {
        *("span_seconds", "gap_seconds", "regularity", "bytes.sum", "bytes.median"),
        *("dst_port.distinct", "dst_port.top"),
    }
    bots = result.clusters[1]
    assert (bots.center["regularity"], bots.center["dst_port.top"], sum(bots.timeline)) == (1, "8443", 300)
    assert (bots.context[0].name, bots.context[0].distinct) == ("src_ip", 10)

    outcome.save(tmp_path)
    model = Model.load(tmp_path / "model.json")
    again = model.predict(frame.drop("label")).labels
    assert again["id", "cluster"].equals(outcome.labels["id", "cluster"])
    assert again["values"][0] == {"src_ip": frame["src_ip"][0], "events": 30}
    one_bot = model.columns_of(model.read(frame.filter(src_ip="10.0.0.35"))).frame
    assert explain(model, one_bot).cluster == 1
    assert model.predict(outcome.kept.table.collect()).labels["cluster"].equals(outcome.labels["cluster"])
    later = after(tmp_path, flows(1), k=2, group_by=["src_ip"])
    assert [one.key for one in later.result.clusters] == [one.key for one in result.clusters]


def test_a_grouped_model_reads_a_file_as_its_job_did(tmp_path):
    users, flags = ["007", "7", "ann", "bob"] * 300, ["T", "T", "F"] * 400
    flows().with_columns(
        user=pl.Series(users), ok=pl.Series(flags), up=pl.Series(flags[::-1]), events=1
    ).write_csv(path := tmp_path / "flows.csv")
    spec = Spec(k=2, group_by=["user", "src_ip"], where={"ok": True, "events": {"gt": 2}})
    outcome = cluster(read_table(path), spec)
    labels, warnings = outcome.model.predict(path)
    assert labels["id", "cluster", "distance"].equals(outcome.labels["id", "cluster", "distance"])
    assert (warnings[0].code, warnings[0].count) == ("rows_filtered", 400)


def test_derived_columns_can_be_named_wherever_a_column_can():
    where = {"dst_port": {"not_in": [80]}, "events": {"gte": 12}}
    outcome = run(
        flows(), group_by=["src_ip"], where=where, features=["bytes", "events"], ignore=["bytes.sum"]
    )
    groups = outcome.kept.table.collect()
    assert groups["events"].sum() == (flows()["dst_port"] != 80).sum()
    assert outcome.labels["cluster"].is_null().equals(groups["events"] < 12, check_names=False)
    assert (groups["events"] < 12).any()
    assert {feature.name for feature in outcome.result.features} == {"bytes.median", "events"}


def test_a_window_alone_makes_a_row_of_each_span_of_time():
    outcome = run(flows(), window="10m")
    assert outcome.labels["id"].sort()[:2].to_list() == ["2023-11-14T22:10:00Z", "2023-11-14T22:20:00Z"]


def test_dozens_of_sums_that_grow_together_count_as_about_one():
    rng = np.random.default_rng(0)
    hosts = np.repeat(np.arange(200), rng.integers(10, 200, 200))
    columns = {f"size_{n}": rng.uniform(size=len(hosts)) for n in range(6)}
    table = from_frame(
        pl.DataFrame({"host": hosts, "ts": 1.7e9 + rng.uniform(0, 1e5, len(hosts)), **columns})
    )
    view = prepare(table, spec := Spec(k=2, group_by=["host"])).view(spec)
    votes = dict(zip([encoder.name for encoder in view.encoders], view.matrix.votes, strict=True))
    assert sum(vote for name, vote in votes.items() if name.endswith(".sum")) < 1 < 2 * votes["regularity"]


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        ({"where": {"byts": 1}}, "unknown_column", "Did you mean 'bytes'"),
        ({"exclude": {"bytes": {"gtee": 1}}}, "invalid_condition", "Did you mean 'gte'"),
        ({"where": {"src_ip": {"network": "10.0.0.0/33"}}}, "invalid_condition", "10.0.0.0/33"),
        ({"where": {"bytes": -1}}, "no_rows_match", "none of the 1,200 rows"),
        ({"group_by": ["src"]}, "unknown_column", "Did you mean 'src_ip'"),
        ({"group_by": ["src_ip"], "ignore": ["bytes.summ"]}, "unknown_column", "Did you mean 'bytes.sum'"),
        ({"group_by": ["src_ip"], "where": {"events": 1}}, "no_rows_match", "none of the 40 groups"),
        (
            {"group_by": ["src_ip"], "exclude": {"events": 1, "bytes": 2}},
            "invalid_condition",
            "ties 'events'",
        ),
        ({"window": "5 parsecs"}, "invalid_window", "5 parsecs"),
        ({"window": "1h", "numeric": ["ts"]}, "no_time", "`window` needs"),
        ({"window": "1w"}, "too_few_rows", "only 1 group"),
        ({"time_column": "src_ip"}, "no_time", "holds no time"),
    ],
)
def test_a_fault_is_named(spec, code, words):
    with pytest.raises(InputError) as raised:
        run(flows(), **spec)
    assert (raised.value.code, words in raised.value.detail) == (code, True), raised.value.detail


def test_a_port_scanner_is_among_the_most_anomalous_pairs(data_folder):
    table = read_table(data_folder / "events/ctu_normal40_mixed.conn.log")
    labels = cluster(table, Spec(group_by=["id.orig_h", "id.resp_h"])).labels
    assert labels.top_k(10, by="anomaly")["id"].str.starts_with("104.156.155.13 ").any()


@pytest.mark.slow
def test_alerts_are_clustered_by_their_own_fields(data_folder):
    table = read_table(data_folder / "logs/suricata_eve.json")
    result = cluster(table, Spec(k=4, where={"event_type": "alert"})).result
    names = [feature.name for feature in result.features]
    assert "alert.signature_id" in names
    assert not [name for name in names if name.startswith("dns.")]
    assert sum(one.size for one in result.clusters) == 236
