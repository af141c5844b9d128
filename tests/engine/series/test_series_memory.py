import json

import numpy as np
import polars as pl

from benchmarks.in_process import Nights
from shark_engine.series.distant.scoring import Scorer
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory
from shark_engine.series.past import Past
from shark_engine.series.rare_rows import CommonRows
from shark_engine.tables import from_frame
from tests.samples import night


def test_a_memory_keeps_its_stored_names_on_disk_and_in_a_checkpoint(tmp_path):
    series = Nights()
    series.run(from_frame(night(0)))
    outcome = series.run(from_frame(night(1)))

    outcome.memory.save(tmp_path)
    stored = json.loads((tmp_path / "memory.json").read_text())
    assert list(stored) == [
        "nights",
        "sizes",
        "rows",
        "habits",
        "keeps_spellings",
        "numerals",
        "settled",
        "has_counts",
        "column_types",
        "expired",
        "has_partial_counts",
    ]
    assert list(stored["habits"]["number:bytes"]) == ["unit", "churns"]
    assert list(stored["habits"]["number:bytes"]["unit"]) == ["size", "origin", "logged", "settled"]
    loaded = Memory.load(tmp_path.joinpath)
    assert loaded.info == outcome.memory.info
    assert loaded.known.columns[:3] == ["night", "total", "peak"]

    columns = ComparedColumns.of(outcome.result, outcome.model, outcome.kept.frame)
    rows = JobRows.of(outcome.kept, outcome.labels["cluster"], columns)
    common = CommonRows.of(rows, series.past)
    restored = CommonRows.model_validate_json(common.model_dump_json())
    assert restored.info == common.info
    assert np.array_equal(
        restored.rare_among(restored.comparison(rows), 2), common.rare_among(common.comparison(rows), 2)
    )


def test_a_score_worked_by_hand():
    singletons = np.array([1, 2, 4], np.float32)
    scorer = Scorer(job_rows=100, earlier_rows=900, singleton_distances=singletons, singleton_weight=1)
    # Two singletons are as far out, so p = 3 / 900. Each further row has q = 1 / 10.
    assert np.isclose(scorer.score(size=3, distance=2), np.log(300 * 10 * 10))
    # Past the farthest, the distance counts too, up to 3.
    assert np.isclose(scorer.score(size=1, distance=5), np.log(900) + 1)
    assert np.isclose(scorer.score(size=1, distance=50), np.log(900) + 3)
    assert np.isclose(scorer.least_score(2), np.log(100) + 1)
    assert np.isclose(scorer.least_score(1), np.log(100 * 10) + 1)


def test_benign_clusters_of_a_series_without_counts_go_on_clearing_rows_with_flags():
    def flagged(day):
        rows = night(day)
        return from_frame(rows.with_columns(local=pl.Series(["T", "F"] * 300), synced=rows["proto"] == "tcp"))

    series = Nights(k=3)
    series.run(flagged(0))
    memory = series.past.memory
    stored = Memory(memory.info.model_copy(update={"has_counts": False}), memory.known, memory.samples)
    series.past = Past(
        stored, {key: group._replace(verdict="benign") for key, group in series.past.groups.items()}
    )
    outcome = series.run(flagged(1))
    assert outcome.result.novelties == [] and outcome.labels["verdict"].count() >= 590
