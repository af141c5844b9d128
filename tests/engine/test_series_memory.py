import json

import numpy as np

from benchmarks.novelty import Nights
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory
from shark_engine.series.rare_rows import CommonRows
from shark_engine.series.scoring import Scorer
from shark_engine.tables import from_frame
from tests.samples import night


def test_a_memory_keeps_its_stored_names_on_disk_and_in_a_checkpoint(tmp_path):
    series = Nights()
    series.run(from_frame(night(0)))
    outcome = series.run(from_frame(night(1)))

    outcome.memory.save(tmp_path)
    stored = json.loads((tmp_path / "memory.json").read_text())
    assert list(stored) == ["nights", "sizes", "rows", "habits", "keeps_spellings", "numerals"]
    assert list(stored["habits"]["number:bytes"]) == ["unit", "churns"]
    assert list(stored["habits"]["number:bytes"]["unit"]) == ["size", "origin", "logged", "settled"]
    loaded = Memory.load(tmp_path.joinpath)
    assert loaded.info == outcome.memory.info
    assert loaded.known.columns[:3] == ["night", "total", "peak"]

    columns = ComparedColumns.of(outcome.result, outcome.model)
    rows = JobRows.of(outcome.kept.converted_frame, outcome.labels["cluster"], columns)
    common = CommonRows.of(rows, columns, series.past)
    restored = CommonRows.model_validate_json(common.model_dump_json())
    assert restored.info == common.info
    assert np.array_equal(restored.rare_among(rows, 2), common.rare_among(rows, 2))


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
