"""What keeping the source rows, and counting hosts and times, adds to the million-row CSV job."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.speed.cases import LARGE
from benchmarks.speed.service import finished, serving
from benchmarks.speed.timing import Targets, duration, print_table, time_rounds
from shark_engine.columns.actors import actor_columns, event_times, time_columns
from shark_engine.columns.roles import resolve_columns
from shark_engine.job.prepare import prepare
from shark_engine.job.run import cluster
from shark_engine.progress import SILENT
from shark_engine.results.layout import write_one_shard
from shark_engine.spec import Spec
from shark_engine.summaries.context import Contexts
from shark_engine.summaries.summary import EventTimes, LabelledRows
from shark_engine.summaries.timeline import Timelines
from shark_engine.tables import read_table
from tests.servers import Api

SHAPE = LARGE[1]


def hosts_and_times(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    hosts = pl.Series([f"10.0.{number // 256}.{number % 256}" for number in range(20_000)])
    sources = hosts.gather(rng.integers(500, size=rows))
    targets = hosts.gather(rng.integers(len(hosts), size=rows))
    times = 1.7e9 + np.sort(rng.uniform(0, 86_400, rows))
    return pl.DataFrame({"ts": times, "src": sources, "dst": targets})


def keeping_steps(path: Path) -> Callable[[int], None]:
    """Run a job on a file, and return a function that repeats only the steps that keep and count."""
    table = read_table(path)
    spec = Spec(k=SHAPE.k)
    kinds = resolve_columns(table, spec).kinds
    prepared = prepare(table, spec)
    outcome = cluster(table, spec)
    rows = LabelledRows(
        frame=table.frame,
        options=table.options,
        groups=outcome.result.clusters,
        places=outcome.labels["cluster"],
        actors=prepared.description.actors,
        classes=None,
        events=None if prepared.times is None else EventTimes("ts", prepared.times),
        is_whole_table=True,
        progress=SILENT,
    )

    def keep(_: int) -> None:
        actor_columns(table.frame, kinds)
        time_names = time_columns(table.frame, kinds, None)
        if time_names:
            event_times(table.frame, time_names, table.options)
        Contexts.of(rows).finish(rows.groups, outcome.result)
        Timelines.of(rows).finish(rows.groups, outcome.result)
        with TemporaryDirectory(dir=path.parent) as folder:
            write_one_shard(outcome.kept, Path(folder))
            for written in Path(folder).iterdir():
                with written.open("rb") as file:
                    os.fsync(file.fileno())

    return keep


def measured(api: Api, folder: Path, with_hosts: bool, targets: Targets) -> dict[str, object]:
    """Time a job through the service, and the steps that keep and count by themselves."""
    name = str(SHAPE)
    values, _ = SHAPE.draw()
    frame = pl.DataFrame(values)
    if with_hosts:
        name += ", two addresses and a time"
        frame = frame.hstack(hosts_and_times(SHAPE.rows))
    path = folder / "table.csv"
    frame.write_csv(path, float_precision=6)
    # Not by turns, since a worker goes on to store the dataset's table after its job has ended.
    keeping = time_rounds(keeping_steps(path), 3).seconds
    job = time_rounds(lambda seed: finished(api, path, k=SHAPE.k, seed=seed), 3).seconds
    return {
        "Table, k": name,
        "Job": duration(job),
        "Of it, rows and context": duration(keeping),
        "Added": targets.at_most(keeping / (job - keeping), 0.15, ".0%"),
    }


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as folder, serving(Path(folder) / "data") as api:
        print_table(measured(api, Path(folder), with_hosts, targets) for with_hosts in (False, True))
    targets.exit()
