"""The three layouts in which earlier releases stored a result, converted to today's. Only this knows them.

Format 1 kept the features alone, as Arrow. Format 2 kept a small job's rows beside `rows.json`, and listed a
large job's shards in `shards.json`. A conversion only adds files, and uses the old ones where it can.
"""

import json
from base64 import urlsafe_b64decode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import parquet

from shark_engine.columns import kinds
from shark_engine.result import Result
from shark_engine.results.layout import (
    ANOMALIES_FILE,
    EVENTS_FILE,
    LABELS_FILE,
    MAIN,
    MARKS,
    MEMBERS_FILE,
    TABLE_FILE,
    Layout,
    labels_file,
    members_of,
    write_label_file,
    write_members,
)
from shark_engine.results.rows import Fetch, ReaderFacts, row_group_size, scan, take, write_rows
from shark_engine.results.shards import Shard, ShardedTable
from shark_engine.results.stored import ANOMALIES, StoredJob, with_cluster_ids
from shark_engine.results.verdicts import with_verdicts
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.dtypes import as_text

_FORMAT_1_ROWS = "rows.arrow"
_FORMAT_2_ROWS = "rows.json"
_FORMAT_2_SHARDS = "shards.json"
_FORMAT_2_MEMBERS = "members.parquet"
#: Files of the output folder that nothing reads once the layout is stored.
OBSOLETE_FILES = (_FORMAT_1_ROWS, _FORMAT_2_ROWS, _FORMAT_2_SHARDS)
#: The reason that those releases gave for a column that its file declared to be a category.
_DECLARED = "Declared to be a category."

Json = dict[str, Any]


def convert(fetch: Fetch, folder: Path) -> Layout:
    """Write to `folder` the files that a job's output lacks, and return its layout."""
    job = StoredJob(fetch)
    rows = _json(fetch, _FORMAT_2_ROWS)
    if rows is None:
        layout = _of_format_1(job, folder)
    elif job.result.sharding is None:
        layout = _of_small_job(job, rows, folder)
    else:
        layout = _of_large_job(job, rows, folder)
    layout.cluster_keys = [cluster.key for cluster in job.result.clusters]
    return layout


def _of_format_1(job: StoredJob, folder: Path) -> Layout:
    result = job.result
    arrow = job.fetch(_FORMAT_1_ROWS)
    features = list(pl.read_ipc_schema(arrow))
    labels = scan(job.fetch(LABELS_FILE))
    # Its ids were stored only in the labels.
    id_names = [
        column.name for column in result.columns if column.role == "id" and column.name not in features
    ]
    ids = labels.select(pl.col("id").alias(name) for name in id_names).collect()
    _copy_as_parquet(arrow, ids, folder / TABLE_FILE)
    _write_anomalies(job, features, folder)
    lost = [column.name for column in result.columns if column.name not in (*features, *id_names)]
    reading = _reading_from_reasons(result, ReadOptions(), records=bool(lost or id_names))
    return _one_shard(job, reading, features=features, lost=lost)


def _copy_as_parquet(arrow: Path, ids: pl.DataFrame, target: Path) -> None:
    """Copy an Arrow file, with `ids` in front. It is mapped, since one batch of it may be gigabytes."""
    with pa.memory_map(str(arrow)) as file:
        table = pa.ipc.open_file(file).read_all()
        step = row_group_size(table.num_columns)

        def rows_from(start: int) -> pa.Table:
            return pl.DataFrame([*ids.slice(start, step), *pl.DataFrame(table.slice(start, step))]).to_arrow()

        with parquet.ParquetWriter(target, rows_from(0).schema, write_statistics=False) as writer:
            for start in range(0, table.num_rows, step):
                writer.write_table(rows_from(start))


def _write_anomalies(job: StoredJob, features: list[str], folder: Path) -> None:
    """Work out the most anomalous rows, which format 1 did not store."""
    from shark_engine.explain.anomalies import most_anomalous, top_rows  # these load the kernels

    labels = scan(job.fetch(LABELS_FILE))
    top = take(labels, top_rows(labels.select("anomaly").collect().to_series()))
    table = scan(folder / TABLE_FILE)
    anomalies = most_anomalous(job.model, top, lambda rows: take(table, rows)[features])
    (folder / ANOMALIES_FILE).write_bytes(ANOMALIES.dump_json(anomalies))


def _of_small_job(job: StoredJob, rows: Json, folder: Path) -> Layout:
    reading = _reading_from_reasons(job.result, ReadOptions(**rows["options"]), records=False)
    layout = _one_shard(job, reading, **_sample_facts(rows))
    if "members" in rows["parts"]:
        groups = scan(job.fetch(_FORMAT_2_MEMBERS)).select("group").collect().to_series()
        write_members(members_of(groups), folder / MEMBERS_FILE)
        layout.rows.shards[0].members = MEMBERS_FILE
        events = Shard(first=0, rows=len(groups), table=EVENTS_FILE, ids=_FORMAT_2_MEMBERS)
        layout.events = ShardedTable(shards=[events], reading=reading)
    return layout


