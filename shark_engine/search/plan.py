"""The planner: which starts a search needs, round by round, and which run wins.

Estimators and jobs both follow `_rounds`. It keeps no state of its own, so a job that has shared a round
among workers picks up where it was by going through it again with the runs that it has.

A slot is one of the algorithms that are searched: 0 is the main one, and those of `compare` follow.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.run import RUN, Run
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.messages import in_search
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.result import KTried
from shark_engine.search.choice import Decision, choose_by_runs
from shark_engine.search.cuts import Cuts
from shark_engine.search.small_groups import revise_choice, with_small_groups
from shark_engine.search.starts import (
    best_of,
    cuts_of,
    restarts_of,
    resume_on_all_rows,
    run_starts,
    search_matrix,
    values_of_k,
)
from shark_engine.search.winner import winner_of
from shark_engine.spec import Spec
from shark_engine.time_slice import UNLIMITED, TimeSlice

#: The slot of the k-means that a sweep runs beside the main algorithm, on the same matrix.
BASELINE = -1
#: The stability of the weights is reported only from this many runs on.
_FEWEST_FOR_STABILITY = 5
#: The search's progress once the trees are grown, and once runs beside them have settled k.
_TREES_GROWN = 0.3
_K_CHOSEN = 0.5
#: Its progress once every k has been run, where there are no trees.
_EVERY_K_RUN = 0.85


class Start(NamedTuple):
    """One start of one algorithm. With the seed, it decides the run."""

    slot: int
    k: int
    restart: int


#: None stands for a run that the protocol discarded.
Runs = dict[Start, Run | None]
#: The rows that are searched for a slot.
Samples = Callable[[int], Matrix]


@dataclass(frozen=True)
class Search:
    """What is to be searched, and on which rows."""

    spec: Spec
    ks: list[int]  # the values of k to try
    samples: Samples
    baseline: bool = True  # whether a sweep also runs k-means, for `k_search`
    usual_k: int | None = None  # that the previous job of its series had
    time_slice: TimeSlice = UNLIMITED


class PendingStarts(NamedTuple):
    """Starts that may run in any order and place, and the span of the search's progress that they fill."""

    starts: list[Start]
    start: float
    end: float

    def without(self, runs: Runs) -> "PendingStarts":
        """Return the starts that have no run yet, and the end of the span that is left to them."""
        missing = [start for start in self.starts if start not in runs]
        share_done = 1 - len(missing) / max(len(self.starts), 1)
        return PendingStarts(missing, self.start + share_done * (self.end - self.start), self.end)

    def first(self, count: int) -> "PendingStarts":
        """Return the first starts, and their part of the span."""
        share = count / len(self.starts)
        return PendingStarts(self.starts[:count], self.start, self.start + share * (self.end - self.start))


class SearchResult(NamedTuple):
    """The outcome of a search."""

    k: int
    winners: list[Run]  # by slot
    sweep: list[KTried]
    warnings: list[Problem]


def fit(matrix: Matrix, spec: Spec, centres: F64 | None = None) -> Run:
    """Return the winner of a whole search in this process, or the one run on all rows from `centres`."""
    ks = values_of_k(matrix, spec)
    if centres is not None:
        return best_of(run_starts(matrix, spec, len(centres), [0], centres=centres), spec)
    sample = search_matrix(matrix, spec, ks[-1])
    search = Search(spec, ks, samples=lambda _: sample, baseline=False)
    outcome = advance_search(search, {})
    assert isinstance(outcome, SearchResult)  # nothing was shared
    return resume_on_all_rows(matrix, sample, spec, outcome.winners[0])


def advance_search(
    search: Search,
    runs: Runs,
    progress: Progress = SILENT,
    worth_sharing: Callable[[PendingStarts], bool] = lambda _: False,
) -> PendingStarts | SearchResult:
    """Add to `runs`, and return the outcome or the first round whose missing starts are worth sharing."""
    rounds = _rounds(search, runs, progress)
    step = next(rounds)
    while isinstance(step, PendingStarts):
        missing = step.without(runs)
        if worth_sharing(missing):
            return missing
        span = progress.part(missing.start, missing.end)
        runs |= dict(run_each_start(search.spec, search.samples, missing.starts, span, search.time_slice))
        step = next(rounds)
    return step


