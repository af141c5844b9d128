"""What a series reports on a log, and whether its verdicts cover the right rows."""

from copy import copy

import numpy as np

from benchmarks.in_process import Nights
from benchmarks.nights.logs import Log, Period
from shark_engine.job.outcome import Outcome
from shark_engine.kernels.arrays import I64, Flags

#: A group is routine if at most this share of its rows are attacks.
_MOST_ATTACK_SHARE = 0.05


def _rows_of(outcome: Outcome, key: str) -> I64:
    return (outcome.labels["novelty"] == key).arg_true().to_numpy()


def alerts_and_recall(log: Log) -> tuple[list[list[I64]], float]:
    """Return each period's novelties, and the least share of its rows that any finds once it is malicious.

    All of a period's novelties are judged at once, in a copy of the series that gets the period again.
    """
    series = Nights()
    alerts = []
    least_share = 1.0
    for period in log.periods:
        outcome = series.run(period.table)
        rows_by_key = {novelty.key: _rows_of(outcome, novelty.key) for novelty in outcome.result.novelties}
        alerts.append(list(rows_by_key.values()))
        if not rows_by_key:
            continue
        judged = copy(series)
        for key in rows_by_key:
            judged.judge(key, "malicious")
        again = judged.run(period.table).labels
        for key, rows in rows_by_key.items():
            is_found = (again["novelty"] == key) & (again["verdict"] == "malicious")
            least_share = min(least_share, float(is_found.gather(rows).sum()) / len(rows))
    return alerts, least_share


def cleared_rows(log: Log) -> tuple[Flags, Flags]:
    """Return whether each attack row, and each other row, of the later periods is benign.

    After each period, every cluster and finding of which nearly all rows are no attack is judged benign.
    """
    series = Nights()
    of_attacks = []
    of_routine = []
    for index, period in enumerate(log.periods):
        outcome = series.run(period.table)
        if index:
            is_benign = outcome.labels["verdict"].eq_missing("benign").to_numpy()
            of_attacks.append(is_benign[period.is_attack])
            of_routine.append(is_benign[~period.is_attack])
        for key in _routine_keys(outcome, period):
            if series.past.groups[key].verdict is None:
                series.judge(key, "benign")
    return np.concatenate(of_attacks), np.concatenate(of_routine)


def _routine_keys(outcome: Outcome, period: Period) -> list[str]:
    result = outcome.result
    clusters = outcome.labels["cluster"].to_numpy()
    rows_by_key = {cluster.key: np.flatnonzero(clusters == cluster.id) for cluster in result.clusters}
    rows_by_key |= {
        group.key: _rows_of(outcome, group.key) for group in (*result.novelties, *result.recurring)
    }
    return [key for key, rows in rows_by_key.items() if period.is_attack[rows].mean() <= _MOST_ATTACK_SHARE]
