"""Requests generated from the OpenAPI file get no 500, and only answers that the file describes."""

import subprocess
import sys
from pathlib import Path

from tests.samples import three_groups
from tests.servers import shark_serve

DOCUMENT = Path(__file__).parents[2] / "openapi/openapi.json"
CONFORMS = ("status_code", "content_type", "response_headers", "response_schema")
CHECKS = ",".join(["not_a_server_error", *(f"{part}_conformance" for part in CONFORMS)])
# Most requests name resources that exist. Deletions have their own, so that the rest stay.
CONFIG = """
[dictionaries]
jobs.values = {jobs}
datasets.values = {datasets}
batches.values = {batches}
spare_jobs.values = {spare_jobs}
spare_datasets.values = {spare_datasets}

[parameters]
"path.job_id" = {{ dictionary = "jobs", probability = 0.8 }}
"path.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
"path.batch_id" = {{ dictionary = "batches", probability = 0.8 }}
"body.dataset_id" = {{ dictionary = "datasets", probability = 0.8 }}
"header.prefer" = "wait=0"

[[operations]]
include-method = "DELETE"
parameters."path.job_id" = {{ dictionary = "spare_jobs", probability = 0.5 }}
parameters."path.dataset_id" = {{ dictionary = "spare_datasets", probability = 0.5 }}
"""


def test_generated_requests_find_no_fault(tmp_path):
    with shark_serve(tmp_path / "data", workers=1, api_keys="test:test-key", log_level="error") as api:
        api.until_ready().headers["Authorization"] = "Bearer test-key"
        spec = {"k": 3, "id_column": "host", "label_column": "kind", "compare": "kmeans"}
        done, spare = (api.submit(three_groups(), wait=60, **spec).json() for _ in range(2))
        assert done["status"] == "succeeded"
        batch = api.post("/v1/batches", json={"jobs": [{"k": 2, "dataset_id": done["dataset_id"]}]}).json()
        config = CONFIG.format(
            jobs=[done["id"]],
            datasets=[done["dataset_id"]],
            batches=[batch["id"]],
            spare_jobs=[spare["id"]],
            spare_datasets=[spare["dataset_id"]],
        )
        (tmp_path / "schemathesis.toml").write_text(config)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            DOCUMENT,
            "--url",
            str(api.base_url),
        ]
        command += ["--header", "Authorization: Bearer test-key", "--checks", CHECKS, "--seed", "1"]
        command += ["--phases", "examples,fuzzing", "--max-examples", "15", "--no-shrink"]
        command += ["--generation-database", "none", "--suppress-health-check", "all", "--max-redirects", "0"]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        reached = (
            'shark_http_request_seconds_count{method="GET",route="/v1/jobs/{job_id}/labels",status="200"}'
        )
        assert reached in api.get("/metrics").text
