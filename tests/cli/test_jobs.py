"""`shark jobs`."""

import io
import json
from pathlib import Path

import polars as pl
import pytest

from shark_client import ProblemError
from tests.samples import three_groups
from tests.servers import free_port

ROWS = [[0, 1], [0, 2], [9, 8], [9, 9]]


def words(text):
    return " ".join(text.split())


def ids(ran):
    return [state["id"] for state in json.loads(ran.stdout)]


def test_a_list_is_filtered_and_limited(shark, client):
    Path("needle.csv").write_bytes(three_groups())
    older, newer = (client.cluster("needle.csv", k=k) for k in (2, 3))
    assert ids(shark("jobs list --search NEEDLE")) == [newer.id, older.id]
    assert ids(shark("jobs list --search needle --limit 1 --status succeeded")) == [newer.id]
    assert ids(shark(f"jobs list --dataset-id {older.state['dataset_id']}")) == [older.id]
    for nothing in ("--status failed", "--until 2001-01-01", "--since 2999-01-01", "--series none"):
        assert ids(shark(f"jobs list --search needle {nothing}")) == []
    created = newer.state["created_at"][:16].replace("T", " ")
    assert f"{newer.id} succeeded {created}Z needle.csv" in words(shark("jobs list --table").stdout)


def test_only_a_table_is_cut_short_and_it_says_so(shark, client, monkeypatch):
    monkeypatch.setattr("shark_cli.jobs._JOBS_SHOWN", 2)
    line = f"jobs list --batch-id {client.submit_batch([{'data': ROWS, 'k': 2}] * 3).id}"
    cut, whole = shark(f"{line} --table"), shark(f"{line} --table --limit 3")
    assert (cut.stdout.count("job_"), "add --limit" in cut.stderr) == (2, True)
    assert (whole.stdout.count("job_"), whole.stderr) == (3, "")
    assert len(ids(shark(line))) == 3


def test_a_job_is_shown_with_its_result(shark, client):
    job = client.submit(three_groups(), k=3)
    assert json.loads(shark(f"jobs show {job.id} --wait").stdout) == job.wait().state
    text = words(shark(f"jobs show {job.id} --table").stdout)
    assert f"Job {job.id} Status succeeded" in text and "60 rows in 3 clusters" in text


def test_a_failed_job_is_shown_and_fails_only_a_wait(shark, client):
    job = client.submit([[1, 1]] * 9, k=2)
    waited = shark(f"jobs show {job.id} --wait")
    error = job.refresh().state["error"]
    assert (waited.exit_code, waited.stdout, error["detail"] in waited.stderr) == (2, "", True)
    shown = shark(f"jobs show {job.id} --table")
    assert (shown.exit_code, error["detail"] in shown.stdout) == (0, True)
    assert shark(f"jobs labels {job.id}").exit_code == 1


def test_labels_take_the_filters_of_the_api(shark, job):
    assert json.loads(shark(f"jobs labels {job.id}").stdout) == job.label_rows()
    flags = '--cluster 1 --min-anomaly 0.1 --where {"row":{"gt":3}} --sort -anomaly --offset 1 --limit 4'
    filters = {"cluster": 1, "min_anomaly": 0.1, "where": {"row": {"gt": 3}}, "sort": "-anomaly"}
    expected = job.label_rows(**filters, offset=1, limit=4, columns=["x", "kind"])
    assert len(expected) == 4
    for label in expected:
        label["values"] = {name: label.pop(name) for name in ("x", "kind")}
    assert json.loads(shark(f"jobs labels {job.id} {flags} --columns x --columns kind").stdout) == expected


def test_labels_have_a_flag_for_each_parameter_of_the_api(shark, server):
    route = server.get("/openapi.json").json()["paths"]["/v1/jobs/{job_id}/labels"]["get"]
    names = [parameter["name"] for parameter in route["parameters"] if parameter["in"] == "query"]
    flags = shark("jobs labels --help").stdout.split()
    assert "min_anomaly" in names
    assert [name for name in names if f"--{name.replace('_', '-')}" not in flags] == []


@pytest.mark.parametrize("name", ["json", "ndjson", "csv", "parquet"])
def test_labels_come_in_each_format(shark, job, name):
    printed = shark(f"jobs labels {job.id} --format {name}").stdout_bytes
    assert getattr(pl, f"read_{name}")(io.BytesIO(printed))["cluster"].equals(job.labels()["cluster"])
    assert shark(f"jobs labels {job.id} -o out.{name}").stdout == ""
    assert Path(f"out.{name}").read_bytes() == printed


