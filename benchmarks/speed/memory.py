"""A dry run's estimate of a job's memory, against the peak of a fresh process that does the job."""

import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.memory_cases import CASES
from benchmarks.speed.timing import Targets, print_table
from shark_engine.job.limits import memory_needed
from shark_engine.matrix import threads
from shark_engine.spec import Spec
from shark_engine.tables import preview, read_table
from shark_engine.tables.cache import TYPED_ALREADY, save_table
from shark_engine.transform.shape import shape_preview
from shark_worker.environment import MOST_THREADS, cores, gc_paused

SPEC = Spec(k=3, restarts=1)
#: The estimate over the peak must lie between these.
MIN_RATIO = 0.9
MAX_RATIO = 1.5


def peak_of_job(path: Path) -> int:
    """Do what a worker does with a file, and return this process's peak in bytes."""
    with gc_paused():
        import shark_worker.work  # noqa: F401
        from shark_engine.job import run
    run.warm_up()
    table = read_table(path)
    with threads.borrowing(min(cores(), MOST_THREADS), lambda: True):  # as a lone job does
        run.cluster(table, SPEC).save(path.parent)
    if table.format not in TYPED_ALREADY:
        save_table(table, path.with_name("typed.arrow"), path.with_name("typed.json"))
    # getrusage would count the peak of the process that started this one.
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * int(kilobytes)


def measured(
    path: Path, fresh_processes: ProcessPoolExecutor, targets: Targets
) -> Iterator[dict[str, object]]:
    for name, write in CASES.items():
        write(path)
        job = fresh_processes.submit(peak_of_job, path)
        previewed = preview(path)
        estimate = memory_needed(previewed, shape_preview(previewed, SPEC).roles)
        peak = job.result()
        ratio = estimate / peak
        judged = targets.at_least(ratio, MIN_RATIO, ".2f") if ratio < 1 else targets.at_most(ratio, MAX_RATIO)
        yield {
            "Table": name,
            "Peak MB": f"{peak / 2**20:.0f}",
            "Estimate": f"{estimate / 2**20:.0f}",
            "Ratio": judged,
        }


if __name__ == "__main__":
    targets = Targets()
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, pool:
        print_table(measured(Path(folder) / "source", pool, targets))
    targets.exit()
