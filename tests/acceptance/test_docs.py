"""Every code block of the manual is run or checked. What follows its opening fence says how.

A page's `sh` and `console` blocks run in order in one shell, against a real server, in a folder that holds
a copy of examples/. A `console` block must print what it shows, and every request must succeed. The page's
`python` blocks then run in that folder. `CHECKS` lists the other kinds, and an unknown kind fails.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from shark_client import Client
from shark_store.settings import Settings
from tests.acceptance.manual import PAGES, ROOT, agrees, anchors_of, blocks_of, links_of, prose_of, steps_of
from tests.receiver import SECRET, receiver
from tests.servers import eventually, free_port, program, running, shark_serve

pytestmark = pytest.mark.xdist_group("docs")

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
ROWS = [[0, 1], [0, 2], [9, 8], [9, 9]]
#: The folder that the pages use as a `source`. The tests put one of their own in its place.
SHOWN_SOURCE = "/var/log/zeek"
#: Without this option, curl would exit with 0 when a request is refused.
STRICT_CURL = 'curl() { command curl --fail-with-body "$@"; }\n'


def is_scripts(block):
    """Return whether the block only calls scripts/, which would install packages and run these very tests."""
    return block.kind == "sh" and all(line.startswith("./scripts/") for line in block.text.splitlines())


def is_settings(block):
    return block.kind == "sh" and all(line.startswith("export SHARK_") for line in block.text.splitlines())


def is_run(block):
    return block.kind in ("sh", "console", "python") and not is_scripts(block) and not is_settings(block)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zeek")
    (folder / "monday").mkdir()
    subprocess.run([sys.executable, ROOT / "examples/make_conn_logs.py"], cwd=folder, check=True)
    (folder / "monday.log").rename(folder / "monday/conn.log")
    return folder


@pytest.fixture(scope="module")
def hook():
    with receiver() as hook:
        yield hook


@pytest.fixture(scope="module")
def api(tmp_path_factory, sources, hook):
    settings = {"source_allow": sources, "webhook_allow": hook.host, "webhook_secret": SECRET}
    with shark_serve(tmp_path_factory.mktemp("docs"), **settings) as api:
        yield api.until_ready()


@pytest.fixture
def localise(api, sources):
    """Gives the function that points an example at the tests' own server, ports and folders."""

    def replace(code):
        code = re.sub(r"\b8001\b", str(free_port()), code)
        code = code.replace("localhost:8000", f"127.0.0.1:{api.base_url.port}")
        return code.replace(SHOWN_SOURCE, str(sources))

    return replace


@pytest.fixture
def bash(localise, tmp_path):
    for name in ("curl", "jq", "openssl"):
        program(name, name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "shark.log").write_text('plain text\n{"job_id": "JOB_ID"}\n')
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SHARK_URL": localise("localhost:8000"),
        "SHARK_WORKERS": "1",
        "no_proxy": "*",
    }

    def run(script):
        # The trap stops a service that an example started, if a later command fails.
        script = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n" + STRICT_CURL + localise(script)
        command = ["bash", "-eo", "pipefail", "-c", script]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with running(command, cwd=tmp_path, env=environment, **options) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    return run


def job_statuses(api):
    return {job["id"]: job["status"] for job in api.get("/v1/jobs?limit=1000").json()["items"]}


@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS if is_run(block)}))
def test_the_examples_run_and_print_what_is_shown(page, api, bash, localise, tmp_path, monkeypatch):
    earlier = job_statuses(api)
    blocks = [block for block in blocks_of(page) if is_run(block)]
    steps = [step for block in blocks if block.kind != "python" for step in steps_of(block)]
    ran = bash("".join(f"{step.command}printf '\\0'\n" for step in steps))
    *outputs, unfinished = ran.stdout.split("\0")
    assert ran.returncode == 0, f"{steps[len(outputs)].command}{unfinished}{ran.stderr}"
    for step, printed in zip(steps, outputs, strict=True):
        assert step.shown is None or agrees(step.shown, printed), f"$ {step.command}{printed}"

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    for block in blocks:
        if block.kind == "python":
            exec(localise(block.text), {})

    eventually(lambda: not {"queued", "running"} & set(job_statuses(api).values()), pause=0.2)
    assert {status for job, status in job_statuses(api).items() if job not in earlier} <= {"succeeded"}


def check_condition(block, api):
    match = {"event_type": "alert", "dest_port": 443, "bytes": 1000, "src_ip": "10.0.0.1"}
    rows = [match | {"bytes": size} for size in (10, 1000, 1100, 9000, 9100)]
    with Client(str(api.base_url)) as client:
        labels = client.cluster(rows, k=2, where=json.loads(block.text)).labels()
    assert labels["cluster"].is_null().to_list() == [True, False, False, False, False]


def check_problem(block, api):
    assert api.post("/v1/jobs", json={"sead": 1}).json() == json.loads(block.text)


def check_vector(block, api):
    record = json.loads(block.text)
    rows = [record | {"embedding": [value * row for value in record["embedding"]]} for row in range(1, 41)]
    answer = api.post("/v1/jobs?dry_run=true", json={"data": rows}).json()
    assert {column["name"]: column["kind"] for column in answer["columns"]}["embedding"] == "vector"


