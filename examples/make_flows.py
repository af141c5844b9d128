"""Write flows.csv: 300 synthetic network flows of three kinds, with two columns of pure noise."""

from pathlib import Path

import numpy as np
import polars as pl

#: The rows, protocol, median duration and median bytes out and in of each kind.
KINDS = {
    "web": (150, "tcp", 2.0, 900, 40_000),
    "dns": (100, "udp", 0.03, 60, 180),
    "upload": (50, "tcp", 90.0, 3_000_000, 2_000),
}
#: Who calls whom, and between which hours.
HOSTS = {
    "web": (range(10, 30), [f"198.51.100.{host}" for host in range(1, 9)], (8, 18)),
    "dns": (range(10, 30), ["192.0.2.53"], (0, 24)),
    "upload": ([17], ["203.0.113.9"], (2, 4)),
}


def measurements(rng: np.random.Generator, kind: str) -> pl.DataFrame:
    """Return the flows of one kind, without their times and addresses. `ttl` and `jitter` are the noise."""
    rows, proto, duration, sent, received = KINDS[kind]
    return pl.DataFrame(
        {
            "proto": [proto] * rows,
            "duration": (duration * rng.lognormal(0, 0.5, rows)).round(3),
            "bytes_out": (sent * rng.lognormal(0, 0.5, rows)).astype(int),
            "bytes_in": (received * rng.lognormal(0, 0.5, rows)).astype(int),
            "ttl": rng.integers(40, 128, rows),
            "jitter": rng.random(rows).round(2),
            "label": [kind] * rows,
        }
    )


def random_time(rng: np.random.Generator, hours: tuple[int, int]) -> str:
    hour = rng.integers(*hours)
    minute, second = divmod(rng.integers(3600), 60)
    return f"2026-01-05T{hour:02}:{minute:02}:{second:02}Z"


def identities(rng: np.random.Generator, kinds: pl.Series) -> pl.DataFrame:
    """Return an id, a time and two addresses for each flow."""
    hosts = [HOSTS[kind] for kind in kinds]
    return pl.DataFrame(
        {
            "uid": [f"C{value:08x}" for value in rng.integers(2**32, size=len(kinds))],
            "time": [random_time(rng, hours) for _, _, hours in hosts],
            "src_ip": [f"192.0.2.{rng.choice(sources)}" for sources, _, _ in hosts],
            "dst_ip": [str(rng.choice(targets)) for _, targets, _ in hosts],
        }
    )


def main() -> None:
    rng = np.random.default_rng(0)
    flows = pl.concat([measurements(rng, kind) for kind in KINDS])
    flows = flows[rng.permutation(flows.height)]
    flows = identities(rng, flows["label"]).hstack(flows)
    flows.write_csv(Path(__file__).with_name("flows.csv"))


if __name__ == "__main__":
    main()
