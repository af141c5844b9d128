"""A million rows on one thread and on two: ours through `n_jobs`, and the peers through their own pools."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
import sklearn.cluster
import sklearnex.cluster
from threadpoolctl import ThreadpoolController

from benchmarks.speed.cases import LARGE
from benchmarks.speed.passes import PASSES, slow_start, with_faiss
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from shark_engine import SHARK, KMeans

SHAPE = LARGE[1]
PEER_ROUNDS = 7
OUR_ROUNDS = 3 * PEER_ROUNDS
MIN_SPEED_UP = 1.6
POOLS = ThreadpoolController()
#: Returns labels, from so many threads.
Fit = Callable[[int], np.ndarray]


class Comparison(NamedTuple):
    one_thread: float  # seconds
    two_threads: float
    same_labels: bool  # in every round, on either


def compare_threads(fit: Fit, rounds: int) -> Comparison:
    on_one, on_two = interleaved({"one": lambda _: fit(1), "two": lambda _: fit(2)}, rounds).values()
    first, *others = on_one.outputs + on_two.outputs
    return Comparison(on_one.seconds, on_two.seconds, all(np.array_equal(first, labels) for labels in others))


def with_limited_pools(fit: Fit, threads: int) -> np.ndarray:
    faiss.omp_set_num_threads(threads)
    with POOLS.limit(limits=threads):
        return fit(threads)


def table_row(task: str, library: str, comparison: Comparison, targets: Targets) -> dict[str, str]:
    """Return a row of the table. Only our library has targets."""
    is_ours = library == "Ours"
    if is_ours and not comparison.same_labels:
        targets.missed = True
    speed_up = comparison.one_thread / comparison.two_threads
    return {
        "Task": task,
        "Library": library,
        "One thread": duration(comparison.one_thread),
        "Two": duration(comparison.two_threads),
        "Times as fast": targets.at_least(speed_up, MIN_SPEED_UP if is_ours else 0, ".2f"),
        "Same labels": "yes" if comparison.same_labels else "no",
    }


def main(targets: Targets) -> None:
    values, _ = SHAPE.scaled()
    k = SHAPE.k
    centres, passes = slow_start(values, k)

    def default_fit(threads: int) -> np.ndarray:
        return SHARK(k, n_jobs=threads).fit(values).labels_

    def our_passes(threads: int) -> np.ndarray:
        return KMeans(k, init=centres, max_iter=passes, scaling="none", n_jobs=threads).fit(values).labels_

    options = {"init": centres, "n_init": 1, "max_iter": passes, "tol": 0}
    peers: dict[str, Fit] = {
        "scikit-learn": lambda _: sklearn.cluster.KMeans(k, **options).fit(values).labels_,
        "faiss": lambda _: with_faiss(values, centres, passes),
        "oneDAL": lambda threads: sklearnex.cluster.KMeans(k, **options, n_jobs=threads).fit(values).labels_,
    }
    print(f"{SHAPE}\n")
    task = f"{PASSES} passes"
    # Ours is timed first and apart: a peer's idle threads spin for a while, and would take a core.
    rows = [
        table_row("A default fit", "Ours", compare_threads(default_fit, OUR_ROUNDS), targets),
        table_row(task, "Ours", compare_threads(our_passes, OUR_ROUNDS), targets),
    ]
    for library, fit in peers.items():
        comparison = compare_threads(partial(with_limited_pools, fit), PEER_ROUNDS)
        rows.append(table_row(task, library, comparison, targets))
    print_table(rows)


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
