"""The OpenAPI file and the docs, held against the code."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

from shark_engine.problem import CODES
from shark_service.app import create_app
from shark_service.models import JobRequest
from shark_store.settings import Settings

ROOT = Path(__file__).parents[2]
DOCUMENT = create_app().openapi()


def test_the_openapi_file_is_current():
    assert json.loads((ROOT / "openapi/openapi.json").read_text()) == DOCUMENT, "run scripts/openapi"


def test_every_reference_resolves_and_errors_are_problems():
    text = json.dumps(DOCUMENT)
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', text)) == set(DOCUMENT["components"]["schemas"])
    assert "HTTPValidationError" not in text


def test_the_examples_run(api, work):
    examples = DOCUMENT["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["examples"]
    job = api.post("/v1/jobs", json=examples["inline"]["value"]).json()
    work()
    assert api.job(job)["status"] == "succeeded"
    [problem] = DOCUMENT["components"]["schemas"]["Problem"]["examples"]
    assert api.post("/v1/jobs", json={"sead": 1}).json() == problem


def codes_in_source():
    """The literal first argument, or `code`, of every call of an error or a notice."""
    for path in [*ROOT.glob("shark_*/**/*.py"), *ROOT.glob("*/shark_*/**/*.py")]:
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and re.search(r"(Error|[Nn]otice|warn)$", ast.unparse(call.func)):
                for argument in [*call.args[:1], *(k.value for k in call.keywords if k.arg == "code")]:
                    if isinstance(argument, ast.Constant) and re.fullmatch(
                        r"[a-z0-9_]+", str(argument.value)
                    ):
                        yield argument.value


def listed(page):
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", (ROOT / page).read_text(), re.M))))


def test_every_code_is_documented():
    codes = {*codes_in_source(), *CODES.values()}
    assert {"job_not_found", "unknown_field"} <= codes
    assert sorted(codes - listed("docs/errors.md")) == []


def test_every_field_and_setting_is_documented():
    assert set(JobRequest.model_fields) - listed("docs/api.md") - listed("docs/input.md") == set()
    assert {f"SHARK_{name.upper()}" for name in Settings.model_fields} - listed("docs/operations.md") == set()


def test_the_api_process_loads_no_compiler():
    modules = (
        "shark_cli.main, shark_service.app, shark_worker.pool, shark_worker.broker, "
        "shark_worker.reconciler, shark_worker.sweeper"
    )
    code = f"import sys, {modules}; print({{'numba', 'sklearn'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
