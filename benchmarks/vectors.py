"""Unit vectors beside noise columns, against KMeans on the vectors alone: python -m benchmarks.vectors

Exits with 1 unless SHARK's mean ARI is at least that of scikit-learn's KMeans with ten starts.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.speed.timing import Targets, print_table
from shark_engine.job.run import cluster
from shark_engine.kernels.arrays import F64, I64
from shark_engine.spec import Spec
from shark_engine.tables import from_frame

SEEDS = range(2)


class Case(NamedTuple):
    rows: int
    length: int
    k: int
    apart: float  # the distance between two centres, where the noise has a mean variance of 1
    decay: float = 0.0  # the variance of the noise in its i-th direction falls as i to this power


CASES = [
    Case(500, 64, 5, 10),
    Case(500, 64, 5, 4),
    Case(2000, 64, 2, 3),
    Case(2000, 128, 20, 6),
    Case(1000, 384, 3, 4.5),
    Case(3000, 384, 10, 5),
    Case(1000, 384, 8, 14, 0.7),
    Case(2000, 768, 30, 25, 0.7),
    Case(1000, 768, 4, 12, 0.5),
    Case(300, 1536, 4, 9),
    Case(1000, 1536, 6, 7),
    Case(1000, 1536, 12, 30),
]


def unit_vectors(case: Case, rng: np.random.Generator) -> tuple[F64, I64]:
    """Return vectors and their clusters. Those with a `decay` also share a direction, as embeddings do."""
    truth = rng.integers(case.k, size=case.rows)
    centres = rng.normal(size=(case.k, case.length)) * case.apart / np.sqrt(2 * case.length)
    variances = np.arange(1, case.length + 1) ** -float(case.decay)
    noise = rng.normal(size=(case.rows, case.length)) * np.sqrt(variances / variances.mean())
    # This is drawn even if it is not used, so that what is drawn next does not depend on the decay.
    shared_direction = rng.normal(size=case.length)
    vectors = centres[truth] + noise
    if case.decay > 0:
        vectors += shared_direction
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), truth


def beside_noise(vectors: F64, rng: np.random.Generator) -> pl.DataFrame:
    rows = len(vectors)
    return pl.DataFrame(
        {
            "embedding": vectors,
            "normal": rng.normal(size=rows),
            "uniform": rng.random(rows),
            "amount": rng.lognormal(size=rows),
            "team": rng.choice(["red", "blue"], rows),
            "region": rng.choice(["north", "east", "south", "west"], rows),
        }
    )


def scores(case: Case, seed: int) -> tuple[float, float, int]:
    """Return the ARI of KMeans, that of SHARK, and the k that SHARK chooses by itself."""
    rng = np.random.default_rng(seed)
    vectors, truth = unit_vectors(case, rng)
    table = from_frame(beside_noise(vectors, rng))
    theirs = KMeans(case.k, n_init=10, random_state=seed).fit_predict(vectors)
    ours = cluster(table, Spec(k=case.k, seed=seed)).labels["cluster"]
    chosen = cluster(table, Spec(seed=seed)).result.k
    return adjusted_rand_score(truth, theirs), adjusted_rand_score(truth, ours), chosen


def main(targets: Targets) -> None:
    rows = []
    means = []
    for case in CASES:
        kmeans_aris, shark_aris, chosen_ks = zip(*(scores(case, seed) for seed in SEEDS), strict=True)
        theirs = np.mean(kmeans_aris)
        ours = np.mean(shark_aris)
        means.append((theirs, ours))
        row = {name.capitalize(): f"{value:g}" for name, value in case._asdict().items()}
        row["KMeans"] = f"{theirs:.3f}"
        row["SHARK"] = f"{ours:.3f}"
        row["k=auto"] = ", ".join(map(str, chosen_ks))
        rows.append(row)
    print_table(rows)
    theirs, ours = np.mean(means, axis=0)
    lead = targets.at_least(ours - theirs, 0, "+.3f")
    print_table([{"KMeans": f"{theirs:.3f}", "SHARK": f"{ours:.3f}", "Lead": lead}])


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
