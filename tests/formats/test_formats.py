"""What each released format stored still opens, whole. See `freeze` for how a folder here is made."""

import polars as pl
import pytest

from shark_engine import Model
from tests.formats.folders import FROZEN, assert_keeps, expected_of, unpack
from tests.formats.freeze import KEY, OWNER
from tests.samples import night
from tests.servers import shark_serve


@pytest.fixture(params=FROZEN, ids=lambda path: path.name)
def frozen(request):
    return request.param, expected_of(request.param)


def test_an_exported_model_predicts_as_it_did(frozen):
    folder, expected = frozen
    labels = Model.load(folder / "model.json").predict(folder / "rows.csv").labels
    assert_keeps(labels.to_dicts(), expected["predicted"])


@pytest.mark.slow
def test_a_data_folder_answers_as_it_did_and_its_jobs_finish(frozen, tmp_path):
    folder, expected = frozen
    unpack(folder, tmp_path)
    with shark_serve(tmp_path, api_keys=f"{OWNER}:{KEY}") as api:
        api.headers["Authorization"] = f"Bearer {KEY}"
        for request, answer in expected["answers"]:
            assert_keeps(api.request(**request).json(), answer, request["url"])
        job = f"/v1/jobs/{expected['job']}"
        predicted = api.post(f"{job}/predict", files={"file": (folder / "rows.csv").read_bytes()})
        assert_keeps(predicted.json()["items"], expected["predicted"])
        assert "<svg" in api.get(f"{job}/report").text
        features = {feature["name"] for feature in api.get(f"{job}/weights").json()}
        top = api.get(f"{job}/labels?columns=*&sort=-duration&limit=9").json()
        assert top[0]["values"].keys() >= features
        assert top[0]["values"]["duration"] > top[-1]["values"]["duration"]
        if folder.name == "version-1":  # which kept only the features, and the ids in its labels
            assert top[0]["values"].keys() == features | {"uid"}
            assert top[0]["values"]["uid"] == top[0]["id"]
            assert api.get(f"{job}/labels?columns=label").json()["code"] == "column_not_kept"

        api.until_ready()
        for job_id in expected["unfinished"]:
            assert api.job({"id": job_id}, wait=60)["status"] == "succeeded"
        tracked = api.submit(
            (folder / "rows.csv").read_bytes(), wait=60, k=3, previous_job_id=expected["job"]
        )
        assert tracked.json()["result"]["changes"]["new"] == []
        for series in api.get("/v1/series").json()["items"]:
            rules = f"{series['links']['rules']}?verdict=malicious"
            (judged,) = api.get(rules).json()
            assert f"THEN '{judged['key']}'" in api.get(f"{rules}&format=sql").text
            other = api.submit(night(2).write_csv().encode(), wait=60, k=3, series=series["name"]).json()
            assert other["result"]["clusters"][0]["rule"]["backtest"]["jobs"] == 2
            for job_id in series["job_ids"]:
                api.delete(f"/v1/jobs/{job_id}")
            assert api.get(rules).json() == [judged]
            assert f"THEN '{judged['key']}'" in api.get(f"{rules}&format=sql").text
            again = night(1).head(20).with_columns(proto=pl.lit("gre"), message=pl.lit("Login 7 over tcp"))
            rows = pl.concat([night(1), again], how="diagonal").write_csv().encode()
            result = api.submit(rows, wait=60, k=3, series=series["name"]).json()["result"]
            assert result["novelties"][0]["verdict"] == "malicious"
