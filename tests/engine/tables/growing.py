"""Logs, JSON, workbooks, Parquet and archives that grow along one dimension each."""

import gzip
import io
import json
import zipfile

import polars as pl
import xlsxwriter

SYSLOG = "<13>May 14 09:00:03 gw app: "
WEB_REQUEST = '192.0.2.1 - - [10/Oct/2024:13:55:36 -0700] "GET /{0} HTTP/1.0" 200 {0}'
APPLICATION = "2024-01-01 10:00:00 [main] INFO shop.Cart - a={0} b=2\n"
EVENT = "<Event><System><EventID>{0}</EventID><Level>{0}</Level></System></Event>\n"
RECORD = '{{"a":{0},"b":1.{0}}}\n'
PAIRS = "a={0} b=1.{0}\n"
USUAL_ROWS = 300


def numbered(template: str, count: int, separator: str = "") -> str:
    """Return the template so many times, with its number in place of {0}."""
    return separator.join(template.format(number) for number in range(count))


def gzipped(text: str) -> bytes:
    return gzip.compress(text.encode())


def zipped(contents: list[str]) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(str(number), content)
    return out.getvalue()


def repeated_key(count: int) -> str:
    return numbered(PAIRS, USUAL_ROWS) + "z=2 " * count


def distinct_keys(count: int) -> str:
    return numbered(PAIRS, USUAL_ROWS) + numbered("k{0}=2 ", count)


def own_keys(lines: int) -> str:
    return numbered("a={0} b=1.{0} k{0}='x'\n", lines)


def long_value(length: int) -> str:
    return numbered(PAIRS, USUAL_ROWS) + "a=1 c=" + 'x "\\ ' * (length // 5)


def influx_fields(count: int) -> str:
    return numbered("m,t=1 a={0}i,b=1.{0} 1\n", USUAL_ROWS) + "m " + numbered("k{0}=2i", count, ",")


def further_web_fields(count: int) -> str:
    return numbered(WEB_REQUEST, USUAL_ROWS, "\n") + " x" * count


def structured_data(count: int) -> str:
    """Return syslog in which an element's name is as long as it has parameters."""
    usual = numbered('<13>1 - h a 1 m [e a="{0}" b="1.{0}"] hello\n', USUAL_ROWS)
    return usual + "<13>1 - h a 1 m [" + "e" * count + numbered(' k{0}="1"', count) + "] hello\n"


def long_syslog_row(cells: int) -> str:
    return numbered(SYSLOG + "{0},1.{0},3,4\n", 5 * cells) + SYSLOG + "1," * cells


def mixed_layouts(lines: int) -> str:
    forms = [
        "%ASA-6-302013: Built inbound TCP connection {0} for a:192.0.2.1/{0} to b:192.0.2.2/80",
        "%ASA-4-106023: Deny tcp src a:192.0.2.1/{0} dst b:192.0.2.2/80 by access-group x",
        "%FTD-6-430003: SrcIP: 192.0.2.1, SrcPort: {0}, Protocol: tcp",
        "some other line {0}",
    ]
    return numbered("".join(f"{SYSLOG}{form}\n" for form in forms), lines // len(forms))


def w3c_headers(count: int) -> str:
    return numbered("#Fields: a b k{0}\n{0} 1.{0} 2\n", count)


def zeek_headers(count: int) -> str:
    return numbered("#fields\ta\tb\tk{0}\n{0}\t1.{0}\t2\n", count)


def zeek_comments(count: int) -> str:
    return "#fields\ta\tb\n" + numbered("{0}\t1.{0}\n#\n", count)


def xml_elements(count: int) -> str:
    """Return events of which one has a section whose name is as long as it has elements."""
    section = "S" * count
    elements = numbered("<k{0}>1</k{0}>", count)
    last = f"<Event><System><EventID>1</EventID></System><{section}>{elements}</{section}></Event>"
    return numbered(EVENT, USUAL_ROWS) + last


def json_keys(count: int) -> str:
    return numbered(RECORD, USUAL_ROWS) + "{" + numbered('"k{0}":1', count, ",") + "}"


def json_own_keys(records: int) -> str:
    return numbered('{{"a":{0},"b":1.{0},"k{0}":1}}\n', records)


def json_long_name(count: int) -> str:
    """Return records of which one has an object whose name is as long as it has keys."""
    return numbered(RECORD, USUAL_ROWS) + json.dumps({"p" * count: dict.fromkeys(range(count), 1)})


def json_depth(depth: int) -> str:
    return numbered('{{"a":{0},"b":' + '{{"c":' * depth + "1.{0}" + "}}" * depth + "}}\n", 3000)


def json_array(length: int) -> str:
    return numbered(RECORD, USUAL_ROWS) + json.dumps({"c": [[1]] * length})


def json_lists_of_names(count: int) -> str:
    decoys = numbered('"{0}cols":["a","b","c"],"{0}rows":[[1]],', count)
    return '{"cols":["a","b"],' + decoys + '"rows":[' + numbered("[{0},1.{0}]", USUAL_ROWS, ",") + "]}"


def json_batches(count: int) -> str:
    return numbered('{{"host":"a","logs":[{{"a":{0},"b":1.{0}}}]}}\n', count)


def embedded_columns(count: int, cell: str = '{"a":1}') -> str:
    last = json.dumps({f"k{number}": cell for number in range(count)})
    return numbered(RECORD, USUAL_ROWS) + last


def tables_in_zip(count: int) -> bytes:
    return zipped([f"a,b\n{number},1.{number}\n" for number in range(count)])


def logs_in_zip(count: int) -> bytes:
    return zipped([numbered(APPLICATION, 5)] * count)


def unlike_files(count: int) -> bytes:
    own_keys = [{f"k{number}_{key}": 1 for key in range(30)} for number in range(count)]
    return zipped([numbered(RECORD, 5) + json.dumps(keys) for keys in own_keys])


def workbook(sheets: int = 1, rows: int = 5, text: str = "x{0}", far_row: int = 0) -> bytes:
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        for _ in range(sheets):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["a", "b"])
            for row in range(1, rows):
                sheet.write_row(row, 0, [row % 7 + 0.5, text.format(row)])
            if far_row:
                sheet.write(far_row, 59, 1)
    return out.getvalue()


def parquet(frame: pl.DataFrame, rows_in_group: int | None = None) -> bytes:
    out = io.BytesIO()
    frame.write_parquet(out, row_group_size=rows_in_group)
    return out.getvalue()


def numbers(rows: int) -> pl.DataFrame:
    return pl.select(a=pl.int_range(rows) % 7 / 2, b=pl.int_range(rows) % 11 / 2)
