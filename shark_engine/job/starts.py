"""Starts of a search that are batched for other workers, and the runs that come back."""

import io
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from shark_engine.algorithms.run import Run
from shark_engine.job.prepare import Prepared
from shark_engine.results.rows import Fetch
from shark_engine.search.plan import Runs, Start
from shark_engine.spec import Spec

#: A start costs about rows × columns × centres. A batch of this cost is worth a unit of work: about 0.2 s.
_BATCH_COST = 1e8
#: What a row costs whatever the columns, and whatever the centres, in columns and in centres.
_ROW_OVERHEAD = 10
_MOST_BATCHES = 48
#: Sharing work means storing the prepared table, which costs about this much for each of its cells.
_STORING_COST = 40
_RUNS_FILE = "runs"


class StartBatch(BaseModel):
    starts: list[Start]
    samples: dict[int, str]  # by slot, the name of a stored matrix. The batch needs no other file


def into_batches(prepared: Prepared, spec: Spec, starts: list[Start]) -> list[StartBatch]:
    """Return the starts in batches of about equal cost, the dearest first so that workers end together."""
    _, matrix, sample = prepared.view(spec)
    starts = sorted(starts, key=lambda start: (-start.k, start))
    costs = [sample.rows * (sample.width + _ROW_OVERHEAD) * (start.k + _ROW_OVERHEAD) for start in starts]
    total = sum(costs)
    count = 1
    if total > _STORING_COST * matrix.blocks.size:
        count = max(1, min(int(total / _BATCH_COST), len(starts), _MOST_BATCHES))
    batches: dict[int, list[Start]] = {}
    cost_before = 0
    for start, cost in zip(starts, costs, strict=True):
        batches.setdefault(cost_before * count // total, []).append(start)
        cost_before += cost
    return [
        StartBatch(
            starts=batch, samples={start.slot: prepared.sample_name(spec, start.slot) for start in batch}
        )
        for batch in batches.values()
    ]


@dataclass
class FinishedRuns:
    runs: Runs = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        (folder / _RUNS_FILE).write_bytes(pack_runs(self.runs))

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        return cls(unpack_runs(fetch(_RUNS_FILE).read_bytes()))


def pack_runs(runs: Runs) -> bytes:
    """Return the runs without their labels: a line of JSON, then the arrays whose shapes it gives."""
    arrays = io.BytesIO()
    entries = []
    for start, run in runs.items():
        values = {}
        if run is not None:
            values = {entry.name: getattr(run, entry.name) for entry in fields(Run) if entry.name != "labels"}
        shapes = {name: value.shape for name, value in values.items() if isinstance(value, np.ndarray)}
        for name in shapes:
            arrays.write(values.pop(name).astype("<f8").tobytes())
        entries.append([start, values, shapes])
    return json.dumps(entries).encode() + b"\n" + arrays.getvalue()


def unpack_runs(packed: bytes) -> Runs:
    stream = io.BytesIO(packed)
    runs: Runs = {}
    for start, values, shapes in json.loads(stream.readline()):
        for name, shape in shapes.items():
            numbers = np.frombuffer(stream.read(8 * np.prod(shape)), "<f8")
            values[name] = numbers.reshape(shape).copy()
        runs[Start(*start)] = Run(**values) if values else None
    return runs
