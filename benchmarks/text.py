"""Text and lists beside TF-IDF with scikit-learn's KMeans, by AMI: python -m benchmarks.text

It reads text/ and messages/ in the folder in SHARK_TEST_DATA. The rival is given the best of several TF-IDFs
for each file, judged by the labels. Exits with 1 unless SHARK's mean is 0.05 above it.
"""

import os
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.accuracy import SEEDS
from benchmarks.speed.timing import Targets, print_table
from shark_engine.job.pipeline import cluster
from shark_engine.kernels.arrays import I64
from shark_engine.spec import Spec
from shark_engine.tables import read_table


def items_and_pairs(items: list[str]) -> list[str]:
    return [*items, *map(" ".join, pairwise(items))]


LEAD = 0.05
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


def scores(path: Path) -> tuple[float, float]:
    """The rival's mean AMI and SHARK's, with k the number of classes."""
    frame = pl.read_csv(path) if path.suffix == ".csv" else pl.read_ndjson(path)
    cells, truth, k = frame.drop("label").to_series(), frame["label"].to_numpy(), frame["label"].n_unique()

    def mean_ami(runs: Iterable[I64]) -> float:
        return float(np.mean([adjusted_mutual_info_score(truth, found) for found in runs]))

    settings = FOR_TEXT if cells.dtype == pl.String else FOR_LISTS

    def rival(setting: dict[str, object], seeds: Iterable[int]) -> float:
        values = TfidfVectorizer(dtype=np.float32, **setting).fit_transform(cells.to_list())
        return mean_ami(KMeans(k, n_init=10, random_state=seed).fit_predict(values) for seed in seeds)

    promising = sorted(settings, key=lambda setting: -rival(setting, [0]))[:FINALISTS]
    theirs = max(rival(setting, SEEDS) for setting in promising)
    table = read_table(path, keep_text=["label"])
    outcomes = (cluster(table, Spec(k=k, seed=seed, label_column="label")) for seed in SEEDS)
    return theirs, mean_ami(outcome.labels["cluster"].to_numpy() for outcome in outcomes)


def main(targets: Targets) -> None:
    data = Path(os.environ["SHARK_TEST_DATA"])
    paths = [path for folder in FOLDERS for path in sorted((data / folder).glob("*.[cj]s*"))]
    rows = {path.name: scores(path) for path in paths}
    rows["**Mean**"] = tuple(np.mean(list(rows.values()), axis=0))
    print_table(
        {
            "File": name,
            "TF-IDF, KMeans": f"{theirs:.3f}",
            "SHARK": f"{ours:.3f}",
            "Lead": targets.at_least(ours - theirs, LEAD if name == "**Mean**" else -np.inf, "+.3f"),
        }
        for name, (theirs, ours) in rows.items()
    )


if __name__ == "__main__":
    main(targets := Targets())
    targets.exit()
