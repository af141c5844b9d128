"""The forms at /docs, filled in as a person would, do what curl does."""

import re
from pathlib import Path

import pytest

from shark_service.app import create_app
from tests.servers import shark_serve

FLOWS = Path(__file__).parents[2] / "examples/flows.csv"
FILE = ("-F", f"file=@{FLOWS}")
WAIT = ("-H", "Prefer: wait=60")
PATHS = create_app().openapi()["paths"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(server):
    """It has options that a child inherits, and that are not the defaults."""
    options = ("-F", "k=3", "-F", "series=docs-form", "-F", "scaling=zscore", "-F", "missing=zero")
    _, job = server.curl("/v1/jobs", *WAIT, *FILE, *options)
    assert job["status"] == "succeeded"
    return job


def open_docs(page, server):
    page.goto(str(server.base_url.join("/docs")))


def try_out(page, operation_id, **parameters):
    """Return the operation's form, opened and with these parameters typed in."""
    form = page.locator(f".opblock[id$='-{operation_id}']")
    form.locator(".opblock-summary-control").click()
    form.get_by_role("button", name="Try it out").click()
    for name, text in parameters.items():
        form.locator(f"tr[data-param-name={name}] input").fill(text)
    return form


def field(form, name):
    return form.locator(f"tr[data-property-name={name}]")


def choose_file(form):
    form.locator("input[type=file]").set_input_files(FLOWS)


def execute(form):
    """Return the answer to the request that the form sends."""
    with form.page.expect_response(lambda answer: answer.request.resource_type == "fetch") as sent:
        form.get_by_role("button", name="Execute").click()
    return sent.value


def finished(server, answer):
    assert answer.status == 202, answer.text()
    job = server.job(answer.json(), wait=60)
    assert job["status"] == "succeeded", job["error"]
    return job


def outcome(server, job):
    """Return the job's options and all that it found."""
    result = job["result"] | {"seconds": 0}
    return job["spec"], job["metadata"], result, server.get(job["links"]["labels"]).json()


def test_a_job_of_only_a_file_is_that_of_curl(page, server):
    open_docs(page, server)
    form = try_out(page, "create_job")
    choose_file(form)
    made = finished(server, execute(form))
    _, expected = server.curl("/v1/jobs", *WAIT, *FILE)
    assert outcome(server, made) == outcome(server, expected)


def test_numbers_lists_and_objects_arrive_as_typed(page, server):
    open_docs(page, server)
    form = try_out(page, "create_job")
    choose_file(form)
    field(form, "k").get_by_role("textbox").fill("3")
    field(form, "metadata").get_by_role("textbox").fill('{"night": "monday"}')
    for name, items in {"ignore": ["ttl", "jitter"], "missing_values": ["a,b", "null"]}.items():
        for item in items:
            field(form, name).get_by_role("button", name=re.compile("Add")).click()
            field(form, name).get_by_role("textbox").last.fill(item)
        field(form, name).get_by_role("button", name=re.compile("Add")).click()  # it is left untouched
    made = finished(server, execute(form))
    assert (made["spec"]["k"], made["metadata"]) == (3, {"night": "monday"})
    assert (made["spec"]["ignore"], made["spec"]["missing_values"]) == (["ttl", "jitter"], ["a,b", "null"])


def test_a_child_needs_no_file_and_still_inherits(page, server, job):
    open_docs(page, server)
    form = try_out(page, "create_job")
    field(form, "parent_job_id").get_by_role("textbox").fill(job["id"])
    field(form, "parent_cluster").get_by_role("textbox").fill("0")
    made = finished(server, execute(form))
    assert (made["spec"]["scaling"], made["spec"]["missing"]) == ("zscore", "zero")


@pytest.mark.parametrize("media_type", PATHS["/v1/datasets"]["post"]["requestBody"]["content"])
def test_a_dataset_is_that_of_curl(page, server, media_type):
    open_docs(page, server)
    form = try_out(page, "create_dataset")
    form.get_by_label("Request content type").select_option(media_type)
    if media_type == "text/csv":
        form.locator("textarea").fill(FLOWS.read_text())
    else:
        choose_file(form)
    answer = execute(form)
    assert answer.status == 201, answer.text()
    made = server.get(answer.headers["location"]).json()  # Chromium may not keep the answer to a raw upload
    _, expected = server.curl("/v1/datasets", *FILE)
    for name in ("sha256", "format", "columns", "read_options", "warnings"):
        assert made[name] == expected[name]


@pytest.mark.parametrize("in_series", [False, True])
def test_a_prediction_is_that_of_curl(page, server, job, in_series):
    open_docs(page, server)
    if in_series:
        form = try_out(page, "predict_in_series", name="docs-form")
    else:
        form = try_out(page, "predict", job_id=job["id"])
    choose_file(form)
    answer = execute(form)
    assert answer.status == 200, answer.text()
    assert server.curl(answer.url, *FILE) == (200, answer.json())


def test_every_query_may_be_left_untouched(page, server, job):
    ids = {"job_id": job["id"], "name": "docs-form"}
    open_docs(page, server)
    tried = set()
    for path, operations in PATHS.items():
        parameters = operations.get("get", {}).get("parameters", ())
        if not any(parameter["in"] == "query" for parameter in parameters):
            continue
        in_path = {name: ids[name] for name in re.findall(r"{(\w+)}", path)}
        form = try_out(page, operations["get"]["operationId"], **in_path)
        answer = execute(form)
        assert answer.status == 200, answer.text()
        assert answer.text() == server.get(path.format(**ids)).text, path
        form.locator(".opblock-summary-control").click()
        tried.add(path)
    assert {"/v1/jobs", "/v1/jobs/{job_id}/labels"} <= tried


def test_the_form_sends_the_key_that_was_given_to_authorize(page, tmp_path):
    with shark_serve(tmp_path, api_keys="red:red-key", workers=1) as server:
        server.until_ready()
        open_docs(page, server)
        form = try_out(page, "create_job")
        choose_file(form)
        assert execute(form).status == 401
        page.get_by_role("button", name="Authorize", exact=True).click()
        dialog = page.locator(".modal-ux")
        dialog.get_by_role("textbox").fill("red-key")
        dialog.get_by_role("button", name="Apply credentials").click()
        dialog.get_by_role("button", name="Close").last.click()
        server.headers["Authorization"] = "Bearer red-key"
        assert finished(server, execute(form))["result"]["rows"] == 300
