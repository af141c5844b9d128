"""The names of files, and finding jobs and series by them."""

from datetime import datetime, timedelta, timezone

import pytest

from shark_service.intake.file_names import name_in_header, short_name

TABLE = b"x,y\n1,2\n1,3\n9,8\n9,9\n2,2\n8,8\n"


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request):
    return request.getfixturevalue("postgresql_url") if request.param == "postgresql" else None


def send(api, *names, headers=None, **fields):
    files = [("file", (name, TABLE)) for name in names]
    return api.post("/v1/jobs", files=files, data={"k": 2, **fields}, headers=headers)


@pytest.mark.parametrize(
    ("paths", "name"),
    [
        (["logs/a.log"], "a.log"),
        (["C:\\logs\\a.log"], "a.log"),
        (["a.log", "b.log", "c.log", "..."], "a.log and 2 more"),
        (["", "b.log"], "b.log and 1 more"),
        (["s3://logs/2025/monday/"], "monday"),
        (["a\u202efdp.exe"], "a\u202efdp.exe"),
        (["a\udcff"], "a?"),
        (["a" * 255], "a" * 255),
        (["a" * 200 + "z" * 200], "a" * 148 + "…#57cc9…" + "z" * 99),
        (["a" * 200 + "z" * 200, "b"], "a" * 142 + "…#57cc9…" + "z" * 94 + " and 1 more"),
        ([""], None),
        ([], None),
    ],
)
def test_a_short_name(paths, name):
    assert short_name(paths) == name


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("attachment; filename=a.log", "a.log"),
        ('attachment; FILENAME="a; b.log"', "a; b.log"),
        ('attachment; filename="\xc3\xbc\xff"', "ü\ufffd"),
        ("attachment; filename=u.log; filename*=UTF-8''%C3%BC.log", "ü.log"),
        ("attachment; filename*=iso-8859-1'de'%FC.log", "ü.log"),
        ("filename=a.log", "a.log"),
        ("attachment; filename*=; ;=", ""),
        ("", ""),
    ],
)
def test_the_name_in_a_header(header, name):
    assert name_in_header(header) == name


def test_a_name_passes_from_a_dataset_to_its_jobs_and_their_children(api, finish):
    header = {"Content-Disposition": "attachment; filename*=UTF-8''logs%2F%00%FF%E2%80%AE.csv"}
    dataset = api.post("/v1/datasets", content=TABLE, headers=header).json()
    name = "\0\ufffd\u202e.csv"
    assert dataset["file_name"] == name
    job = finish(api.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 2}))
    opening = {"parent_job_id": job["id"], "parent_cluster": 0, "k": 2}
    members = [{"dataset_id": dataset["id"], "k": 2}, opening, {"data": [[1], [2], [9]], "k": 2}]
    batch = api.post("/v1/batches", json={"jobs": members}).json()
    assert [api.job({"id": one})["file_name"] for one in batch["job_ids"]] == [name, name, None]
    api.post(f"/v1/batches/{batch['id']}/cancel")
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert api.job(job)["file_name"] == api.post("/v1/jobs", json=opening).json()["file_name"] == name


def test_uploads_and_sources_are_named(api, store, tmp_path):
    job = send(api, "night/a.log", "b.log", "c.log").json()
    dataset = api.get(f"/v1/datasets/{job['dataset_id']}").json()
    assert job["file_name"] == dataset["file_name"] == "a.log and 2 more"
    assert send(api, None).json()["file_name"] is None
    assert api.post("/v1/datasets", content=TABLE).json()["file_name"] is None

    folder = tmp_path / "monday"
    folder.mkdir()
    (folder / "a.csv").write_bytes(TABLE)
    store.settings = store.settings.model_copy(update={"source_allow": str(folder)})
    assert api.post("/v1/jobs", json={"source": [f"{folder}/"], "k": 2}).json()["file_name"] == "monday"


def test_a_repeat_under_another_name_is_the_same_request(api):
    key = {"Idempotency-Key": "once"}
    first = send(api, "a.csv", headers=key).json()
    again = send(api, "b.csv", headers=key).json()
    assert (again["id"], again["file_name"]) == (first["id"], "a.csv")


def test_jobs_and_series_are_found_by_name_and_date(api):
    send(api, "other.csv")
    job = send(api, "Über.csv", series="edge").json()
    created = datetime.fromisoformat(job["created_at"])
    in_india = created.astimezone(timezone(timedelta(hours=5.5))).isoformat()
    day = timedelta(days=1)
    for route in ("/v1/jobs", "/v1/series"):

        def count(query, route=route):
            return len(api.get(f"{route}?search=üBER&{query}").json()["items"])

        assert count("since=&until=") == count("since=0001-01-01&until=9999-12-31") == 1
        for moment in (created.date(), job["created_at"], in_india):
            assert count(f"since={moment}&until={moment}") == 1
        assert count(f"since={created.date() + day}") == count(f"until={created.date() - day}") == 0
        assert api.get(route, params={"search": "%"}).json()["items"] == []


def test_any_other_date_is_refused_by_name(api):
    for text in ("2025", "yesterday", "2025-02-30", "20250101", "2025-01-01T10:00:00", "2025-W01-1", "\0"):
        for route, name in (("/v1/jobs", "since"), ("/v1/series", "until")):
            answer = api.get(route, params={name: text})
            assert answer.status_code == 422
            assert name in answer.json()["detail"] and "a date such as" in answer.json()["detail"]
