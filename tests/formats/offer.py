"""Record what a release's user docs offer to programs: python tests/formats/offer.py NUMBER.

Run it once for each release, with that release's packages on the path. `test_release` describes today's
code in the same way, and compares.

An interface is a dictionary of facts by place, such as `{"JobRequest seed": {"minimum": 0}}`. Without its
last word, a place names what it is part of. The fact `required` marks what a caller must give, and `always`
what an answer is sure to have. The docs refer to the OpenAPI document for the routes and fields, so all of
that is recorded, and so is every flag and setting. Of Python, only the names in `PYTHON_NAMES` are.
"""

import base64
import inspect
import io
import json
import lzma
import pickle
import pkgutil
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

import shark_engine
from shark_cli.main import app
from shark_service.app import create_app
from shark_store.settings import Settings

ESTIMATORS = ("SHARK", "LocalSHARK", "KMeans", "FWSA", "LWKMeans", "KMTD", "WKMeans", "EWKM")
#: By the release whose docs first show them, the public classes and their members.
PYTHON_NAMES = {
    1: {
        **{f"shark_engine.{name}": "__init__ fit predict transform score" for name in ESTIMATORS},
        "shark_engine.Model": "load predict",
        "shark_client.Client": (
            "__init__ __enter__ submit cluster job upload delete_dataset submit_batch batch"
        ),
        "shark_client.Job": (
            "status refresh wait result model labels weights save_labels predict explain report cancel delete"
        ),
        "shark_client.Batch": "counts refresh wait jobs cancel",
        "shark_client.ClientError": "",
        "shark_client.ProblemError": "",
        "shark_client.JobFailedError": "",
        "shark_client.WaitTimeoutError": "",
        "shark_client.UnreachableError": "",
    },
    2: {
        "shark_client.Client": "series all_series",
        "shark_client.Job": "rules",
        "shark_client.Series": "jobs clusters mark delete",
    },
}
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def interface(release):
    """Return the facts by place, as they are once read from JSON."""
    document = create_app().openapi()
    places = [
        *_routes(document),
        *_components(document),
        *_command("shark", typer.main.get_command(app)),
        *_schema("setting", Settings.model_json_schema(), "required"),
        *_python_names(release),
    ]
    return json.loads(json.dumps(dict(places)))


def _schema(place, schema, presence, **facts):
    """Yield the places of a JSON schema. `presence` is the fact that its required properties get."""
    options = _options(schema)
    facts["types"] = []
    for option in options:
        facts["types"] += _types(option)
        for name in (*LOWER_BOUNDS, *UPPER_BOUNDS, "pattern"):
            if name in option:
                facts[name] = option[name]
        for name, field in option.get("properties", {}).items():
            field_facts = _fact_if(presence, name in option.get("required", ()))
            yield from _schema(f"{place} {name}", field, presence, **field_facts)
    for word, keyword in (("[]", "items"), ("{}", "additionalProperties")):
        contents = [option[keyword] for option in options if isinstance(option.get(keyword), dict)]
        if contents:
            yield from _schema(f"{place} {word}", {"anyOf": contents}, presence)
    if "default" in schema:
        facts["default"] = schema["default"]
    yield place, facts


def _options(schema):
    """Return the members of a union, however it is nested, or else the schema alone."""
    if "anyOf" not in schema:
        return [schema]
    return [option for member in schema["anyOf"] for option in _options(member)]


def _types(option):
    """Return the name of the type, or one `type=value` for each value if only some are allowed."""
    name = option.get("type", option.get("$ref", "any").rpartition("/")[2])
    if "const" in option:
        return [f"{name}={option['const']}"]
    if "enum" in option:
        return [f"{name}={value}" for value in option["enum"]]
    return [name]


def _fact_if(fact, holds):
    return {fact: True} if holds else {}


def _operations(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}", operation


def _routes(document):
    for route, operation in _operations(document):
        yield route, {}
        for parameter in operation.get("parameters", ()):
            place = f"{route} {parameter['in']}:{parameter['name']}"
            facts = _fact_if("required", parameter.get("required"))
            yield from _schema(place, parameter["schema"], "required", **facts)
        body = operation.get("requestBody", {})
        yield f"{route} body", _fact_if("required", body.get("required"))
        yield from _media(f"{route} body", body, "required")
        for status, answer in operation["responses"].items():
            if status.startswith("2"):
                yield f"{route} {status}", {"types": list(answer.get("headers", ()))}
                yield from _media(f"{route} {status}", answer, "always")


def _media(place, message, presence):
    for media_type, content in message.get("content", {}).items():
        yield from _schema(f"{place} {media_type}", content.get("schema", {}), presence)


def _components(document):
    inputs = _input_components(document)
    for name, schema in document["components"]["schemas"].items():
        yield from _schema(name, schema, "required" if name in inputs else "always")


