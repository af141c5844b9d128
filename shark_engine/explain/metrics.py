"""How good a clustering is."""

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from shark_engine.arrays import I32
from shark_engine.result import Metrics


def measure(labels: I32, truth: pl.Series | None) -> Metrics:
    """`truth` holds the known classes as codes; rows where it is null are not scored."""
    if truth is None or truth.null_count() == len(truth):
        return Metrics()
    known, found = truth.drop_nulls().to_numpy().astype(np.int64), labels[truth.is_not_null().to_numpy()]
    return Metrics(ari=adjusted_rand_score(known, found), ami=adjusted_mutual_info_score(known, found))
