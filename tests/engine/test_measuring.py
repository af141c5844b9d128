"""Rules are counted in pieces as the matcher counts them whole."""

import numpy as np
import polars as pl

from shark_engine.progress import SILENT
from shark_engine.rules import measuring
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import Matcher


def test_pieces_agree_with_the_matcher(monkeypatch):
    monkeypatch.setattr(measuring, "_PIECE_ROWS", 64)
    rng = np.random.default_rng(0)
    columns = {
        "real": [0.1, 0.1234567891, 2.0, -3.5, None, float("nan"), float("inf"), -float("inf")],
        "whole": [0, 2, 3, None, 2**53 - 1, 2**53, 2**53 + 1, -(2**62)],
        "word": ["a", "b", "2", None] * 2,
    }
    frame = pl.DataFrame(
        {name: [some[at] for at in rng.integers(8, size=500)] for name, some in columns.items()}
    )
    rows = Matcher(frame.with_columns(single=pl.col("real").cast(pl.Float32)), ReadOptions())
    conditions = [
        {},
        {"real": {"gte": 0.1, "lt": 2}},
        {"real": {"lt": 0.1234567891}},
        [{"whole": {"gte": 2.5}, "real": {"gte": 0}}, {"whole": {"lt": 2}}],
        {"whole": {"gte": 2**53 - 1}},
        {"whole": {"gte": 2**53 + 1}},
        {"single": {"lt": 0.1}},
        {"real": {"missing": True}},
        [{"word": "a"}, {"real": {"gte": 1}}],
    ]
    labels = rng.integers(len(conditions) + 1, size=500, dtype=np.int32)
    found = [rows.rows(condition).to_numpy() for condition in conditions]
    expected = [(one[labels == label].sum(), one.sum()) for label, one in enumerate(found)]
    assert measuring.count_matches(rows, conditions, labels, SILENT) == expected


def test_a_float32_cell_meets_the_limit_that_it_is_written_as():
    tenths = [tenth / 10 for tenth in range(10)]  # float32 rounds some up, and some down
    rows = Matcher(pl.DataFrame({"x": pl.Series(tenths, dtype=pl.Float32)}), ReadOptions())
    conditions = [{"x": {"gte": tenth}} for tenth in tenths]
    counts = measuring.count_matches(rows, conditions, np.arange(10, dtype=np.int32), SILENT)
    assert counts == [(1, 10 - below) for below in range(10)]
