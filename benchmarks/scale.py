"""Whether time and memory grow linearly with rows and columns: python -m benchmarks.scale"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.synthetic import gaussian_clusters

PAIRS = [((100_000, 30), (1_000_000, 30)), ((2000, 500), (2000, 5000))]


def write(path: Path, rows: int, columns: int) -> None:
    values, _ = gaussian_clusters(rows, columns - columns // 3, 10, columns // 3)
    pl.DataFrame(values).write_csv(path, float_precision=5)


def job(path: Path) -> tuple[float, float, float, float]:
    """Seconds, then MB: the peak, its part above the idle process, and what a dry run estimates."""
    from shark_engine import pipeline
    from shark_engine.features.roles import resolve_columns
    from shark_engine.memory import memory_needed
    from shark_engine.spec import Spec
    from shark_engine.tables import preview, read_table

    pipeline.warm_up()
    idle, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    pipeline.cluster(read_table(path), Spec(k=10))
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    part = preview(path)
    estimate = memory_needed(part, resolve_columns(part, Spec(k=10)).features)
    return seconds, peak / 1024, (peak - idle) / 1024, estimate / 2**20


def main() -> None:
    print(
        "| CSV, k = 10 | Seconds | Peak MB | Estimated MB | Time ratio | Memory ratio |\n" + "|---" * 6 + "|"
    )
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh:
        path = Path(folder) / "table.csv"
        for pair in PAIRS:
            first = None
            for rows, columns in pair:
                fresh.submit(write, path, rows, columns).result()
                seconds, peak, added, estimate = fresh.submit(job, path).result()
                first = first or (seconds, added)
                ratios = f"{seconds / first[0]:.1f} | {added / first[1]:.1f}"
                print(f"| {rows:,} x {columns:,} | {seconds:.2f} | {peak:.0f} | {estimate:.0f} | {ratios} |")


if __name__ == "__main__":
    main()
