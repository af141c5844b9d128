"""Rolling up a million events, against the same aggregates written directly in Polars."""

import numpy as np
import polars as pl

from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from shark_engine.transform.grouping import Rollup, roll_up

EVENTS = 1_000_000
ROLLUP = Rollup(
    keys=["source", "target"],
    window=None,
    timed=True,
    amounts=["duration", "sent", "received"],
    levels=["port", "state"],
    carried=[],
)


def flows(hosts: int) -> pl.DataFrame:
    """Return a day's flows among so many sources and as many targets, logged a little out of order."""
    rng = np.random.default_rng(0)
    addresses = pl.Series([f"192.168.{host // 256}.{host % 256}" for host in range(hosts)])
    times = np.sort(rng.integers(0, 86_400 * 10**6, EVENTS)) + rng.integers(0, 10**7, EVENTS)
    return pl.DataFrame(
        {
            "time": pl.Series(times).cast(pl.Datetime("us")),
            "source": addresses.gather(rng.integers(0, hosts, EVENTS)),
            "target": addresses.gather(rng.integers(0, hosts, EVENTS)),
            "duration": rng.lognormal(0, 2, EVENTS),
            "sent": rng.lognormal(6, 2, EVENTS).astype(np.int64),
            "received": rng.lognormal(8, 2, EVENTS).astype(np.int64),
            "port": rng.zipf(1.5, EVENTS) % 65_536,
            "state": pl.Series(["SF", "S0", "REJ", "RSTO", "OTH"]).gather(rng.integers(0, 5, EVENTS)),
        }
    )


def directly(frame: pl.DataFrame) -> pl.DataFrame:
    """Return what a rollup does, except regularity and the group of each event."""
    time = pl.col("time")
    amounts = pl.col(ROLLUP.amounts)
    levels = pl.col(ROLLUP.levels)
    return frame.group_by(ROLLUP.keys, maintain_order=True).agg(
        pl.len(),
        (time.max() - time.min()).alias("span"),
        time.sort().diff().median().alias("gap"),
        amounts.sum().name.suffix(".sum"),
        amounts.median().name.suffix(".median"),
        levels.drop_nulls().n_unique().name.suffix(".distinct"),
        levels.drop_nulls().mode().min().name.suffix(".top"),
    )


def measured(hosts: int, targets: Targets) -> dict[str, object]:
    frame = flows(hosts)
    rivals = {
        "SHARK": lambda _: roll_up(frame, frame["time"], ROLLUP).frame.height,
        "Polars": lambda _: directly(frame).height,
    }
    ours, theirs = interleaved(rivals, 5).values()
    assert ours.outputs == theirs.outputs
    return {
        "Groups": f"{ours.outputs[0]:,}",
        "SHARK": duration(ours.seconds),
        "Polars": duration(theirs.seconds),
        "Ratio": targets.at_most(ours.seconds / theirs.seconds, 2),
    }


if __name__ == "__main__":
    targets = Targets()
    print_table(measured(hosts, targets) for hosts in (4, 100, 1000))
    targets.exit()
