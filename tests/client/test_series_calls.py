"""Judging a condition, forgetting a group and predicting, from Python and from the command."""

import json

import pytest
from typer.testing import CliRunner

from shark_cli.main import app
from shark_client import Client, ProblemError
from tests.samples import night

pytestmark = pytest.mark.slow

TOOL = {"dst_port": 1177}


@pytest.fixture
def series(client, request):
    client.cluster(night(0), k=3, series=request.node.name)
    return client.series(request.node.name)


@pytest.fixture
def command(server, series):
    def run(subcommand, *arguments, stdin=None):
        line = ["series", subcommand, series.name, *arguments, "--server", str(server.base_url)]
        return CliRunner().invoke(app, line, stdin, catch_exceptions=False)

    return run


def conditions_of(series):
    return [group for group in series.clusters() if group["kind"] == "condition"]


def test_the_client_judges_and_forgets(series, relay):
    with Client(relay.url) as client:
        relayed = client.series(series.name)
        relay.faults.append("drop")  # so the request is repeated
        judged = relayed.judge(TOOL, "malicious", name="RAT", note="Ticket 7")
    assert (judged["where"], judged["verdict"], judged["name"]) == (TOOL, "malicious", "RAT")
    assert conditions_of(series) == [judged]
    with pytest.raises(ProblemError, match="invalid_condition"):
        series.judge({"dst_port": {"about": 1}}, "benign")
    series.forget(judged["key"])
    assert conditions_of(series) == []
    with pytest.raises(ProblemError, match="cluster_not_found"):
        series.forget(judged["key"])


def test_the_command_judges_and_forgets(command, series):
    ran = command("judge", json.dumps([TOOL]), "--verdict", "suspicious", "--name", "R\x1b[2JAT", "--table")
    (judged,) = conditions_of(series)
    assert f"{judged['key']} R\\x1b[2JAT suspicious" in " ".join(ran.stdout.split())
    assert judged["key"] in command("show", "--table").stdout
    assert command("forget", judged["key"]).exit_code == 0
    assert command("forget", judged["key"]).exit_code == 2
    assert command("forget", "").exit_code == 2
    for where in ("dst_port=1177", "5", "null", '{"dst_port": {"about": 1}}'):
        refused = command("judge", where, "--verdict", "benign")
        assert (refused.exit_code, "where" in refused.stderr.lower()) == (2, True)
    assert conditions_of(series) == []


def test_a_job_counts_its_findings(client, series):
    job = client.cluster(night(1, tool=15), k=3, series=series.name)
    for field in ("novelties", "recurring", "silences"):
        assert job.state[field] == len(job.result()[field])


def test_the_client_and_the_command_predict(command, series):
    key = series.judge(TOOL, "malicious")["key"]
    rows = night(1, tool=3)
    labels = series.predict(rows).labels
    assert labels.select("novelty", "verdict").tail(3).rows() == [(key, "malicious")] * 3
    assert set(labels["key"]) <= {group["key"] for group in series.clusters()}
    table = rows.write_csv(separator=";")
    printed = json.loads(command("predict", "-", "--delimiter", ";", "--json", stdin=table).stdout)
    assert [label["verdict"] for label in printed] == labels["verdict"].to_list()
    counts = command("predict", "-", "--table", stdin=table).stdout
    assert f"{key} malicious 3 600 601 602" in " ".join(counts.split())
    assert series.refresh().state["jobs"] == 1


def test_the_client_gives_findings_as_events_or_as_a_body(client, series):
    job = client.cluster(night(1, tool=15), k=3, series=series.name)
    (event,) = job.findings()
    assert (event["finding_info"]["uid"], event["count"]) == (job.result()["novelties"][0]["key"], 15)
    action, document = map(json.loads, job.findings("bulk", index="soc").splitlines())
    assert (action, document) == ({"index": {"_id": event["metadata"]["uid"], "_index": "soc"}}, event)
    assert client.cluster(night(0), k=3).findings() == []
    with pytest.raises(ProblemError, match="hec"):
        job.findings("cef")
