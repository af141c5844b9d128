"""How logs, JSON, workbooks, Parquet and archives can grow, and the costliest of them."""

import bz2
from collections.abc import Callable

import polars as pl

from benchmarks.costs.dimension import Dimension, Request
from tests.engine.tables import growing


def as_request(content: str | bytes) -> Request:
    return Request({"table": content.encode() if isinstance(content, str) else content}, {"k": 2})


def _dimension(name: str, size: int, content: Callable[[int], str | bytes]) -> Dimension:
    return Dimension(name, size, lambda count: as_request(content(count)))


DIMENSIONS: list[Dimension] = [
    _dimension("Repeats of a key in a line", 100_000, growing.repeated_key),
    _dimension("Distinct keys in a line", 2000, growing.distinct_keys),
    _dimension("Lines with a key of their own", 1000, growing.own_keys),
    _dimension("Length of a line", 900_000, growing.long_value),
    _dimension("Fields of an InfluxDB point", 2000, growing.influx_fields),
    _dimension("Further fields of a web request", 2000, growing.further_web_fields),
    _dimension("Parameters of syslog's structured data", 1000, growing.structured_data),
    _dimension("Cells of a row in syslog", 2000, growing.long_syslog_row),
    _dimension("Lines of mixed layouts", 8000, growing.mixed_layouts),
    _dimension("Headers of a W3C log", 250, growing.w3c_headers),
    _dimension("Headers of a Zeek log", 250, growing.zeek_headers),
    _dimension("Comments among Zeek's rows", 50_000, growing.zeek_comments),
    _dimension("Elements of a Windows event", 1000, growing.xml_elements),
    _dimension("Keys of a JSON record", 2000, growing.json_keys),
    _dimension("JSON records with a key of their own", 2000, growing.json_own_keys),
    _dimension("Keys under a long JSON name", 50_000, growing.json_long_name),
    _dimension("Depth of JSON", 30, growing.json_depth),
    _dimension("Length of a JSON array", 100_000, growing.json_array),
    _dimension("Lists of names in a JSON response", 5000, growing.json_lists_of_names),
    _dimension("Batches of JSON", 10_000, growing.json_batches),
    _dimension("Columns with JSON in their cells", 100, growing.embedded_columns),
    _dimension("Tables in an archive", 2000, growing.tables_in_zip),
    _dimension("Logs in an archive", 40, growing.logs_in_zip),
    _dimension("Files with columns of their own", 40, growing.unlike_files),
    _dimension("Sheets", 1000, lambda count: growing.workbook(sheets=count)),
    _dimension("Shared strings", 20_000, lambda count: growing.workbook(rows=count)),
    _dimension("Row groups", 5000, lambda count: growing.parquet(growing.numbers(count), rows_in_group=1)),
]


def costliest() -> dict[str, Request]:
    return {
        "A key 19,000 times in a line": as_request(growing.gzipped(growing.repeated_key(19_000))),
        "19,000 keys in a line": as_request(growing.distinct_keys(19_000)),
        "2,000 lines with a key of their own": as_request(growing.own_keys(2000)),
        "11,000 lines with a key of their own": as_request(growing.own_keys(11_000)),
        "19,000 further fields of a web request": as_request(growing.further_web_fields(19_000)),
        "19,000 keys in a JSON record": as_request(growing.json_keys(19_000)),
        "Two million rows in one line of JSON": as_request(
            growing.gzipped("[" + "[1,2],[3,5]," * 10**6 + "[1,1]]")
        ),
        "1,000 columns with XML in their cells": as_request(
            growing.embedded_columns(1000, "<EventData><a>1</a></EventData>")
        ),
        "2,000 logs in an archive": as_request(growing.logs_in_zip(2000)),
        "2,000 files without rows": as_request(growing.zipped(["a,b\n"] * 2000)),
        "2 GB of rows in bzip2": as_request(bz2.compress(b"1,2\n3,5\n" * 10**5) * 2500),
        "A cell in a sheet's millionth row": as_request(growing.workbook(rows=50, far_row=10**6)),
        "A long shared string in 20,000 cells": as_request(growing.workbook(rows=20_000, text="x " * 16_000)),
        "A long text in 50,000 cells of Parquet": as_request(
            growing.parquet(growing.numbers(50_000).with_columns(c=pl.lit("x " * 16_000)))
        ),
    }
