"""The rows that a series keeps of each cluster and novelty, to know it again.

A cluster keeps only its latest sample. A novelty's sample grows by the rows that are recognised as its own.
So does a second sample that a watched cluster has, which a split or a merge does not replace.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.result import Cluster
from shark_engine.series.cells import plain_name
from shark_engine.series.memory import Memory, stacked, without_empty_columns

#: Ends the key of a watched cluster's second sample.
WATCHED = "+"
#: A job adds at most so many rows to a group's sample, which stops growing at twice that.
SAMPLE_ROWS = 200
_IS_CLUSTER = pl.col("key").str.starts_with("c")


def is_novelty_key(key: str) -> bool:
    return key.startswith("n")


def is_cluster_key(key: str) -> bool:
    return key.startswith("c")


def watched_key(key: str) -> str:
    """Return the key of the sample that grows while the group is watched."""
    return key if is_novelty_key(key) else key + WATCHED


def watched_samples(samples: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return the rows that these groups had when they were first watched, and those recognised since."""
    stored = set(samples["key"].unique())
    chosen = [watched_key(key) if watched_key(key) in stored else key for key in keys]
    return samples.filter(pl.col("key").is_in(chosen)).with_columns(pl.col("key").str.strip_suffix(WATCHED))


def as_second_samples(watched: pl.DataFrame) -> pl.DataFrame:
    """Return the clusters' rows among what `watched_samples` gave, to be stored again."""
    return watched.filter(_IS_CLUSTER).with_columns(pl.col("key") + WATCHED)


def cluster_samples(samples: pl.DataFrame, keys: Collection[str]) -> pl.DataFrame:
    """Return the latest samples of the clusters among these groups."""
    return samples.filter(_IS_CLUSTER & pl.col("key").is_in(list(keys)))


def samples_of(cells: pl.DataFrame, rows_by_key: Mapping[str, I64]) -> pl.DataFrame:
    keys = np.repeat(list(rows_by_key), [len(rows) for rows in rows_by_key.values()])
    return cells[np.concatenate(list(rows_by_key.values()))].with_columns(key=pl.Series(keys))


def with_latest_samples(
    memory: Memory, clusters: Sequence[Cluster], remembered: Collection[str], added: Sequence[pl.DataFrame]
) -> Memory:
    """Return the memory after a job with these `clusters`, whose samples are among those `added`.

    Of the earlier samples, only those of the other `remembered` groups stay.
    """
    sizes = {cluster.key: cluster.size for cluster in clusters}
    earlier = memory.samples.filter(pl.col("key").is_in([key for key in remembered if key not in sizes]))
    samples = stacked(earlier, *added).filter(pl.int_range(pl.len()).over("key") < 2 * SAMPLE_ROWS)
    info = memory.info.model_copy(update={"sizes": sizes})
    return replace(memory, info=info, samples=without_empty_columns(samples))


def lacking_columns(samples: pl.DataFrame, cells: pl.DataFrame) -> dict[str, list[str]]:
    """Return, by key, the columns that a group's first row had and that these cells cannot compare."""
    lacking_by_key = {}
    for row in samples.filter(pl.col("key").is_first_distinct()).iter_rows(named=True):
        had = [name for name, cell in row.items() if ":" in name and cell is not None]
        compared = {plain_name(name) for name in had if name in cells}
        lacking = [name for name in dict.fromkeys(map(plain_name, had)) if name not in compared]
        if lacking:
            lacking_by_key[row["key"]] = lacking
    return lacking_by_key
