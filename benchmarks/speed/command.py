"""The CPU time of the `shark` command, from its start to its exit, beside a script that clusters Iris."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_iris

from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from tests.servers import shark_serve

ROUNDS = 9
SCRIPT = """
import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

values = StandardScaler().fit_transform(pd.read_csv(sys.argv[1]))
print(pd.Series(KMeans(3, random_state=0).fit_predict(values)).value_counts())
"""
SCRIPT_NAME = "pandas and KMeans"
#: The arguments, and the most of the script's time that they may take.
CASES = {
    "--version": 0.2,
    "--help": None,
    "cluster --help": None,
    "jobs list": None,
    "cluster iris.csv --k 3": 1.5,
    "cluster iris.csv --k 3 --table": 1.5,
    "cluster iris.csv --table": 1.5,
    "predict model.json iris.csv": None,
}


def cpu_seconds(command: list[str], folder: Path) -> float:
    """Return the user and system time of all the command's threads."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def median_seconds(folder: Path) -> dict[str, float]:
    """Return the median CPU time of the script and of each case."""
    shark = shutil.which("shark", path=Path(sys.executable).parent)
    commands = {SCRIPT_NAME: [sys.executable, "-c", SCRIPT, "iris.csv"]}
    commands |= {arguments: [shark, *arguments.split()] for arguments in CASES}
    cpu_seconds([shark, "cluster", "iris.csv", "--model", "model.json"], folder)
    for command in commands.values():  # compiles whatever is not yet cached
        cpu_seconds(command, folder)
    rivals = {
        name: lambda _, command=command: cpu_seconds(command, folder) for name, command in commands.items()
    }
    return {name: statistics.median(timed.outputs) for name, timed in interleaved(rivals, ROUNDS).items()}


def main() -> None:
    with TemporaryDirectory() as name, shark_serve(Path(name, "data"), log_level="warning") as api:
        os.environ["SHARK_URL"] = str(api.until_ready().base_url)
        load_iris(as_frame=True).data.to_csv(Path(name, "iris.csv"), index=False)
        seconds = median_seconds(Path(name))
    targets = Targets()
    rows = [{"Command": SCRIPT_NAME, "CPU": duration(seconds[SCRIPT_NAME]), "Ratio": "1"}]
    for arguments, limit in CASES.items():
        ratio = targets.at_most(seconds[arguments] / seconds[SCRIPT_NAME], limit)
        rows.append({"Command": f"`shark {arguments}`", "CPU": duration(seconds[arguments]), "Ratio": ratio})
    print_table(rows)
    targets.exit()


if __name__ == "__main__":
    main()
