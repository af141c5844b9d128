"""A dry run's estimate of a job's memory, against the peak of a fresh process that does the job."""

import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.memory_cases import CASES
from benchmarks.speed.timing import Targets, print_table
from shark_engine.job.memory import memory_needed
from shark_engine.spec import Spec
from shark_engine.tables import preview, read_table
from shark_engine.tables.cache import TYPED_ALREADY, save_table
from shark_engine.transform.shape import shape_preview
from shark_worker.environment import loading

SPEC = Spec(k=3, restarts=1)


def peak_of_job(path: Path) -> int:
    with loading():
        import shark_worker.work  # noqa: F401
        from shark_engine.job import pipeline
    pipeline.warm_up()
    table = read_table(path)
    pipeline.cluster(table, SPEC).save(path.parent)
    if table.format not in TYPED_ALREADY:
        save_table(table, path.with_name("typed.arrow"), path.with_name("typed.json"))
    # getrusage would count the peak of the process that started this one.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measured(path: Path, fresh: ProcessPoolExecutor, targets: Targets) -> Iterator[dict[str, object]]:
    for name, write in CASES.items():
        write(path)
        job, part = fresh.submit(peak_of_job, path), preview(path)
        estimate, peak = memory_needed(part, shape_preview(part, SPEC).roles), job.result()
        ratio = estimate / peak
        yield {
            "Table": name,
            "Peak MB": f"{peak / 2**20:.0f}",
            "Estimate": f"{estimate / 2**20:.0f}",
            "Ratio": targets.at_least(ratio, 0.9, ".2f") if ratio < 1 else targets.at_most(ratio, 1.5),
        }


if __name__ == "__main__":
    targets = Targets()
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, pool:
        print_table(measured(Path(folder) / "source", pool, targets))
    targets.exit()