def test_a_table_of_labels_says_what_it_leaves_out(shark, job):
    ran = shark(f"jobs labels {job.id} --table --columns kind")
    assert "row id cluster distance anomaly kind" in words(ran.stdout)
    assert (len(ran.stdout.splitlines()), "first 20 rows" in ran.stderr) == (3 + 20, True)
    assert len(shark(f"jobs labels {job.id} --table --limit 99").stdout.splitlines()) == 3 + 60
    assert shark(f"jobs labels {job.id} --table --offset 60").stderr == "No row matches.\n"


def test_labels_too_wide_for_a_table_get_a_line_for_each_cell(shark, client):
    names = [f"a_column_with_a_long_name_{number}" for number in range(5)]
    job = client.cluster([dict.fromkeys(names, row) for row in (1, 2, 8, 9)], k=2)
    lines = map(words, shark(f"jobs labels {job.id} --table --columns * --offset 2").stdout.splitlines())
    assert [line for line in lines if names[4] in line] == [f"{names[4]} 8", f"{names[4]} 9"]


def test_a_table_of_labels_shows_the_source_cells_in_full(shark, client):
    rows = [{"x": x, "port": 50443, "amount": 1234.56, "rate": 0.0002, "tags": ["é"]} for x in (1, 2, 8, 9)]
    job = client.cluster(rows, k=2)
    lines = shark(f"jobs labels {job.id} --table --columns *").stdout.splitlines()
    assert lines[3].split()[-4:] == ["50443", "1234.56", "0.0002", '["é"]']


@pytest.mark.parametrize("line", ["jobs show", "jobs list --search"])
def test_an_argument_in_another_encoding_gets_an_error(shark, client, line):
    ran = shark(f"{line} caf\udce9")
    assert (ran.exit_code, "encoding" in ran.stderr) == (2, True)


def test_a_report_is_saved_or_piped(shark, job):
    assert shark(f"jobs report {job.id} -o out.html").stdout == ""
    assert Path("out.html").read_text("utf-8") == shark(f"jobs report {job.id}").stdout == job.report()


def test_an_unknown_id_stops_no_other_deletion(shark, client):
    first, last = (client.submit(ROWS, k=2) for _ in range(2))
    ran = shark(f"jobs delete {first.id} job_none {first.id} {last.id}")
    (line,) = ran.stderr.splitlines()
    assert (ran.exit_code, ran.stdout, "job_none" in line) == (2, "", True)
    for job in (first, last):
        with pytest.raises(ProblemError, match="not_found"):
            job.refresh()


def test_cancel_stops_a_job_and_leaves_one_that_has_ended(shark, client, job):
    endless = client.submit([[row % 97, row % 89, row % 83] for row in range(20_000)], restarts=1000)
    ran = shark(f"jobs cancel {endless.id} {job.id}")
    assert (ran.exit_code, [state["status"] for state in json.loads(ran.stdout)]) == (
        0,
        ["canceled", "succeeded"],
    )
    assert shark(f"jobs show {endless.id} --wait").exit_code == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("list --since yesterday", "2025-03-31"),
        ("list --status done", "'succeeded'"),
        ("list --limit -1", "--limit"),
        ("list --json --table", "not both"),
        ("show job_none", "job_none"),
        ("show ..", "no name"),
        ("delete ..", "no name"),
        ("labels JOB --where x=1", "JSON"),
        ("labels JOB --columns nois", "'noise'"),
        ("labels JOB --table --format csv", "not both"),
        ("labels JOB --json --format csv", "not both"),
        ("labels JOB -o absent/out.csv", "no folder"),
        ("report JOB -o absent/out.html", "no folder"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(shark, job, line, cause):
    ran = shark(f"jobs {line}".replace("JOB", job.id))
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr


@pytest.mark.parametrize("line", ["list", "show a", "labels a", "report a", "cancel a b", "delete a b"])
def test_a_server_that_is_away_exits_with_3(shark, monkeypatch, line):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("shark_client.transport._FIRST_PAUSE", 0.001)
    ran = shark(f"jobs {line} --server 127.0.0.1:{free_port()}")
    assert (ran.exit_code, ran.stdout, len(ran.stderr.splitlines())) == (3, "", 1)
