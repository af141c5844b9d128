"""Large tables as folders of Parquet files."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.cases import Shape
from benchmarks.speed.rollup import EVENTS, flows

FILE_ROWS = 1_000_000


def write_numbers(folder: Path, shape: Shape) -> Path:
    """Write files of fresh rows from the clusters of the paper's generator, each with its `label`."""
    sample, classes = shape._replace(rows=200_000).draw()
    clusters = [sample[classes == label, : shape.informative] for label in range(shape.k)]
    means = np.array([cluster.mean(axis=0) for cluster in clusters], np.float32)
    deviations = np.array([cluster.std(axis=0) for cluster in clusters], np.float32)
    folder.mkdir()
    for index in range(shape.rows // FILE_ROWS):
        rng = np.random.default_rng(index)
        labels = rng.choice(classes, FILE_ROWS)
        standard = rng.standard_normal((FILE_ROWS, shape.informative), np.float32)
        values = means[labels] + deviations[labels] * standard
        noise = rng.random((shape.columns - shape.informative, FILE_ROWS), np.float32)
        frame = pl.DataFrame({f"x{number}": column for number, column in enumerate([*values.T, *noise])})
        frame.with_columns(label=labels).write_parquet(folder / f"{index:04}.parquet", compression="snappy")
    return folder


def write_events(folder: Path, rows: int, hosts: int) -> Path:
    """Write flows among so many sources and as many targets, with a day in each file."""
    folder.mkdir()
    first_day = flows(hosts)
    for index in range(rows // EVENTS):
        day = first_day.with_columns(
            pl.exclude("time").shuffle(index), pl.col("time") + pl.duration(days=index)
        )
        # Another seed pairs the sources with other targets.
        day = day.with_columns(pl.col("target").shuffle(1000 + index))
        day.write_parquet(folder / f"{index:04}.parquet")
    return folder
