"""Small synthetic tables, as CSV."""

import numpy as np
import polars as pl


def three_groups(rows=60):
    """`x` and `y` separate three equal groups, `noise` does not, and `kind` names them."""
    random = np.random.default_rng(0)
    group = np.arange(rows) % 3
    columns = {
        "host": [f"host-{row}" for row in range(rows)],
        "x": 10 * group + random.normal(size=rows),
        "y": 20 * (group == 1) + random.normal(size=rows),
        "noise": random.uniform(size=rows),
        "kind": np.array(["a", "b", "c"])[group],
    }
    return pl.DataFrame(columns).write_csv().encode()


def shapeless(rows=20_000, columns=10):
    """Uniform noise, on which a run takes many passes to settle."""
    return (
        pl.DataFrame(np.random.default_rng(0).uniform(size=(rows, columns)))
        .write_csv(float_precision=4)
        .encode()
    )


#: With `shapeless()`: a job of several units and a few seconds, and one that no test waits for.
SLOW = {"k": 30, "protocol": "paper", "restarts": 24}
ENDLESS = {"k": 200, "protocol": "paper", "restarts": 1000}
