"""A job's rows as a series sees them, and which of them belong to groups that it watches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.job.rows import KeptRows
from shark_engine.kernels.arrays import I32, I64
from shark_engine.model import Model
from shark_engine.result import Cluster, Result
from shark_engine.series.cells import stored_name, to_cells
from shark_engine.series.memory import Memory, Remembered, stacked
from shark_engine.series.novelty import recognised
from shark_engine.series.space import Space
from shark_engine.series.spellings import as_remembered
from shark_engine.series.tokens import Seen

_MOST_FEATURES = 300
#: Ends the key of a watched cluster's second sample, which a split or a merge does not replace.
JUDGED = "+"


class Night(NamedTuple):
    """A job's clustered rows."""

    cells: pl.DataFrame
    labels: I32
    texts: list[str]
    samples: list[I64]  # of each cluster

    @classmethod
    def of(
        cls, result: Result, model: Model, kept: KeptRows, labels: pl.Series, sampled: pl.DataFrame
    ) -> "Night":
        table, clustered = kept.table.collect(), labels.is_not_null()
        rows = table.with_columns(() if kept.converted is None else kept.converted.collect())
        rows = rows.filter(clustered) if labels.has_nulls() else rows
        uses = (
            {one.name: model.uses[one.name] for one in result.features[:_MOST_FEATURES]}
            if len(result.features) > _MOST_FEATURES
            else model.uses
        )
        constant = [one.name for one in result.columns if one.kind == "constant" and one.role == "ignored"]
        cells = to_cells(rows, uses, (rows[name] for name in constant[:_MOST_FEATURES] if name in rows))
        places = (clustered.cum_sum().to_numpy().astype(np.int64) - 1)[sampled["row"]]
        samples = [places[sampled["cluster"].to_numpy() == cluster.id] for cluster in result.clusters]
        texts = [stored_name(name, use) for name, use in uses.items() if use == "text"]
        return cls(cells, labels.drop_nulls().to_numpy(), texts, samples)

    def as_remembered(self, memory: Memory) -> "Night":
        return self._replace(cells=as_remembered(self.cells, memory.about.numerals))

    def space(self, memory: Memory, watched: pl.DataFrame) -> Space:
        counts = (np.pad(memory.known[name].to_numpy(), (0, watched.height)) for name in ("total", "peak"))
        seen = Seen(
            next(counts), next(counts), np.arange(memory.known.height + watched.height) >= memory.known.height
        )
        return Space.of(
            stacked(memory.known, watched), seen, self.cells, self.labels, self.texts, memory.about.habits
        )


def is_watched(group: Remembered, memory: Memory) -> bool:
    """Whether to look for its rows one by one. Those of the previous job's clusters are known anyway."""
    if group.key.startswith("n"):
        return bool(group.name or group.note or group.verdict)
    return group.is_bad or (group.verdict == "benign" and group.key not in memory.about.sizes)


def judged_samples(samples: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The rows that these groups had when they were first watched, and those recognised since."""
    held = set(samples["key"].unique())
    chosen = [key + JUDGED if key + JUDGED in held else key for key in keys]
    return samples.filter(pl.col("key").is_in(chosen)).with_columns(pl.col("key").str.strip_suffix(JUDGED))


def recognise(space: Space, judged: pl.DataFrame, watched: Sequence[Remembered], radius: float) -> I32:
    """Each row's place among the `watched`, or −1. Their `judged` samples are the space's last old rows."""
    owners = judged["key"].replace_strict(
        [one.key for one in watched], range(len(watched)), return_dtype=pl.Int32
    )
    return recognised(
        space, len(space.old) - judged.height, owners.cast(pl.Int32).to_numpy(), watched, radius
    )


def add_bad_clusters(
    places: I32, labels: I32, clusters: Sequence[Cluster], watched: Sequence[Remembered]
) -> None:
    """A cluster that was judged bad has all its rows, even those unlike its samples."""
    bad = {one.key: place for place, one in enumerate(watched) if one.is_bad}
    for cluster in clusters:
        if cluster.key in bad:
            places[(labels == cluster.id) & (places < 0)] = bad[cluster.key]
