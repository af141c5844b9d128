"""`k: "auto"` beside the release: python -m benchmarks.choosing_k [real] [synthetic] [parts] [time]"""

import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.engines import data_folder, engines, written
from benchmarks.speed.cases import Shape
from benchmarks.speed.timing import print_table
from benchmarks.synthetic import PAPER_SHAPES, gaussian_clusters
from benchmarks.tasks import SEEDS, Task, print_means, tasks
from shark_engine.tables import read_table

LOGS = [
    "events/ctu_normal40_mixed.conn.log",
    "events/iot23_8_hakai.csv",
    "events/nmap_scans.conn.json",
    "logs/argus_comma.binetflow",
    "logs/suricata_eve.json",
]
PARTS = 6
#: The true k is counted only in the configurations with at least this many informative features.
MIN_INFORMATIVE = 20


def mean_figures(task: Task) -> dict[str, float]:
    """Return each engine's mean AMI, k and CPU seconds. The seconds include reading the file."""
    runs = {}
    for version, engine in engines().items():
        runs[version] = [engine.run(task.path, **task.fields, seed=seed) for seed in SEEDS]
    means = {}
    for figure, version in product(("ami", "k", "seconds"), runs):
        means[f"{figure}, {version}"] = float(np.mean([run[figure] for run in runs[version]]))
    return means


def print_real_tables() -> None:
    for kind, tasks_of_kind in tasks().items():
        print_means(kind.title(), {task: mean_figures(task) for task in tasks_of_kind})


def print_tables_without_clusters(folder: Path) -> None:
    engine = engines()["now"]
    rng = np.random.default_rng(0)
    shapes = list(product((100, 1000), (1, 2, 5, 20)))
    for name, draw in (("one Gaussian", rng.normal), ("uniform noise", rng.uniform)):
        warned = 0
        for shape in shapes:
            path = written(pl.DataFrame(draw(size=shape)), folder)
            if "no_structure" in engine.run(path)["warnings"]:
                warned += 1
        print(f"{name}: no_structure in {warned} of {len(shapes)}")


def print_paper_configurations(folder: Path) -> None:
    engine = engines()["now"]
    hits = 0
    counted = 0
    for rows, informative, k in PAPER_SHAPES:
        k_max = 70 if k == 50 else None
        for noise in (0, informative // 2):
            chosen = []
            for seed in SEEDS:
                values, _ = gaussian_clusters(rows, informative, k, noise, seed)
                path = written(pl.DataFrame(values), folder)
                chosen.append(engine.run(path, k_max=k_max)["k"])
            if informative >= MIN_INFORMATIVE:
                hits += chosen.count(k)
                counted += len(chosen)
            print(f"{rows}x{informative}-{k} +{noise} noise: found {chosen}", flush=True)
    print(f"With {MIN_INFORMATIVE} or more informative features, the true k in {hits} of {counted}")


def ks_of_parts(log: str, folder: Path) -> dict[str, object]:
    """Return the k that each engine chooses for each random part of a log."""
    frame = read_table(data_folder() / log).frame
    part_of_row = np.random.default_rng(0).integers(PARTS, size=frame.height)
    paths = [written(frame.filter(part_of_row == part), folder) for part in range(PARTS)]
    row: dict[str, object] = {"Six parts of": log}
    for version, engine in engines().items():
        row[version] = [engine.run(path)["k"] for path in paths]
    return row


def print_times(folder: Path) -> None:
    """Print each engine's mean CPU seconds for a job, which include reading its Parquet file."""
    shape = Shape(20_000, 30, 10)
    values, _ = shape.draw()
    path = written(pl.DataFrame(values), folder)
    for version, engine in engines().items():
        runs = [engine.run(path, seed=seed) for seed in SEEDS]
        seconds = np.mean([run["seconds"] for run in runs])
        ks = [run["k"] for run in runs]
        print(f"{shape}, {version}: {seconds:.2f} CPU-s, k {ks}")


def main(sections: list[str]) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        if "real" in sections:
            print_real_tables()
        if "synthetic" in sections:
            print_tables_without_clusters(folder)
            print_paper_configurations(folder)
        if "parts" in sections:
            print_table(ks_of_parts(log, folder) for log in LOGS)
        if "time" in sections:
            print_times(folder)


if __name__ == "__main__":
    main(sys.argv[1:] or ["real", "synthetic", "parts", "time"])
