"""Loads tables into a real OpenSearch, and asks it which rows a query finds."""

import json
import uuid

import httpx

#: A new client for each request would load the certificates each time.
_CLIENT = httpx.Client(timeout=120, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))


def post(url, body):
    response = _CLIENT.post(url, json=body)
    assert response.is_success, response.text
    return response.json()


def load(url, rows, properties=None):
    """Return the URL of a new index, in which a row's id is its number."""
    index = f"{url}/{uuid.uuid4().hex}"
    body = {"mappings": {"properties": properties or {}}}
    _CLIENT.put(index, json=body).raise_for_status()
    lines = [json.dumps(line) for at, row in enumerate(rows) for line in ({"index": {"_id": at}}, row)]
    response = _CLIENT.post(
        f"{index}/_bulk?refresh=true",
        content="\n".join(lines) + "\n",
        headers={"content-type": "application/x-ndjson"},
    )
    assert not response.json()["errors"], response.text
    return index


def explicit(frame, **text):
    """Return a mapping in which all text is a keyword with these settings."""
    types = {"Int64": "long", "Float64": "double", "Boolean": "boolean"}
    return {
        name: {"type": types[str(dtype)]} if str(dtype) in types else {"type": "keyword", **text}
        for name, dtype in frame.schema.items()
    }


def hits(index, body):
    answer = post(f"{index}/_search?size=10000&_source=false", body)
    return {int(hit["_id"]): hit for hit in answer["hits"]["hits"]}


def numbers(flags):
    return {at for at, holds in enumerate(flags) if holds}
