"""Runs jobs for a benchmark, one for each line of JSON on standard input.

It uses only what the user docs of every release show, the `shark cluster` command and the estimator, so that
any checkout's interpreter can run this file. The command runs inside this process, so a job's time leaves
out starting Python and loading the kernels. It includes reading the file.
"""

import io
import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import typer

from shark_cli.main import app
from shark_engine import SHARK

COMMAND = typer.main.get_command(app)


def as_flags(fields: dict[str, Any]) -> list[str]:
    """Return the job's fields as the command takes them. A list repeats its flag, and None is left out."""
    flags = []
    for name, given in fields.items():
        flag = "--" + name.replace("_", "-")
        values = given if isinstance(given, list) else [given]
        flags += [f"{flag}={value}" for value in values if value is not None]
    return flags


def run_job(path: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Return the job's k, scores, warning codes and CPU seconds."""
    printed = io.StringIO()
    began = time.process_time()
    with redirect_stdout(printed):
        status = COMMAND.main(["cluster", path, "--json", *as_flags(fields)], standalone_mode=False)
    seconds = time.process_time() - began
    if status:
        sys.exit(status)  # the command has printed the reason
    result = json.loads(printed.getvalue())
    return {
        "k": result["k"],
        "ami": result["metrics"]["ami"],
        "ari": result["metrics"]["ari"],
        "warnings": [warning["code"] for warning in result["warnings"]],
        "seconds": seconds,
    }


def run_job_with_anomalies(path: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Return the job's figures and each row's anomaly score. Its time includes writing the labels."""
    with TemporaryDirectory() as folder:
        labels = Path(folder) / "labels.parquet"
        figures = run_job(path, fields | {"labels": labels})
        figures["anomalies"] = pl.read_parquet(labels)["anomaly"].to_list()
    return figures


def time_estimator(path: str, k: int, seed: int) -> float:
    """Return the CPU seconds of a fit to the numbers in a Parquet file, without reading them."""
    values = pl.read_parquet(path).to_numpy(order="c")
    began = time.process_time()
    SHARK(k, random_state=seed).fit(values)
    return time.process_time() - began


def run_trial(path: str, anomalies: bool = False, fit_too: bool = False, **fields: Any) -> dict[str, Any]:
    figures = run_job_with_anomalies(path, fields) if anomalies else run_job(path, fields)
    if fit_too:
        figures["fit_seconds"] = time_estimator(path, fields["k"], fields["seed"])
    return figures


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(run_trial(**json.loads(line))), flush=True)
