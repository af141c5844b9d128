"""Reading a million-row CSV, beside the release that SHARK_RELEASE names: python -m benchmarks.speed.reading

Each read is a process of its own, on one thread. It gives its CPU time and the growth of its peak memory.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.speed.timing import ONE_THREAD, Targets, duration, print_table
from tests.servers import python_path

ROWS = 1_000_000
ROUNDS = 5
#: The most that our time and memory may be, over the release's.
MAX_TIME_RATIO = 1.05
MAX_MEMORY_RATIO = 1.10
#: The roles are found too, since either step may be the one that converts a column.
READ = """
import json, sys, time
from pathlib import Path
from shark_engine.columns.roles import resolve_columns
from shark_engine.spec import Spec
from shark_engine.tables import read_table

def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

before = peak()
began = time.process_time()
resolve_columns(read_table(Path(sys.argv[1])), Spec())
print(json.dumps([time.process_time() - began, (peak() - before) / 1024]))
"""


def tables(rng: np.random.Generator) -> dict[str, pl.DataFrame]:
    flows = {
        "time": pl.Series(1_700_000_000_000 + 80 * np.arange(ROWS)).cast(pl.Datetime("ms")),
        "src_ip": "10.0.0." + pl.Series(rng.integers(255, size=ROWS)).cast(pl.String),
        "dst_port": rng.choice([22, 53, 80, 443], ROWS),
        "proto": rng.choice(["tcp", "udp", "icmp"], ROWS),
        "duration": rng.lognormal(size=ROWS).round(3),
        "bytes": rng.lognormal(7, 2, ROWS).astype(int),
        "packets": rng.geometric(0.1, ROWS),
    }
    return {
        "30 measurements": pl.DataFrame(rng.normal(size=(ROWS, 30)).round(6)),
        "30 counts": pl.DataFrame(rng.integers(5000, size=(ROWS, 30))),
        "Flows": pl.DataFrame(flows),
    }


def read(checkout: Path, path: Path) -> list[float]:
    """Return the CPU seconds and the added megabytes of one read by a checkout."""
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": python_path(checkout)}
    printed = subprocess.check_output([sys.executable, "-P", "-c", READ, path], env=environment)
    return list(json.loads(printed))


def main(targets: Targets, folder: Path) -> None:
    checkouts = (Path(__file__).parents[2], Path(os.environ["SHARK_RELEASE"]))
    rows = []
    for name, frame in tables(np.random.default_rng(0)).items():
        path = folder / "table.csv"
        frame.write_csv(path)
        rounds = []
        for _ in range(ROUNDS):
            rounds.append([read(checkout, path) for checkout in checkouts])
        now, release = np.median(rounds, axis=0)
        seconds, megabytes = now
        time_ratio, memory_ratio = now / release
        rows.append(
            {
                "Table": name,
                "Time": duration(seconds),
                "Of the release's": targets.at_most(time_ratio, MAX_TIME_RATIO),
                "Memory": f"{megabytes:.0f} MB",
                "Of its": targets.at_most(memory_ratio, MAX_MEMORY_RATIO),
            }
        )
    print_table(rows)


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(targets, Path(name))
    targets.exit()
