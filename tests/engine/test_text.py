"""Text and lists as features of a job."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.synthetic import gaussian_clusters
from shark_engine import Model
from shark_engine.columns.roles import resolve_columns
from shark_engine.explain.explanation import explain
from shark_engine.features.phrases import describe
from shark_engine.job.run import cluster
from shark_engine.results.export import LabelOptions, write_labels
from shark_engine.spec import Spec
from shark_engine.tables import from_frame, read_table
from tests.following import after

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


FAILED = "Failed password for <*> from <*>"


def word(letters="abcdefghijklmnopqrstuvwxyz", size=7):
    return "".join(RNG.choice(list(letters), size))


def logins(rows=300):
    messages = [
        f"Failed password for user{row} from 10.0.{row % 200}.1"
        if row % 3
        else f"Disk quota of {row} MB exceeded"
        for row in range(rows)
    ]
    sizes = np.where(np.arange(rows) % 3, 10, 500) + RNG.integers(5, size=rows)
    return pl.DataFrame({"message": messages, "size": sizes})


def run(frame, **spec):
    return cluster(from_frame(pl.DataFrame(frame)), Spec(**{"k": 2} | spec))


@pytest.mark.parametrize(
    ("name", "pattern", "kind", "role"),
    [
        ("x", "{}.example.org", "text", "feature"),
        ("x", "https://example.org/{}?a=1", "text", "feature"),
        ("x", "C:\\Users\\{}\\run.exe", "text", "feature"),
        ("x", "/var/lib/{}", "text", "feature"),
        ("x", "ls -la {}", "text", "feature"),
        ("x", "curl/8.1 {}", "text", "feature"),
        ("x", "2024-01-02 10:00:00 user {} left", "text", "feature"),
        ("x", "[INFO] user {} left [main]", "text", "feature"),
        ("x", "[error] no file {}, giving up [client 7]", "text", "feature"),
        ("x", '["a[0]", "b[1]", "{}"]', "list", "feature"),
        ("x", "接続に失敗しました{}", "text", "feature"),
        ("x", '["open", "read", "{}"]', "list", "feature"),
        ("cmdline", "{}", "text", "feature"),
        ("hostname", "{}.corp.example.org", "identifier", "id"),
        ("x", "{}@example.org", "identifier", "id"),
        ("x", "[{0}, {0}x]", "list", "ignored"),
    ],
)
def test_which_columns_are_text(name, pattern, kind, role):
    frame = pl.DataFrame({name: [pattern.format(word()) for _ in range(100)], "size": RNG.normal(size=100)})
    column = resolve_columns(from_frame(frame), Spec()).columns[0]
    assert (column.kind, column.role) == (kind, role)


def test_text_that_only_repeats_the_other_columns_is_left_out():
    frame = pl.DataFrame(
        {"action": RNG.choice(["allow", "deny"], 200), "bytes": RNG.integers(9999, size=200)}
    )
    raw = [
        f"Jan {n % 28 + 1} 10:00:{n % 60:02} fw action={a} bytes={b}" for n, (a, b) in enumerate(frame.rows())
    ]
    note = [f"{line} because of {word()}" for line in raw]
    columns = resolve_columns(from_frame(frame.with_columns(original=pl.Series(raw))), Spec()).columns
    assert (columns[2].role, columns[2].reason) == ("ignored", "It only repeats the other columns.")
    assert (
        "original" in resolve_columns(from_frame(frame.with_columns(original=pl.Series(note))), Spec()).uses
    )


def test_a_message_is_one_feature_and_is_told_by_its_template(tmp_path):
    outcome = run(frame := logins())
    failed = outcome.result.clusters[0]
    assert [(one.name, one.transform) for one in outcome.result.features if one.name != "size"] == [
        ("message", "text")
    ]
    assert f"message is like “{FAILED}” in 100% against 0%" in failed.summary
    assert {"failed", "password"} <= set(next(one for one in failed.defining if one.name == "message").tokens)
    assert failed.center["message"] in frame["message"].filter(frame["size"] < 100)
    assert (failed.context[0].name, failed.context[0].top[0].value) == ("message.template", FAILED)
    assert list(failed.examples[0].values) == ["message", "size"]
    for asked, names in (("*", ["message", "size"]), ("message.template", ["message.template"])):
        sent = b"".join(write_labels(outcome.job_labels(), LabelOptions(columns=[asked])))
        assert list(json.loads(sent)[0]["values"]) == names

    outcome.save(tmp_path)
    model = Model.load(tmp_path / "model.json")
    assert model.predict(frame).labels["cluster", "distance"].equals(outcome.labels["cluster", "distance"])
    later = model.predict(
        pl.DataFrame({"message": ["Failed password for x9 from 1.1.1.1"], "size": 9})
    ).labels
    assert (later["cluster"][0], later["values"][0]) == (0, {"message.template": FAILED})
    row = model.columns_of(model.read(frame[1])).frame
    assert {change.name for change in explain(model, row, 1).counterfactual.changes} <= {"size"}
    again = after(tmp_path, pl.DataFrame(logins(240)), k=2)
    assert again.result.clusters[0].key == failed.key


def test_templates_filter_and_group():
    frame = logins().with_columns(host=pl.Series(RNG.choice([f"h{n}" for n in range(9)], 300)))
    assert sum(one.size for one in run(frame, where={"message.template": FAILED}).result.clusters) == 200
    by_template = run(frame, group_by=["message.template"])
    assert FAILED in by_template.labels["id"]
    assert by_template.model.predict(frame[1:3]).labels["id"].to_list() == [FAILED]
    by_host = run(frame, group_by=["host"])
    assert by_host.kept.table.collect()["message.template.distinct"].to_list() == [2] * 9
    assert by_host.model.predict(frame).labels["distance"].equals(by_host.labels["distance"])


@pytest.mark.parametrize("algorithm", ["shark", "shark_local"])
def test_rows_without_the_text_are_placed_by_their_other_columns(algorithm):
    outcome = run(frame := logins(), algorithm=algorithm)
    labels, warnings = outcome.model.predict(frame.drop("message"))
    assert labels["cluster"].equals(outcome.labels["cluster"])
    assert ([(one.code, one.column) for one in warnings], labels["novel"].any()) == (
        [("absent_column", "message")],
        False,
    )


@pytest.mark.parametrize("missing", ["drop", "error"])
def test_missing_text_is_empty_text(missing):
    frame = logins()
    frame[0, "message"] = None
    assert run(frame, missing=missing).labels["cluster"].null_count() == 0


def test_domains_are_told_by_their_shape_and_stay_the_rows_ids():
    plain = [f"{word('aeiolnst', 3)}{word('aeiolnst', 4)}.com" for _ in range(200)]
    tunnel = [f"{word('0123456789abcdefghijklmnopqrstuvwxyz', 40)}.t.example.org" for _ in range(100)]
    outcome = run({"query": plain + tunnel})
    assert outcome.result.clusters[1].summary.startswith("query holds long, high-entropy")
    assert outcome.result.clusters[1].summary.endswith("names under t.example.org")
    assert outcome.labels["id"].to_list() == plain + tunnel


@pytest.mark.parametrize("spelt", [False, True])
def test_lists_of_the_same_items_differ_by_their_order(spelt):
    steps = ["open", "read", "send", "close"]
    calls = [(steps if row < 120 else steps[::-1]) * 3 + [f"extra{row}"] for row in range(200)]
    outcome = run({"calls": list(map(json.dumps, calls)) if spelt else calls})
    assert outcome.labels["cluster"].to_list() == [0] * 120 + [1] * 80
    assert "open → read" in outcome.result.clusters[0].defining[0].tokens
    assert outcome.model.predict(pl.DataFrame({"calls": [steps[::-1] * 3]})).labels["cluster"][0] == 1


def test_random_words_fade():
    x, truth = gaussian_clusters(1500, 8, 4, 2)
    vocabulary = [word() for _ in range(500)]
    noisy = pl.DataFrame(x).with_columns(note=pl.Series([" ".join(RNG.choice(vocabulary, 6)) for _ in x]))
    plain, noted = run(pl.DataFrame(x), k=4), run(noisy, k=4)
    scores = [adjusted_rand_score(truth, one.labels["cluster"]) for one in (plain, noted)]
    assert scores[1] >= scores[0] - 0.02
    assert next(one for one in noted.result.features if one.name == "note").relevance < 0.05


def test_huge_cells_and_any_script_work():
    frame = logins()
    frame[0, "message"], frame[1, "message"] = "a b " * 1_000_000, "🦈 \x00\x1b[2J \u202eשלום 𝕏"
    result = run(frame).result
    assert [(one.column, one.count) for one in result.warnings if one.code == "text_cut"] == [("message", 1)]
    assert len(result.model_dump_json()) < 50_000


def test_an_encoded_command_is_among_the_most_anomalous(data_folder):
    table = read_table(data_folder / "events/processes_on_host.csv")
    outcome = cluster(table, Spec(k=8))
    assert "CommandLine" in [one.name for one in outcome.result.features]
    encoded = table.frame["CommandLine"].str.contains(r"(?i)powershell.* -enc")
    assert outcome.labels["anomaly"].filter(encoded).min() >= 0.9
    assert ".exe" in " ".join(one.summary for one in outcome.result.clusters)


def test_events_without_the_text_are_still_grouped():
    frame = logins().with_columns(host=pl.Series([f"h{row % 9}" for row in range(300)]))
    outcome = run(frame, group_by=["host"])
    labels, warnings = outcome.model.predict(frame.drop("message"))
    assert labels["id"].equals(outcome.labels["id"])
    assert [one.column for one in warnings if one.code == "absent_column"] == ["message"]


def test_huge_lists_are_cut_with_a_warning():
    calls = [["open", "read"] * 3000, ["x" * 5000], [], None, *[["open", "close"], ["read", "send"]] * 20]
    warnings = run({"calls": calls}).result.warnings
    assert [(one.column, one.count) for one in warnings if one.code == "text_cut"] == [("calls", 2)]


def described(here, there):
    cells = pl.Series(here + there)
    return describe(cells, None, np.arange(len(cells)) < len(here), np.ones(len(cells)))


def test_empty_text_is_not_called_varied():
    there = [""] * 70 + [f"alert {word()}" for _ in range(30)]
    assert described([""] * 50, there).description == "is empty in 100% against 70%"


def test_tokens_are_whole_words_that_say_something():
    here = [f"exited with /wp-admin/{word()}" for _ in range(50)]
    assert described(here, [word(size=30) for _ in range(50)]).tokens == ["exited", "wp-admin"]
