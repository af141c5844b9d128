from uuid import uuid4

import numpy as np
import polars as pl
import pytest

from benchmarks.synthetic import gaussian_clusters
from shark_engine import InputError, time_slice
from shark_engine.job import run, starts
from shark_engine.job.checkpoint import load_checkpoint, save_checkpoint
from shark_engine.job.context import Folder, Job
from shark_engine.job.state import Checkpoint
from shark_engine.progress import Progress
from shark_engine.spec import Spec
from shark_engine.tables import from_frame


def cluster(columns, **spec):
    return run.cluster(from_frame(pl.DataFrame(columns, strict=False)), Spec(**spec))


def warned(outcome, code):
    return {notice.column: notice.count for notice in outcome.result.warnings if notice.code == code}


GAPS = {"x": [1.0, 2, None, 3, 50, float("inf"), 51, 52], "y": [1.5, 2, 1, 2, 9, 8, 9, 8]}


def test_missing_cells_are_imputed_and_counted():
    outcome = cluster(GAPS, k=2)
    assert warned(outcome, "cells_imputed") == {"x": 2}
    assert outcome.labels["cluster"].null_count() == 0
    assert outcome.model.features[0].fill == 3  # the lower median of the finite cells


def test_a_dropped_row_keeps_its_place():
    outcome = cluster(GAPS | {"label": list("aaaabbbb")}, k=2, missing="drop")
    assert outcome.labels["cluster"].is_null().arg_true().to_list() == [2, 5]
    assert outcome.labels["row"].to_list() == list(range(8))
    assert (outcome.result.rows, outcome.result.metrics.ari) == (8, 1)


def test_missing_error_names_the_cell():
    with pytest.raises(InputError) as raised:
        cluster(GAPS, k=2, missing="error")
    assert (raised.value.row, raised.value.column) == (2, "x")


def test_missing_zero_reads_a_gap_as_zero():
    outcome = cluster({"x": [None, None, None, 7.0, 9.0]}, k=2, missing="zero", scaling="range")
    assert [found.center["x"] for found in outcome.result.clusters] == [0, 8]


def test_a_category_is_one_feature_and_centres_are_in_the_columns_units():
    rng = np.random.default_rng(0)
    columns = {
        "proto": ["tcp"] * 60 + ["udp"] * 40,
        "secure": [True] * 60 + [False] * 40,
        "size": [500.5, 501.5] * 30 + [20.0, 22.0] * 20,
        "noise": rng.choice(["a", "b", "c"], 100),
        "fixed": [1] * 100,
    }
    result = cluster(columns, k=2).result
    assert [feature.name for feature in result.features][3:] == ["noise"]
    assert sum(feature.weight for feature in result.features) == pytest.approx(1)
    assert result.clusters[0].center | {"noise": 0} == {"proto": "tcp", "secure": 1, "size": 501, "noise": 0}


def test_k_above_the_distinct_rows_is_refused():
    with pytest.raises(InputError, match="only 2 distinct rows"):
        cluster({"x": [1, 1, 1, 9]}, k=3)


def test_one_huge_flow_does_not_take_a_cluster():
    rng = np.random.default_rng(0)
    sizes = [*rng.normal(100, 10, 300), *rng.normal(100_000, 10_000, 300), 4e9]
    result = cluster({"bytes": sizes}, k=2).result
    assert [found.size for found in result.clusters] == [301, 300]
    assert result.features[0].transform == "log+range"


def test_large_values_keep_their_small_differences():
    result = cluster({"t": [1700000000, 1700000003] * 3}, k=2, numeric=["t"], scaling="none").result
    assert sorted(found.center["t"] for found in result.clusters) == [1700000000, 1700000003]


def test_distance_and_anomaly_follow_their_definitions():
    outcome = cluster({"x": [0.0, 0, 0, 4, 100, 100]}, k=2, scaling="none")
    assert outcome.labels["distance"].to_list() == pytest.approx([1, 1, 1, 3, 0, 0])
    assert outcome.labels["anomaly"].to_list() == pytest.approx([2 / 6, 2 / 6, 2 / 6, 5 / 6, 0, 0])


