"""The thirtieth night of a series, beside the same job without one, from upload to result."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import polars.selectors as cs

from benchmarks.engines import data_folder
from benchmarks.speed.cases import Shape
from benchmarks.speed.service import finished
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from benchmarks.synthetic import log_lines
from shark_engine.tables import read_table
from tests.servers import Api, shark_serve

EARLIER_NIGHTS = 29
TIMED_NIGHTS = 5


def nightly_logs() -> list[tuple[str, pl.DataFrame, int]]:
    """Return each log's name, the rows that its nights are drawn from, and the rows in a night."""
    flows = read_table(data_folder() / "events/ctu_normal40_mixed.conn.log").frame
    connections = read_table(data_folder() / "security/nslkdd_KDDTrain+_20Percent.txt").frame
    numbers, _ = Shape(500_000, 30, 10).draw()
    lines, _ = log_lines(500_000)
    return [
        ("Zeek flows", flows.drop(cs.list()), 50_000),
        ("NSL-KDD rows", connections, 5000),
        ("rows of 30 numbers", pl.DataFrame(numbers), 50_000),
        ("log lines", lines.to_frame(), 50_000),
    ]


def time_nights(api: Api, folder: Path, series: str, pool: pl.DataFrame, rows: int) -> tuple[float, float]:
    """Return the seconds of a late night by itself and in the series. Each is drawn afresh from the pool."""
    timed_paths = []
    for night in range(EARLIER_NIGHTS + TIMED_NIGHTS):
        path = folder / f"{night}.csv"
        pool[np.random.default_rng(night).integers(pool.height, size=rows)].write_csv(path)
        if night < EARLIER_NIGHTS:
            finished(api, path, series=series)
        else:
            timed_paths.append(path)
    rivals = {
        "alone": lambda number: finished(api, timed_paths[number]),
        "in a series": lambda number: finished(api, timed_paths[number], series=series),
    }
    alone, in_series = interleaved(rivals, TIMED_NIGHTS).values()
    return alone.seconds, in_series.seconds


def measured(folder: Path, targets: Targets) -> Iterator[dict[str, str]]:
    logs = nightly_logs()
    with shark_serve(folder / "data", workers=1, log_level="error") as api:
        api.until_ready()
        for index, (name, pool, rows) in enumerate(logs):
            alone, in_series = time_nights(api, folder, f"s{index}", pool, rows)
            yield {
                "A night": f"{rows:,} {name}",
                "Alone": duration(alone),
                "In a series": duration(in_series),
                "Ratio": targets.at_most(in_series / alone, 1.5),
            }


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        print_table(measured(Path(name), targets))
    targets.exit()
