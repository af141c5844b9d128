"""Argus flows, whose port columns also hold service names and, for ICMP, hexadecimal codes."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.csv import delimited
from shark_engine.tables.io.source import OPENING_BYTES, Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_FLOW_COLUMNS = {"SrcAddr", "DstAddr", "Sport", "Dport"}


def is_flows(source: Source) -> bool:
    first_line = source.opening(OPENING_BYTES).partition("\n")[0]
    return _FLOW_COLUMNS.issubset(re.split(r"[\s,;|]+", first_line))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    table = delimited.read(source, options, limits, [*keep_text, "Sport", "Dport"])
    frame = table.frame
    if "Sport" in frame.columns and "Sport" not in keep_text:
        port = pl.col("Sport").str.strip_chars()
        hex_digits = port.str.extract("^0x([0-9a-f]{1,4})$")
        icmp_code = hex_digits.str.to_integer(base=16).cast(pl.String)
        frame = frame.with_columns(icmp_code.fill_null(port))
    categories = ["Dport"] if "Dport" in frame.columns else []
    return replace(table, frame=frame, format="argus", categories=categories)
