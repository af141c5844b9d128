"""What an algorithm is given, what it returns, and what it must provide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from numpy.random import Generator

from shark_engine.arrays import F64, I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress


@dataclass(frozen=True)
class Setup:
    k: int
    paper: bool
    max_iter: int
    params: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """One clustering. A row belongs to the centre that is nearest under `metric`."""

    centres: F64  # (k, m)
    weights: F64  # (players) as the algorithm defines them
    metric: F64  # (players) what multiplies the squared differences
    dispersions: F64  # (players) φ, which are the Shapley values
    sizes: F64  # (k)
    criterion: float  # the lowest wins
    objective: float
    iterations: int
    converged: bool
    labels: I32 | None = None  # absent once a run has been stored


@dataclass(frozen=True)
class Algorithm:
    summary: str
    #: One run from a random start, or None if the protocol discards it.
    start: Callable[[Matrix, Setup, Generator, Progress], Run | None]
    #: Carries a run that was found on a sample over to all the rows.
    resume: Callable[[Matrix, Run, Setup, Progress], Run]
    scaling: Literal["range", "zscore"] = "range"
