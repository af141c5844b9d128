"""Thirty passes from the same centres, through each library's public interface; then our kernel alone."""

import faiss
import numpy as np
import sklearn.cluster
import sklearnex.cluster

from benchmarks.speed.cases import LARGE, MEDIUM, SMALL, Shape, median_ari
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from shark_engine import KMeans
from shark_engine.algorithms import kmeans, shark
from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Setup
from shark_engine.kernels.arrays import F32
from shark_engine.matrix import from_values

PASSES = 30
TARGETED = [SMALL, MEDIUM, *LARGE]
WIDE = Shape(2000, 5000, 10)
SHAPES = [*TARGETED, WIDE, Shape(100_000, 32, 500)]
#: The most that our time may be, over the fastest peer's.
SHARES = {SMALL: 0.5, MEDIUM: 0.5, WIDE: 0.8} | dict.fromkeys(LARGE, 0.35)


def ours(values: F32, centres: F32, passes: int) -> KMeans:
    return KMeans(len(centres), init=centres, max_iter=passes, scaling="none").fit(values)


def with_faiss(values: F32, centres: F32, passes: int) -> np.ndarray:
    whole = {"min_points_per_centroid": 1, "max_points_per_centroid": len(values)}
    model = faiss.Kmeans(values.shape[1], len(centres), niter=passes, **whole)
    model.train(values, init_centroids=centres)
    return model.assign(values)[1]


def slow_start(values: F32, k: int) -> tuple[F32, int]:
    """Random rows from which k-means needs all the passes, since only some libraries stop when it has
    converged. Failing that, those from which it needs the most, and how many that is.
    """
    best = values[:k], 0
    for seed in range(200):
        centres = values[np.random.default_rng(seed).choice(len(values), k, replace=False)]
        if (passes := ours(values, centres, PASSES).n_iter_) > best[1]:
            best = centres, passes
        if passes == PASSES:
            break
    return best


def rounds_for(shape: Shape) -> int:
    return 31 if np.prod(shape) < 5e7 else 9


def beside_peers(shape: Shape, targets: Targets) -> dict[str, object]:
    values, truth = shape.scaled()
    centres, passes = slow_start(values, shape.k)
    options = {"init": centres, "n_init": 1, "max_iter": passes, "tol": 0}
    timed = interleaved(
        {
            "Ours": lambda _: ours(values, centres, passes).labels_,
            "scikit-learn": lambda _: sklearn.cluster.KMeans(shape.k, **options).fit(values).labels_,
            "faiss": lambda _: with_faiss(values, centres, passes),
            "oneDAL": lambda _: sklearnex.cluster.KMeans(shape.k, **options).fit(values).labels_,
        },
        rounds_for(shape),
    )
    cells = {n: f"{duration(t.seconds)} ({median_ari(truth, t.outputs[:1]):.3f})" for n, t in timed.items()}
    share = timed.pop("Ours").seconds / min(peer.seconds for peer in timed.values())
    judged = targets.at_most(share, SHARES.get(shape))
    return {"Table, k": shape, "Passes": passes, **cells, "Ours over the fastest": judged}


def limits() -> tuple[float, float]:
    """This core's sgemm rate in FLOP/s, and how many bytes a second it reads from memory."""
    square, long = np.ones((2000, 2000), np.float32), np.ones(2**28, np.float32)
    timed = interleaved({"sgemm": lambda _: (square @ square)[0, 0], "read": lambda _: long @ long}, 9)
    return 2 * 2000**3 / timed["sgemm"].seconds, long.nbytes / timed["read"].seconds


def kernel(shape: Shape, flops: float, bandwidth: float, targets: Targets) -> dict[str, object]:
    """Both rules take the same number of passes from the same centres, the dear first one included."""
    values, _ = shape.scaled()
    matrix, (centres, passes) = from_values(values), slow_start(values, shape.k)
    rules = {one: one.weighting(matrix, Setup(shape.k, False, passes)) for one in (kmeans, shark)}

    def run(algorithm: object, passes: int) -> int:
        rule = rules[algorithm]
        return iterate(Partition(matrix, centres), rule.initial, rule, passes).iterations

    passes = run(shark, passes)
    rivals = {"k-means": lambda _: run(kmeans, passes), "SHARK": lambda _: run(shark, passes)}
    plain, weighted = (one.seconds / passes for one in interleaved(rivals, 2 * rounds_for(shape)).values())
    rate, read = 2 * np.prod(shape) / plain, values.nbytes / plain
    return {
        "Table, k": shape,
        "k-means pass": duration(plain),
        "SHARK pass": duration(weighted),
        "Ratio": targets.at_most(weighted / plain, 1.2 if shape in TARGETED else None),
        "GFLOP/s": f"{rate / 1e9:.0f}",
        "Share of sgemm": f"{rate / flops:.0%}",
        "Share of bandwidth": f"{read / bandwidth:.0%}",
    }


if __name__ == "__main__":
    targets = Targets()
    print_table(beside_peers(shape, targets) for shape in SHAPES)
    flops, bandwidth = limits()
    print(f"sgemm: {flops / 1e9:.0f} GFLOP/s. Reading memory: {bandwidth / 1e9:.1f} GB/s.\n")
    print_table(kernel(shape, flops, bandwidth, targets) for shape in SHAPES)
    targets.exit()
