"""Timing rivals against each other, and printing the outcome as Markdown."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
}


class Timed(NamedTuple):
    seconds: float  # the median
    outputs: list[Any]  # one for each round


def interleaved(rivals: Mapping[str, Callable[[int], Any]], rounds: int) -> dict[str, Timed]:
    """Return the timing of each rival, which is called with the number of the round.

    They take turns in every round, so that a slow spell of the machine hits all alike.
    """
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    outputs: dict[str, list[Any]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name, rival in rivals.items():
            began = time.perf_counter()
            outputs[name].append(rival(number))
            seconds[name].append(time.perf_counter() - began)
    return {name: Timed(statistics.median(seconds[name]), outputs[name]) for name in rivals}


def time_rounds(function: Callable[[int], Any], rounds: int) -> Timed:
    """Return the timing of a function that has no rival."""
    return interleaved({"only": function}, rounds)["only"]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def time_and_score(seconds: float, score: float) -> str:
    return f"{duration(seconds)} ({score:.3f})"


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Print each row as it comes, under the keys of the first."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"| {' | '.join(row)} |")
            print("|---" * len(row) + "|")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
    print()


class Targets:
    """Formats figures, marks those that miss their targets, and remembers whether any did."""

    def __init__(self) -> None:
        self.missed = False

    def at_most(self, value: float, limit: float | None, style: str = ".2f") -> str:
        return self._judged(format(value, style), limit is None or value <= limit)

    def at_least(self, value: float, limit: float, style: str = ".1f") -> str:
        return self._judged(format(value, style), value >= limit)

    def exit(self) -> None:
        sys.exit(1 if self.missed else 0)

    def _judged(self, text: str, met: bool) -> str:
        if met:
            return text
        self.missed = True
        return f"**{text}, missed**"
