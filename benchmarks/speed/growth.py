"""Whether time and memory grow linearly with rows and columns."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.speed.cases import Shape
from benchmarks.speed.timing import duration, print_table

PAIRS = [(Shape(100_000, 30, 10), Shape(1_000_000, 30, 10)), (Shape(2000, 500, 10), Shape(2000, 5000, 10))]


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    added_megabytes: float  # the peak's part above the idle process


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def cost_of_job(path: Path) -> Cost:
    # Only the job's process loads these, since its peak starts from that of the process that started it.
    from shark_engine.job import run
    from shark_engine.spec import Spec
    from shark_engine.tables import read_table

    run.warm_up()
    idle = peak_megabytes()
    began = time.perf_counter()
    run.cluster(read_table(path), Spec(k=10))
    seconds = time.perf_counter() - began
    peak = peak_megabytes()
    return Cost(seconds, peak, peak - idle)


def measured(path: Path, fresh_processes: ProcessPoolExecutor) -> Iterator[dict[str, object]]:
    for pair in PAIRS:
        first = None
        for shape in pair:
            fresh_processes.submit(shape.write_csv, path).result()
            cost = fresh_processes.submit(cost_of_job, path).result()
            if first is None:
                first = cost
            yield {
                "Table, k": shape,
                "Time": duration(cost.seconds),
                "Peak MB": f"{cost.peak_megabytes:.0f}",
                "Ratio of time": f"{cost.seconds / first.seconds:.1f}",
                "Ratio of added memory": f"{cost.added_megabytes / first.added_megabytes:.1f}",
            }


if __name__ == "__main__":
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, pool:
        print_table(measured(Path(folder) / "table.csv", pool))
