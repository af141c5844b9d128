"""What an algorithm is given, what it returns, and what it must provide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shark_engine.catalog import Value
from shark_engine.kernels.arrays import F64, I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress
from shark_engine.time_slice import Codec


class ClusterStats(NamedTuple):
    """The statistics of k clusters."""

    means: F64  # (k, m)
    within: F64  # (k, players) sums of squares about the means
    sizes: F64  # (k)

    @property
    def dispersions(self) -> F64:
        """Return φ, each player's sum of squares within all the clusters."""
        return np.asarray(self.within.sum(axis=0))


#: From given clusters, the weights and the objective that an algorithm would have for them.
Appraisal = Callable[[ClusterStats], tuple[F64, float]]


@dataclass(frozen=True)
class Setup:
    """The settings of one start."""

    k: int
    paper: bool  # whether to follow the published procedure
    max_iter: int
    params: Mapping[str, Value] = field(default_factory=dict)
    centres: F64 | None = None  # (k, m) the caller's own start
    any_sizes: bool = False  # whether a start should let one cluster have nearly all the rows

    def number(self, name: str) -> float:
        return float(self.params[name])

    def with_params(self, params: Mapping[str, Value]) -> "Setup":
        return replace(self, params={**self.params, **params})


@dataclass(frozen=True)
class Run:
    """One clustering. A row belongs to the centre that is nearest under `metric`, plus its offset."""

    centres: F64  # (k, m)
    weights: F64  # (players) as the algorithm defines them
    metric: F64  # (players), or (k, players) with `offsets`: what multiplies the squared differences
    dispersions: F64  # (players) φ, which are the Shapley values
    sizes: F64  # (k)
    criterion: float  # the lowest wins
    objective: float
    iterations: int
    converged: bool
    offsets: F64 | None = None  # (k)
    params: Mapping[str, Value] = field(default_factory=dict)  # as they were used
    seconds: float = 0.0  # that its start took
    labels: I32 | None = None  # absent once a run has been stored

    @property
    def shared_metric(self) -> F64:
        """Return one metric (players) for all the clusters, to draw and measure them in."""
        return self.metric if self.offsets is None else self.weights

    @property
    def cluster_weights(self) -> F64 | None:
        """Return weights (k, players) that sum to 1 in each cluster, if the clusters have their own."""
        if self.offsets is None or (self.metric == self.metric[:, :1]).all():
            return None
        return np.asarray(self.metric / self.metric.sum(axis=1, keepdims=True))


RUN: Codec[Run] = Codec(vars, lambda record: Run(**record))
#: None stands for a run that the protocol discarded.
RUN_OR_NONE: Codec[Run | None] = Codec(
    lambda run: vars(run) if run else {}, lambda record: Run(**record) if record else None
)


@dataclass(frozen=True)
class Algorithm:
    """The functions that make up an algorithm. Only the first two are required."""

    #: One run from a random start, or None if the protocol discards it.
    start: Callable[[Matrix, Setup, Generator, Progress], Run | None]
    #: Carries a run that was found on a sample over to all the rows.
    resume: Callable[[Matrix, Run, Setup, Progress], Run]
    #: Settles the parameters that depend on the data, once for all the starts at one k.
    tune: Callable[[Matrix, Setup, Generator, Progress], Setup] | None = None
    #: The weights and objective that given clusters lead to, if those alone decide. Then trees can choose k.
    appraise: Callable[[Matrix, Setup], Appraisal] | None = None
    #: A run's next step, from the sums of a table of which the matrix is a sample, scaled to its mass.
    step: Callable[[Matrix, Run, Setup, ClusterStats], Run] | None = None
    #: A run from given labels. An algorithm that has it gives small, far groups clusters of their own.
    regroup: Callable[[Matrix, I32, Setup, Progress], Run] | None = None
