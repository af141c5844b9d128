"""Timing rivals against each other, and printing the outcome as Markdown."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

ONE_THREAD = {f"{name}_THREADS": "1" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX")}


class Timed(NamedTuple):
    seconds: float  # the median
    outputs: list[Any]  # one for each round


def interleaved(rivals: Mapping[str, Callable[[int], Any]], rounds: int) -> dict[str, Timed]:
    """Each takes its turn in every round, so that a slow spell hits all alike. It gets the round's number."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    outputs: dict[str, list[Any]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name, rival in rivals.items():
            began = time.perf_counter()
            outputs[name].append(rival(number))
            seconds[name].append(time.perf_counter() - began)
    return {name: Timed(statistics.median(seconds[name]), outputs[name]) for name in rivals}


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Prints each row as it comes."""
    for index, row in enumerate(rows):
        if not index:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(str, row.values()))} |", flush=True)
    print()


class Targets:
    def __init__(self) -> None:
        self.missed = False

    def at_most(self, value: float, limit: float | None, style: str = ".2f") -> str:
        return self._judged(format(value, style), limit is None or value <= limit)

    def at_least(self, value: float, limit: float, style: str = ".1f") -> str:
        return self._judged(format(value, style), value >= limit)

    def exit(self) -> None:
        sys.exit(self.missed)

    def _judged(self, text: str, met: bool) -> str:
        self.missed |= not met
        return text if met else f"**{text}, missed**"
