"""Everything that a finished job keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from shark_engine.model import Model
from shark_engine.result import Anomaly, Compared, Novelty, Result
from shark_engine.results import layout as files
from shark_engine.results.layout import MAIN, Layout
from shark_engine.results.parts import JobLabels
from shark_engine.results.rows import Fetch, KeptRows
from shark_engine.results.shards import ShardedTable
from shark_engine.results.stored import ANOMALIES, StoredJob
from shark_engine.series.memory import Memory


class StoredShards(NamedTuple):
    """The fields of a `Layout` that say where a large table's rows and labels are."""

    rows: ShardedTable
    events: ShardedTable | None
    cluster_ids: list[int] | None


@dataclass(frozen=True)
class Outcome:
    """Its rows and labels are those of the job's sample, which is the whole table unless it has `shards`."""

    result: Result
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly; in a series also novelty and verdict
    model: Model
    compared: dict[str, pl.DataFrame]  # the labels of each compared algorithm
    map: pl.DataFrame  # row, cluster, x, y: some rows of each cluster, and where to draw them
    anomalies: list[Anomaly]
    kept: KeptRows
    shards: StoredShards | None = None
    unlisted: Sequence[Novelty] = ()  # the named or benign groups of earlier jobs that it has rows of
    compared_columns: Compared | None = None  # with the job's past
    repeats: str | None = None  # the earlier job of its series that had the very same rows
    memory: Memory | None = None  # what its series will know next. It is stored with the series

    def job_labels(self) -> JobLabels:
        """Return the labels as a query takes them."""
        return JobLabels.in_memory(self.labels, self.kept, [cluster.key for cluster in self.result.clusters])

    def save(self, folder: Path) -> None:
        (folder / files.RESULT_FILE).write_text(self.result.model_dump_json(), encoding="utf-8")
        self.model.save(folder / files.MODEL_FILE)
        (folder / files.ANOMALIES_FILE).write_bytes(ANOMALIES.dump_json(self.anomalies))
        self.map.write_parquet(folder / files.MAP_FILE)
        layout = self._save_sample(folder)
        if self.shards:
            layout = layout.model_copy(update=self.shards._asdict())
        layout.save(folder)

    def _save_sample(self, folder: Path) -> Layout:
        layout = files.write_one_shard(self.kept, folder)
        (shard,) = layout.rows.shards
        for algorithm, labels in {MAIN: self.labels, **self.compared}.items():
            shard.labels[algorithm] = files.labels_file(algorithm)
            files.write_label_file(labels, folder / shard.labels[algorithm])
        layout.cluster_keys = [cluster.key for cluster in self.result.clusters]
        if "novelty" in self.labels:
            shard.marks = shard.labels[MAIN]
            layout.verdicts = [cluster.verdict for cluster in self.result.clusters]
            groups = [*self.result.novelties, *self.result.recurring, *self.unlisted]
            layout.novelty_keys = [group.key for group in groups]
        return layout

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        """Return what `save` wrote of the main algorithm's sample, for a later round to complete."""
        job = StoredJob(fetch)
        return cls(job.result, job.sample_labels(), job.model, {}, job.map(), job.anomalies(), job.sample())
