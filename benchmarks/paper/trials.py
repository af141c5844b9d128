"""One algorithm on one data set, measured once and then remembered."""

import json
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.synthetic import PAPER_SHAPES, gaussian_clusters, range_scaled
from shark_engine import estimators
from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.shark_weights import floored_weighting
from shark_engine.errors import InputError
from shark_engine.kernels.arrays import F64, I64
from shark_engine.matrix import from_values

ESTIMATORS = {"kmeans": "KMeans", "fwsa": "FWSA", "lwkmeans": "LWKMeans", "kmtd": "KMTD", "shark": "SHARK"}
PROTOCOLS = ("paper", "default")
#: In place of a protocol: one run of the default iteration, started from the true clusters' means.
TRUTH = "truth"


class Configuration(NamedTuple):
    rows: int
    informative: int
    k: int
    noise: int = 0
    spherical: bool = True  # one variance per cluster; otherwise one per cluster and feature

    def __str__(self) -> str:
        name = f"{self.rows}x{self.informative}-{self.k}"
        return f"{name}+{self.noise}NF" if self.noise else name

    @property
    def noisy(self) -> "Configuration":
        return self._replace(noise=self.informative // 2)


CLEAN = [Configuration(*shape) for shape in PAPER_SHAPES]


class Trial(NamedTuple):
    source: Configuration | Path
    seed: int
    algorithm: str
    protocol: str

    @property
    def key(self) -> str:
        name = name_of(self.source)
        if isinstance(self.source, Configuration) and not self.source.spherical:
            name += "-diagonal"
        return f"{name}/{self.seed}/{self.algorithm}/{self.protocol}"


class Score(TypedDict):
    ari: float | None  # None if every run lost a cluster
    seconds: float  # of processor time
    weights: list[float]  # SHARK's only


Scores = dict[Trial, Score]


def name_of(source: Configuration | Path) -> str:
    return source.stem if isinstance(source, Path) else str(source)


def remembered(trials: Sequence[Trial], journal: Path) -> Scores:
    """Return the scores that the journal holds. A line that an interruption cut short is passed over."""
    lines = journal.read_text().splitlines() if journal.exists() else []
    known = dict(json.loads(line) for line in lines if line.endswith("}]"))
    return {trial: known[trial.key] for trial in trials if trial.key in known}


def remember(trial: Trial, score: Score, journal: Path) -> None:
    with journal.open("a") as file:
        file.write("\n" + json.dumps([trial.key, score]))


def measure(trial: Trial) -> Score:
    _warm_up(trial.algorithm, trial.protocol)
    values, truth = _load(trial.source, trial.seed)
    began = time.process_time()
    try:
        labels, weights = _fit(trial, values, truth)
    except InputError as error:
        if error.code != "no_valid_run":
            raise
        return Score(ari=None, seconds=time.process_time() - began, weights=[])
    seconds = time.process_time() - began
    kept = weights.round(6).tolist() if trial.algorithm == "shark" else []
    return Score(ari=float(adjusted_rand_score(truth, labels)), seconds=seconds, weights=kept)


@cache
def _warm_up(algorithm: str, protocol: str) -> None:
    """Keep compilation out of the timings."""
    _fit(Trial(CLEAN[0], 0, algorithm, protocol), *gaussian_clusters(100, 10, 2))


@lru_cache(maxsize=1)
def _load(source: Configuration | Path, seed: int) -> tuple[F64, I64]:
    if isinstance(source, Configuration):
        draw = gaussian_clusters if source.spherical else _diagonal_clusters
        return draw(source.rows, source.informative, source.k, source.noise, seed)
    frame = pl.read_csv(source, infer_schema_length=None)
    truth = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    return frame.drop("label").to_numpy().astype(np.float64), truth


def _diagonal_clusters(rows: int, informative: int, k: int, noise: int, seed: int) -> tuple[F64, I64]:
    """Return what `gaussian_clusters` does, but each cluster draws a variance for every feature."""
    values, truth = gaussian_clusters(rows, informative, k, noise, seed)
    rng = np.random.default_rng([seed, rows, informative, k, 1])
    centres = rng.normal(size=(k, informative))
    variances = rng.uniform(0.5, 1.5, (k, informative))
    values[:, :informative] = rng.normal(centres[truth], np.sqrt(variances[truth]))
    return values, truth


def _fit(trial: Trial, values: F64, truth: I64) -> tuple[I64, F64]:
    """Return the labels and the feature weights."""
    k = int(truth.max()) + 1
    if trial.protocol == TRUTH:
        return _fit_from_truth(values, truth, k)
    options = {"protocol": trial.protocol, "random_state": trial.seed}
    if trial.algorithm == "lwkmeans" and isinstance(trial.source, Path):
        options["lam"] = "auto"
    estimator = getattr(estimators, ESTIMATORS[trial.algorithm])
    model = estimator(k, **options).fit(values)
    return model.labels_, model.feature_weights_


def _fit_from_truth(values: F64, truth: I64, k: int) -> tuple[I64, F64]:
    scaled = range_scaled(values)
    matrix = from_values(scaled)
    centres = np.array([scaled[truth == cluster].mean(axis=0) for cluster in range(k)])
    rule = floored_weighting(matrix)
    # The weights start true as well: under the usual ones, noise would draw the centres away.
    dispersions = ((scaled - centres[truth]) ** 2).sum(axis=0)
    true_weights = rule.reweigh(dispersions, rule.initial)
    partition = Partition(matrix, centres)
    weights = iterate(partition, true_weights, rule, max_iter=300).weights
    return partition.labels.astype(np.int64), weights
