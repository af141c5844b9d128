"""Dry runs, and the typed table that a dataset's jobs share."""

import io

import polars as pl
import pytest

from shark_store import datasets
from tests.samples import shapeless, three_groups


def test_a_dry_run_gives_the_roles_and_stores_nothing(api, stored_files):
    answer = api.post("/v1/jobs?dry_run=true", files={"file": three_groups()}, data={"k": 3, "ignore": "y"})
    plan = answer.json()
    assert answer.status_code == 200
    assert {c["name"]: c["role"] for c in plan["columns"]}.items() >= {"x": "feature", "y": "ignored"}.items()
    assert (plan["sampled"], plan["rows"], plan["spec"]["delimiter"], plan["spec"]["seed"]) == (
        False,
        60,
        ",",
        0,
    )
    assert (
        api.get("/v1/jobs").json()["items"] == api.get("/v1/datasets").json()["items"] == stored_files() == []
    )


def test_a_dry_run_of_a_large_file_estimates_from_its_first_part(api):
    small, large = (
        api.post("/v1/jobs?dry_run=true", files={"file": shapeless(rows)}, data={"k": 3}).json()
        for rows in (100, 40_000)
    )
    assert large["sampled"] and 38_000 < large["rows"] < 42_000
    assert large["memory_bytes"] - small["memory_bytes"] > 40_000 * 10 * (8 + 4)


def test_later_jobs_reuse_the_typed_table(api, work, store, stored_files):
    first = api.submit(shapeless(), k=3).json()  # more than the API reads
    work()
    again = api.post("/v1/jobs", json={"dataset_id": first["dataset_id"], "k": 3}).json()
    datasets.source(store, first["dataset_id"]).write_bytes(b"")
    work()
    before, after = (api.job(job)["result"] | {"seconds": 0} for job in (first, again))
    assert before == after
    for job in (first, again):
        api.delete(job["links"]["self"])
    assert stored_files() == []


def test_other_reader_options_read_the_file_again(api, work):
    first = api.submit(b"x,y\n1,1\n2,-1\n9,5\n8,6\n", k=2).json()
    work()
    again = api.post("/v1/jobs", json={"dataset_id": first["dataset_id"], "k": 2, "missing_values": [-1]})
    work()
    assert [api.job(job)["result"]["columns"][1]["missing"] for job in (first, again.json())] == [0, 1]


def test_a_small_file_is_not_read_again_by_its_worker(api, work, store):
    job = api.submit(three_groups(), k=3, id_column="host").json()
    datasets.source(store, job["dataset_id"]).write_bytes(b"")
    work()
    assert api.job(job)["result"]["rows"] == 60


@pytest.mark.slow
def test_a_workbook_is_read_by_its_worker_since_a_preview_shortens_long_text(api, work, store):
    store.settings = store.settings.model_copy(update={"max_file_bytes": 2**30})
    rows = range(1000)
    columns = {"id": [f"u{row}" for row in rows], "x": [row % 7 for row in rows]}
    pl.DataFrame(columns | {"note": [f"{row} " + "a " * 10_000 for row in rows]}).write_excel(
        book := io.BytesIO()
    )
    job = api.submit(book.getvalue(), k=2, id_column="id").json()
    work()
    assert [label["id"] for label in api.get(job["links"]["labels"]).json()] == columns["id"]
