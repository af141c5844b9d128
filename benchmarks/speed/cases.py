"""The tables that are timed."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.synthetic import gaussian_clusters, range_scaled
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.kernels.arrays import F32, F64, I64


class Shape(NamedTuple):
    rows: int
    columns: int
    k: int

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.columns:,}, {self.k}"

    @property
    def informative(self) -> int:
        """Return the number of columns that are not noise, where a third are."""
        return self.columns - self.columns // 3

    def draw(self, *, noise: bool = True, seed: int = 0) -> tuple[F64, I64]:
        """Return values and each row's true cluster. A third of the columns are noise, or none."""
        informative = self.informative if noise else self.columns
        return gaussian_clusters(self.rows, informative, self.k, self.columns - informative, seed)

    def scaled(self, *, noise: bool = True) -> tuple[F32, I64]:
        values, truth = self.draw(noise=noise)
        return range_scaled(values).astype(np.float32), truth

    def write_csv(self, path: Path) -> I64:
        values, truth = self.draw()
        pl.DataFrame(values).write_csv(path, float_precision=6)
        return truth


SMALL = Shape(2000, 45, 20)
MEDIUM = Shape(5000, 75, 50)
LARGE = [Shape(200_000, 75, 20), Shape(1_000_000, 30, 10)]


def median_ari(truth: I64, labellings: Iterable[np.ndarray]) -> float:
    classes = truth.astype(np.int32)
    aris = [adjusted_rand(classes, labels.astype(np.int32).ravel()) for labels in labellings]
    return float(np.median(aris))