class FolderStorage:
    """Gives each unit a work folder of its own under `root`, and notes the names of what it fetches."""

    def __init__(self, root, fetched):
        self.root = root
        self.fetched = set() if fetched is None else fetched
        self.work_key = uuid4().hex

    def work_folder(self, name=""):
        key = f"{self.work_key}/{name}".rstrip("/")
        (self.root / key).mkdir(parents=True, exist_ok=True)
        return Folder(self.root / key, key)

    def fetch(self, key):
        self.fetched.add(key.rpartition("/")[2])
        return self.root / key

    def open(self, key):
        return (self.root / key).open("rb")


@pytest.mark.slow
@pytest.mark.parametrize("rows", [1500, 12_000])
@pytest.mark.parametrize(
    "fields", [{"k": 7}, {"k_min": 6, "k_max": 8, "compare": ["lwkmeans", "shark_local"]}]
)
def test_units_in_any_order_give_the_result_of_one_process(rows, fields, tmp_path, monkeypatch):
    table, spec = from_frame(pl.DataFrame(gaussian_clusters(rows, 6, 7, 3)[0])), Spec(seed=3, **fields)
    alone = run.cluster(table, spec)
    monkeypatch.setattr(starts, "_BATCH_COST", 1)
    fetched, outputs = set(), []

    def unit(fetched=None):
        return Job(spec, shared_storage=FolderStorage(tmp_path, fetched))

    job = unit()
    step = run.start(job, table)
    while isinstance(step, Checkpoint):
        checkpoint = load_checkpoint(job.storage, save_checkpoint(job, step))
        reports = [run.run_task(unit(fetched), checkpoint, task) for task in reversed(step.round.tasks)]
        outputs += reports
        job = unit()
        step = run.resume(job, checkpoint, reports)
    assert fetched
    assert all(name.endswith((".blocks", ".npz")) and ("sample" in name) == (rows > 1500) for name in fetched)
    assert len(outputs) > 2
    assert step.labels.equals(alone.labels)
    times = {"seconds": True, "comparison": {"__all__": {"seconds"}}}
    assert step.result.model_dump(exclude=times) == alone.result.model_dump(exclude=times)


@pytest.mark.parametrize(
    "fields", [{"k": 4, "protocol": "paper", "restarts": 4}, {"k_min": 4, "compare": ["shark_local"]}]
)
@pytest.mark.parametrize("batch_cost", [1e9, 3e5])
def test_a_job_that_stops_after_each_piece_gives_the_same_result(fields, batch_cost, tmp_path, monkeypatch):
    frame = pl.DataFrame(gaussian_clusters(400, 6, 4, 3)[0])
    table = from_frame(
        frame.with_columns(side=pl.when(pl.nth(0) > 0).then(pl.lit("a")).otherwise(pl.lit("b")))
    )
    spec = Spec(seed=3, **fields)
    alone = run.cluster(table, spec)
    monkeypatch.setattr(starts, "_BATCH_COST", batch_cost / 2)
    monkeypatch.setattr(time_slice, "_PIECES_TO_OVERHEAD", 0)

    def unit():
        return Job(spec, shared_storage=FolderStorage(tmp_path, None), time_slice=time_slice.TimeSlice(0))

    kinds = []
    job = unit()
    step = run.start(job, table)
    while isinstance(step, Checkpoint):
        kinds.append(step.round.kind)
        checkpoint = load_checkpoint(job.storage, save_checkpoint(job, step))
        reports = [run.run_task(unit(), checkpoint, task) for task in step.round.tasks]
        job = unit()
        step = run.resume(job, checkpoint, reports)
    assert kinds.count("search") > 2
    assert kinds.count("finish") > 2 * alone.result.k  # a profile and a rule for each cluster
    assert step.labels.equals(alone.labels)
    assert step.model.model_dump_json() == alone.model.model_dump_json()
    times = {"seconds": True, "comparison": {"__all__": {"seconds"}}}
    assert step.result.model_dump_json(exclude=times) == alone.result.model_dump_json(exclude=times)


def test_progress_rises_through_the_stages():
    reports = []
    table = from_frame(pl.DataFrame(gaussian_clusters(500, 4, 3)[0]))
    run.cluster(table, Spec(k=3), Progress(lambda *report: reports.append(report)))
    shares = [round(share, 9) for share, _ in reports]
    assert shares == sorted(shares)
    assert len(set(shares)) > 8
    assert list(dict.fromkeys(stage for _, stage in reports)) == ["preparing", "fitting", "finishing"]
