"""Whether the rules of true alerts could be deployed: python -m benchmarks.nights.rules FOLDER..."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.in_process import Nights
from benchmarks.nights.logs import Log
from benchmarks.speed.timing import print_table
from shark_engine.job.outcome import Outcome
from shark_engine.kernels.arrays import Flags
from shark_engine.result import Novelty
from shark_engine.spec import Condition
from shark_engine.transform.conditions import matches

#: A rule must find this share of its alert's rows.
_LEAST_RECALL = 0.9


class Trial(NamedTuple):
    """The rule of a true alert, tried on all the log's periods. An innocent row is one that is no attack."""

    alert: Novelty
    period: int
    recall: float
    innocent: list[int]  # that it finds in each period

    @property
    def is_deployable(self) -> bool:
        return self.recall >= _LEAST_RECALL and sum(self.innocent[: self.period]) <= self.period

    @property
    def stays_quiet(self) -> bool:
        """Whether it finds at most one innocent row for each later period, which it was not made from."""
        later = self.innocent[self.period + 1 :]
        return sum(later) <= len(later)


def _found(where: Condition, outcome: Outcome) -> Flags:
    return matches(outcome.kept.frame, where, outcome.kept.reading.options, "where").to_numpy()


def trials(log: Log, outcomes: Sequence[Outcome]) -> Iterator[Trial]:
    """Yield a trial for each alert of which at least half the rows are attacks."""
    for index, (period, outcome) in enumerate(zip(log.periods, outcomes, strict=True)):
        for alert in outcome.result.novelties:
            is_own = outcome.labels["novelty"].eq_missing(alert.key).to_numpy()
            if period.is_attack[is_own].mean() < 0.5:
                continue
            found = [_found(alert.rule.where if alert.rule else [], other) for other in outcomes]
            innocent = [
                int(np.count_nonzero(rows & ~other.is_attack))
                for rows, other in zip(found, log.periods, strict=True)
            ]
            yield Trial(alert, index, float(found[index][is_own].mean()), innocent)


def _row(name: str, tried: Sequence[Trial]) -> dict[str, str]:
    def share(flags: list[bool]) -> str:
        return f"{sum(flags)} ({np.mean(flags):.0%})" if flags else ""

    cautioned = [bool(trial.alert.rule and trial.alert.rule.caution) for trial in tried]
    return {
        "Log": name,
        "True alerts": str(len(tried)),
        "Quiet before, and complete": share([trial.is_deployable for trial in tried]),
        "Quiet afterwards": share([trial.stays_quiet for trial in tried]),
        "With a caution": share(cautioned),
    }


def main(folders: list[Path]) -> None:
    by_log = {}
    for folder in folders:
        log = Log.read(folder)
        series = Nights()
        by_log[log.name] = list(trials(log, [series.run(period.table) for period in log.periods]))
    by_log["All"] = [trial for tried in by_log.values() for trial in tried]
    print_table(_row(name, tried) for name, tried in by_log.items())


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])