def _rounds(search: Search, runs: Runs, progress: Progress) -> Iterator[PendingStarts | SearchResult]:
    """Yield each round, and then the outcome. A round's runs must be in `runs` before the next is taken."""
    if search.spec.k == "auto":
        return _rounds_choosing_k(search, runs, progress)
    return _rounds_at_k(search, search.spec.k, runs, progress)


def _rounds_at_k(
    search: Search, k: int, runs: Runs, progress: Progress
) -> Iterator[PendingStarts | SearchResult]:
    slots = range(1 + len(search.spec.compare))
    yield PendingStarts(_starts(search.spec, slots, [k]), 0.0, 1.0)
    winners = [_winner(search, runs, slot, k, progress) for slot in slots]
    yield SearchResult(k, winners, sweep=[], warnings=[])


def _rounds_choosing_k(
    search: Search, runs: Runs, progress: Progress
) -> Iterator[PendingStarts | SearchResult]:
    spec = search.spec
    growing = progress.part(0, _TREES_GROWN)
    cuts = cuts_of(search.samples(0), spec, search.ks, growing, search.time_slice.part("trees"))
    if cuts is None:
        decision = yield from _sweep_every_k(search, runs)
        chosen = _EVERY_K_RUN
    else:
        decision = yield from _settle_cuts(search, runs, cuts)
        chosen = _K_CHOSEN

    # The main algorithm runs first and alone, because its small groups may yet change k.
    main_done = chosen + (1 - chosen) / (1 + len(spec.compare))
    yield PendingStarts(_starts(spec, [0], [decision.k]), chosen, main_done)
    sweep = [_tried(spec, runs, cuts, k, decision) for k in decision.scores]
    sample = search.samples(0)
    best = winner_of(sample, spec, _valid(spec, runs, 0, decision.k))
    best, decision = revise_choice(sample, spec, best, decision, progress.part(main_done, main_done))
    sweep = [_revised(tried, best, decision) for tried in sweep]

    compared = range(1, 1 + len(spec.compare))
    yield PendingStarts(_starts(spec, compared, [decision.k]), main_done, 1)
    others = [_winner(search, runs, slot, decision.k, progress) for slot in compared]
    yield SearchResult(decision.k, [best, *others], sweep, decision.warnings)


def _settle_cuts(search: Search, runs: Runs, cuts: Cuts) -> Generator[PendingStarts, None, Decision]:
    """Yield a round with one start at each k that the cuts leave in doubt, and return the decision."""
    starts = [Start(0, k, 0) for k in cuts.worth_fitting(search.ks)]
    yield PendingStarts(starts, _TREES_GROWN, _K_CHOSEN)
    fitted = {}
    for start in starts:
        run = runs[start]
        if run is not None:
            fitted[start.k] = run
    return cuts.choose(fitted, search.ks, search.usual_k)


def _sweep_every_k(search: Search, runs: Runs) -> Generator[PendingStarts, None, Decision]:
    """Yield a round with all the starts at every k, and return the decision."""
    spec = search.spec
    slots = [0, BASELINE] if search.baseline else [0]
    yield PendingStarts(_starts(spec, slots, search.ks), 0, _EVERY_K_RUN)
    # A k at which every run was discarded is left out.
    ks = [k for k in search.ks if _valid(spec, runs, 0, k)]
    if not ks:
        raise in_search.every_run_lost_a_cluster(algorithm=spec.algorithm)
    best_runs = {k: best_of(_valid(spec, runs, 0, k), spec) for k in ks}
    return choose_by_runs(search.samples(0), best_runs)


