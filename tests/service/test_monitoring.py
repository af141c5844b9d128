import json
import logging
import os
import subprocess
import time
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from shark_store import jobs, messages, statistics
from shark_store.logs import JsonLines
from tests.samples import three_groups
from tests.servers import eventually, program, redis_server, running, shark_serve, shark_worker

KEY = "0123456789-hush"


def scrape(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_follow_the_queue(api, work, new_job):
    began = time.time()
    api.submit(three_groups(), k=3)
    new_job(k=5)  # of two rows
    api.post(f"/v1/jobs/{new_job(k=2).id}/cancel")
    before = scrape(api)
    assert before["shark_jobs", "queued"] == before["shark_units", "queued"] == 2
    assert 0 < before["shark_queue_age_seconds",] < time.time() - began
    work()
    after = scrape(api)
    assert after["shark_jobs", "queued"] == after["shark_queue_age_seconds",] == 0
    assert [after["shark_recent_jobs", status] for status in ("succeeded", "failed", "canceled")] == [1, 1, 1]
    code = api.get("/v1/jobs?status=failed").json()["items"][0]["error"]["code"]
    assert after["shark_recent_failures", code] == 1
    assert 0 < after["shark_recent_run_seconds", "0.5"] < time.time() - began
    assert after["shark_http_request_seconds_count", "POST", "/v1/jobs/{job_id}/cancel", "200"] >= 1


def test_metrics_say_when_the_database_is_away(api, monkeypatch):
    def away(*_):
        raise messages.database_not_answering()

    assert scrape(api)["shark_database_up",] == 1
    monkeypatch.setattr(statistics, "read", away)
    assert scrape(api)["shark_database_up",] == 0


def test_an_unexpected_error_is_one_line_with_the_request_id(api, no_request_workers, monkeypatch, caplog):
    def broken(*_, **__):
        raise RuntimeError(f'{KEY}\n{{"level": "forged"}}\u2028\x1b')

    monkeypatch.setattr(jobs, "page", broken)
    caplog.set_level(logging.ERROR)
    caplog.handler.setFormatter(JsonLines([KEY]))
    answer = api.get("/v1/jobs")
    [text] = eventually(lambda: caplog.text.splitlines(), 5)
    assert (answer.status_code, json.loads(text)["request_id"]) == (500, answer.headers["X-Request-Id"])
    assert "RuntimeError: [key]" in text and KEY not in text and text.isprintable()


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["pool", "celery"])
def test_every_process_logs_json_with_ids_and_no_key(tmp_path, capfd, runner):
    with ExitStack() as stack:
        settings = {"workers": 1, "api_keys": f"soc:{KEY}"}
        if runner == "celery":
            settings["broker_url"] = stack.enter_context(redis_server())
        api = stack.enter_context(shark_serve(tmp_path, **settings))
        if runner == "celery":
            stack.enter_context(shark_worker(tmp_path, **settings))
        api.until_ready().headers["Authorization"] = f"Bearer {KEY}"
        answer = api.submit(three_groups(), wait=60, k=3)
        api.get(f"/v1/jobs/{KEY}%0Aforged?key={KEY}")
        assert scrape(api)["shark_workers",] == 1
    text = capfd.readouterr().err
    lines = [json.loads(line) for line in text.splitlines()]
    assert KEY not in text and "forged" not in text
    assert any(f"listening on {api.base_url}" in line["message"] for line in lines)
    of_job = {line["message"]: line for line in lines if line.get("job_id") == answer.json()["id"]}
    request = of_job["POST /v1/jobs 200"]
    assert (request["request_id"], request["caller"]) == (answer.headers["X-Request-Id"], "soc")
    assert of_job["A unit of work has started"]["pid"] != request["pid"]


@pytest.mark.slow
def test_the_docs_page_needs_no_internet(api, tmp_path):
    command = [
        program("chromium", "chromium"),
        "--headless",
        "--disable-gpu",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        "--no-proxy-server",
    ]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=10000"]
    command += [*["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom", f"{api.base_url}/docs"]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, encoding="utf-8") as browser:
        assert 'data-path="/v1/jobs/{job_id}/labels"' in browser.communicate(timeout=60)[0]
