"""Templates for a million log lines, beside Drain3."""

import polars as pl

from benchmarks.speed.timing import Targets, interleaved, print_table, time_and_score
from benchmarks.synthetic import log_lines
from benchmarks.templates import drain_groups, grouping_accuracy, shark_groups


def main(targets: Targets) -> None:
    lines, kinds = log_lines(1_000_000)
    timed = interleaved({"SHARK": lambda _: shark_groups(lines), "Drain3": lambda _: drain_groups(lines)}, 1)
    row = {}
    for name, timing in timed.items():
        row[name] = time_and_score(timing.seconds, grouping_accuracy(pl.Series(kinds), timing.outputs[0]))
    row["Times as fast"] = targets.at_least(timed["Drain3"].seconds / timed["SHARK"].seconds, 5)
    print_table([row])


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
