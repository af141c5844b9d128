"""The planner: which starts a search needs, round by round, and which run wins.

Estimators and jobs both follow `_rounds`. It keeps no state of its own, so a job that has shared a round
among workers picks up where it was by going through it again with the runs that it has.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.result import KTried
from shark_engine.search.choice import Decision, choose_by_runs
from shark_engine.search.cuts import Cuts
from shark_engine.search.small_groups import revise_choice, with_small_groups
from shark_engine.search.starts import (
    best_of,
    cuts_of,
    finish,
    restarts_of,
    run_starts,
    search_matrix,
    values_of_k,
)
from shark_engine.search.winner import winner_of
from shark_engine.spec import Spec

#: The slot of the k-means that a sweep runs beside the main algorithm, on the same matrix.
BASELINE = -1
_FEWEST_FOR_STABILITY = 5
_GROWN, _CHOSEN, _SWEPT = 0.3, 0.5, 0.85  # of a search's progress


class Start(NamedTuple):
    slot: int  # 0 for the main algorithm, and from 1 for those of `compare`
    k: int
    restart: int


#: None stands for a run that the protocol discarded.
Runs = dict[Start, Run | None]
#: The rows that are searched for a slot.
Samples = Callable[[int], Matrix]


@dataclass(frozen=True)
class Search:
    spec: Spec
    ks: list[int]  # the values of k to try
    samples: Samples
    baseline: bool = True  # whether a sweep also runs k-means, for `k_search`
    usual_k: int | None = None  # that the previous job of its series had


class Round(NamedTuple):
    """Starts that may run in any order and place, and the span of the search's progress that they fill."""

    starts: list[Start]
    start: float
    end: float


class Found(NamedTuple):
    k: int
    winners: list[Run]  # by slot
    sweep: list[KTried]
    warnings: list[Problem]


def fit(matrix: Matrix, spec: Spec, centres: F64 | None = None) -> Run:
    """The whole search for one algorithm, in this process; or one run on all the rows from `centres`."""
    ks = values_of_k(matrix, spec)
    if centres is not None:
        return best_of(run_starts(matrix, spec, len(centres), [0], centres=centres), spec)
    sample = search_matrix(matrix, spec, ks[-1])
    found = proceed(Search(spec, ks, lambda _: sample, baseline=False), {})
    assert isinstance(found, Found)  # nothing was shared
    return finish(matrix, sample, spec, found.winners[0])


def proceed(
    search: Search,
    runs: Runs,
    progress: Progress = SILENT,
    worth_sharing: Callable[[list[Start]], bool] = lambda _: False,
) -> Round | Found:
    """Add to `runs` until the search is done, or a round's missing starts are worth sharing."""
    rounds = _rounds(search, runs, progress)
    while isinstance(step := next(rounds), Round):
        missing = [start for start in step.starts if start not in runs]
        if worth_sharing(missing):
            return step._replace(starts=missing)
        runs |= run_all(search.spec, search.samples, missing, progress.part(step.start, step.end))
    return step


