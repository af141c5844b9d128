"""Adds to the OpenAPI document what FastAPI cannot infer: streamed request bodies, and examples."""

from copy import deepcopy
from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from shark_engine.tables import ReadOptions
from shark_service.access import OPEN_PATHS
from shark_service.models import BatchRequest, JobRequest
from shark_service.openapi_forms import form_content, form_fields
from shark_service.predicting import PredictRequest
from shark_service.problems import documented
from shark_service.routes.new_rows import ExplainRequest
from shark_service.routes.series_groups import ConditionRequest, Marks

_REF = "#/components/schemas/{model}"
_FILE = {"type": "string", "format": "binary", "description": "The table, or a zip or tar of several."}
_FILES = _FILE | {"description": f"{_FILE['description']} Repeat it to send several files as one table."}
_JOB_EXAMPLES = {
    "inline": {
        "summary": "Rows in the request",
        "value": {
            "k": 2,
            "id_column": "host",
            "data": [
                {"host": "a", "bytes": 120, "port": 443},
                {"host": "b", "bytes": 135, "port": 443},
                {"host": "c", "bytes": 9100, "port": 22},
                {"host": "d", "bytes": 9800, "port": 22},
            ],
        },
    },
    "dataset": {
        "summary": "A stored dataset",
        "value": {"k": 5, "dataset_id": "ds_065c2f1e8a4b109f3c6d2e7a1b8c40", "metadata": {"night": "monday"}},
    },
}
_NEW_ROWS = {"data": [{"host": "e", "bytes": 8700, "port": 22}]}
_QUESTION = {"row": 0, "target_cluster": 1, "immutable": ["port"]}
_PROBLEM_EXAMPLE = {
    "type": "urn:shark:problem:unknown_field",
    "title": "Unknown field",
    "status": 422,
    "code": "unknown_field",
    "detail": "There is no field 'sead'. Did you mean 'seed'?",
}
_FILE_NAME_HEADER = {
    "name": "Content-Disposition",
    "in": "header",
    "description": 'Names a file that is sent as the body: `attachment; filename="flows.csv"`.',
    "schema": {"type": "string"},
}
_HEADERS = {
    "Location": {"description": "The path of the new resource.", "schema": {"type": "string"}},
    "Retry-After": {"description": "Seconds until it is worth asking again.", "schema": {"type": "integer"}},
}


def describe(app: FastAPI) -> None:
    """Have the app serve the completed document."""
    infer = app.openapi

    @cache
    def completed() -> dict[str, Any]:
        document = deepcopy(infer())
        _describe_new_job(document)
        _describe_new_batch(document)
        _describe_new_dataset(document)
        _describe_new_rows(document)
        _describe_marks(document)
        _describe_access(document)
        _schemas(document)["Problem"]["examples"] = [_PROBLEM_EXAMPLE]
        _spell_out_constants(document)
        return document

    app.openapi = completed  # type: ignore[method-assign]


def _describe_new_job(document: dict[str, Any]) -> None:
    schemas = _schemas(document)
    request = JobRequest.model_json_schema(ref_template=_REF)
    for name, schema in request.pop("$defs", {}).items():
        schemas.setdefault(name, schema)
    schemas["JobRequest"] = request
    fields = form_fields({name: schema for name, schema in request["properties"].items() if name != "data"})
    schemas["JobForm"] = request | {
        "title": "JobForm",
        "description": "Repeat a field for a list, and give an object as JSON text.",
        "properties": {"file": _FILES, **fields},
    }
    operation = document["paths"]["/v1/jobs"]["post"]
    operation["responses"]["202"]["headers"] = _HEADERS
    operation["requestBody"] = _body(
        {
            **form_content(_reference("JobForm"), fields),
            "application/json": {"schema": _reference("JobRequest"), "examples": _JOB_EXAMPLES},
        }
    )


