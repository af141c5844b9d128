"""Roll-ups against pandas, and their windows and names."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from shark_engine.errors import InputError
from shark_engine.transform.grouping import Rollup, roll_up
from shark_engine.transform.window_lengths import window_seconds

MISSING = [None, np.nan, np.inf, -np.inf]
#: Named like patterns and like the roll-up's own helpers.
COLUMNS = {
    "^.*$": (pl.String, st.sampled_from([None, "", "a", "B", "é"])),
    "group": (pl.Float64, st.sampled_from([*MISSING, 0.0, -0.0, 1.5])),
    "index": (pl.Boolean, st.sampled_from([None, True, False])),
    "cell": (pl.Int8, st.sampled_from([None, -3, 100, 127])),
    "*": (pl.Float32, st.sampled_from(MISSING) | st.floats(-1024, 1024, width=32)),
    "time": (pl.Int64, st.none() | st.integers(-200, 200).map(lambda n: n * 700_001)),
}


def plan(**given):
    return Rollup(
        **{"keys": [], "window": None, "timed": False, "amounts": [], "levels": [], "carried": []} | given
    )


def commonest(cells):
    return cells.mode().min() if cells.count() else None


def with_pandas(rows, keys, window):
    events = pd.DataFrame(rows, columns=list(COLUMNS)).replace([np.inf, -np.inf], np.nan)
    events = events.astype(dict.fromkeys(("cell", "*", "time"), float))
    if window:
        events["window_start"] = events["time"] // (window * 1e6) * (window * 1e6)
        keys = [*keys, "window_start"]
    members = pd.factorize(events.groupby(keys, dropna=False).ngroup())[0]
    groups = []
    for _, own in events.groupby(members):
        times = own["time"].dropna().sort_values()
        row = [*own[keys].iloc[0], len(own), (times.max() - times.min()) / 1e6, times.diff().median() / 1e6]
        for name in ("cell", "*"):
            row += [own[name].sum(), own[name].dropna().median()]
        for name in ("^.*$", "group", "index", "cell"):
            row += [own[name].nunique(), commonest(own[name])]
        row += [commonest(own["*"])]
        groups.append([None if pd.isna(cell) else cell for cell in row])
    return list(members), groups


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(*(cells for _, cells in COLUMNS.values())), min_size=1, max_size=30),
    st.lists(st.sampled_from(["^.*$", "group", "index"]), unique=True, max_size=2),
    st.sampled_from([None, 60]),
)
def test_every_aggregate_agrees_with_pandas(rows, keys, window):
    window = window if keys else 100
    frame = pl.DataFrame(rows, {name: kind for name, (kind, _) in COLUMNS.items()}, orient="row")
    levels = ["^.*$", "group", "index", "cell"]
    rollup = plan(keys=keys, window=window, timed=True, amounts=["cell", "*"], levels=levels, carried=["*"])
    groups = roll_up(frame, frame["time"].cast(pl.Datetime("us")), rollup)
    members, expected = with_pandas(rows, keys, window)
    assert groups.members.to_list() == members
    assert groups.frame.columns == list(rollup.sources)
    columns = [column for column in groups.frame if column.name != "regularity"]
    found = zip(*(column.alias("").to_physical() for column in columns), strict=True)
    for row, wanted in zip(found, expected, strict=True):
        assert list(row) == [
            pytest.approx(c, rel=1e-12, abs=1e-9) if isinstance(c, float) else c for c in wanted
        ]


def test_the_order_of_events_changes_nothing():
    rng, count = np.random.default_rng(0), 5000
    frame = pl.DataFrame(
        {
            "host": rng.integers(0, 5, count),
            "size": rng.lognormal(0, 9, count),
            "port": rng.integers(0, 900, count),
            "time": pl.Series(np.arange(count) * 10**7 + 1).cast(pl.Datetime("us")),
        }
    )
    rollup = plan(keys=["host"], timed=True, amounts=["size"], levels=["port"])
    one, other = (
        roll_up(events, events["time"], rollup).frame.sort("host")
        for events in (frame, frame[rng.permutation(count)])
    )
    assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize(
    "kind, largest", [(pl.Int32, 2**31 - 1), (pl.Int64, 2**63 - 1), (pl.UInt64, 2**64 - 1)]
)
def test_sums_do_not_overflow(kind, largest):
    frame = pl.DataFrame({"host": ["a"] * 3, "size": pl.Series([largest] * 3, dtype=kind)})
    groups = roll_up(frame, None, plan(keys=["host"], amounts=["size"]))
    assert groups.frame.row(0) == pytest.approx(("a", 3, 3 * largest, largest))
    assert "span_seconds" not in groups.frame


def test_no_events_make_no_groups_with_the_same_columns():
    times = pl.Series([0]).cast(pl.Datetime("us"))
    frame = pl.DataFrame({"host": ["a"], "size": [1], "wait": [0.5]})
    rollup = plan(keys=["host"], window=60, timed=True, amounts=["size", "wait"], levels=["host"])
    some, none = roll_up(frame, times, rollup), roll_up(frame.clear(), times.clear(), rollup)
    assert_frame_equal(none.frame, some.frame.clear())
    assert (none.members.dtype, none.frame["window_start"].dtype) == (pl.UInt32, pl.Datetime("us"))


@pytest.mark.parametrize("clash", [{"keys": ["events"]}, {"keys": ["a.sum"], "amounts": ["a"]}])
def test_a_clash_of_names_is_refused(clash):
    with pytest.raises(InputError, match=clash["keys"][0]) as caught:
        list(plan(**clash).sources)
    assert caught.value.code == "conflicting_roles"


def test_windows_are_read_as_people_write_them():
    forms = {"30s": 30, "5m": 300, "5min": 300, " 2 hours": 7200, "1H": 3600, "1d": 86_400, "1w": 604_800}
    assert {text: window_seconds(text) for text in forms} == forms


@pytest.mark.parametrize(
    "text, nearest",
    [
        *{"1.5h": "90m", "5 minuts": "5m", "300": "5m", "0s": "1s", "-1h": "1h", "500ms": "1s"}.items(),
        *{"1 month": "30d", "99w": "366d", "hourly": "1h", "": "1s", "9" * 30 + "d": "366d"}.items(),
    ],
)
def test_a_bad_window_is_named_with_the_nearest_good_one(text, nearest):
    with pytest.raises(InputError, match=f"{text!r}.*Did you mean {nearest!r}") as caught:
        window_seconds(text)
    assert caught.value.code == "invalid_window"


def test_importing_loads_no_numba():
    code = "import sys, shark_engine.transform.grouping; sys.exit('numba' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


@pytest.mark.parametrize("reach", [200, 10**4, 10**7, 10**17])
def test_large_groups_agree_with_numpy(reach):
    rng = np.random.default_rng(0)
    times, sizes = rng.integers(-reach, reach, 1000), rng.normal(size=1000) * rng.lognormal(0, 9, 1000)
    frame = pl.DataFrame({"host": "a", "size": sizes})
    rollup = plan(keys=["host"], timed=True, amounts=["size"])
    row = roll_up(frame, pl.Series(times).cast(pl.Datetime("us")), rollup).frame.row(0, named=True)
    expected = [np.ptp(times) / 1e6, np.median(np.diff(np.sort(times))) / 1e6, math.fsum(sizes)]
    assert [row["span_seconds"], row["gap_seconds"], row["size.sum"]] == pytest.approx(expected, rel=1e-14)
