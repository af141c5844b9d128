"""A request is checked with as little reading as will do."""

import pytest

from shark_service.intake import children, job_checker, previews
from tests.samples import three_groups


@pytest.fixture
def calls(monkeypatch, no_request_workers):
    """The names of the costly steps of a check, as they are called."""
    made = []

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: made.append(name) or function(*a, **k))

    count(previews, "preview")
    count(job_checker, "check_shape")
    count(children, "check_shape")
    return made


@pytest.mark.parametrize(
    ("fault", "code", "steps"),
    [
        ({"k": 0}, "invalid_spec", []),
        ({"dataset_id": "ds_1"}, "dataset_not_found", []),
        ({"group_by": ["knid"]}, "unknown_column", ["preview", "check_shape"]),
        ({"features": ["x.maen"]}, "unknown_column", ["preview", "check_shape"]),
        ({"where": {"x": {"gt": "many"}}}, "invalid_condition", ["preview", "check_shape"]),
    ],
)
def test_the_last_job_of_a_batch_is_refused_before_the_others_are_rolled_up(api, calls, fault, code, steps):
    dataset = api.post("/v1/datasets", content=three_groups()).json()
    jobs = [
        {"dataset_id": dataset["id"], "group_by": ["kind"], "where": {"x": {"lt": 50 + n}}} for n in range(99)
    ]
    problem = api.post("/v1/batches", json={"jobs": [*jobs, jobs[0] | fault]}).json()
    assert (problem["code"], problem["detail"][:9]) == (code, "jobs[99]:")
    assert calls == steps


def test_jobs_that_differ_only_in_their_fit_are_checked_once_and_keep_their_order(api, calls):
    dataset = api.post("/v1/datasets", content=three_groups()).json()
    jobs = [
        {"dataset_id": dataset["id"], "group_by": ["kind"] * (seed % 2), "seed": seed} for seed in range(9)
    ]
    batch = api.post("/v1/batches", json={"jobs": jobs}).json()
    assert calls == ["preview", "check_shape", "check_shape"]
    assert [api.job({"id": job_id})["spec"]["seed"] for job_id in batch["job_ids"]] == list(range(9))


def test_a_batch_whose_time_is_short_leaves_the_rest_to_its_jobs(api, calls, monkeypatch):
    monkeypatch.setattr(job_checker, "is_time_short", lambda: "check_shape" in calls)
    jobs = [{"data": [[1], [2], [number]]} for number in range(3)]
    assert len(api.post("/v1/batches", json={"jobs": jobs}).json()["job_ids"]) == 3
    datasets = api.get("/v1/datasets").json()["items"]
    assert sorted(len(dataset["warnings"]) for dataset in datasets) == [0, 1, 1]
    assert calls == ["preview", "check_shape"]


def test_children_are_checked_once_and_only_while_there_is_time(api, finish, calls, monkeypatch):
    parent = finish(api.submit(three_groups(), k=3, ignore="noise"))
    child = {"parent_job_id": parent["id"], "parent_cluster": 0}

    def specs(jobs):
        calls.clear()
        job_ids = api.post("/v1/batches", json={"jobs": jobs}).json()["job_ids"]
        return [api.job({"id": job_id})["spec"] for job_id in job_ids]

    checked = specs([child | {"seed": seed} for seed in range(3)])
    assert checked == [checked[0] | {"seed": seed, "ignore": ["noise"]} for seed in range(3)]
    assert calls == ["check_shape"]
    monkeypatch.setattr(job_checker, "is_time_short", lambda: "check_shape" in calls)
    checked = specs([child | {"parent_cluster": cluster} for cluster in range(3)])
    assert checked == [checked[0] | {"parent_cluster": cluster} for cluster in range(3)]
    assert calls == ["check_shape"]


def test_rows_beyond_the_files_that_a_preview_tries_are_found_by_the_job(api, calls, finish, monkeypatch):
    monkeypatch.setattr("shark_engine.tables.io.source._SAMPLE_EMPTY_FILES", 2)
    files = [("file", (f"{number}.csv", b"")) for number in range(4)] + [("file", ("9.csv", three_groups()))]
    assert api.post("/v1/jobs?dry_run=true", files=files).json()["code"] == "request_too_large"
    assert finish(api.post("/v1/jobs", files=files, data={"k": 3}))["result"]["rows"] == 60


def test_a_dry_run_looks_further_for_a_column_that_the_spec_names(api):
    def log(late):
        return "".join(f"a={row} b={row % 4}.50 {late.format(row % 3)}\n" for row in range(9)).encode()

    files = [("file", (f"{number:02}.log", log("late={}.5" if number > 9 else ""))) for number in range(12)]
    grouped = api.post("/v1/jobs?dry_run=true", files=files, data={"group_by": "late"}).json()
    assert grouped["groups"] == 4
    assert api.post("/v1/jobs?dry_run=true", files=files).json()["examples"]["b"] == ["0.50", "1.50", "2.50"]
    plan = api.post("/v1/jobs?dry_run=true", files=files, data={"features": ["a", "late"]}).json()
    assert {column["name"]: column["role"] for column in plan["columns"]}["late"] == "feature"
