"""The `novelty` and `verdict` of each row's label."""

from collections.abc import Sequence

import polars as pl

from shark_engine.result import Verdict


def with_verdicts(
    labels: pl.LazyFrame,
    novelties: Sequence[tuple[str, Verdict | None]],
    cluster_verdicts: Sequence[Verdict | None],
) -> pl.LazyFrame:
    """Return the labels with `novelty` and `verdict` in place of their column `place`.

    `place` is the index of a row's novelty in `novelties`, which holds keys and verdicts, or null.
    """
    place = pl.col("place")
    of_novelty = _looked_up(place, [verdict for _, verdict in novelties])
    of_cluster = _looked_up(pl.col("cluster"), cluster_verdicts)
    # Whoever called the cluster benign had not seen rows like a novelty's. A bad verdict does carry over.
    inherited = pl.when(place.is_null() | (of_cluster != "benign")).then(of_cluster)
    keys = _looked_up(place, [key for key, _ in novelties])
    return labels.with_columns(novelty=keys, verdict=of_novelty.fill_null(inherited)).drop("place")


def _looked_up(places: pl.Expr, values: Sequence[str | None]) -> pl.Expr:
    return places.replace_strict(
        range(len(values)), pl.Series(values, dtype=pl.String), default=None, return_dtype=pl.String
    )
