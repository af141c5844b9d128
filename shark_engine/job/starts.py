"""Starts of a search that are batched for other workers, and the runs that come back."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from shark_engine.algorithms.run import RUN_OR_NONE
from shark_engine.job.prepare import Prepared
from shark_engine.matrix import Matrix
from shark_engine.packing import pack, unpack
from shark_engine.results.rows import Fetch
from shark_engine.search.plan import PendingStarts, Runs, Start
from shark_engine.spec import Spec

#: A start costs about rows × columns × centres. A batch of this cost is worth a unit of work: about 0.2 s.
_BATCH_COST = 1e8
#: What a row costs whatever the columns, and whatever the centres, in columns and in centres.
_ROW_OVERHEAD = 10
_MOST_BATCHES = 48
#: A batch of this cost takes about a time slice. A round has no more starts than its batches can do.
_SLICE_COST = 1e9
#: Sharing work means storing the prepared table, which costs about this much for each of its cells.
_STORING_COST = 40
_RUNS_FILE = "runs"


class StartBatch(BaseModel):
    starts: list[Start]
    samples: dict[int, str]  # by slot, the name of a stored matrix. The batch needs no other file


def for_one_round(prepared: Prepared, spec: Spec, pending: PendingStarts) -> PendingStarts:
    """Return the first of the starts, as many as one round can do, and one for each batch at least."""
    sample = prepared.view(spec).sample
    total = 0
    for count, start in enumerate(pending.starts, 1):
        total += _cost(sample, start)
        if total >= _MOST_BATCHES * _SLICE_COST and count >= _MOST_BATCHES:
            return pending.first(count)
    return pending


def _cost(sample: Matrix, start: Start) -> int:
    return sample.rows * (sample.width + _ROW_OVERHEAD) * (start.k + _ROW_OVERHEAD)


def into_batches(prepared: Prepared, spec: Spec, starts: list[Start]) -> list[StartBatch]:
    """Return the starts in batches of about equal cost, the dearest first so that workers end together."""
    _, matrix, sample = prepared.view(spec)
    starts = sorted(starts, key=lambda start: (-start.k, start))
    costs = [_cost(sample, start) for start in starts]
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
    """Return the runs without their labels."""
    records = [RUN_OR_NONE.write(run and replace(run, labels=None)) for run in runs.values()]
    return pack([{"starts": list(runs)}, *records])


def unpack_runs(packed: bytes) -> Runs:
    heading, *records = unpack(packed)
    pairs = zip(heading["starts"], records, strict=True)
    return {Start(*start): RUN_OR_NONE.read(record) for start, record in pairs}
