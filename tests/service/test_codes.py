"""Errors and warnings that no test of a feature meets, each provoked as a caller would."""

import io
import os
import sqlite3
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pytest

from shark_engine import InputError, Model
from tests.samples import shapeless, three_groups
from tests.servers import shark_serve

TABLE = three_groups()
GAP_IN_ROW_2 = b"x,y\n1,2\n2,1\n,3\n8,9\n9,8\n9,9\n"


def saved(write):
    """Return the bytes that `write` puts in a file."""
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zip_of_an_empty_folder(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.mkdir("logs")


def workbook(file):
    pl.read_csv(TABLE).write_excel(file, worksheet="flows")


def complex_numbers(file):
    np.save(file, np.ones((4, 2), dtype=complex))


def assert_problem(problem, status, code, *named):
    assert (problem["status"], problem["code"]) == (status, code)
    for words in named:
        assert words in problem["detail"]


def assert_refused(answer, status, code, *named):
    assert answer.status_code == status, answer.text
    assert_problem(answer.json(), status, code, *named)


def warning_of(code, warnings):
    [warning] = [warning for warning in warnings if warning["code"] == code]
    return warning


@pytest.mark.parametrize(
    ("code", "table", "fields", "named"),
    [
        ("k_above_limit", TABLE, {"k_max": 1001}, ["k_max = 1001", "1,000", "SHARK_MAX_K"]),
        ("not_one_file", saved(zip_of_an_empty_folder), {}, ["archive holds no file"]),
        ("corrupt_file", saved(pl.read_csv(TABLE).write_parquet)[:-100], {}, ["truncated", "Parquet"]),
        ("unknown_sheet", saved(workbook), {"sheet": "hosts"}, ["'hosts'", "'flows'"]),
        ("invalid_arff", b"@relation r\n@attribute x numeric\n@oops\n@data\n1\n", {}, ["Line 3", "'@oops'"]),
        ("unsupported_column", saved(complex_numbers), {}, ["'column_1'", "complex128"]),
        ("too_many_names", b"1,2\n3,4\n", {"column_names": ["a", "b", "c"]}, ["3 names", "2 column"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_job_is_refused_for_its_file_or_fields(api, code, table, fields, named):
    assert_refused(api.submit(table, **fields), 422, code, *named)


def test_a_json_body_past_its_limit(api):
    answer = api.post("/v1/jobs", json={"data": [[1, 2]] * 50_000})
    assert_refused(answer, 413, "body_too_large", "200,000", "SHARK_MAX_INLINE_BYTES")


def test_a_form_without_a_boundary(api):
    answer = api.post("/v1/jobs", content=b"", headers={"Content-Type": "multipart/form-data"})
    assert_refused(answer, 422, "invalid_form", "no boundary")


def test_a_missing_cell_fails_a_job_that_allows_none(api, work):
    job = api.submit(GAP_IN_ROW_2, k=2, missing="error").json()
    work()
    problem = api.job(job)["error"]
    assert_problem(problem, 422, "missing_value", "Row 2", "'x'", "`missing`")
    assert (problem["row"], problem["column"]) == (2, "x")


def test_a_column_of_words_fails_a_job_that_takes_it_for_vectors(api, work):
    job = api.submit(TABLE, k=3, vector="kind").json()
    work()
    problem = api.job(job)["error"]
    assert_problem(problem, 422, "not_vectors", "'kind'", "no vector", "row 0")
    assert (problem["row"], problem["column"]) == (0, "kind")


def test_a_series_that_is_unknown_or_in_use_or_lacks_the_cluster(api, work):
    assert_refused(api.get("/v1/series/dmz"), 404, "series_not_found", "'dmz'")

    job = api.submit(TABLE, k=3, series="dmz").json()
    assert_refused(api.delete("/v1/series/dmz"), 409, "series_in_use", job["id"])

    work()
    answer = api.patch("/v1/series/dmz/clusters/c-unknown", json={"verdict": "benign"})
    assert_refused(answer, 404, "cluster_not_found", "'c-unknown'", "/v1/series/dmz/clusters")
    assert api.delete("/v1/series/dmz").status_code == 204


def test_new_rows_that_lack_a_column(api, finish):
    job = finish(api.submit(TABLE, k=3, features=["x", "y"]))
    answer = api.post(f"/v1/jobs/{job['id']}/predict", files={"file": b"x,z\n1,2\n"})
    assert_refused(answer, 422, "missing_column", "'y'")
    assert answer.json()["column"] == "y"


def test_vectors_alone_give_no_rules(api, finish):
    vectors = np.random.default_rng(0).normal(size=(40, 8)).tolist()
    rows = [{"embedding": vector} for vector in vectors]
    job = finish(api.post("/v1/jobs", json={"k": 2, "vector": ["embedding"], "data": rows}))
    assert_refused(api.get(f"/v1/jobs/{job['id']}/rules"), 422, "no_rules", "vectors")


def test_a_repeat_that_loses_to_a_request_whose_dataset_is_then_deleted(api, store):
    """The trigger stands for that race: the insert breaks a constraint, yet no row has the key."""

    def upload():
        return api.post("/v1/datasets", content=TABLE, headers={"Idempotency-Key": "monday"})

    with closing(sqlite3.connect(store.settings.data_dir / "shark.db")) as database:
        database.execute("CREATE TRIGGER race BEFORE INSERT ON datasets BEGIN SELECT RAISE(ABORT, ''); END")
        assert_refused(upload(), 503, "idempotency_key_busy", "Idempotency-Key", "Send it again")
        database.execute("DROP TRIGGER race")
    assert upload().status_code == 201


class UnavailableBucket(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(503)

    def do_HEAD(self):
        self.send_error(503)

    def log_message(self, *_):
        pass


@pytest.fixture
def unavailable_bucket(monkeypatch):
    """Point the S3 client at a server on loopback that answers 503 to everything."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), UnavailableBucket) as bucket:
        monkeypatch.setenv("AWS_ENDPOINT", f"http://127.0.0.1:{bucket.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "user")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        threading.Thread(target=bucket.serve_forever).start()
        yield
        bucket.shutdown()


@pytest.mark.slow
def test_a_source_whose_store_is_down(unavailable_bucket, tmp_path):
    with shark_serve(tmp_path, workers=1, source_allow="s3://logs") as api:
        answer = api.post("/v1/jobs", json={"source": ["s3://logs/monday"]})
    assert_refused(answer, 503, "source_unavailable", "'s3://logs/monday'")
    assert "Retry-After" in answer.headers


def test_a_model_of_an_unknown_version(tmp_path):
    path = tmp_path / "model.json"
    path.write_text('{"format_version": 999}')
    with pytest.raises(InputError, match="format_version") as caught:
        Model.load(path)
    assert caught.value.code == "invalid_model"


def test_a_header_with_a_number_in_it_is_a_guess(api):
    dataset = api.post("/v1/datasets", content=b"width,height,2024\n1,2,3\n4,5,6\n7,8,9\n").json()
    assert "`header`" in warning_of("header_guessed", dataset["warnings"])["message"]


def test_a_column_of_numbers_and_words(api):
    table = b"size,x\n" + b"1,1\n2,2\n3,3\nlarge,4\nsmall,5\n" * 4
    warning = warning_of("mixed_column", api.post("/v1/datasets", content=table).json()["warnings"])
    assert (warning["column"], warning["count"]) == ("size", 8)
    assert "'size'" in warning["message"]
    assert "`numeric`" in warning["message"]


def test_rows_with_a_missing_cell_are_counted_when_dropped(api, finish):
    job = finish(api.submit(GAP_IN_ROW_2, k=2, missing="drop"))
    warning = warning_of("rows_dropped", job["result"]["warnings"])
    assert warning["count"] == 1
    assert "1 of 6 rows" in warning["message"]


def test_a_run_that_is_stopped_early(api, finish):
    job = finish(api.submit(shapeless(500, 4), k=8, algorithm="kmeans", max_iter=2))
    assert (
        "kmeans stopped after 2 passes" in warning_of("not_converged", job["result"]["warnings"])["message"]
    )


def test_predict_names_a_query_parameter_that_it_ignores(api, finish):
    job = finish(api.submit(TABLE, k=3))
    answer = api.post(f"/v1/jobs/{job['id']}/predict?delimiter=;", files={"file": TABLE})
    assert answer.status_code == 200
    assert "'delimiter'" in warning_of("ignored_parameter", answer.json()["warnings"])["message"]


def test_jobs_that_share_no_feature_are_not_tracked(api, finish):
    earlier = finish(api.submit(TABLE, k=3, features="x"))
    job = finish(api.submit(TABLE, k=2, features="y", previous_job_id=earlier["id"]))
    assert "no feature in common" in warning_of("not_tracked", job["result"]["warnings"])["message"]
