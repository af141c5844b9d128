"""Columns of vectors as features of a job."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.vectors import Case, beside_noise, unit_vectors
from shark_engine import Model
from shark_engine.columns.roles import resolve_columns
from shark_engine.errors import InputError
from shark_engine.explain.explanation import explain
from shark_engine.job.limits import memory_ceiling, memory_needed
from shark_engine.job.run import cluster
from shark_engine.series.memory import Memory
from shark_engine.spec import Spec
from shark_engine.tables import from_frame, read_table
from tests.following import after


def easy(rows=120, length=24, k=3, seed=0):
    return unit_vectors(Case(rows, length, k, 16), np.random.default_rng(seed))


def run(frame, **spec):
    return cluster(from_frame(pl.DataFrame(frame)), Spec(**{"k": 3} | spec))


def agreement(outcome, truth):
    return adjusted_rand_score(truth, outcome.labels["cluster"])


def kind_of(cells, name="x", **spec):
    table = from_frame(pl.DataFrame({name: cells, "size": np.arange(len(cells)) % 7 / 2}))
    return resolve_columns(table, Spec(**spec)).columns[0].kind


def message_of(outcome, code):
    (message,) = [one.message for one in outcome.result.warnings if one.code == code]
    return message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "seed"),
    [
        (Case(150, 64, 3, 10), 0),
        (Case(900, 100, 12, 9), 1),
        (Case(400, 384, 5, 14, 0.7), 2),
        (Case(300, 768, 3, 7), 3),
        (Case(300, 1536, 4, 9), 4),
    ],
)
def test_unit_vectors_beside_noise_are_clustered_as_well_as_by_kmeans_alone(case, seed):
    rng = np.random.default_rng(seed)
    vectors, truth = unit_vectors(case, rng)
    outcome = run(beside_noise(vectors, rng), k=case.k)
    theirs = KMeans(case.k, n_init=10, random_state=seed).fit_predict(vectors)
    assert agreement(outcome, truth) >= adjusted_rand_score(truth, theirs)
    assert [one.transform for one in outcome.result.features if one.name == "embedding"] == ["vector"]
    assert all(one.summary.startswith("embedding about [") for one in outcome.result.clusters)


@pytest.mark.parametrize(("length", "k"), [(3, 3), (64, 4), (512, 7)])
def test_k_is_found(length, k):
    rng = np.random.default_rng(length)
    truth = rng.integers(k, size=400)
    vectors = 10 * np.eye(length)[truth] + rng.normal(size=(400, length))
    assert run({"v": vectors, "noise": rng.normal(size=400)}, k="auto").result.k == k


@pytest.mark.parametrize(
    ("rows", "length", "decay"), [(300, 12, 0), (300, 64, 0), (200, 768, 0), (600, 128, 0.7)]
)
def test_a_vector_of_noise_fades(rows, length, decay):
    rng = np.random.default_rng(length)
    noise, _ = unit_vectors(Case(rows, length, 1, 0, decay), rng)
    truth = rng.integers(3, size=rows)
    frame = {
        "v": noise,
        "a": 8 * truth + rng.normal(size=rows),
        "b": 8 * (truth == 1) + rng.normal(size=rows),
    }
    outcome = run(frame)
    assert agreement(outcome, truth) > 0.98
    assert outcome.result.features[-1].name == "v"


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: json.dumps(v.tolist()),
        lambda v: json.dumps(v.tolist(), separators=(",", ":")),
        str,
        repr,
        lambda v: repr(v.astype(np.float32)),
        lambda v: str(list(v)),
        lambda v: str(v[None]),
        lambda v: str(tuple(v.tolist())),
        lambda v: "{" + ",".join(f"{x:.8E}" for x in v) + "}",
        lambda v: ",".join(map(str, v)),
        lambda v: " ".join(map(str, v)),
    ],
)
def test_spellings_in_csv(tmp_path, spell):
    vectors, _ = easy(40)
    pd.DataFrame({"v": map(spell, vectors), "size": np.arange(40) % 5}).to_csv(tmp_path / "t", index=False)
    roles = resolve_columns(read_table(tmp_path / "t"), Spec())
    assert roles.uses == {"v": "vector", "size": "number"}
    np.testing.assert_allclose(roles.features["v"].to_list(), vectors, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "write"),
    [
        (50, pl.DataFrame.write_json),
        (50, pl.DataFrame.write_ndjson),
        (900, pl.DataFrame.write_ndjson),
        (50, pl.DataFrame.write_parquet),
        (50, lambda frame, path: frame.cast({"v": pl.List(pl.Float32)}).write_parquet(path)),
    ],
)
def test_files_hold_their_vectors_as_numbers(tmp_path, rows, write):
    vectors, _ = easy(rows, 80)
    write(pl.DataFrame({"v": vectors}), tmp_path / "t")
    table = read_table(tmp_path / "t")
    roles = resolve_columns(table, Spec())
    assert roles.uses == {"v": "vector"}
    np.testing.assert_allclose(table.frame["v"].to_list(), vectors, atol=1e-6)
    assert memory_needed(table, roles) <= memory_ceiling(table)


def test_whole_numbers_are_vectors_only_if_they_are_amounts():
    rng = np.random.default_rng(0)
    calls = rng.choice([3, 5, 6, 11, 45, 63, 140, 197, 221], (200, 20))
    assert kind_of(calls) == "list"
    assert kind_of(rng.integers(1, 300, (200, 20))) == "list"
    assert kind_of(rng.choice([22, 80, 443], (200, 3)).astype(float), "ports") == "list"
    assert kind_of(rng.integers(-128, 128, (200, 20))) == "vector"
    assert kind_of(rng.poisson(rng.uniform(1, 20, 20), (200, 20))) == "vector"
    assert kind_of(calls, "embedding") == "vector"
    assert kind_of(calls, vector=["x"]) == "vector"


@pytest.mark.slow
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "fault", [[0.5] * 23, [0.5] * 25, *([0.5] * 23 + [x] for x in (np.nan, np.inf, None))]
)
def test_a_faulty_vector_is_named_by_its_row(fault, as_text):
    cells = easy()[0].tolist()
    cells[17] = fault
    frame = {"v": list(map(json.dumps, cells)) if as_text else cells, "late": np.arange(120) > 9}
    assert "in row 17 " in message_of(run(frame), "unreadable_cells")
    filtered = run(frame, where={"late": True})
    assert "in row 17 " in message_of(filtered, "unreadable_cells")
    assert "in row 17 " in " ".join(
        one.message for one in filtered.model.predict(pl.DataFrame(frame)).warnings
    )
    assert run(frame, missing="drop").labels["cluster"].is_null().arg_true().to_list() == [17]
    with pytest.raises(InputError, match="Row 17 "):
        run(frame, missing="error")


@pytest.mark.parametrize("missing", ["impute", "zero"])
def test_a_missing_vector_is_filled(missing):
    vectors, _ = easy()
    outcome = run({"v": [None, *vectors[1:].tolist()]}, missing=missing)
    fill = vectors[1:].mean(axis=0) * (missing == "impute")
    filled = outcome.model.predict(pl.DataFrame({"v": [fill.tolist()]})).labels
    assert filled["distance"][0] == pytest.approx(outcome.labels["distance"][0], rel=1e-4)
    assert [one.code for one in outcome.result.warnings] == ["cells_imputed"]


def test_unusable_vectors_are_left_out_with_their_cause():
    rng = np.random.default_rng(0)
    ragged = [rng.random(10 + row % 3 * (row < 50)).tolist() for row in range(60)]
    outcome = run({"v": ragged, "size": rng.random(60)})
    assert "11 numbers in row 1 " in message_of(outcome, "unusable_vectors")
    abridged = {"v": [str(rng.normal(size=1536)) for _ in range(30)]}
    for spec in ({}, {"vector": ["v"]}):
        with pytest.raises(InputError, match="Save them as lists"):
            run(abridged, **spec)
    with pytest.raises(InputError, match="holds no vector: row 0 "):
        run({"v": ["red", "green", "blue"]}, vector=["v"])


def test_one_vector_in_every_row_is_constant():
    assert kind_of([[0.5, 0.25]] * 30) == "constant"


@pytest.mark.parametrize("scaling", ["auto", "zscore", "none"])
def test_a_saved_model_predicts_and_explains(tmp_path, scaling):
    vectors, truth = easy()
    outcome = run({"v": vectors}, scaling=scaling, compare=["kmeans"])
    assert agreement(outcome, truth) == outcome.result.comparison[0].agreement == 1
    own = vectors[outcome.labels["cluster"].to_numpy() == 0]
    shown = json.loads(outcome.result.clusters[0].center["v"].replace(", …", ""))
    np.testing.assert_allclose(shown, own.mean(axis=0)[:8], atol=0.01)
    outcome.model.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    spelt = pl.DataFrame({"v": list(map(str, vectors))})
    assert model.predict(spelt).labels["cluster"].equals(outcome.labels["cluster"])
    explained = explain(model, model.columns_of(model.read(spelt[:1])).frame, target_cluster=2)
    assert explained.cluster == outcome.labels["cluster"][0]
    with pytest.raises(InputError, match=r"no vector of 24 numbers: row 0 .* has 10 item"):
        model.predict(pl.DataFrame({"v": vectors[:, :10]}))


def test_groups_have_their_mean_vector():
    vectors, truth = easy(300)
    frame = pl.DataFrame({"user": [f"u{kind}-{row % 10}" for row, kind in enumerate(truth)], "v": vectors})
    outcome = run(frame, group_by=["user"])
    users = outcome.labels["id"]
    assert agreement(outcome, users.str.head(2)) == 1
    first = vectors[(frame["user"] == users[0]).to_numpy()]
    np.testing.assert_allclose(outcome.kept.feature_frame["v.mean"][0], first.mean(axis=0))
    assert outcome.model.predict(frame).labels["cluster"].equals(outcome.labels["cluster"])


@pytest.mark.parametrize("length", [32, 384])
def test_a_later_job_keeps_its_keys_and_reports_a_new_topic(tmp_path, length):
    vectors, truth = unit_vectors(Case(1600, length, 4, 2.2 * length**0.5), np.random.default_rng(0))
    usual = vectors[truth < 3]
    first = run({"v": usual[:500]})
    first.save(tmp_path)
    quiet = after(tmp_path, pl.DataFrame({"v": usual[500:1000]}), k=3).result
    assert len(quiet.changes.continued) == 3
    assert quiet.novelties == []
    tonight = np.vstack([usual[500:1000], vectors[truth == 3][:15]])
    (novelty,) = after(tmp_path, pl.DataFrame({"v": tonight}), k=3).result.novelties
    assert novelty.size == 15
    assert novelty.summary.startswith("Unlike any earlier rows: v is unlike the known vectors")
    shorter = after(tmp_path, pl.DataFrame({"v": usual[500:1000, :20]}), k=3).result
    assert shorter.novelties == []
    assert shorter.changes is None


@pytest.mark.parametrize("factor", [30, 1e6, 1e300])
def test_one_huge_vector_does_not_flatten_the_rest(factor):
    vectors, truth = easy(600)
    vectors[5] *= factor
    outcome = run({"v": vectors}, k=4 if factor < 1e38 else 3)
    assert agreement(outcome, truth) > 0.98
    assert outcome.labels["anomaly"][5] > 0.99 or "in row 5 " in message_of(outcome, "unreadable_cells")


@pytest.mark.parametrize("spelt", [list, json.dumps])
@pytest.mark.parametrize("position", [0, 7])
def test_a_nan_in_every_vector_is_named(position, spelt):
    vectors, truth = easy()
    vectors[:, position] = np.nan
    outcome = run({"v": [spelt(one) for one in vectors.tolist()], "size": truth * 2.5})
    assert "in row 0 " in message_of(outcome, "unreadable_cells")


def test_error_messages_among_vectors_are_faulty_cells():
    vectors, _ = easy(300)
    cells = [
        "error: rate limit exceeded" if row % 7 == 3 else str(one) for row, one in enumerate(vectors.tolist())
    ]
    outcome = run({"v": cells})
    assert outcome.result.columns[0].kind == "vector"
    assert "in row 3 " in message_of(outcome, "unreadable_cells")


def test_a_batch_of_one_vector_is_that_vector():
    vectors, truth = easy()
    assert agreement(run({"v": vectors[:, None].tolist()}), truth) == 1


def test_a_series_knows_the_vectors_that_it_remembered_as_lists(tmp_path):
    vectors, _ = easy()
    known = pl.DataFrame(
        {"list:v": vectors.astype(str).tolist(), "list:ports": [["22", "80"]] * len(vectors)}
    )
    Memory(known=known).save(tmp_path)
    loaded = Memory.load(tmp_path.joinpath).known
    assert loaded.columns == ["list:v", "list:ports", "vector:v"]
    np.testing.assert_allclose(loaded["vector:v"].to_list(), vectors, rtol=1e-6)