def _input_components(document):
    """Return the names of the schemas that a request body refers to, directly or not."""
    schemas = document["components"]["schemas"]
    inputs = set()
    unvisited = [operation.get("requestBody") for _, operation in _operations(document)]
    while unvisited:
        text = json.dumps(unvisited)
        referred = {name for name in schemas.keys() - inputs if f'/{name}"' in text}
        inputs |= referred
        unvisited = [schemas[name] for name in referred]
    return inputs


def _command(place, command):
    yield place, {}
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for position, argument in enumerate(arguments):
        yield f"{place} argument{position}", _fact_if("required", argument.required)
    for option in command.params:
        if option.param_type_name != "option":
            continue
        types = ["flag" if option.is_flag else "value"]
        if option.multiple:
            types.append("repeated")
        facts = {"types": types, "default": _plain(option.default)} | _fact_if("required", option.required)
        for flag in (*option.opts, *option.secondary_opts):
            yield f"{place} {flag}", facts
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{place} {name}", subcommand)


def _python_names(release):
    for first_release, classes in PYTHON_NAMES.items():
        if first_release > release:
            continue
        for place, members in classes.items():
            public_class = pkgutil.resolve_name(place)
            bases = [base.__name__ for base in public_class.__mro__ if issubclass(base, Exception)]
            yield place, {"types": bases}
            for member in members.split():
                yield from _signature(f"{place}.{member}", getattr(public_class, member))


def _signature(place, member):
    yield place, {}
    if not callable(member):
        return
    for position, parameter in enumerate(inspect.signature(member).parameters.values()):
        if parameter.name == "self":
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{place} {parameter.kind.name}", {}
            continue
        if parameter.default is parameter.empty:
            facts = {"required": True}
        else:
            facts = {"default": _plain(parameter.default)}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            facts["position"] = position
        # No caller can spell the name of a positional-only parameter.
        name = f"argument{position}" if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name
        yield f"{place} {name}", facts


def _plain(value):
    return value if isinstance(value, str | int | float | tuple | list | None) else type(value).__name__


def training_table():
    """Return three groups of rows, with a column that is skewed enough to be log-scaled."""
    random = np.random.default_rng(0)
    table = random.normal(size=(90, 3)) + 4 * (np.arange(90) % 3)[:, None]
    table[:, 2] = np.exp(1.5 * table[:, 2])
    return table


def answers(estimator, rows):
    methods = ("predict", "transform", "score")
    return {method: np.asarray(getattr(estimator, method)(rows)).tolist() for method in methods}


def fitted_attributes(estimator):
    """Return the names of the attributes that `fit` set, which `help(SHARK)` lists."""
    return sorted(name for name in vars(estimator) if name.endswith("_") and not name.startswith("_"))


def _classes_named_by(pickled):
    """Return the paths of SHARK's classes that must exist for the pickle to load."""
    paths = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            paths.add(f"{module}:{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickled)).load()
    return sorted(path for path in paths if path.startswith("shark_"))


def _estimators():
    table = training_table()
    fitted = {name: getattr(shark_engine, name)(3, random_state=0).fit(table) for name in ESTIMATORS}
    fitted["auto"] = shark_engine.SHARK("auto", random_state=0).fit(table)
    assert fitted["SHARK"]._scales[2].knee is not None
    pickled = pickle.dumps(fitted)
    rows = (table[:6] * 1.05).round(3)
    return {
        "pickled": base64.b64encode(lzma.compress(pickled)).decode(),
        "classes": _classes_named_by(pickled),
        "attributes": fitted_attributes(fitted["auto"]),
        "rows": rows.tolist(),
        "answers": {name: answers(estimator, rows) for name, estimator in fitted.items()},
    }


def _undelivered_webhooks():
    """Return what the outbox holds after a batch of one job is canceled."""
    # These are the release's private names. The tests import this module, and must not depend on them.
    from shark_store import batches, datasets, jobs, outbox
    from shark_store.idempotency import Origin
    from shark_store.migrations import upgrade
    from shark_store.store import Store

    with TemporaryDirectory() as data_dir, closing(Store(Settings(data_dir=data_dir))) as store:
        upgrade(store.db)
        with store.blobs.scratch() as folder:
            job = jobs.NewJob({"k": 2}, {}, {"night": 1}, 60, webhook="http://127.0.0.1/")
            dataset = datasets.NewDataset(folder, "csv", 0, "", {}, [], [])
            batch = batches.create(store, [(job, dataset)], Origin(), metadata={}, webhook=job.webhook)
        batches.cancel(store, batch.id, "")
        return {message.event: message.subject for message in outbox.take(store, 2, 1)}


def record(release):
    offered = {
        "release": release,
        "interface": interface(release),
        "estimators": _estimators(),
        "outbox": _undelivered_webhooks(),
    }
    target = Path(__file__).with_name(f"offered-{release}.json")
    target.write_text(json.dumps(offered, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record(int(sys.argv[1]))
