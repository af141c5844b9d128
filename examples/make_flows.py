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

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    parts = [
        pl.DataFrame(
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
        for kind, (rows, proto, duration, sent, received) in KINDS.items()
    ]
    flows = pl.concat(parts)[rng.permutation(300)]
    flows.insert_column(0, pl.Series("uid", [f"C{value:08x}" for value in rng.integers(2**32, size=300)]))
    flows.write_csv(Path(__file__).with_name("flows.csv"))
