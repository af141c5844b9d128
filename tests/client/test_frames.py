"""`shark_engine.cluster`, beside the service."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import shark_engine
from shark_client import ProblemError
from shark_engine import InputError
from shark_frames.conversion import to_polars

ROWS = 120
GROUP = np.arange(ROWS) % 3


def untidy():
    rng = np.random.default_rng(0)
    phrases = [
        "the disk {} is nearly full now",
        "user {} has logged in again",
        "no route to host {} was found",
    ]
    frame = pd.DataFrame(
        {
            0: 10.0 * GROUP + rng.normal(size=ROWS),
            "count": pd.array(50 * GROUP + rng.integers(0, 9, ROWS), dtype="Int64"),
            "message": [phrases[group].format(row) for row, group in enumerate(GROUP)],
            "zone": pd.Categorical(GROUP * 10),
            "open": pd.array(GROUP == 1, dtype="boolean"),
            "seen": pd.date_range("2024-05-01", periods=ROWS, freq="h", tz="Europe/Prague"),
            "took": pd.to_timedelta(GROUP + rng.random(ROWS), unit="s"),
            "mixed": [[1, "two", 3.5][group] for group in GROUP],
            "tags": [np.array([["a", "b"], ["c", "d"], ["e", "f"]][group]) for group in GROUP],
        }
    )
    for row, name in enumerate(frame.columns):
        frame.loc[row, name] = None
    return frame.set_axis(pd.Index([f"host-{row}" for row in range(ROWS)], name="id"))


@pytest.mark.parametrize("convert", [lambda frame: frame, to_polars], ids=["pandas", "polars"])
def test_a_frame_gets_what_the_service_gives(client, convert):
    frame = convert(untidy())
    result, labels, model = shark_engine.cluster(frame)
    job = client.cluster(frame)
    assert labels.equals(job.labels())
    assert result.model_dump(mode="json")["columns"] == job.result()["columns"]
    assert model.model_dump(mode="json") == job.model()
    assert result.k_search
    assert labels["id"][5] == "host-5"
    assert len(set(zip(labels["cluster"], GROUP, strict=True))) == result.k  # no cluster mixes two groups
    assert {one.name: one.missing for one in result.columns if one.missing != 1} == {"id": 0}
    assert frame.equals(convert(untidy()))


def test_fields_are_those_of_a_job(client):
    fields = {"k": np.int64(2), "ignore": "message", "id_column": 0, "where": {"open": False}, "seed": None}
    assert shark_engine.cluster(untidy(), **fields).labels.equals(client.cluster(untidy(), **fields).labels())
    result = shark_engine.cluster(untidy(), k=2, features=untidy().columns[:2]).result
    assert {one.name for one in result.features} == {"0", "count"}


@pytest.mark.parametrize("fields", [{"sead": 1}, {"ignore": ["mesage"]}, {"algorithm": "sharc"}])
def test_a_bad_field_gets_the_services_error(client, fields):
    with pytest.raises(InputError) as here:
        shark_engine.cluster(untidy(), **fields)
    with pytest.raises(ProblemError) as there:
        client.cluster(untidy(), **fields)
    assert (here.value.code, here.value.detail) == (there.value.code, there.value.detail)


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="pandas or Polars"):
        shark_engine.cluster("flows.csv")
    for empty in (pd.DataFrame(), pl.DataFrame(schema={"x": pl.Int64})):
        with pytest.raises(InputError, match="no rows"):
            shark_engine.cluster(empty)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2.5, pd.NA], [1.0, 2.5, None]),
        ([True, np.nan, False], [True, None, False]),
        ([True, 2, pd.NaT], ["True", "2", None]),
        ([["a"], "b", None], ["['a']", "b", None]),
        ([("a",), {"c", "b"}, []], [["a"], ["b", "c"], []]),
        ([[1], [2.5, 3], None], [[1.0], [2.5, 3.0], None]),
        ([{"a": 1}, {"b": "x"}], [{"a": 1, "b": None}, {"a": None, "b": "x"}]),
        ([np.array([0.5, np.nan]), None], [[0.5, None], None]),
        ([[0.5], [np.nan]], [[0.5], [None]]),
        ([{}, None], ["{}", None]),
        ([1j, None], ["1j", None]),
    ],
)
def test_no_cell_of_an_object_column_is_lost(cells, expected):
    assert to_polars(pd.DataFrame({"x": pd.Series(cells, dtype=object)}))["x"].to_list() == expected


def test_a_time_with_a_bare_offset_keeps_its_moment():
    frame = pd.DataFrame({"x": pd.to_datetime(["2024-01-01T06:00+05:30", None])})
    assert to_polars(frame)["x"].dt.to_string("%R %Z").to_list() == ["00:30 UTC", None]


def test_every_column_gets_a_name_of_its_own():
    assert to_polars(pd.DataFrame([[1, 2, 3]], columns=[1, "1", 1])).columns == ["1", "1_2", "1_3"]
    summed = pd.DataFrame({"host": ["a"], "bytes": [1]}).groupby("host").agg({"bytes": ["sum", "max"]})
    assert to_polars(summed).columns == ["host", "bytes.sum", "bytes.max"]