def check_log(block, api):
    """The line must give the table that follows it on the page."""
    below = (ROOT / block.page).read_text().partition(block.text)[2]
    header, _, row = re.findall(r"^\| ?(.*?) ?\|$", below, re.M)[:3]
    shown = dict(zip(header.replace("`", "").split(" | "), row.split(" | "), strict=True))
    log = block.text * 3 + block.text.replace("LEN=60", "LEN=1500") * 3
    with Client(str(api.base_url)) as client:
        cells = client.cluster(log.encode(), k=2).labels(columns="*").row(0, named=True)
    assert {name: str(cells[name]) for name in shown} == shown


def check_script(block, api):
    assert block.text == (ROOT / block.kind.split()[1]).read_text()


def check_crontab(block, api):
    script = re.fullmatch(r"(?:[\d*]+ ){5}/opt/shark/(\S+) .*\n", block.text)[1]
    assert os.access(ROOT / script, os.X_OK)


CHECKS = {
    "json condition": check_condition,
    "json problem": check_problem,
    "json vector": check_vector,
    "log": check_log,
    "bash examples/tonight.sh": check_script,
    "crontab": check_crontab,
}
#: `json webhook` has a test of its own. `text` is for output or a diagram, which nobody can run.
#: `sh opensearch` and `sh splunk` are run by tests/service/test_sending_events.py.
KINDS = {"sh", "console", "python", "json webhook", "sh opensearch", "sh splunk", "text", *CHECKS}


def name_of(block):
    return f"{block.page}-{block.kind}"


def test_every_block_is_of_a_kind_that_is_tested():
    assert [block for block in BLOCKS if block.kind not in KINDS] == []


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.kind in CHECKS], ids=name_of)
def test_a_block_of_data_is_true(block, api):
    CHECKS[block.kind](block, api)


@pytest.mark.parametrize("block", list(filter(is_settings, BLOCKS)), ids=name_of)
def test_the_settings_are_accepted(block, monkeypatch):
    program("openssl", "openssl")
    monkeypatch.setenv("SHARK_API_KEYS", "soc:key")
    names = re.findall(r"^export (\w+)=", block.text, re.M)
    script = block.text + f"printenv {' '.join(names)}"
    values = subprocess.check_output(["bash", "-ec", script], text=True).splitlines()
    for name, value in zip(names, values, strict=True):
        monkeypatch.setenv(name, value)
    assert {name.removeprefix("SHARK_").lower() for name in names} <= Settings().model_fields_set


@pytest.mark.parametrize("block", list(filter(is_scripts, BLOCKS)), ids=name_of)
def test_the_scripts_exist(block):
    for line in block.text.splitlines():
        assert os.access(ROOT / line.split()[0], os.X_OK)


def test_the_webhook_is_as_shown_and_can_be_verified(api, hook):
    (shown,) = (json.loads(block.text) for block in BLOCKS if block.kind == "json webhook")
    api.post("/v1/jobs", json={"data": ROWS, "k": 2, "webhook": hook.url})
    (call,) = eventually(lambda: hook.calls)
    assert shown.keys() <= vars(call).keys()
    assert shown["data"].keys() <= call.data.keys()
    assert (shown["type"], shown["data"]["status"]) == (call.type, call.data["status"])

    (code,) = (block.text for block in BLOCKS if "def read_event" in block.text)
    names = {}
    exec(code, names)
    body = json.dumps(shown)
    now = datetime.now(UTC)
    headers = {
        "webhook-id": call.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(SECRET).sign(call.id, now, body),
    }
    assert names["read_event"](SECRET, body, headers) == shown
    with pytest.raises(WebhookVerificationError):
        names["read_event"](SECRET, body + " ", headers)


def test_the_frame_example_prints_each_cluster_and_saves_the_model(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (code,) = (block.text for block in BLOCKS if "shark_engine.cluster(" in block.text)
    names = {}
    exec(code, names)
    assert len(capsys.readouterr().out.splitlines()) == names["frame"]["cluster"].nunique() > 1
    assert (tmp_path / "model.json").exists()


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_link_leads_somewhere(page):
    broken = []
    for link in links_of(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    table = prose_of("README.md").partition("## Documentation")[2]
    assert [page for page in PAGES if f"]({page})" not in table] == ["README.md"]


def test_a_different_output_is_noticed():
    assert agrees("a 0.50001 ...\nb", "a 0.5 and\nmore\nb\n")
    assert agrees("c-0123456789 at 192.0.2.1", "c-abcdefabcd at 192.0.2.1")
    assert not agrees("at 192.0.2.1", "at 192.1.2.1")
    assert not any(agrees("a 0.5 3", printed) for printed in ("a 0.6 3", "a 0.5 4", "a 0.5 3 b", ""))


def test_a_refused_request_is_noticed(bash):
    assert bash("curl -s localhost:8000/v1/jobs/nope | jq .").returncode != 0


def test_the_script_with_a_state_file_tracks_two_nights(bash):
    ran = bash(
        "python3 examples/make_conn_logs.py; cd examples; ./nightly.sh ../mon* >&2; ./nightly.sh ../tue*"
    )
    assert agrees(
        "2183 connections in 4 clusters\nnew c-..., 400 rows: ...\ngone c-..., 200 rows"
        + "\nanomaly Codd..." * 3,
        ran.stdout,
    )


def test_a_bad_night_gives_its_reason_and_keeps_the_state(bash, tmp_path):
    (tmp_path / "last-job").write_text("")
    ran = bash("examples/nightly.sh <(printf 'a,b\\n1,2\\n3,4\\n')")
    assert (ran.returncode, ran.stdout, (tmp_path / "last-job").read_text()) == (1, "", "")
    assert "'uid'" in ran.stderr
