"""The search on the sample, and the rounds of `sum` that carry its winner over to all the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.algorithms.local import groups_from
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.errors import errors_at_rows
from shark_engine.job.finish import bare_model, finish_job
from shark_engine.job.outcome import MODEL_FILE
from shark_engine.job.prepare import Prepared, prepare
from shark_engine.job.units import Ledger
from shark_engine.kernels.clusters import cluster_moments
from shark_engine.model import Model
from shark_engine.search import starts
from shark_engine.search.plan import Found, Runs, Start, proceed, spec_of
from shark_engine.shards import labelling, rolling, sampling
from shark_engine.shards.packs import write_pack
from shark_engine.shards.rows import ORIGINS_FILE, shard_rows
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.transform.shape import is_grouped

_WINNERS_FILE = "winners"
#: The rounds end once the centres have moved by less than this share of the rows' scatter about them.
_SETTLED, _MOST_ROUNDS = 1e-3, 5


def after_drawing(step: Step, state: State, outputs: Sequence[str]) -> Round:
    if isinstance(sample := sampling.gathered(step, state, outputs), Round):
        return sample
    if is_grouped(step.spec) and not state.events:
        return rolling.begin(step, state, sample)
    table, groups, spec = state.rows.table(sample.frame), None, step.spec
    parent = sampling.parent_of(state, sample.membership)
    if state.events:
        events, membership = rolling.sampled_events(step, state)
        table, groups = state.events.table(events), sample.frame
        parent = sampling.parent_of(state, membership, sample.membership)
    with errors_at_rows(sample.rows.__getitem__):
        prepared = prepare(table, spec, step.progress, step.usual_k(), groups=groups, parent=parent)
    found = proceed(prepared.search(spec), {}, step.progress)
    assert isinstance(found, Found)  # nothing was shared
    winners = []
    for slot, run in enumerate(found.winners):
        _, matrix, part = prepared.view(own := spec_of(spec, slot))
        winners.append(starts.finish(matrix, part, own, run, step.progress))
    prepared.save(step.folder)
    sample.rows.to_frame().write_ipc(step.folder / ORIGINS_FILE)
    state.rows.options, state.recipe, state.prepared_at = (
        prepared.about.options,
        prepared.about.recipe,
        step.key,
    )
    state.k, state.sweep, state.search_warnings, state.whole = (
        found.k,
        found.sweep,
        found.warnings,
        sample.whole,
    )
    return _go_on(step, state, prepared, winners, sample.whole or not ALGORITHMS[spec.algorithm].step)


def add_up(step: Step, state: State, index: int) -> None:
    model, shard = Model.load(step.files.fetch(f"{state.fitted_at}/{MODEL_FILE}")), state.rows.shards[index]
    shape = model.geometry.centres.shape
    sums, squares, sizes = np.zeros(shape), np.zeros(shape), np.zeros(shape[0])
    rows = shard_rows(model, state.rows, shard, step.files.fetch)
    # A missing cell is refused by the next round, which knows each row's place.
    lenient = model.model_copy(update={"missing": "drop"}) if model.missing == "error" else model
    for matrix in lenient.matrices(rows):
        step.progress(float(sizes.sum()) / shard.rows)
        cluster_moments(matrix.blocks, matrix.mass, model.geometry.nearest(matrix), sums, squares, sizes)
    moments = np.concatenate([sums.ravel(), squares.ravel(), sizes])
    write_pack(step.folder / REPORT_FILE, None, {"moments": pl.DataFrame({"sum": moments})})


def after_adding(step: Step, state: State, outputs: Sequence[str]) -> Round:
    prepared = Prepared.load(step.fetcher(state.prepared_at))
    stored = Ledger.merged([step.files.fetch(f"{state.fitted_at}/{_WINNERS_FILE}").read_bytes()]).runs
    run, *others = (one for one in stored.values() if one)
    total = sum(pack["moments"]["sum"].to_numpy() for pack in step.packs(outputs))  # in the shards' order
    sums, squares, sizes = np.split(total, [run.centres.size, 2 * run.centres.size])
    matrix = prepared.view(step.spec).matrix
    groups = groups_from(matrix, sums.reshape(run.centres.shape), squares.reshape(run.centres.shape), sizes)
    moved = starts.step(matrix, step.spec, run, groups)
    shift = moved.sizes @ matrix.by_player((moved.centres - run.centres) ** 2) @ moved.shared_metric
    state.rounds += 1
    settled = bool(shift <= _SETTLED * (moved.dispersions @ moved.shared_metric))
    moved = replace(moved, iterations=run.iterations + 1, converged=settled)
    return _go_on(step, state, prepared, [moved, *others], settled or state.rounds == _MOST_ROUNDS)


def _go_on(step: Step, state: State, prepared: Prepared, winners: list[Run], settled: bool) -> Round:
    runs: Runs = {Start(slot, state.k, 0): replace(run, labels=None) for slot, run in enumerate(winners)}
    state.fitted_at = step.key
    if settled:
        found = Found(state.k, [one for one in runs.values() if one], state.sweep, state.search_warnings)
        outcome = finish_job(prepared, step.spec, found, runs, step.progress, settled=True)
        return labelling.begin(step, state, outcome)
    (step.folder / _WINNERS_FILE).write_bytes(Ledger(runs).to_bytes())
    bare_model(prepared, step.spec, winners[0]).save(step.folder / MODEL_FILE)
    return Round("sum", range(len(state.rows.shards)))
