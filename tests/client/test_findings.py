"""Findings in the terminal: as the command prints them, and as the nightly script does."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import polars as pl
import pytest

import shark_engine
from shark_cli.result_tables import show_result
from tests import findings
from tests.findings import third_night
from tests.samples import three_groups
from tests.servers import program

SCRIPT = Path(__file__).parents[2] / "examples/tonight.sh"
CONTROLS = "a\x1b[2J\x9b\r\n[bold]b"


@pytest.fixture(scope="module")
def result():
    return shark_engine.cluster(pl.read_csv(three_groups()), k=3).result


@pytest.fixture
def tonight():
    """Runs the script against a server whose only answer is a job with this result. Gives the lines."""
    program("jq", "jq")
    job = {"id": "job_3", "done": True, "status": "succeeded"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(job).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    def lines(result):
        job["result"] = result.model_dump(mode="json", by_alias=True)
        environment = os.environ | {"SHARK_URL": f"127.0.0.1:{server.server_port}"}
        printed = subprocess.check_output([SCRIPT, SCRIPT], env=environment, encoding="utf-8", timeout=60)
        return printed.splitlines()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield lines
        server.shutdown()
        thread.join()


def test_the_command_prints_every_kind_of_finding(result, capsys):
    show_result(third_night(result, missing=["host"], repeats="job_2", **findings.EVERY_KIND))
    printed = " ".join(capsys.readouterr().out.split())
    expected = [
        "w-telnet 40 [malicious] Telnet: port is 23",
        "n-new 40 Ann logged in",
        '- surge: outcome is "denied" (3,100 now, usually 31)',
        "n-back 40 [returned] Uploads",
        "Recurring, and not yet judged",
        "n-again 40 Long sessions. - distant: duration is at least 9000",
        "0 1,250 Host db-2 sent nothing.",
        "7 more novelties are not listed",
        "the same rows as job_2",
        "Missing from this job: host",
    ]
    assert [words for words in expected if words not in printed] == []


@pytest.mark.parametrize(
    ("fields", "is_thin"),
    [({}, False), ({"columns": []}, True), ({"warnings": [findings.FEW_COLUMNS]}, True)],
)
def test_the_command_says_when_little_was_compared(result, capsys, fields, is_thin):
    show_result(third_night(result, **fields))
    assert ("could be compared" in capsys.readouterr().out) == is_thin


def test_the_command_escapes_control_characters(result, capsys):
    show_result(findings.with_text_everywhere(result, CONTROLS))
    printed = capsys.readouterr().out
    assert printed.replace("\n", "").isprintable()
    assert printed.count(r"a\x1b[2J\x9b\r\n[bold]b") == 10


def test_the_script_prints_every_kind_of_finding(result, tonight):
    night = third_night(result, repeats="job_2", warnings=[findings.FEW_COLUMNS], **findings.EVERY_KIND)
    assert tonight(night) == [
        "job_3: 60 connections in 3 clusters",
        "same rows as job_2",
        "warning: Only 1 of 9 columns could be compared.",
        "malicious w-telnet, 40 rows: Telnet",
        "new n-new, 40 rows: Ann logged in from a new address.",
        "returned n-back, 40 rows: Uploads of gigabytes.",
        "omitted: 7 more novelties",
        "recurring n-again, 40 rows: Long sessions.",
        "silent, 0 rows and usually 1250: Host db-2 sent nothing.",
    ]
    assert tonight(third_night(result)) == ["job_3: 60 connections in 3 clusters"]


def test_the_script_replaces_control_characters(result, tonight):
    _headline, *lines = tonight(findings.with_text_everywhere(result, CONTROLS))
    assert [line.endswith(": a?[2J???[bold]b") for line in lines] == [True] * 3
