"""`shark cluster --server`."""

import json

import pytest
from typer.testing import CliRunner

from shark_cli.main import app
from tests.samples import night, three_groups


@pytest.fixture
def shark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shark_client.transport._FIRST_PAUSE", 0.001)
    (tmp_path / "in.csv").write_bytes(three_groups())
    return lambda line: CliRunner().invoke(app, f"cluster in.csv {line}".split(), catch_exceptions=False)


def test_a_server_gives_what_this_process_gives(shark, server, tmp_path):
    line = "--k 3 --id-column host --features x --features y --json"
    cells = "--label-columns * --label-unit event"
    here = json.loads(shark(f"{line} {cells} --labels here.csv --report here.html").stdout)
    there = json.loads(
        shark(f"{line} {cells} --labels there.csv --report there.html --server {server.base_url}").stdout
    )
    assert here["clusters"] == there["clusters"]
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()
    assert (tmp_path / "here.csv").read_text().splitlines()[0].endswith("anomaly,host,x,y,noise,kind")
    for name in ("here.html", "there.html"):
        page = (tmp_path / name).read_text("utf-8")
        assert [cluster["summary"] in page for cluster in here["clusters"]] == [True] * 3
    tracked = shark(
        f"{line.replace('json', 'table')} --server {server.base_url} --previous-job-id {there['job_id']}"
    )
    assert tracked.stdout.count("continued") == 3


@pytest.mark.parametrize(
    ("faults", "line", "status"),
    [([500], "", 1), ([], "--id-column hots", 2), ([503] * 4, "", 3), (["drop"] * 4, "", 3), ([401], "", 4)],
)
def test_exit_statuses(shark, relay, monkeypatch, faults, line, status):
    monkeypatch.setenv("SHARK_API_KEY", "secret")
    relay.faults += faults
    ran = shark(f"--k 3 --server {relay.url} {line}")
    assert (ran.exit_code, ran.stdout, ran.stderr[:5]) == (status, "", "Error")
    assert relay.headers[0]["Authorization"] == "Bearer secret"


@pytest.mark.slow
def test_a_series_is_joined_judged_listed_and_deleted(shark, server, tmp_path):
    def command(line):
        return CliRunner().invoke(app, f"{line} --server {server.base_url}".split(), catch_exceptions=False)

    def tonight(day, more="", **counts):
        night(day, **counts).write_csv(tmp_path / "in.csv")
        return shark(f"--series command --k 3 --server {server.base_url} {more}").stdout

    tonight(0)
    result = json.loads(tonight(1, "--json --rules rules.yml", tool=15))
    key = result["novelties"][0]["key"]
    assert "level: low" in (tmp_path / "rules.yml").read_text()
    assert "1177" in command(f"rules {result['job_id']} --format sql --cluster {key}").stdout
    assert command(f"series mark command {key} --verdict evil").exit_code == 2
    command(f"series mark command {key} --verdict malicious --name RAT")
    assert "[malicious] RAT: " in tonight(2, "--table", tool=3)
    assert (
        "15 3" in command("series show command --table").stdout
        and "command" in command("series list --table").stdout
    )
    command("series delete command")
    assert command("series show command").exit_code == 2
    assert "Add --server" in shark("--series a").stderr


def test_a_cluster_is_opened_by_the_client_and_by_the_command(client, server):
    parent = client.cluster(three_groups(), k=2)
    child = parent.open(0, k=2)
    assert child.labels()["cluster"].is_not_null().equals(parent.labels()["cluster"] == 0)
    line = f"cluster --parent-job-id {parent.id} --parent-cluster 0 --k 2 --json"
    there = CliRunner().invoke(app, f"{line} --server {server.base_url}".split())
    assert json.loads(there.stdout)["clusters"] == child.result()["clusters"]
    here = CliRunner().invoke(app, line.split())
    assert (here.exit_code, "Add --server" in here.stderr) == (2, True)
