import numpy as np
import polars as pl

from shark_engine.job import run
from shark_engine.job.prepare import prepare
from shark_engine.model import Model
from shark_engine.spec import Spec
from shark_engine.tables import from_frame


def mixed(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % 3
    return pl.DataFrame(
        {
            "bytes": (10.0 ** (2 + 1.5 * group) * rng.lognormal(0, 0.7, rows)).astype(int),
            "rate": np.where(rng.random(rows) < 0.05, np.nan, group + rng.normal(0, 0.3, rows)),
            "proto": np.array(["tcp", "udp", "tcp"])[group],
            "dest_port": np.array([443, 53, 22])[group],
            "local": rng.random(rows) < 0.5,
        }
    )


def test_the_encoding_replays_on_reordered_rows_and_columns():
    frame, spec = mixed(), Spec(k=3)
    model = Model.model_validate_json(run.cluster(from_frame(frame), spec).model.model_dump_json())
    some = frame[:7].reverse().select(*reversed(frame.columns), extra=pl.lit("x"))
    replayed = model.encode(model.columns_of(from_frame(some)).frame)
    np.testing.assert_array_equal(
        replayed.dense, prepare(from_frame(frame), spec).view(spec).matrix.dense[:7][::-1]
    )


def test_rows_are_encoded_alike_in_every_part_of_a_long_table():
    row = np.arange(140_001)
    frame = pl.DataFrame({"x": row % 7 * 1.5, "kind": np.array(["a", "b", "c"])[row % 3]})
    model = run.cluster(from_frame(frame.head(21)), Spec(k=2)).model
    encoded = model.encode(frame).dense
    assert len(np.unique(encoded[:21], axis=0)) == 21
    np.testing.assert_array_equal(encoded, encoded[row % 21])
