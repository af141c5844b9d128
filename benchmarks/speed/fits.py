"""A whole fit with every default, and whether its sampling keeps a small distant cluster."""

from functools import partial
from itertools import product

import numpy as np
import sklearn.cluster
import sklearnex.cluster

from benchmarks.speed.cases import LARGE, Shape, median_ari
from benchmarks.speed.timing import Targets, interleaved, print_table, time_and_score
from shark_engine import SHARK

ESTIMATORS = {"SHARK": SHARK, "scikit-learn": sklearn.cluster.KMeans, "oneDAL": sklearnex.cluster.KMeans}
SEEDS = 10
#: How far the distant cluster is from the middle, in standard deviations.
DISTANCES = (10, 15, 20)
#: The precision and the recall at which the distant cluster counts as found.
MIN_OVERLAP = 0.95


def beside_kmeans(shape: Shape, noise: bool, targets: Targets) -> dict[str, object]:
    values, truth = shape.scaled(noise=noise)

    def fit(estimator: type, seed: int) -> np.ndarray:
        return estimator(shape.k, random_state=seed).fit(values).labels_

    timed = interleaved({name: partial(fit, estimator) for name, estimator in ESTIMATORS.items()}, 5)
    cells = {
        name: time_and_score(timing.seconds, median_ari(truth, timing.outputs))
        for name, timing in timed.items()
    }
    centres = [values[truth == cluster].mean(axis=0) for cluster in range(shape.k)]
    ideal = median_ari(truth, [SHARK(shape.k, init=centres).fit(values).labels_])
    worst = min(median_ari(truth, [labels]) for labels in timed["SHARK"].outputs)
    speed_up = timed["scikit-learn"].seconds / timed["SHARK"].seconds
    return {
        "Table, k": shape,
        "Noise": "yes" if noise else "no",
        **cells,
        "Times as fast as scikit-learn": targets.at_least(speed_up, 10 if noise else 1),
        "Worst ARI below true centres'": targets.at_most(max(0, ideal - worst), 0.01, ".3f"),
    }


def first_rows_are_a_cluster(labels: np.ndarray, rows: int) -> bool:
    together = np.bincount(labels[:rows]).max()
    cluster_size = np.count_nonzero(labels == labels[0])
    return bool(together >= MIN_OVERLAP * max(rows, cluster_size))


def distant_cluster(shape: Shape, targets: Targets) -> dict[str, object]:
    """Move one row in a thousand to a further cluster, and return how often it is found at each distance."""
    hits = dict.fromkeys(DISTANCES, 0)
    moved = shape.rows // 1000
    for seed in range(SEEDS):
        values, _ = shape.draw(seed=seed)
        rng = np.random.default_rng(seed)
        direction = rng.normal(size=shape.informative)
        for distance in DISTANCES:
            centre = distance * direction / np.linalg.norm(direction)
            values[:moved, : shape.informative] = rng.normal(centre, 1, (moved, shape.informative))
            labels = SHARK(shape.k + 1, random_state=seed).fit(values).labels_
            if first_rows_are_a_cluster(labels, moved):
                hits[distance] += 1
    cells = {f"At {distance}": targets.at_least(count, SEEDS, "d") for distance, count in hits.items()}
    return {f"Found, of {SEEDS} tables": shape, **cells}


if __name__ == "__main__":
    targets = Targets()
    print_table(beside_kmeans(shape, noise, targets) for noise, shape in product((True, False), LARGE))
    print_table(distant_cluster(shape, targets) for shape in LARGE)
    targets.exit()
