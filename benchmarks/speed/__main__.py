"""Every speed and memory figure of docs/performance.md: python -m benchmarks.speed [SECTION ...]

The peers come with `scripts/install bench`; `release` needs SHARK_RELEASE and SHARK_TEST_DATA.
Exits with 1 if a target is missed.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.timing import ONE_THREAD

ON_ONE_THREAD = ("passes", "fits", "release", "paper_protocol", "growth", "templates")
SECTIONS = (
    *ON_ONE_THREAD,
    "threads",
    "csv_job",
    "json_logs",
    "keeping",
    "memory",
    "lines",
    "rollup",
    "series",
    "text",
    "workers",
    "latency",
    "command",
    "pages",
)


def machine() -> str:
    """Return the cores, the processor, its widest vector instructions and the version of Python."""
    cpu_info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu_info)
    processor = model[1] if model else platform.machine()
    vectors = next((kind for kind in ("avx512f", "avx2", "asimd") if kind in cpu_info), "")
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {processor}, {vectors}, Python {platform.python_version()}"


def run_section(name: str, cores: set[int]) -> int:
    """Return a section's exit status. It gets a fresh process, since libraries count threads as they load."""
    environment = dict(os.environ)
    if name in ON_ONE_THREAD:
        environment |= ONE_THREAD
        cores = {max(cores)}
    os.sched_setaffinity(0, cores)  # the section inherits it
    return subprocess.call([sys.executable, "-m", f"benchmarks.speed.{name}"], env=environment)


def main(names: list[str]) -> None:
    if not set(names) <= set(SECTIONS):
        sys.exit(f"{__doc__}\nSections: {', '.join(SECTIONS)}")
    print(machine())
    cores = os.sched_getaffinity(0)
    statuses = []
    for name in names or SECTIONS:
        print(f"\n## {name}\n", flush=True)
        statuses.append(run_section(name, cores))
    sys.exit(1 if any(statuses) else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