def _describe_new_batch(document: dict[str, Any]) -> None:
    example = {"jobs": [_JOB_EXAMPLES["inline"]["value"]], "metadata": {"night": "monday"}}
    operation = document["paths"]["/v1/batches"]["post"]
    operation["responses"]["202"]["headers"] = _HEADERS
    operation["requestBody"] = _body(_add_json_content(document, BatchRequest, example))
    del _schemas(document)["BatchRequest"]["$defs"]  # they are those of a job


def _describe_new_dataset(document: dict[str, Any]) -> None:
    operation = document["paths"]["/v1/datasets"]["post"]
    operation["responses"]["201"]["headers"] = {"Location": _HEADERS["Location"]}
    for name, schema in _read_options(document).items():
        operation["parameters"].append({"name": name, "in": "query", "schema": schema})
    operation["parameters"].append(_FILE_NAME_HEADER)
    operation["requestBody"] = _body(
        {
            **_file_form_content(document),  # first, since it keeps the file's name
            "application/octet-stream": {"schema": _FILE},
            "text/csv": {"schema": {"type": "string"}, "example": "host,bytes\na,120\nb,135\nc,9100\n"},
        }
    )


def _describe_new_rows(document: dict[str, Any]) -> None:
    rows = _add_json_content(document, PredictRequest, _NEW_ROWS)
    for path in ("/v1/jobs/{job_id}/predict", "/v1/series/{name}/predict"):
        document["paths"][path]["post"]["requestBody"] = _body(_file_form_content(document) | rows)
    explain = document["paths"]["/v1/jobs/{job_id}/explain"]["post"]
    explain["requestBody"] = _body(_add_json_content(document, ExplainRequest, _QUESTION))


def _describe_marks(document: dict[str, Any]) -> None:
    operation = document["paths"]["/v1/series/{name}/clusters/{key}"]["patch"]
    example = {"name": "Backup", "verdict": "benign"}
    operation["requestBody"] = _body(_add_json_content(document, Marks, example))
    operation = document["paths"]["/v1/series/{name}/clusters"]["post"]
    condition = {"where": {"port": 22}, "verdict": "suspicious", "name": "SSH"}
    operation["requestBody"] = _body(_add_json_content(document, ConditionRequest, condition))


def _describe_access(document: dict[str, Any]) -> None:
    scheme = {"type": "http", "scheme": "bearer", "description": "Needed if the service has SHARK_API_KEYS."}
    document["components"]["securitySchemes"] = {"key": scheme}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            refusals = documented(403) if path in OPEN_PATHS else documented(401, 403, 429)
            operation["responses"] |= {str(status): answer for status, answer in refusals.items()}
            if path not in OPEN_PATHS:
                operation["security"] = [{"key": []}, {}]


def _spell_out_constants(part: Any) -> None:
    """In a union, write `const` as `enum`: openapi-python-client would refuse the other members' values."""
    if isinstance(part, dict):
        for member in part.get("anyOf", ()):
            if "const" in member:
                member["enum"] = [member.pop("const")]
        for value in part.values():
            _spell_out_constants(value)
    elif isinstance(part, list):
        for item in part:
            _spell_out_constants(item)


def _add_json_content(document: dict[str, Any], model: type[BaseModel], example: object) -> dict[str, Any]:
    """Add the model's schema to the document, and return the content of a JSON body that refers to it."""
    _schemas(document)[model.__name__] = model.model_json_schema(ref_template=_REF)
    return {"application/json": {"schema": _reference(model.__name__), "example": example}}


def _file_form_content(document: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a form with files and their reader options."""
    fields = form_fields(_read_options(document))
    schema = {"type": "object", "properties": {"file": _FILES, **fields}, "required": ["file"]}
    return form_content(schema, fields)


def _read_options(document: dict[str, Any]) -> dict[str, Any]:
    job_fields = _schemas(document)["JobRequest"]["properties"]
    return {name: job_fields[name] for name in ReadOptions.model_fields}


def _schemas(document: dict[str, Any]) -> dict[str, Any]:
    schemas: dict[str, Any] = document["components"]["schemas"]
    return schemas


def _reference(model_name: str) -> dict[str, str]:
    return {"$ref": _REF.format(model=model_name)}


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"required": True, "content": content}
