"""The AUC of `anomaly` for rare classes at 2%, beside Isolation Forest: python -m benchmarks.anomaly"""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.engines import engines, written
from benchmarks.tasks import SEEDS, Task, plainly_encoded, print_means, tasks

#: The anomalies, as a share of the normal rows.
ANOMALY_SHARE = 0.02


def normal_classes(truth: np.ndarray) -> np.ndarray:
    """Return the fewest of the commonest classes that hold half of the rows, but never all the classes."""
    classes, counts = np.unique(truth, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    short_of_half = np.count_nonzero(np.cumsum(counts[order]) < len(truth) / 2)
    count = min(len(classes) - 1, 1 + short_of_half)
    return classes[order[:count]]


def draw_rows(is_normal: np.ndarray, seed: int) -> np.ndarray:
    """Return the numbers of all the normal rows and of a random few of the others, in order."""
    normal = np.flatnonzero(is_normal)
    others = np.flatnonzero(~is_normal)
    count = min(len(others), max(2, round(ANOMALY_SHARE * len(normal))))
    planted = np.random.default_rng(seed).choice(others, count, replace=False)
    return np.sort([*normal, *planted])


def mean_aucs(task: Task, folder: Path) -> dict[str, float]:
    """Return each method's mean area under the ROC curve."""
    features, truth = task.load()
    classes = normal_classes(truth)
    is_normal = np.isin(truth, classes)
    aucs = defaultdict(list)
    for seed in SEEDS:
        rows = draw_rows(is_normal, seed)
        frame = features[rows]
        is_anomaly = ~is_normal[rows]
        for name, logged in (("Isolation Forest", False), ("Isolation Forest, log", True)):
            values = np.nan_to_num(plainly_encoded(frame, logged))
            forest = IsolationForest(random_state=seed).fit(values)
            aucs[name].append(roc_auc_score(is_anomaly, -forest.score_samples(values)))
        for version, engine in engines().items():
            run = engine.run(written(frame, folder), k=max(2, len(classes)), seed=seed, anomalies=True)
            aucs[version].append(roc_auc_score(is_anomaly, run["anomalies"]))
    return {name: float(np.mean(values)) for name, values in aucs.items()}


def main() -> None:
    with TemporaryDirectory() as folder:
        for kind, tasks_of_kind in tasks().items():
            print_means(kind.title(), {task: mean_aucs(task, Path(folder)) for task in tasks_of_kind})


if __name__ == "__main__":
    main()
