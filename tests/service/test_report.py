import html
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shark_engine.job.run import cluster
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_service.report.offline import POLICY, render_report
from shark_service.report.view import JobView
from shark_service.report.wording import percent, shown
from shark_store import jobs
from tests.servers import program, running

FLOWS = (Path(__file__).parents[2] / "examples/flows.csv").read_bytes()
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture
def browse(tmp_path):
    """Opens a saved page. Gives the document as Chromium understood it, which must be without complaint."""
    command = [program("chromium", "chromium"), "--headless", "--disable-gpu", "--enable-logging=stderr"]
    command += [*OFFLINE, f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]

    def document(page):
        (saved := tmp_path / "report.html").write_text(page, encoding="utf-8")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with running([*command, "--dump-dom", saved.as_uri()], **pipes) as browser:
            dom, log = browser.communicate(timeout=60)
        assert "CONSOLE" not in log  # where a blocked resource or a malformed drawing is reported
        assert "</footer>" in dom
        return dom

    return document


@pytest.fixture
def report(tmp_path):
    def page(frame, title="Test", **spec):
        cluster(from_frame(frame), Spec(**spec)).save(tmp_path)
        return render_report(JobView(StoredJob(tmp_path.joinpath), title))

    return page


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    return text(re.search(rf'<(section|article) id="{name}".*?</\1>', page, re.S)[0])


@pytest.mark.slow
def test_the_page_has_every_part_and_needs_nothing_else(api, work, browse):
    first = api.submit(FLOWS, k=2).json()
    work()
    job = api.submit(FLOWS, k_max=6, compare="kmeans", previous_job_id=first["id"]).json()
    assert api.get(f"/v1/jobs/{job['id']}/report").json()["code"] == "job_not_done"
    work()
    answer, result = api.get(f"/v1/jobs/{job['id']}/report"), api.job(job)["result"]
    assert answer.headers["content-type"] == "text/html; charset=utf-8"
    assert answer.headers["content-security-policy"] == POLICY
    page = browse(answer.text)
    assert not re.search(r"<script|<link|src=|url\(", page)
    rows_url = f"{api.base_url}{job['links']['labels']}"
    assert {link.partition("?")[0] for link in re.findall(r'href="([^#][^"]*)', page)} == {rows_url}
    assert page.count('class="dots ') == result["k"]
    for one in result["clusters"]:
        assert one["summary"] in section(page, f"cluster-{one['id']}")
        assert one["key"] in section(page, "changes")
    assert result["features"][0]["name"] in section(page, "features")
    assert "kmeans" in section(page, "comparison")
    assert f"k = {result['k']}:" in section(page, "sweep")
    for column in result["columns"]:
        assert column["role"] == "feature" or column["reason"] in section(page, "ignored")


@pytest.mark.slow
def test_markup_stays_text(report, browse):
    ids = [f"<b>x</b>{row}" for row in range(59)] + ["=SUM(A1)"]
    columns = {"id": ids, '"><em>size': [*range(59), 90], "<em>same": 1, "^.*$": ["<em>a", "{{ 7*7 }}"] * 30}
    page = browse(report(pl.DataFrame(columns), "</title><em>", k=2, id_column="id"))
    assert "<b>x</b>" not in page
    assert "<em>" not in re.sub(r'="[^"]*"', "", page)
    for cell in ("<b>x</b>", "=SUM(A1)", '"><em>size', "<em>same", "<em>a", "{{ 7*7 }}", "</title><em>"):
        assert cell in text(page)


def test_an_anomalous_row_is_shown_with_its_odd_cell(report):
    values = np.random.default_rng(0).normal(size=(600, 3)) + 30 * (np.arange(600) % 2)[:, None]
    values[122, 1], values[5, 0] = 12, np.nan
    page = report(pl.DataFrame(values, ["a", "b", "c"]), k=2, missing="drop")
    assert re.search(r"stands out 122 \d 0\.99\d+ b 12 usually -?[01]\.", section(page, "anomalies"))
    assert "1 left out" in page


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["shark", "shark_local"])
def test_the_page_and_explain_blame_the_same_cells(api, work, store, algorithm):
    job = api.submit(FLOWS, k=3, algorithm=algorithm).json()
    work()
    page = api.get(job["links"]["report"]).text
    shown_rows = re.findall(r'<tr><td class="n">(\d+)<(.*?)</tr>', page[page.index('id="anomalies"') :], re.S)
    assert len(shown_rows) == 15
    for row, cells in shown_rows:
        names = re.findall(r'class="odd">(\w+)', cells)
        parts = api.post(job["links"]["explain"], json={"row": int(row)}).json()["contributions"]
        parts.sort(key=lambda part: -part["anomaly_share"])
        assert names and names == [part["name"] for part in parts[: len(names)]]
    output = store.blobs.folder(jobs.get(store, job["id"]).output)  # which is now made as format 1 had it
    StoredJob(output.joinpath).sample().feature_frame.write_ipc(output / "rows.arrow")
    for name in ("anomalies.json", "layout.json", "table.parquet"):
        (output / name).unlink()
    oddities = re.compile(r'class="odd">\w+ <b>.*?</small>').findall
    assert oddities(api.get(job["links"]["report"]).text) == oddities(page)


def test_a_row_with_a_cluster_to_itself_is_set_against_an_ordinary_one(report):
    values = np.random.default_rng(0).normal(size=(600, 3)) + 30 * (np.arange(600) % 2)[:, None]
    values[122, 1] = -900
    page = report(pl.DataFrame(values, ["a", "b", "c"]), k=3, scaling="none")
    assert re.search(r"stands out 122 2 0\.99\d+ b -900 usually -?0\.", section(page, "anomalies"))


@pytest.mark.slow
def test_many_clusters_and_features_stay_small(report):
    random = np.random.default_rng(0)
    values = random.normal(size=(2500, 500)) + 3 * random.normal(size=(50, 500))[np.arange(2500) % 50]
    page = report(pl.DataFrame(values), k=50, restarts=1)
    assert page.count("<article") == 50
    assert len(page.encode()) < 3_000_000


def test_a_flood_is_told_by_its_cells_and_given_no_name(api, work, data_folder):
    folder = data_folder / "security"
    names = [line.split(",")[0] for line in (folder / "nslkdd_field_names.csv").read_text().splitlines()]
    table = b"\n".join((folder / "nslkdd_KDDTrain+_20Percent.txt").read_bytes().splitlines()[:5000])
    job = api.submit(
        table, column_names=[*names, "label", "difficulty"], ignore="difficulty", k_max=10
    ).json()
    work()
    page, labels = (
        api.get(f"/v1/jobs/{job['id']}/report").text,
        api.get(f"/v1/jobs/{job['id']}/labels").json(),
    )
    attacks = [row["cluster"] for row, line in zip(labels, table.split(), strict=True) if b"neptune" in line]
    card = section(page, f"cluster-{np.bincount(attacks).argmax()}")
    assert "flag is S0" in card
    assert "flood" not in page


def test_the_report_loads_no_kernels():
    check = "import sys, shark_service.report; print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_figures_are_short_and_do_not_mislead():
    values = [None, True, -0.0, 0.12345, 999.96, 1234567.8, 1e300]
    assert list(map(shown, values)) == ["–", "true", "0", "0.123", "1000", "1,234,568", "1e+300"]
    assert list(map(percent, [0, 1e-5, 0.5, 0.996, 0.9999])) == ["0%", "<0.1%", "50%", "99.6%", ">99.9%"]
