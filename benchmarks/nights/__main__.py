"""Attacks found and false alerts on real logs, beside two baselines: python -m benchmarks.nights FOLDER..."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.nights import baselines
from benchmarks.nights.logs import Log, Score, mean_of, score
from benchmarks.nights.verdicts import alerts_and_recall, cleared_rows
from benchmarks.speed.timing import print_table
from shark_engine.kernels.arrays import Flags


def _percent(flags: Flags) -> str:
    return f"{flags.mean():.1%}" if len(flags) else ""


def _verdict_row(name: str, of_attacks: Flags, of_others: Flags, least_share: float) -> dict[str, str]:
    return {
        "Log": name,
        "Attack rows benign": _percent(of_attacks),
        "Other rows benign": _percent(of_others),
        "Own rows found, at least": f"{least_share:.1%}",
    }


def main(folders: list[Path]) -> None:
    scores: dict[str, list[Score]] = {"SHARK": [], "Never seen before": [], "Isolation Forest": []}
    verdicts = []
    for folder in folders:
        log = Log.read(folder)
        alerts, least_share = alerts_and_recall(log)
        scores["SHARK"].append(score(log, alerts))
        scores["Never seen before"].append(score(log, baselines.never_seen(log)))
        scores["Isolation Forest"].append(score(log, baselines.isolation_forest(log)))
        verdicts.append((log.name, *cleared_rows(log), least_share))
    rows = [
        {"Log": folder.name} | {method: str(of_logs[index]) for method, of_logs in scores.items()}
        for index, folder in enumerate(folders)
    ]
    print("Attacks found; false alerts a period")
    print_table([*rows, {"Log": "Mean"} | {method: mean_of(of_logs) for method, of_logs in scores.items()}])
    _, of_attacks, of_others, least_shares = zip(*verdicts, strict=True)
    verdicts.append(("All rows", np.concatenate(of_attacks), np.concatenate(of_others), min(least_shares)))
    print_table(_verdict_row(*figures) for figures in verdicts)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])
