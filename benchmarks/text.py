"""Text and lists beside TF-IDF with scikit-learn's KMeans, by AMI: python -m benchmarks.text

It reads text/ and messages/ in the folder in SHARK_TEST_DATA. The rival is given the best of several TF-IDFs
for each file, judged by the labels. Exits with 1 unless SHARK's mean is 0.05 above it.
"""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.engines import data_folder
from benchmarks.speed.timing import Targets, print_table
from benchmarks.tasks import SEEDS
from shark_engine.job.run import cluster
from shark_engine.kernels.arrays import I64
from shark_engine.spec import Spec
from shark_engine.tables import read_table


def items_and_pairs(items: list[str]) -> list[str]:
    return [*items, *map(" ".join, pairwise(items))]


MIN_LEAD = 0.05
FINALISTS = 3  # the settings that do best at the first seed are run at all of them
FOLDERS = ("text", "messages")
FOR_TEXT: list[dict[str, object]] = [
    {},
    {"sublinear_tf": True, "stop_words": "english", "min_df": 2},
    {"analyzer": "char_wb", "ngram_range": (2, 4), "sublinear_tf": True, "min_df": 2},
    *({"analyzer": "char", "ngram_range": sizes} for sizes in ((1, 3), (2, 3), (3, 3), (2, 4))),
]
FOR_LISTS: list[dict[str, object]] = [
    {"analyzer": items_and_pairs, **more} for more in ({}, {"sublinear_tf": True}, {"binary": True})
]


def mean_ami(truth: np.ndarray, labellings: Iterable[I64]) -> float:
    return float(np.mean([adjusted_mutual_info_score(truth, labels) for labels in labellings]))


def best_tf_idf_ami(cells: pl.Series, truth: np.ndarray, k: int) -> float:
    """Return the mean AMI of KMeans under the TF-IDF setting that suits these cells best."""

    def score(setting: dict[str, object], seeds: Iterable[int]) -> float:
        values = TfidfVectorizer(dtype=np.float32, **setting).fit_transform(cells.to_list())
        labellings = (KMeans(k, n_init=10, random_state=seed).fit_predict(values) for seed in seeds)
        return mean_ami(truth, labellings)

    settings = FOR_TEXT if cells.dtype == pl.String else FOR_LISTS
    ranked = sorted(settings, key=lambda setting: -score(setting, [0]))
    return max(score(setting, SEEDS) for setting in ranked[:FINALISTS])


def shark_ami(path: Path, truth: np.ndarray, k: int) -> float:
    table = read_table(path, keep_text=["label"])
    outcomes = (cluster(table, Spec(k=k, seed=seed, label_column="label")) for seed in SEEDS)
    return mean_ami(truth, (outcome.labels["cluster"].to_numpy() for outcome in outcomes))


def mean_amis(path: Path) -> tuple[float, float]:
    """Return the rival's mean AMI and SHARK's, with k the number of classes."""
    frame = pl.read_csv(path) if path.suffix == ".csv" else pl.read_ndjson(path)
    cells = frame.drop("label").to_series()
    truth = frame["label"].to_numpy()
    k = frame["label"].n_unique()
    return best_tf_idf_ami(cells, truth, k), shark_ami(path, truth, k)


def table_row(name: str, theirs: float, ours: float, lead: str) -> dict[str, str]:
    return {"File": name, "TF-IDF, KMeans": f"{theirs:.3f}", "SHARK": f"{ours:.3f}", "Lead": lead}


def main(targets: Targets) -> None:
    amis = {}
    for folder in FOLDERS:
        for path in sorted((data_folder() / folder).glob("*.[cj]s*")):  # CSV and JSON
            amis[path.name] = mean_amis(path)
    rows = [table_row(name, theirs, ours, f"{ours - theirs:+.3f}") for name, (theirs, ours) in amis.items()]
    theirs, ours = np.mean(list(amis.values()), axis=0)
    lead = targets.at_least(ours - theirs, MIN_LEAD, "+.3f")
    print_table([*rows, table_row("**Mean**", theirs, ours, lead)])


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
