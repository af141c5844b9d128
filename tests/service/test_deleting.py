"""Deleting one thing harms no other that was made from the same file."""

import pytest

from tests.samples import night

TABLE = night(0, web=60, dns=40, ssh=20).write_csv().encode()


@pytest.mark.slow
def test_each_deletion_leaves_all_the_rest_as_it_was(api, finish):
    dataset, twin = (api.post("/v1/datasets", files={"file": TABLE}).json() for _ in range(2))

    def job(**fields):
        return finish(api.post("/v1/jobs", json={"k": 2, "restarts": 1} | fields))

    parent = job(dataset_id=dataset["id"], series="dmz")
    child = job(parent_job_id=parent["id"], parent_cluster=0)
    uploader = finish(api.submit(TABLE, k=2, restarts=1))
    borrower = job(dataset_id=uploader["dataset_id"], series="other")

    def answers(path):
        if path.startswith("/v1/datasets"):
            return api.get(path).json()
        predicted = api.post(f"{path}/predict", files={"file": TABLE})
        read = api.get(f"{path}/labels?columns=*" if path.startswith("/v1/jobs") else f"{path}/clusters")
        assert (predicted.status_code, read.status_code) == (200, 200)
        return predicted.json(), read.json()

    jobs = [one["links"]["self"] for one in (parent, uploader, child, borrower)]
    paths = [f"/v1/datasets/{dataset['id']}", *jobs[:2], "/v1/series/other", *jobs[2:]]
    paths += [f"/v1/datasets/{twin['id']}", "/v1/series/dmz"]
    before = {path: answers(path) for path in paths}
    while paths:
        assert api.delete(paths.pop(0)).status_code == 204
        assert {path: answers(path) for path in paths} == {path: before[path] for path in paths}
    assert api.get("/v1/datasets").json()["items"] == []
