"""Microsoft's KQL parser, run by node. It checks a query's syntax, names and types, but runs nothing."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tests import servers
from tests.engines.sql import lacking

#: Where `scripts/install engines` puts it.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PARSER = CACHE / "shark-kql-parser/node_modules/@kusto/language-service-next"

TYPES = {
    pl.String: "string",
    pl.Int64: "long",
    pl.Float64: "real",
    pl.Boolean: "bool",
    pl.Datetime: "datetime",
    pl.List: "dynamic",
}


class Parsed(NamedTuple):
    #: Errors and warnings, each as "CODE: message".
    syntax: list[str]
    semantic: list[str]
    #: The decoded string literals, in the query's order.
    strings: list[str]
    #: The decoded names of tables, columns and functions, in the query's order.
    names: list[str]


def parse_kql(table, schema, queries):
    """Return a `Parsed` for each whole query on a table of this Polars schema. Each call starts node once."""
    node = servers.program("node", "nodejs")
    if not PARSER.is_dir():
        lacking("npm and the KQL parser")
    columns = [(name, TYPES[dtype.base_type()]) for name, dtype in schema.items()]
    request = json.dumps({"table": table, "columns": columns, "queries": list(queries)})
    answer = subprocess.check_output(
        [node, Path(__file__).with_suffix(".js"), PARSER], input=request.encode()
    )
    return [Parsed(**parsed) for parsed in json.loads(answer)]
