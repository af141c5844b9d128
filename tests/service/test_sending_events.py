"""The manual's commands that send findings: to a real OpenSearch, and to a listener in Splunk's place."""

import json
import os
import random
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from shark_service.events.formats import lines_of
from tests.acceptance.manual import blocks_of
from tests.engine.series.logs import logins
from tests.events import events_of, night_runner, with_intruder
from tests.servers import program

pytestmark = pytest.mark.usefixtures("no_request_workers")

PIPED, SCRIPTED = (block.text for block in blocks_of("docs/pipelines.md") if block.kind == "sh opensearch")
(TO_SPLUNK,) = (block.text for block in blocks_of("docs/pipelines.md") if block.kind == "sh splunk")
NDJSON = {"Content-Type": "application/x-ndjson"}


@pytest.fixture
def run(api, finish):
    return night_runner(api, finish)


@pytest.fixture
def bash(api, tmp_path):
    def run(script, job, shown, actual):
        for name in ("curl", "jq"):
            program(name, name)
        assert shown in script
        script = script.replace("localhost:8000", str(api.base_url)).replace(shown, actual)
        environment = os.environ | {"job": job["id"], "HEC_TOKEN": "token", "no_proxy": "*"}
        command = ["bash", "-c", script]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture
def index(opensearch):
    """A client of an index that does not exist yet."""
    with httpx.Client(base_url=f"{opensearch}/{uuid.uuid4().hex}", timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def send(bash, index):
    return lambda script, job: bash(script, job, "localhost:9200/shark-findings/", str(index.base_url))


def found(index, **query):
    index.post("_refresh")
    hits = index.post("_search", json={"size": 100, "query": query or {"match_all": {}}}).json()["hits"]
    return {hit["_id"]: hit["_source"] for hit in hits["hits"]}


def types_of(mapping, path=""):
    """Return the type of each field by its path."""
    types = {}
    for name, field in mapping["properties"].items():
        types |= types_of(field, f"{path}{name}.") if "properties" in field else {path + name: field["type"]}
    return types


def fields_of(index):
    (described,) = index.get("_mapping").json().values()
    return types_of(described["mappings"])


def test_sending_twice_makes_no_duplicate_and_updates_the_verdict(api, run, index, send):
    run(logins(0))
    job = run(with_intruder(1))
    key = job["result"]["novelties"][0]["key"]
    for verdict in (None, "malicious"):
        api.patch(f"/v1/series/dmz/clusters/{key}", json={"verdict": verdict})
        assert json.loads(send(PIPED, job).stdout)["errors"] is False
        assert found(index) == {event["metadata"]["uid"]: event for event in events_of(api, job)}
    assert len(found(index)) == 2
    (event,) = found(index, term={"observables.value.keyword": "203.0.113.9"}).values()
    assert event["unmapped"]["verdict"] == "malicious"
    assert len(found(index, range={"unmapped.timestamp": {"gte": "2026-01-06", "lt": "2026-01-07"}})) == 2

    assert send(SCRIPTED, run(with_intruder(1))).returncode == 0
    assert len(found(index)) == 2
    assert send(SCRIPTED, run(with_intruder(2))).returncode == 0
    assert len(found(index, term={"finding_info.uid.keyword": key})) == 2


def test_the_script_is_quiet_without_findings_and_fails_if_any_are_lost(run, index, send):
    quiet = run(logins(0))
    assert json.loads(send(PIPED, quiet).stdout)["status"] == 400
    ran = send(SCRIPTED, quiet)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
    assert send(SCRIPTED, {"id": "job_0"}).returncode != 0
    url = str(index.base_url).rstrip("/")
    index.put(url, json={"mappings": {"properties": {"message": {"type": "long"}}}}).raise_for_status()
    assert send(SCRIPTED, run(with_intruder(1))).returncode != 0


def test_one_index_takes_logs_of_any_names_and_values(api, run, index, opensearch):
    name = index.base_url.path.strip("/")
    logs = {
        "2026-01-05": ("2026/01/05", {"app": "2026-01-05", "result": "a.b", "amount": "a"}),
        "numbers": ("12345", {"app": "a", "result": ".", "amount": "_id"}),
        "controls": ('a\0b\nc\u2028"d' + "é" * 40_000, {"app": "a..b\n", "result": " "}),
    }
    sent = 0
    for series, (user, names) in logs.items():
        run(logins(0).rename(names), series=series)
        job = run(with_intruder(1, user, rows=20).rename(names), series=series)
        key = job["result"]["novelties"][0]["key"]
        api.patch(f"/v1/series/{series}/clusters/{key}", json={"name": series, "note": series})
        body = api.get(job["links"]["findings"], params={"format": "bulk", "index": name}).content
        answer = index.post(f"{opensearch}/_bulk", content=body, headers=NDJSON).json()
        assert answer["errors"] is False, answer
        sent += len(events_of(api, job))
    assert len(found(index)) == sent >= 6
    assert len(found(index, match_phrase={"observables.value": "2026/01/05"})) == 1
    fields = fields_of(index)
    assert [field for field, kind in fields.items() if kind == "date"] == ["unmapped.timestamp"]
    assert len(fields) < 70


def test_no_spelling_of_a_date_makes_a_field_of_dates(index):
    rng = random.Random(0)
    parts = [
        ["2026", "2026", "+12026", "-2026", "12026", "26", "0001"],
        ["", "-01", "-01-05", "-01-05", "/01/05", "/1/5", "-1-5", "0105", "-W02"],
        ["", "", "T", "T10", "T10:30", "T10:30:00", "T10:30:00.123", "T10:30:00,5", " 10:30:00", " 1:3:0"],
        ["", "", "", "Z", "+01:00", "-0100", " +0100", "UTC", "Europe/Paris"],
    ]
    texts = sorted({"".join(rng.choice(part) for part in parts) for _ in range(600)})
    fields = {f"text{place}": text for place, text in enumerate(texts)}
    event = {"metadata": {"uid": "1"}, "unmapped": {"timestamp": "2026-01-05T10:00:00.000+00:00"}, **fields}
    url = str(index.base_url).rstrip("/")
    index.put(url, json={"settings": {"mapping.total_fields.limit": 2000}}).raise_for_status()
    body = b"".join(lines_of([event], "bulk", None))
    assert index.post("_bulk", content=body, headers=NDJSON).json()["errors"] is False
    dates = [fields.get(field, field) for field, kind in fields_of(index).items() if kind == "date"]
    assert dates == ["unmapped.timestamp"]


def test_the_command_for_splunk_posts_the_events_with_the_token(api, run, bash):
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            posted.append((self.path, self.headers["Authorization"], body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    run(logins(0))
    job = run(with_intruder(1))
    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.timeout = 30
        thread = threading.Thread(target=listener.handle_request)
        thread.start()
        bash(TO_SPLUNK, job, "https://splunk.example.com:8088", f"http://127.0.0.1:{listener.server_port}")
        thread.join()
    ((path, authorization, body),) = posted
    assert (path, authorization) == ("/services/collector/event", "Splunk token")
    assert [json.loads(line)["event"] for line in body.splitlines()] == events_of(api, job)
