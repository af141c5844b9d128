"""A job's labels, fetched in the format that suits the table that they become."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from shark_client.forms import to_json
from shark_client.tables import Row, Table, is_installed, table_of
from shark_client.transport import Transport

#: The filters that decide which columns the labels have.
_SHAPING = ("columns", "unit", "algorithm")


def label_query(filters: Mapping[str, Any], format: str) -> dict[str, Any]:
    query = {name: value for name, value in filters.items() if value is not None} | {"format": format}
    if not isinstance(query.get("where", ""), str):
        query["where"] = to_json(query["where"])
    return query


def get_label_table(transport: Transport, path: str, filters: Mapping[str, Any]) -> Table:
    """Return the labels at this path as a table."""
    if is_installed("polars"):
        import polars as pl

        parquet = transport.read("GET", path, params=label_query(filters, "parquet"))
        return pl.read_parquet(io.BytesIO(parquet))
    rows = get_label_rows(transport, path, filters)
    return table_of(rows, names=() if rows else _get_names(transport, path, filters))


def get_label_rows(transport: Transport, path: str, filters: Mapping[str, Any]) -> list[Row]:
    """Return the labels at this path, each with its source cells beside its fields, as in a frame."""
    labels: list[Row] = transport.json("GET", path, params=label_query(filters, "json"))
    if not labels or "values" not in labels[0]:
        return labels
    names = _get_names(transport, path, filters)
    rows = []
    for label in labels:
        cells = label.pop("values")
        rows.append(dict(zip(names, [*label.values(), *cells.values()], strict=True)))
    return rows


def _get_names(transport: Transport, path: str, filters: Mapping[str, Any]) -> list[str]:
    """Return the columns' names from a CSV header. The service renames one that has the name of a field."""
    query = label_query({name: filters.get(name) for name in _SHAPING}, "csv")
    header = transport.read("GET", path, params=query | {"limit": 0, "escape": False})
    return next(csv.reader(io.StringIO(header.decode(), newline="")))
