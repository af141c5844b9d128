"""What added noise costs on the real tables, and Iris over many seeds: python -m benchmarks.noise

Exits with 1 if a kind of noise costs more than 0.02 of mean AMI, or Iris is missed in over 2 of 30 seeds.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.engines import data_folder
from benchmarks.speed.timing import Targets, print_table
from benchmarks.tasks import SEEDS, Task, tasks
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import read_table

#: The most mean AMI that a kind of noise may cost.
MAX_COST = 0.02
#: The least mean AMI without noise.
MIN_CLEAN_AMI = {"general": 0.41, "security": 0.56}
#: The paper's ARI on Iris, and with how many seeds it must be reached.
IRIS_ARI = 0.886
IRIS_SEEDS = 30
MIN_IRIS_HITS = 28


def random_categories(rows: int, rng: np.random.Generator) -> list[pl.Series]:
    return [pl.Series(f"noise_{count}", rng.choice(list("abcdefgh"[:count]), rows)) for count in (2, 4, 8)]


def copied_column(rows: int, rng: np.random.Generator) -> list[pl.Series]:
    celsius = rng.uniform(5, 35, rows)
    return [pl.Series("celsius", celsius.round(2)), pl.Series("fahrenheit", (1.8 * celsius + 32).round(2))]


NOISES: dict[str, Callable[[int, np.random.Generator], list[pl.Series]]] = {
    "Clean": lambda rows, rng: [],
    "Three random categories": random_categories,
    "A noise column and its copy": copied_column,
}


def mean_amis(task: Task) -> list[float]:
    """Return the mean AMI at the true k under each of `NOISES`."""
    table = read_table(task.path, keep_text=[task.label])
    _, truth = task.load()
    k = len(set(truth))
    means = []
    for noise in NOISES.values():
        amis = []
        for seed in SEEDS:
            frame = table.frame.with_columns(noise(table.frame.height, np.random.default_rng(seed)))
            outcome = cluster(replace(table, frame=frame), Spec(k=k, seed=seed, **task.fields))
            amis.append(outcome.result.metrics.ami)
        means.append(float(np.mean(amis)))
    return means


def iris_hits() -> int:
    """Return the number of seeds that reach the paper's ARI."""
    table = read_table(data_folder() / "general" / "iris.csv")
    hits = 0
    for seed in range(IRIS_SEEDS):
        result = cluster(table, Spec(k=3, seed=seed, label_column="label")).result
        if round(result.metrics.ari, 3) >= IRIS_ARI:
            hits += 1
    return hits


def main(targets: Targets) -> None:
    rows = []
    for kind, tasks_of_kind in tasks().items():
        clean, *noisy = np.mean([mean_amis(task) for task in tasks_of_kind], axis=0)
        cells = [targets.at_least(clean, MIN_CLEAN_AMI[kind], ".3f")]
        cells += [targets.at_least(ami, clean - MAX_COST, ".3f") for ami in noisy]
        rows.append({"Tables": kind.title(), **dict(zip(NOISES, cells, strict=True))})
    print_table(rows)
    hits = targets.at_least(iris_hits(), MIN_IRIS_HITS, "d")
    print(f"Iris has an ARI of {IRIS_ARI} in {hits} of {IRIS_SEEDS} seeds.")


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
