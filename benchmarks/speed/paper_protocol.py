"""The paper's 25 restarts, beside a plain NumPy loop over the centres that is given the same starts."""

import numpy as np

from benchmarks.speed.cases import MEDIUM, median_ari
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from shark_engine import SHARK
from shark_engine.kernels.arrays import I64, Floats

RESTARTS = 25
MAX_PASSES = 300
MIN_SPEED_UP = 150  # over NumPy in float64


def numpy_run(values: Floats, centres: Floats) -> tuple[float, I64]:
    """Return the objective, which is infinite if a cluster emptied, and the labels."""
    columns = values.shape[1]
    weights = np.full(columns, 1 / columns, values.dtype)
    previous = None
    for _ in range(MAX_PASSES):
        distances = [(weights * (values - centre) ** 2).sum(axis=1) for centre in centres]
        labels = np.argmin(distances, axis=0)
        if len(np.unique(labels)) < len(centres):
            return np.inf, labels
        centres = np.array([values[labels == cluster].mean(axis=0) for cluster in range(len(centres))])
        dispersions = ((values - centres[labels]) ** 2).sum(axis=0)
        weights = 1 / dispersions / (1 / dispersions).sum()
        if previous is not None and np.array_equal(labels, previous):
            break
        previous = labels
    return float(weights @ dispersions), labels


def numpy_fit(values: Floats, k: int, seed: int) -> I64:
    """Return the labels of the restart with the lowest objective."""
    runs = []
    for restart in range(RESTARTS):
        rows = np.random.default_rng([seed, k, restart]).permutation(len(values))[:k]
        runs.append(numpy_run(values, values[rows]))
    _, labels = min(runs, key=lambda run: run[0])
    return labels


def main(targets: Targets) -> None:
    singles, truth = MEDIUM.scaled()
    doubles = singles.astype(np.float64)
    rivals = {
        "Ours": lambda seed: SHARK(MEDIUM.k, protocol="paper", random_state=seed).fit(doubles).labels_,
        "NumPy, float64": lambda seed: numpy_fit(doubles, MEDIUM.k, seed),
        "NumPy, float32": lambda seed: numpy_fit(singles, MEDIUM.k, seed),
    }
    rivals["Ours"](0)  # loads the kernels
    timed = interleaved(rivals, 3)
    rows = []
    for name, timing in timed.items():
        least = MIN_SPEED_UP if name == "NumPy, float64" else 0
        rows.append(
            {
                str(MEDIUM): name,
                "Time": duration(timing.seconds),
                "ARI": f"{median_ari(truth, timing.outputs):.3f}",
                "Times ours": targets.at_least(timing.seconds / timed["Ours"].seconds, least, ".0f"),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
