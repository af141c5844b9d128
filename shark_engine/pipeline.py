"""A job as steps that can run in one process or be spread over many, with the same result."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from shark_engine.algorithms.search import Start, best_of, finish, run_start, starts
from shark_engine.conclusion import conclude
from shark_engine.ledger import Ledger
from shark_engine.outcome import Outcome
from shark_engine.prepared import PREPARED, Prepared, prepare
from shark_engine.progress import SILENT, Progress
from shark_engine.spec import Spec
from shark_engine.tables import Table, from_frame

_SEARCHED, _FITTED = 0.8, 0.9  # shares of a job's progress
#: Rows × columns × centres, summed over its starts, that make a unit worth its overhead: about 0.2 s.
_UNIT_COST = 1e8
_MOST_UNITS = 64


@dataclass(frozen=True)
class Round:
    """Units to run, in any order. Pass their outputs and `carried` to `advance`, with all earlier ones."""

    units: list[str]
    carried: bytes
    start: float  # the span of the job's progress that the units fill
    end: float


def cluster(table: Table, spec: Spec, progress: Progress = SILENT) -> Outcome:
    """The whole job, in this process."""
    prepared = prepare(table, spec, progress)
    outputs: list[bytes] = []
    while isinstance(step := advance(prepared, spec, outputs, progress), Round):
        span = progress.part(step.start, step.end, "fitting")
        outputs.append(step.carried)
        for index, unit in enumerate(step.units):
            outputs.append(run_unit(prepared, spec, unit, span.step(index, len(step.units))))
    return step


def advance(
    prepared: Prepared, spec: Spec, outputs: Sequence[bytes], progress: Progress = SILENT
) -> Round | Outcome:
    """Take the job as far as is worth doing alone: to its outcome, or to work that others should share."""
    began = time.perf_counter()
    ledger = Ledger.merged(outputs)
    wanted = starts(spec)
    missing = [start for start in wanted if start not in ledger.runs]
    units = _into_units(prepared, missing)
    if len(units) > 1:
        carried = Ledger(seconds=time.perf_counter() - began)
        return Round([json.dumps(unit) for unit in units], carried.to_bytes(), PREPARED, _SEARCHED)
    ledger.runs |= _run(prepared, spec, missing, progress.part(PREPARED, _SEARCHED, "fitting")).runs
    run = best_of([ledger.runs[start] for start in wanted])
    run = finish(prepared.matrix, prepared.sample, spec, run, progress.part(_SEARCHED, _FITTED, "fitting"))
    outcome = conclude(prepared, spec, run, progress.part(_FITTED, 1, "finishing"))
    outcome.result.seconds += ledger.seconds + time.perf_counter() - began
    return outcome


def run_unit(prepared: Prepared, spec: Spec, unit: str, progress: Progress = SILENT) -> bytes:
    batch = [Start(*start) for start in json.loads(unit)]
    return _run(prepared, spec, batch, progress.part(0, 1, "fitting")).to_bytes()


def warm_up() -> None:
    """Run a tiny job, so that the first real one pays for no compilation or lazy import."""
    values = np.random.default_rng(0).normal(size=(64, 2))
    frame = pl.DataFrame({"x": values[:, 0], "y": values[:, 1], "label": np.arange(64) % 2})
    cluster(from_frame(frame), Spec(k=3, restarts=1))


def _run(prepared: Prepared, spec: Spec, batch: list[Start], progress: Progress) -> Ledger:
    began = time.perf_counter()
    runs = {
        start: run_start(prepared.sample, spec, start, progress.step(index, len(batch)))
        for index, start in enumerate(batch)
    }
    return Ledger(runs, time.perf_counter() - began)


def _into_units(prepared: Prepared, batch: list[Start]) -> list[list[Start]]:
    """Deal the starts out into units of about equal cost."""
    cost = prepared.sample.rows * (prepared.sample.width + 10) * sum(start.k + 10 for start in batch)
    count = max(1, min(int(cost / _UNIT_COST), len(batch), _MOST_UNITS))
    return [batch[first::count] for first in range(count)]