def _one_shard(job: StoredJob, reading: ReaderFacts, **facts: Any) -> Layout:
    shard = Shard(first=0, rows=job.result.rows, table=TABLE_FILE)
    shard.labels = {algorithm: labels_file(algorithm) for algorithm in _algorithms(job.result)}
    layout = Layout(rows=ShardedTable(shards=[shard], reading=reading), **facts)
    labels = scan(job.fetch(LABELS_FILE))
    if "novelty" in labels.collect_schema():
        shard.marks = LABELS_FILE
        layout.verdicts = [cluster.verdict for cluster in job.result.clusters]
        keys = labels.select(pl.col("novelty").drop_nulls().unique(maintain_order=True))
        layout.novelty_keys = keys.collect().to_series().to_list()
    return layout


def _of_large_job(job: StoredJob, rows: Json, folder: Path) -> Layout:
    old = json.loads(job.fetch(_FORMAT_2_SHARDS).read_bytes())
    layout = Layout(
        rows=_sharded_table(old["rows"], _algorithms(job.result)),
        events=_sharded_table(old["events"], []) if old["events"] else None,
        cluster_ids=old["ids"],
        verdicts=old["verdicts"],
        novelty_keys=[key for key, _ in old["marked"]],
        **_sample_facts(rows),
    )
    layout.source.reading.options = ReadOptions(**rows["options"])
    for index, (shard, old_shard) in enumerate(zip(layout.rows.shards, old["rows"]["shards"], strict=True)):
        if layout.events:
            shard.members = f"{old_shard['folder']}/{_FORMAT_2_MEMBERS}"
        if old_shard["marks"]:
            labels = with_cluster_ids(scan(job.fetch(shard.labels[MAIN])), old["ids"])
            places = scan(job.fetch(f"{old_shard['marks']}/marks.parquet"))
            marked = with_verdicts(
                pl.concat([labels, places], how="horizontal"), old["marked"], old["verdicts"]
            )
            shard.marks = f"marks-{index}.parquet"
            write_label_file(marked.select(MARKS).collect(), folder / shard.marks)
    if layout.events and old["event_id"]:
        _write_event_ids(layout.events, old["event_id"], job.fetch, folder)
    return layout


def _sharded_table(old: Json, algorithms: Sequence[str]) -> ShardedTable:
    shards = []
    for old_shard in old["shards"]:
        shard = Shard(
            first=old_shard["first"], rows=old_shard["rows"], table=f"{old_shard['folder']}/{TABLE_FILE}"
        )
        shard.labels = {
            algorithm: f"{old_shard['labels']}/{labels_file(algorithm)}" for algorithm in algorithms
        }
        if old_shard["templates"]:
            shard.derived = f"{old_shard['templates']}/templates.parquet"
        shards.append(shard)
    columns = pl.read_ipc(urlsafe_b64decode(old["columns"]))
    return ShardedTable(
        shards=shards, reading=ReaderFacts(**old), columns=columns, memory_bytes=old["weight"]
    )


def _write_event_ids(events: ShardedTable, name: str, fetch: Fetch, folder: Path) -> None:
    place = events.empty(fetch).collect_schema().names().index(name)
    for index, shard in enumerate(events.shards):
        cells = events.scan(shard, fetch).select(pl.nth(place)).collect().to_series()
        shard.ids = f"event-ids-{index}.parquet"
        write_rows(as_text(cells, events.reading.format).to_frame("id"), folder / shard.ids)


def _reading_from_reasons(result: Result, options: ReadOptions, records: bool) -> ReaderFacts:
    """Return what the reader knew of the columns. Of a small job, only the result's reasons show that."""
    return ReaderFacts(
        format="parquet",
        options=options,
        records=records,
        categories=[column.name for column in result.columns if column.reason == _DECLARED],
        derived=[column.name for column in result.columns if column.reason == kinds.SOURCE_FILE.reason],
    )


def _sample_facts(rows: Json) -> Json:
    return {
        "features": rows["features"],
        "derived": rows["derived"],
        "has_converted": "converted" in rows["parts"],
    }


def _algorithms(result: Result) -> list[str]:
    return [MAIN, *(comparison.algorithm for comparison in result.comparison)]


def _json(fetch: Fetch, name: str) -> Json | None:
    try:
        content: Json = json.loads(fetch(name).read_bytes())
    except FileNotFoundError:
        return None
    return content
