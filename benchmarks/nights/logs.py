"""A labelled log in periods, and how its alerts are scored.

A log is a folder. Each period is a file `NN.*`, and `NN.truth.gz` has a label for each of its rows, with `-`
for no attack. Labels that the first period has are background, such as the scans of an exposed host.
"""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.tables import Table, read_table
from shark_engine.tables.typing.time_options import settle_times

_ROUTINE = "-"
#: An attack is found only by one of the first so many alerts of its period.
ALERTS_READ = 10


class Period(NamedTuple):
    table: Table
    labels: np.ndarray
    is_routine: Flags
    is_attack: Flags  # neither routine nor background


class Log(NamedTuple):
    name: str
    periods: list[Period]

    @classmethod
    def read(cls, folder: Path) -> Self:
        periods = []
        background = None
        for truth in sorted(folder.glob("*.truth.gz")):
            (path,) = set(folder.glob(f"{truth.name[:2]}.*")) - {truth}
            labels = np.array(gzip.decompress(truth.read_bytes()).decode().splitlines())
            if background is None:
                background = [_ROUTINE, *np.unique(labels)]
            table = settle_times(read_table(path))
            periods.append(Period(table, labels, labels == _ROUTINE, ~np.isin(labels, background)))
        return cls(folder.name, periods)


class Score(NamedTuple):
    attacks: int
    found: int
    false_per_period: float

    def __str__(self) -> str:
        found = f"{self.found} of {self.attacks}" if self.attacks else "no attacks"
        return f"{found}; {self.false_per_period:.1f}"


def score(log: Log, alerts: Sequence[Sequence[I64]]) -> Score:
    """Return the score of each period's alerts, which are given by their rows, in the order listed.

    An attack is a label that the previous period lacks. An alert is true if half of its rows are attacks,
    and otherwise false if half are routine.
    """
    attacks = 0
    found = 0
    false_alerts = 0
    for previous, period, listed in zip(log.periods, log.periods[1:], alerts[1:], strict=False):
        begun = set(period.labels[period.is_attack]) - set(previous.labels)
        shown: set[str] = set()
        for rank, rows in enumerate(listed):
            if period.is_attack[rows].mean() >= 0.5:
                if rank < ALERTS_READ:
                    shown.update(period.labels[rows])
            elif period.is_routine[rows].mean() >= 0.5:
                false_alerts += 1
        attacks += len(begun)
        found += len(begun & shown)
    return Score(attacks, found, false_alerts / (len(log.periods) - 1))


def mean_of(scores: Sequence[Score]) -> str:
    """Return the share of attacks found and the false alerts a period, each as a mean over the logs."""
    shares = [entry.found / entry.attacks for entry in scores if entry.attacks]
    found = f"{np.mean(shares):.2f}" if shares else "no attacks"
    return f"{found}; {np.mean([entry.false_per_period for entry in scores]):.1f}"
