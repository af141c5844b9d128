"""AWS VPC flow logs: any fields under a header, or the default fields without one."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.csv import delimited
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_DEFAULT_FIELDS = [
    "version", "account-id", "interface-id", "srcaddr", "dstaddr", "srcport", "dstport", "protocol",
    "packets", "bytes", "start", "end", "action", "log-status",
]  # fmt: skip
_NO_FLOW = ["NODATA", "SKIPDATA"]
_DEFAULT_ROW = re.compile(r"2 \S+ eni-\S+( \S+){10} (OK|NODATA|SKIPDATA)\s*$")


def is_flow_log(source: Source) -> bool:
    line = _first_line(source)
    return bool(_DEFAULT_ROW.match(line)) or {"srcaddr", "dstaddr"} <= set(line.strip().split(" "))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    layout: dict[str, object] = {"delimiter": options.delimiter or " "}
    if _DEFAULT_ROW.match(_first_line(source)):
        given = options.column_names or []
        layout |= {"header": bool(options.header), "column_names": given + _DEFAULT_FIELDS[len(given) :]}
    table = delimited.read(source, options.model_copy(update=layout), limits, keep_text)
    frame = table.frame.with_columns(pl.col(pl.String).replace("-", None))
    table = replace(table, frame=frame, format="vpc_flow", options=options)
    return _only_flows(table, source.sampled)


def _only_flows(table: Table, sampled: bool) -> Table:
    """Without the records that say that nothing was seen (NODATA) or that flows were lost (SKIPDATA)."""
    text = table.frame.select(pl.col(pl.String))
    status = next((column for column in reversed(text.get_columns()) if _is_status(column)), None)
    if status is None:
        return table
    flows = table.frame.filter(~status.is_in(_NO_FLOW).fill_null(False))
    idle, lost = (int((status == name).sum()) for name in _NO_FLOW)
    if flows.is_empty():
        if sampled:  # flows may follow
            return table
        raise InputError("no_rows", "Every record is NODATA or SKIPDATA. Send a log that holds flows.")
    notice = in_logs.records_without_flow(count=idle + lost, lost=lost)
    return replace(table, frame=flows, warnings=[*table.warnings, notice])


def _is_status(column: pl.Series) -> bool:
    return column.first(ignore_nulls=True) in ("OK", *_NO_FLOW) and column.is_in(_NO_FLOW).any()


def _first_line(source: Source) -> str:
    return source.opening(4096).partition("\n")[0]