def _rounds(search: Search, runs: Runs, progress: Progress) -> Iterator[Round | Found]:
    """Each round's runs are in `runs` by the time that the next is asked for."""
    spec, slots, cuts = search.spec, range(1 + len(search.spec.compare)), None
    if spec.k != "auto":
        decision, done = Decision(spec.k, {}), 0.0
    elif cuts := cuts_of(search.samples(0), spec, search.ks, progress.part(0, _GROWN)):
        near = [Start(0, k, 0) for k in cuts.worth_fitting(search.ks)]
        yield Round(near, _GROWN, done := _CHOSEN)
        decision = cuts.choose({one.k: run for one in near if (run := runs[one])}, search.ks, search.usual_k)
    else:
        swept = [0, BASELINE] if search.baseline else [0]
        yield Round(
            [one for slot in swept for k in search.ks for one in _starts(spec, slot, k)], 0, done := _SWEPT
        )
        # A k at which every run was discarded is left out.
        ks = [k for k in search.ks if _valid(spec, runs, 0, k)] or search.ks
        decision = choose_by_runs(search.samples(0), {k: best_of(_valid(spec, runs, 0, k), spec) for k in ks})
    # The other algorithms run at the main one's k, which small groups may yet change if it was chosen.
    first_slots = slots[:1] if spec.k == "auto" else slots
    halfway = done + (1 - done) * len(first_slots) / len(slots)
    yield Round([one for slot in first_slots for one in _starts(spec, slot, decision.k)], done, halfway)
    sweep = [_tried(spec, runs, cuts, k, decision) for k in decision.scores]
    best = winner_of(search.samples(0), spec, _valid(spec, runs, 0, decision.k))
    settling = progress.part(halfway, halfway)
    if spec.k == "auto":
        best, decision = revise_choice(search.samples(0), spec, best, decision, settling)
        sweep = [_revised(tried, best, decision) for tried in sweep]
        yield Round([one for slot in slots[1:] for one in _starts(spec, slot, decision.k)], halfway, 1)
    else:
        best = with_small_groups(search.samples(0), spec, best, settling)
    winners = [best]
    for slot in slots[1:]:
        own_spec = spec_of(spec, slot)
        run = winner_of(search.samples(slot), own_spec, _valid(spec, runs, slot, decision.k))
        winners.append(with_small_groups(search.samples(slot), own_spec, run, progress.part(1, 1)))
    yield Found(decision.k, winners, sweep, decision.warnings)


def run_all(spec: Spec, samples: Samples, batch: list[Start], progress: Progress) -> Runs:
    runs: Runs = {}
    for (slot, k), group in groupby(batch, key=lambda start: start[:2]):
        starts = list(group)
        span = progress.part(len(runs) / len(batch), (len(runs) + len(starts)) / len(batch))
        found = run_starts(samples(slot), spec_of(spec, slot), k, [start.restart for start in starts], span)
        runs |= zip(starts, found, strict=True)
    return runs


def spec_of(spec: Spec, slot: int) -> Spec:
    if slot == BASELINE:
        restarts = spec.restarts if spec.protocol == "paper" else 1
        return spec.model_copy(update={"algorithm": "kmeans", "params": {}, "restarts": restarts})
    return spec.compared()[slot - 1] if slot else spec


def _tried(spec: Spec, runs: Runs, cuts: Cuts | None, k: int, decision: Decision) -> KTried:
    """The figures of real runs at a k that had all its starts, and of the trees' cuts at any other."""
    if cuts and k != decision.k:
        objective, squares = min((cut.objective, cut.squares) for cut in cuts.at[k])
        plain, weights = [squares], [cut.weights for cut in cuts.at[k]]
    else:
        best = best_of(valid := _valid(spec, runs, 0, k), spec)
        plain = [baseline.objective / len(best.weights) for baseline in _valid(spec, runs, BASELINE, k)]
        objective, weights = best.objective, [run.weights for run in valid]
        plain += [float(best.dispersions.mean())] if cuts else []
    return KTried(
        k=k,
        objective=objective,
        kmeans_objective=min(plain, default=None),
        score=decision.scores[k],
        weight_stability=_weight_stability(weights),
    )


def _revised(tried: KTried, best: Run, decision: Decision) -> KTried:
    """Return the figures with the final score, and the winner's objective if this is its k."""
    objective = best.objective if tried.k == decision.k else tried.objective
    return tried.model_copy(update={"objective": objective, "score": decision.scores[tried.k]})


def _starts(spec: Spec, slot: int, k: int) -> list[Start]:
    return [Start(slot, k, restart) for restart in range(restarts_of(spec_of(spec, slot)))]


def _valid(spec: Spec, runs: Runs, slot: int, k: int) -> list[Run]:
    return [run for start in _starts(spec, slot, k) if (run := runs.get(start))]


def _weight_stability(weights: list[F64]) -> float | None:
    """The median cosine similarity of the weights, over all pairs."""
    if len(weights) < _FEWEST_FOR_STABILITY:
        return None
    unit = np.array([one / np.linalg.norm(one) for one in weights])
    return min(1.0, float(np.median((unit @ unit.T)[np.triu_indices(len(weights), 1)])))
