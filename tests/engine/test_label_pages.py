"""A page of labels is that part of the whole answer, though little of the job is read for it."""

import json

import numpy as np
import polars as pl
import pytest

from shark_engine.results import passing
from shark_engine.results.export import LabelOptions, write_labels
from shark_engine.results.layout import LAYOUT_FILE, MAIN, MARKS, Layout
from shark_engine.results.rows import ReaderFacts
from shark_engine.results.shards import Shard, ShardedTable, sizes_of
from shark_engine.results.stored import StoredJob

SHARD_ROWS = 60
ROWS = 4 * SHARD_ROWS
IDS = [2, 0, 1]


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(passing, "_FIRST_FOR_CONDITION", 2)
    monkeypatch.setattr(passing, "_ROWS_FOR_FILTERS", 16)


def stored(folder, counted=range(4)):
    """Write a job of four shards, of which some have their sizes, and return all its labels and cells."""
    random = np.random.default_rng(0)
    whole = pl.DataFrame(
        {
            "row": range(ROWS),
            "cluster": random.integers(3, size=ROWS, dtype=np.int32),
            "anomaly": random.random(ROWS),
            "novelty": ["n-a" if row in (70, 75, 200, 239) else None for row in range(ROWS)],
            "verdict": ["benign" if row % 2 else None for row in range(ROWS)],
            "bytes": random.integers(9, size=ROWS),
            "port": ["443" if row % SHARD_ROWS > 50 else "N/A" for row in range(ROWS)],
        }
    )
    shards = []
    for index, rows in enumerate(whole.iter_slices(SHARD_ROWS)):
        labels = f"labels-{index}"
        shard = Shard(first=rows["row"][0], rows=SHARD_ROWS, table=f"table-{index}", marks=labels)
        shard.labels = {MAIN: labels}
        rows["row", "cluster", "anomaly", *MARKS].write_parquet(folder / labels)
        rows["bytes", "port"].write_parquet(folder / shard.table)
        if index in counted:
            shard.cluster_sizes = sizes_of(rows["cluster"])
            shard.novelty_sizes = sizes_of(rows["novelty"])
        shards.append(shard)
    table = ShardedTable(shards=shards, reading=ReaderFacts())
    Layout(rows=table, features=[], cluster_ids=IDS, verdicts=[None] * 3, novelty_keys=["n-a"]).save(folder)
    return whole.with_columns(pl.col("cluster").replace_strict(range(3), IDS))


def page(fetch, **options):
    pieces = write_labels(StoredJob(fetch).labels(), LabelOptions(columns=["*"], **options))
    return [label["row"] for label in json.loads(b"".join(pieces))]


@pytest.mark.parametrize("counted", [range(4), [], [0, 2]])
@pytest.mark.parametrize(
    ("options", "test"),
    [
        ({}, pl.lit(True)),
        ({"cluster": 0}, pl.col("cluster") == 0),
        ({"cluster": 7}, pl.lit(False)),
        ({"cluster": "n-a"}, pl.col("novelty") == "n-a"),
        ({"cluster": 1, "verdict": "benign"}, (pl.col("cluster") == 1) & (pl.col("row") % 2 == 1)),
        ({"cluster": 1, "min_anomaly": 0.5}, (pl.col("cluster") == 1) & (pl.col("anomaly") >= 0.5)),
        ({"cluster": 2, "where": '{"bytes": {"gt": 3}}'}, (pl.col("cluster") == 2) & (pl.col("bytes") > 3)),
        # Only the numbers late in each shard show that the markers before them are missing.
        ({"where": '{"port": {"missing": true}}'}, pl.col("port") == "N/A"),
    ],
)
def test_a_page_is_that_part_of_the_whole(tmp_path, counted, options, test):
    rows = stored(tmp_path, counted).filter(test)["row"].to_list()
    for offset in (0, 2, len(rows) // 2, max(0, len(rows) - 1), len(rows)):
        for limit in (3, 30):
            found = page(tmp_path.joinpath, offset=offset, limit=limit, **options)
            assert found == rows[offset : offset + limit]


@pytest.mark.parametrize(
    ("options", "shards"),
    [({"cluster": 0, "offset": 50, "limit": 1}, "2"), ({"novelty": "n-a"}, "13")],
)
def test_only_the_shards_of_a_page_are_fetched(tmp_path, options, shards):
    stored(tmp_path)
    fetched = set()

    def fetch(name):
        fetched.add(name)
        return tmp_path / name

    assert page(fetch, **options)
    assert fetched == {LAYOUT_FILE, *(f"{kind}-{index}" for kind in ("labels", "table") for index in shards)}
