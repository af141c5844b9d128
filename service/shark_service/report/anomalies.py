"""The most anomalous rows, and the cells that make them so."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shark_engine.result import Feature, Result

_ROWS, _CELLS = 15, 3


@dataclass(frozen=True)
class Oddity:
    name: str
    value: object
    usual: object
    gap: float  # roughly its part of the squared distance


@dataclass(frozen=True)
class Anomaly:
    row: int
    id: str | None
    cluster: int
    anomaly: float
    oddities: list[Oddity]


def most_anomalous(
    result: Result, labels: pl.LazyFrame, rows: pl.LazyFrame, sample: pl.Series
) -> list[Anomaly]:
    """Each is set against the `sample` rows of its cluster, or of the ordinary ones if that is outlying."""
    top = labels.filter(pl.col("anomaly") > 0).top_k(_ROWS, by=["anomaly", -pl.col("row")]).collect()
    wanted = sorted({*sample, *top["row"]})
    clusters = _take(labels.select("cluster"), wanted)["cluster"].to_numpy()
    cells = _take(rows, wanted)
    outlying = [cluster.id for cluster in result.clusters if cluster.outlying]
    sampled = np.isin(wanted, sample.to_numpy())
    found = []
    for label in top.sort("anomaly", "row", descending=[True, False]).iter_rows(named=True):
        own = label["cluster"]
        alike = ~np.isin(clusters, outlying) if own in outlying else clusters == own
        peers, place = pl.Series(alike & sampled), wanted.index(label["row"])
        odd = [_oddity(feature, cells[feature.name], place, peers) for feature in result.features]
        ranked = sorted((one for one in odd if one and one.gap > 0), key=lambda one: -one.gap)
        telling = [one for one in ranked[:_CELLS] if one.gap > ranked[0].gap / 20]
        found.append(Anomaly(label["row"], label["id"], own, label["anomaly"], telling))
    return found


def _take(frame: pl.LazyFrame, rows: list[int]) -> pl.DataFrame:
    """Some rows, without holding the others in memory."""
    index = "_" * (1 + max(map(len, frame.collect_schema().names())))
    return frame.with_row_index(index).filter(pl.col(index).is_in(rows)).collect(engine="streaming")


def _oddity(feature: Feature, column: pl.Series, place: int, peers: pl.Series) -> Oddity | None:
    value = column[place]
    if "one-hot" in feature.transform or not column.dtype.is_numeric():
        levels = column.cast(pl.String).filter(peers).drop_nulls()
        if value is None or levels.is_empty():
            return None
        usual, level = levels.mode().sort()[0], column.cast(pl.String)[place]
        rarity = 0 if level == usual else 1 - (levels == level).sum() / len(levels)
        return Oddity(feature.name, level, usual, feature.weight * rarity**2 / 2)
    numbers = column.cast(pl.Float64).to_numpy()
    known = np.isfinite(numbers)
    if not known[place] or not len(others := numbers[known & peers.to_numpy()]):
        return None
    middle = float(np.quantile(others, 0.5, method="lower"))
    marks = np.array([numbers[place], middle, numbers[known].min(), numbers[known].max()])
    own, centre, low, high = (np.arcsinh(marks) if "log" in feature.transform else marks) / 2
    return Oddity(feature.name, value, middle, feature.weight * ((own - centre) / ((high - low) or 1)) ** 2)
