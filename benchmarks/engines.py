"""This checkout's engine, and the release's beside it: SHARK_RELEASE names a checkout with its own .venv."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from sys import executable
from typing import Any
from uuid import uuid4

import polars as pl

from benchmarks.speed.timing import ONE_THREAD
from shark_engine.kernels.loading import load_all
from tests.servers import python_path


class Engine:
    """A warm process that runs whole jobs on one thread."""

    def __init__(self, python: str | Path, checkout: Path) -> None:
        self.process = subprocess.Popen(
            [python, "-P", Path(__file__).with_name("trial.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": python_path(checkout)},
        )
        self.run(data_folder() / "general" / "german.csv")  # loads the kernels before anything is timed

    def run(self, path: Path, **fields: object) -> dict[str, Any]:
        """Return the figures of one job. `trial.run_trial` has the fields that are not the job's."""
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps({"path": str(path), **fields}), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"The job on {path} ended its process, with status {self.process.wait()}.")
        figures: dict[str, Any] = json.loads(answer)
        return figures


@cache
def engines() -> dict[str, Engine]:
    """Return the engine `now`, and the engine `release` if SHARK_RELEASE is set."""
    load_all()  # into the cache, so that no timed job compiles a kernel
    by_version = {"now": Engine(executable, Path(__file__).parent.parent)}
    release = os.environ.get("SHARK_RELEASE")
    if release:
        by_version["release"] = Engine(Path(release) / ".venv/bin/python", Path(release))
    return by_version


def data_folder() -> Path:
    return Path(os.environ["SHARK_TEST_DATA"])


def written(frame: pl.DataFrame, folder: Path) -> Path:
    """Return the path of a new Parquet file that holds the frame."""
    path = folder / f"{uuid4()}.parquet"
    frame.write_parquet(path)
    return path
