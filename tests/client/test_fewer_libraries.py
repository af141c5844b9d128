"""The client where Polars, pyarrow or pandas is not installed."""

import subprocess
import sys

import pandas as pd
import pytest

from shark_client import ProblemError
from tests.client.test_frames import untidy

ROWS = [
    {"id": f"00{row}", "x": 10.0 * (row % 2) + row / 10, "cluster": 2**60 + row, "on": row % 2 == 0}
    for row in range(8)
]
ROWS[3] |= {"cluster": None, "on": None}


def test_importing_it_loads_no_large_library():
    code = "import sys, shark_client; print(*{'numpy', 'pandas', 'polars', 'pyarrow'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_a_pandas_frame_gets_the_same_clustering_without_polars(client, uninstall):
    sent = untidy().astype({"zone": "Int64"})
    expected = client.cluster(sent, k=3, categorical=["zone"])
    labels = expected.labels(columns="*")
    predicted = expected.predict(sent).labels
    uninstall("polars")
    job = client.cluster(sent, k=3, categorical=["zone"])
    assert job.model() == expected.model()
    assert job.result()["columns"] == expected.result()["columns"]
    assert job.label_rows(columns="*") == expected.label_rows(columns="*")
    assert job.predict_rows(sent).labels == predicted.to_dicts()
    frame = job.labels(columns="*")
    assert list(frame) == labels.columns
    assert frame["seen"].dropna().to_list() == labels["seen"].drop_nulls().to_list()


def test_a_category_of_numbers_is_not_sent_as_amounts(client, uninstall):
    uninstall("polars")
    with pytest.raises(ValueError, match="'zone' is a category of numbers"):
        client.submit(untidy())


@pytest.mark.parametrize(
    "zones", [pd.Categorical(["1", "2", "3"] * 4), pd.cut(range(12), 3)], ids=["digits", "intervals"]
)
def test_a_category_that_looks_like_numbers_must_be_named(client, uninstall, zones):
    frame = pd.DataFrame({"x": range(12), "zone": zones})
    uninstall("polars")
    with pytest.raises(ValueError, match="'zone' is a category of numbers"):
        client.submit(frame)
    job = client.cluster(frame.astype({"zone": str}), k=2, categorical=["zone"])
    assert job.result()["columns"][1]["kind"] == "category"


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame({"x": []})], ids=["no column", "no row"])
def test_an_empty_frame_gets_the_services_error(client, uninstall, frame):
    uninstall("polars")
    with pytest.raises(ProblemError, match="no rows"):
        client.submit(frame)


def test_without_polars_tables_are_pandas_frames(client, uninstall):
    job = client.cluster(ROWS, k=2, id_column="id", features=["x"])
    expected = job.labels(columns=["cluster", "on"])
    weights = job.weights()
    uninstall("polars")
    labels = job.labels(columns=["cluster", "on"])
    assert list(labels) == expected.columns
    for name in ("row", "id", "cluster", "values.cluster", "on"):
        assert labels[name].dropna().to_list() == expected[name].drop_nulls().to_list()
    assert labels["id"][7] == "007"
    assert labels["distance"].to_list() == pytest.approx(expected["distance"].to_list())
    assert [labels[name].dtype.name for name in ("row", "values.cluster", "on")] == [
        "int64",
        "Int64",
        "boolean",
    ]
    assert list(job.weights()) == weights.columns
    assert job.predict(ROWS).labels["cluster"].to_list() == labels["cluster"].to_list()
    none = job.labels(columns=["cluster", "on"], limit=0)
    assert (list(none), len(none), none["anomaly"].dtype) == (expected.columns, 0, "float64")


def test_without_pandas_too_tables_are_lists(client, uninstall):
    job = client.cluster(ROWS, k=2, id_column="id", features=["x"])
    expected = job.labels(columns="*").to_dicts()
    weights = job.weights().to_dicts()
    predicted = job.predict(ROWS).labels.to_dicts()
    uninstall("polars", "pandas")
    assert job.labels(columns="*") == [pytest.approx(row) for row in expected]
    assert job.labels(limit=0) == []
    assert (job.weights(), job.predict(ROWS).labels) == (weights, predicted)
