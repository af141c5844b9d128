"""The rounds that carry a sample's winning run over to all the rows. Each is one pass of the algorithm."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.algorithms.local import stats_from_sums
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.job.context import Job
from shark_engine.job.models import bare_model
from shark_engine.job.prepare import Prepared
from shark_engine.job.rounds import label
from shark_engine.job.shard import LoadedShard
from shark_engine.job.starts import pack_runs, unpack_runs
from shark_engine.job.state import AnyRound, ChosenK, RefineRound, Shards, TaskReport
from shark_engine.kernels.clusters import cluster_moments
from shark_engine.search import starts
from shark_engine.search.plan import Start
from shark_engine.tables.frame_field import Frame

#: The passes end once the centres have moved by less than this share of the rows' scatter about them.
_SETTLED = 1e-3
_MOST_PASSES = 5


class RefineReport(TaskReport):
    #: One column: each cluster's sums, then their sums of squares, then their sizes.
    moments: Frame


def begin(
    job: Job, shards: Shards | None, prepared_key: str, chosen: ChosenK, winners: list[Run]
) -> AnyRound:
    """Begin a pass, unless the sample had every row or the algorithm cannot go on from sums."""
    if shards is None or shards.sample_is_whole or not ALGORITHMS[job.spec.algorithm].step:
        return label.begin(job, shards, prepared_key, chosen, winners)
    return RefineRound(
        tasks=list(range(len(shards.rows.shards))),
        shards=shards,
        prepared_key=prepared_key,
        chosen=chosen,
        winners=pack_runs({Start(slot, chosen.k, 0): run for slot, run in enumerate(winners)}),
        model=bare_model(job.held(Prepared, prepared_key), job.spec, winners[0]),
    )


def add_up(job: Job, current: RefineRound, index: int) -> RefineReport:
    model = current.model
    if model.missing == "error":  # a missing cell is refused by the next round, which knows each row's place
        model = model.model_copy(update={"missing": "drop"})
    shard = LoadedShard(job, current.shards, index, model)
    sums = np.zeros(model.geometry.centres.shape)
    squares = np.zeros_like(sums)
    sizes = np.zeros(len(sums))
    for matrix in model.matrices(shard.rows):
        job.progress(float(sizes.sum()) / shard.stored.rows)
        cluster_moments(matrix.blocks, matrix.mass, model.geometry.nearest(matrix), sums, squares, sizes)
    return RefineReport(moments=pl.DataFrame({"sum": np.concatenate([sums.ravel(), squares.ravel(), sizes])}))


def join(job: Job, current: RefineRound, reports: Iterator[RefineReport]) -> AnyRound:
    run, *compared = [winner for winner in unpack_runs(current.winners).values() if winner]
    # The sums are added in the shards' order, so that they round alike however many workers there are.
    total = sum(report.moments["sum"].to_numpy() for report in reports)
    sums, squares, sizes = np.split(total, [run.centres.size, 2 * run.centres.size])
    matrix = job.held(Prepared, current.prepared_key).view(job.spec).matrix
    groups = stats_from_sums(
        matrix, sums.reshape(run.centres.shape), squares.reshape(run.centres.shape), sizes
    )
    moved = starts.step_from_sums(matrix, job.spec, run, groups)
    shift = moved.sizes @ matrix.by_player((moved.centres - run.centres) ** 2) @ moved.shared_metric
    scatter = moved.dispersions @ moved.shared_metric
    settled = bool(shift <= _SETTLED * scatter)
    winners = [replace(moved, iterations=run.iterations + 1, converged=settled, labels=None), *compared]
    shards = current.shards
    shards.passes += 1
    if settled or shards.passes == _MOST_PASSES:
        return label.begin(job, shards, current.prepared_key, current.chosen, winners)
    return begin(job, shards, current.prepared_key, current.chosen, winners)
