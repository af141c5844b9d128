"""AMI at the true k, beside the release and scikit-learn: python -m benchmarks.accuracy [ALGORITHM ...]"""

import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.engines import engines, written
from benchmarks.synthetic import PAPER_SHAPES, gaussian_clusters
from benchmarks.tasks import SEEDS, Task, plainly_encoded, print_means, tasks

#: The algorithms that run if none is named. Only these are run on the release too.
DEFAULT_ALGORITHMS = ["shark", "shark_local"]


def mean_amis(task: Task, algorithms: list[str]) -> dict[str, float]:
    """Return the mean AMI over the seeds of scikit-learn's KMeans and of each algorithm."""
    features, truth = task.load()
    k = len(set(truth))
    amis = {}
    for name, logged in (("KMeans", False), ("KMeans, log", True)):
        values = plainly_encoded(features, logged)
        labellings = (KMeans(k, n_init=10, random_state=seed).fit_predict(values) for seed in SEEDS)
        amis[name] = [adjusted_mutual_info_score(truth, labels) for labels in labellings]
    for algorithm in algorithms:
        for version, engine in engines().items():
            if version != "now" and algorithm not in DEFAULT_ALGORITHMS:
                continue
            name = algorithm if version == "now" else f"{algorithm}, {version}"
            runs = (
                engine.run(task.path, **task.fields, algorithm=algorithm, k=k, seed=seed) for seed in SEEDS
            )
            amis[name] = [run["ami"] for run in runs]
    return {name: float(np.mean(values)) for name, values in amis.items()}


def paper_configurations(folder: Path) -> dict[str, float]:
    """Return each algorithm's mean ARI over five data sets of each of the paper's configurations."""
    aris = defaultdict(list)
    for rows, informative, k in PAPER_SHAPES:
        for noise, seed in product((0, informative // 2), SEEDS):
            values, truth = gaussian_clusters(rows, informative, k, noise, seed)
            path = written(pl.DataFrame(values).with_columns(label=truth), folder)
            for (version, engine), algorithm in product(engines().items(), DEFAULT_ALGORITHMS):
                run = engine.run(path, algorithm=algorithm, k=k, seed=seed)
                aris[f"{algorithm}, {version}"].append(run["ari"])
    return {name: round(float(np.mean(values)), 4) for name, values in aris.items()}


def main(algorithms: list[str]) -> None:
    for kind, tasks_of_kind in tasks().items():
        print_means(kind.title(), {task: mean_amis(task, algorithms) for task in tasks_of_kind})
    with TemporaryDirectory() as folder:
        print("\nThe paper's 24 configurations:", paper_configurations(Path(folder)))


if __name__ == "__main__":
    main(sys.argv[1:] or DEFAULT_ALGORITHMS)
