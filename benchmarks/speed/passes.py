"""Thirty passes from the same centres, through each library's public interface; then a pass alone."""

from dataclasses import replace
from types import ModuleType

import faiss
import numpy as np
import sklearn.cluster
import sklearnex.cluster

from benchmarks.speed.cases import LARGE, MEDIUM, SMALL, Shape, median_ari
from benchmarks.speed.timing import Targets, duration, interleaved, print_table, time_and_score, time_rounds
from shark_engine import KMeans
from shark_engine.algorithms import kmeans, shark
from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Setup
from shark_engine.kernels.arrays import F32, I64
from shark_engine.matrix import from_values

PASSES = 30
TARGETED = [SMALL, MEDIUM, *LARGE]
WIDE = Shape(2000, 5000, 10)
SHAPES = [*TARGETED, WIDE, Shape(100_000, 32, 500)]
#: The most that our time may be, over the fastest peer's.
MAX_SHARES = {SMALL: 0.5, MEDIUM: 0.5, WIDE: 0.6} | dict.fromkeys(LARGE, 0.35)
#: The numbers of rows that the matrix product is tried with at once. The fastest counts.
PRODUCT_ROWS = (256, 1024, 4096)


def ours(values: F32, centres: F32, passes: int) -> KMeans:
    return KMeans(len(centres), init=centres, max_iter=passes, scaling="none").fit(values)


def with_faiss(values: F32, centres: F32, passes: int) -> np.ndarray:
    no_subsampling = {"min_points_per_centroid": 1, "max_points_per_centroid": len(values)}
    model = faiss.Kmeans(values.shape[1], len(centres), niter=passes, **no_subsampling)
    model.train(values, init_centroids=centres)
    _, labels = model.assign(values)
    return labels


def by_matrix_product(values: F32, centres: F32, block_rows: int) -> I64:
    """Return each row's nearest centre, from sgemm and argmin on blocks of rows. No sums are kept."""
    slopes = -2 * centres.T
    biases = (centres**2).sum(axis=1)
    labels = np.empty(len(values), np.int64)
    for first in range(0, len(values), block_rows):
        rows = slice(first, first + block_rows)
        scores = values[rows] @ slopes
        scores += biases
        scores.argmin(axis=1, out=labels[rows])
    return labels


def slow_start(values: F32, k: int) -> tuple[F32, int]:
    """Return random rows from which k-means needs all the passes, or else the most, and how many it needs.

    Only some libraries stop when k-means has converged, so a quick start would favour those.
    """
    slowest = values[:k]
    most_passes = 0
    for seed in range(200):
        centres = values[np.random.default_rng(seed).choice(len(values), k, replace=False)]
        passes = ours(values, centres, PASSES).n_iter_
        if passes > most_passes:
            slowest = centres
            most_passes = passes
        if passes == PASSES:
            break
    return slowest, most_passes


def operations_per_pass(shape: Shape) -> int:
    """Return the floating-point operations of a pass: a product and a sum for each cell and centre."""
    return 2 * shape.rows * shape.columns * shape.k


def rounds_for(shape: Shape) -> int:
    return 31 if operations_per_pass(shape) < 1e8 else 9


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
    row: dict[str, object] = {"Table, k": shape, "Passes": passes}
    for name, timing in timed.items():
        row[name] = time_and_score(timing.seconds, median_ari(truth, timing.outputs[:1]))
    fastest_peer = min(timing.seconds for name, timing in timed.items() if name != "Ours")
    row["Ours over the fastest"] = targets.at_most(
        timed["Ours"].seconds / fastest_peer, MAX_SHARES.get(shape)
    )
    return row


def hardware_limits() -> tuple[float, float]:
    """Return this core's sgemm rate in FLOP/s, and how many bytes a second it reads from memory."""
    side = 2000
    square = np.ones((side, side), np.float32)
    long = np.ones(2**28, np.float32)
    timed = interleaved({"sgemm": lambda _: (square @ square)[0, 0], "read": lambda _: long @ long}, 9)
    return 2 * side**3 / timed["sgemm"].seconds, long.nbytes / timed["read"].seconds


def product_seconds(values: F32, centres: F32, block_rows: int, rounds: int) -> float:
    return time_rounds(lambda _: by_matrix_product(values, centres, block_rows)[0], rounds).seconds


def beside_limits(shape: Shape, seconds: float, flops: float, bandwidth: float) -> dict[str, object]:
    """Return how near a pass of so many seconds is to what this core can compute and read in float32."""
    computing = operations_per_pass(shape) / flops
    reading = shape.rows * shape.columns * np.float32().nbytes / bandwidth
    return {
        "Share of sgemm": f"{computing / seconds:.0%}",
        "Share of bandwidth": f"{reading / seconds:.0%}",
        "Bound by": "arithmetic" if computing > reading else "bandwidth",
    }


def kernel(shape: Shape, flops: float, bandwidth: float, targets: Targets) -> dict[str, object]:
    """Time k-means and SHARK as a job runs them, from the same centres, the costly first pass included."""
    values, _ = shape.scaled()
    matrix = from_values(values)
    centres, kmeans_passes = slow_start(values, shape.k)
    setup = Setup(shape.k, paper=False, max_iter=kmeans_passes)
    start = centres.astype(np.float64)
    rules = {algorithm: algorithm.weighting(matrix, setup) for algorithm in (kmeans, shark)}

    def run(algorithm: ModuleType, max_passes: int) -> int:
        rule = rules[algorithm]
        fresh = replace(matrix)  # without the 16-bit copy, so that each run pays for its own
        return iterate(Partition(fresh, start), rule.initial, rule, max_passes).iterations

    passes = run(shark, kmeans_passes)  # SHARK may converge sooner
    rivals = {"k-means": lambda _: run(kmeans, passes), "SHARK": lambda _: run(shark, passes)}
    timed = interleaved(rivals, 2 * rounds_for(shape))
    kmeans_pass = timed["k-means"].seconds / passes
    shark_pass = timed["SHARK"].seconds / passes
    product_pass = min(product_seconds(values, centres, rows, rounds_for(shape)) for rows in PRODUCT_ROWS)
    return {
        "Table, k": shape,
        "k-means pass": duration(kmeans_pass),
        "SHARK pass": duration(shark_pass),
        "Ratio": targets.at_most(shark_pass / kmeans_pass, 1.2 if shape in TARGETED else None),
        "Matrix product": duration(product_pass),
        "k-means over the product": f"{kmeans_pass / product_pass:.2f}",
        "GFLOP/s": f"{operations_per_pass(shape) / kmeans_pass / 1e9:.0f}",
        **beside_limits(shape, kmeans_pass, flops, bandwidth),
    }


if __name__ == "__main__":
    targets = Targets()
    print_table(beside_peers(shape, targets) for shape in SHAPES)
    flops, bandwidth = hardware_limits()
    print(f"sgemm: {flops / 1e9:.0f} GFLOP/s. Reading memory: {bandwidth / 1e9:.1f} GB/s.\n")
    print_table(kernel(shape, flops, bandwidth, targets) for shape in SHAPES)
    targets.exit()