def _winner(search: Search, runs: Runs, slot: int, k: int, progress: Progress) -> Run:
    """Return a slot's winning run at a k that is settled, with its small groups."""
    spec = spec_of(search.spec, slot)
    sample = search.samples(slot)

    def mended_winner() -> Run:
        best = winner_of(sample, spec, _valid(search.spec, runs, slot, k))
        return with_small_groups(sample, spec, best, progress.part(1, 1))

    return search.time_slice.piece(f"winner {slot}", mended_winner, RUN)


def run_each_start(
    spec: Spec, samples: Samples, batch: list[Start], progress: Progress, time_slice: TimeSlice
) -> Iterator[tuple[Start, Run | None]]:
    """Yield each start with its run. Adjacent starts of one slot and k share the tuning of parameters."""
    done = 0
    for (slot, k), group in groupby(batch, key=lambda start: (start.slot, start.k)):
        starts = list(group)
        restarts = [start.restart for start in starts]
        span = progress.part(done / len(batch), (done + len(starts)) / len(batch))
        runs = run_starts(samples(slot), spec_of(spec, slot), k, restarts, span, time_slice.part((slot, k)))
        yield from zip(starts, runs, strict=True)
        done += len(starts)


def spec_of(spec: Spec, slot: int) -> Spec:
    """Return the spec of the algorithm in this slot."""
    if slot == BASELINE:
        restarts = spec.restarts if spec.protocol == "paper" else 1
        return spec.model_copy(update={"algorithm": "kmeans", "params": {}, "restarts": restarts})
    return spec.compared()[slot - 1] if slot else spec


def _tried(spec: Spec, runs: Runs, cuts: Cuts | None, k: int, decision: Decision) -> KTried:
    """Return the figures of real runs at a k that had all its starts, and of the trees' cuts at any other."""
    if cuts is not None and k != decision.k:
        objective, mean_dispersion = min(
            (float(tree.objectives[k - 1]), float(tree.mean_dispersions[k - 1])) for tree in cuts.trees
        )
        weights = [tree.weights[k - 1] for tree in cuts.trees]
        kmeans_objectives = [mean_dispersion]
    else:
        valid = _valid(spec, runs, 0, k)
        best = best_of(valid, spec)
        objective = best.objective
        weights = [run.weights for run in valid]
        kmeans_objectives = [run.objective / len(best.weights) for run in _valid(spec, runs, BASELINE, k)]
        if cuts is not None:
            kmeans_objectives.append(float(best.dispersions.mean()))
    return KTried(
        k=k,
        objective=objective,
        kmeans_objective=min(kmeans_objectives, default=None),
        score=decision.scores[k],
        weight_stability=_weight_stability(weights),
    )


def _revised(tried: KTried, best: Run, decision: Decision) -> KTried:
    """Return the figures with the final score, and the winner's objective if this is its k."""
    objective = best.objective if tried.k == decision.k else tried.objective
    return tried.model_copy(update={"objective": objective, "score": decision.scores[tried.k]})


def _starts(spec: Spec, slots: Iterable[int], ks: list[int]) -> list[Start]:
    """Return all the starts of these slots at these values of k."""
    starts: list[Start] = []
    for slot in slots:
        restarts = restarts_of(spec_of(spec, slot))
        for k in ks:
            starts.extend(Start(slot, k, restart) for restart in range(restarts))
    return starts


def _valid(spec: Spec, runs: Runs, slot: int, k: int) -> list[Run]:
    """Return a slot's runs at k, without those that were discarded or never made."""
    outcomes = [runs.get(start) for start in _starts(spec, [slot], [k])]
    return [run for run in outcomes if run is not None]


def _weight_stability(weights: list[F64]) -> float | None:
    """Return the median cosine similarity of the runs' weights, over all pairs."""
    if len(weights) < _FEWEST_FOR_STABILITY:
        return None
    unit = np.array([vector / np.linalg.norm(vector) for vector in weights])
    similarities = (unit @ unit.T)[np.triu_indices(len(weights), 1)]
    return min(1.0, float(np.median(similarities)))
