"""Clustering a file of a million log lines, against TF-IDF of words with scikit-learn's KMeans."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.speed.service import peak_bytes
from benchmarks.speed.timing import Targets, duration, print_table
from benchmarks.synthetic import log_lines
from shark_engine.job.run import cluster
from shark_engine.kernels.arrays import I64
from shark_engine.spec import Spec
from shark_engine.tables import read_table

LINES = 1_000_000
K = 40
MIN_SPEED_UP = 5
MAX_GIGABYTES = 2


class Run(NamedTuple):
    seconds: float
    peak_gigabytes: float  # of the whole process
    labels: I64


def shark(path: Path) -> I64:
    return cluster(read_table(path), Spec(k=K, seed=0)).labels["cluster"].to_numpy()


def tf_idf(path: Path) -> I64:
    """Return the labels from scikit-learn's defaults, which make one start."""
    values = TfidfVectorizer().fit_transform(pl.read_parquet(path)["message"].to_list())
    labels: I64 = KMeans(K, random_state=0).fit_predict(values)
    return labels


def measured(rival: Callable[[Path], I64], path: Path) -> Run:
    rival(path.with_stem("small"))  # loads the code
    began = time.perf_counter()
    labels = rival(path)
    seconds = time.perf_counter() - began
    return Run(seconds, peak_bytes(os.getpid()) / 1e9, labels)


def main(path: Path, targets: Targets) -> None:
    lines, truth = log_lines(LINES, kinds=K)
    frame = lines.to_frame("message")
    frame.write_parquet(path)
    frame.head(2000).write_parquet(path.with_stem("small"))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh_processes:
        ours = fresh_processes.submit(measured, shark, path).result()
        theirs = fresh_processes.submit(measured, tf_idf, path).result()

    def row(
        name: str, run: Run, min_speed_up: float = 0, max_gigabytes: float | None = None
    ) -> dict[str, str]:
        return {
            "Method": name,
            "Time": duration(run.seconds),
            "Times as fast": targets.at_least(theirs.seconds / run.seconds, min_speed_up),
            "Peak, GB": targets.at_most(run.peak_gigabytes, max_gigabytes),
            "AMI": f"{adjusted_mutual_info_score(truth, run.labels):.3f}",
        }

    print_table([row("SHARK", ours, MIN_SPEED_UP, MAX_GIGABYTES), row("TF-IDF, KMeans", theirs)])


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(Path(name, "lines.parquet"), targets)
    targets.exit()
