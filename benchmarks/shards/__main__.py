"""Large tables on Celery: python -m benchmarks.shards [numbers] [events] [--peer PYTHON dask|spark]

PYTHON is an interpreter with what `peers.py` needs. The tables and their shards take 250 MB of temporary disk
for each million rows. Exits with 1 if a target is missed.
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.shards.stack import Measured, stack
from benchmarks.shards.tables import write_events, write_numbers
from benchmarks.speed.cases import Shape
from benchmarks.speed.timing import Targets, duration, print_table
from tests.servers import running

K = 10
MAX_PROCESS_BYTES = 10**9
#: A peer is stopped once it has taken this many times as long as we did, besides the time for its start.
PEER_PATIENCE = 5
PEER_START_SECONDS = 30


def ordered_pairs(counts: np.ndarray) -> float:
    """Return the number of ordered pairs of rows that share a group, from the groups' sizes."""
    return float((counts * (counts - 1.0)).sum())


def ari_of_counts(counts: np.ndarray) -> float:
    """Return the ARI, from the number of rows in each cluster (down) and class (across)."""
    same_both = ordered_pairs(counts)
    same_class = ordered_pairs(counts.sum(axis=0))
    same_cluster = ordered_pairs(counts.sum(axis=1))
    by_chance = same_class * same_cluster / ordered_pairs(counts.sum())
    return (same_both - by_chance) / ((same_class + same_cluster) / 2 - by_chance)


def ari_of_result(result: dict[str, Any]) -> float:
    """Return the ARI of all the rows. The result's `metrics` has only that of the sample."""
    counts = np.zeros((result["k"], K))
    for cluster in result["clusters"]:
        for known_class in cluster["classes"]:
            counts[cluster["id"], int(known_class["value"])] = known_class["count"]
    return ari_of_counts(counts)


def table_row(name: str, run: Measured, targets: Targets) -> dict[str, object]:
    sharding = run.result["sharding"]
    return {
        "Job": name,
        "Shards": sharding["shards"] if sharding else 1,
        "Time": duration(run.seconds),
        "Serial": duration(run.serial_seconds),
        "Largest process, MB": targets.at_most(run.peak_bytes / 1e6, MAX_PROCESS_BYTES / 1e6, ".0f"),
    }


def print_numbers(folder: Path, millions: int, peer: list[str] | None, targets: Targets) -> None:
    fewer = millions // 10
    small = write_numbers(folder / str(fewer), Shape(fewer * 10**6, 30, K))
    large = write_numbers(folder / str(millions), Shape(millions * 10**6, 30, K))
    with stack(folder, 2) as two_workers:
        tenth = two_workers.run(small, k=K)
        on_two = two_workers.run(large, k=K)
        killed = two_workers.run(large, kill_at_percent=50, k=K)
    with stack(folder, 1) as one_worker:
        on_one = one_worker.run(large, k=K)
    runs = {
        f"{fewer} million rows, two workers": tenth,
        f"{millions} million, two workers": on_two,
        "The same, one killed": killed,
        f"{millions} million, one worker": on_one,
    }
    print_table(
        table_row(name, run, targets) | {"ARI": f"{ari_of_result(run.result):.3f}"}
        for name, run in runs.items()
    )
    ari_difference = abs(ari_of_result(on_two.result) - ari_of_result(tenth.result))
    labellings = {run.labels_digest for run in (on_two, killed, on_one)}
    print("Time for each row, over the tenth's:", targets.at_most(on_two.seconds / tenth.seconds / 10, 1.2))
    print("Difference in ARI:", targets.at_most(ari_difference, 0.01, ".4f"))
    print("Two workers, times as fast as one:", targets.at_least(on_one.seconds / on_two.seconds, 1.7, ".2f"))
    print("Different labellings of the three:", targets.at_most(len(labellings), 1, "d"))
    print(f"Serial share on one worker: {on_one.serial_seconds / on_one.seconds:.1%}", flush=True)
    if peer:
        python, library = peer
        print_peer(python, library, large, on_two.seconds, targets)


def print_peer(python: str, library: str, folder: Path, our_seconds: float, targets: Targets) -> None:
    labels = folder.with_name("labels")
    patience = PEER_PATIENCE * our_seconds
    max_ratio = 1 / PEER_PATIENCE
    command = [python, Path(__file__).with_name("peers.py"), folder, str(K), "2", library, "--labels", labels]
    with running(command, stdout=subprocess.PIPE) as process:
        try:
            printed, _ = process.communicate(timeout=patience + PEER_START_SECONDS)
        except subprocess.TimeoutExpired:
            waited = duration(patience)
            print(f"{library} had not finished after {waited}: our time is under {max_ratio} of theirs")
            return
    theirs = json.loads(printed.splitlines()[-1])
    pairs = pl.scan_parquet(labels / "*.parquet").group_by("cluster", "label").len().collect()
    counts = np.zeros((K, K))
    counts[pairs["cluster"], pairs["label"]] = pairs["len"]
    ari = ari_of_counts(counts)
    print(f"{library}: {duration(theirs['seconds'])}, {theirs['passes']} passes, ARI {ari:.3f}")
    print("Our time over theirs:", targets.at_most(our_seconds / theirs["seconds"], max_ratio), flush=True)


def print_events(folder: Path, targets: Targets) -> None:
    with stack(folder, 2) as two_workers:

        def rolled_up(hosts: int) -> dict[str, object]:
            source = write_events(folder / f"events-{hosts}", 10**7, hosts)
            run = two_workers.run(source, group_by=["source", "target"], k=min(K, hosts))
            return table_row(f"Ten million events, {run.result['rows']:,} groups", run, targets)

        print_table(rolled_up(hosts) for hosts in (2, 100, 2000))


def main(targets: Targets) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["numbers", "events"])
    parser.add_argument("--millions", type=int, default=50)
    parser.add_argument("--peer", nargs=2)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        if "numbers" in options.sections:
            print_numbers(Path(folder), options.millions, options.peer, targets)
        if "events" in options.sections:
            print_events(Path(folder), targets)


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
