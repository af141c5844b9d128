import json
import random
import re

import pytest

from shark_engine.errors import InputError
from shark_engine.tables import preview

NAMES = ["port", "verdict", "sent"]
ROWS = [[80 + i % 3, "ab"[i % 2], 1000 + 7 * i] for i in range(200)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = [list(column) for column in zip(*ROWS, strict=True)]
NAMED = [{"name": name, "type": "any"} for name in NAMES]
KUSTO = [{"ColumnName": name, "ColumnType": "any"} for name in NAMES]
SPLUNK = {"preview": False, "init_offset": 0, "messages": [], "fields": NAMES}
HITS = {"total": 200, "hits": [{"_source": record} for record in RECORDS]}


def text(*documents, between=""):
    return between.join(map(json.dumps, documents))


def frames(*middle, **completion):
    properties = {"TableKind": "QueryProperties", "Columns": [{"ColumnName": "Key"}], "Rows": [["Chart"]]}
    start = [{"FrameType": "DataSetHeader"}, {"FrameType": "DataTable", "TableId": 0} | properties]
    return text([*start, *middle, {"FrameType": "DataSetCompletion", "HasErrors": False} | completion])


def kusto_v1(severity):
    status = {"Columns": ["Severity", "StatusDescription"], "Rows": [[severity, "Limit reached"]]}
    contents = {"Columns": ["Ordinal", "Kind"], "Rows": [[0, "QueryResult"], [1, "QueryStatus"]]}
    return text({"Tables": [{"TableName": "Table_0", "Columns": KUSTO, "Rows": ROWS}, status, contents]})


def fragment(kind, rows):
    return {"FrameType": "TableFragment", "TableId": 1, "TableFragmentType": kind, "Rows": rows}


PRIMARY = {"FrameType": "DataTable", "TableId": 1, "TableKind": "PrimaryResult", "Columns": KUSTO}
ATHENA = [{"Data": [{"VarCharValue": str(cell)} for cell in row]} for row in [NAMES, *ROWS]]
LAYOUTS = {
    "log analytics": text({"tables": [{"name": "PrimaryResult", "columns": NAMED, "rows": ROWS}]}),
    "kusto v1": kusto_v1(4),
    "kusto v2": frames(PRIMARY | {"Rows": ROWS}),
    "kusto fragments": frames(
        PRIMARY | {"FrameType": "TableHeader"},
        fragment("DataAppend", ROWS[:1]),
        fragment("DataReplace", ROWS[:9]),
        fragment("DataAppend", ROWS[9:]),
    ),
    "esql": text({"took": 3, "is_partial": False, "columns": NAMED, "values": ROWS}),
    "esql by column": text({"columns": NAMED, "values": COLUMNS}),
    "splunk rows": text(SPLUNK | {"rows": ROWS}),
    "splunk columns": text(SPLUNK | {"columns": COLUMNS}),
    "pandas split": text({"columns": NAMES, "index": list(range(2000, 2200)), "data": ROWS}),
    "pandas table": text({"schema": {"fields": NAMED}, "data": RECORDS}),
    "athena": text({"ResultSet": {"Rows": ATHENA, "ResultSetMetadata": {"ColumnInfo": NAMED}}}),
    "bigquery": text({"schema": {"fields": NAMED}, "rows": [{"f": [{"v": v} for v in row]} for row in ROWS]}),
    "databricks": text({"manifest": {"schema": {"columns": NAMED}}, "result": {"data_array": ROWS}}),
    "influxdb": text({"results": [{"series": [{"name": "flows", "columns": NAMES, "values": ROWS}]}]}),
    "clickhouse": text({"meta": NAMED, "data": RECORDS, "rows": 200}),
    "solr": text({"responseHeader": {"status": 0}, "response": {"numFound": 200, "docs": RECORDS}}),
    "joined results": text(*({"columns": NAMES, "rows": part} for part in (ROWS[:9], ROWS[9:]))),
    "cloudtrail": text(*({"Records": part} for part in ([], RECORDS[:9], RECORDS[9:]))),
    "pages": text({"value": RECORDS[:9], "@odata.nextLink": "2"}, {"value": RECORDS[9:]}, between="\n"),
    "array of pages": text([{"items": RECORDS[:9]}, {"items": RECORDS[9:]}]),
    "asynchronous search": text({"id": "x", "is_partial": False, "response": {"took": 1, "hits": HITS}}),
    "fields": text(
        {"hits": {"hits": [{"fields": {name: [cell] for name, cell in one.items()}} for one in RECORDS]}}
    ),
    "bulk": text(*(line for one in RECORDS for line in ({"create": {}}, one)), between="\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_wrapped_rows_are_read_whole_and_in_a_preview(read, monkeypatch, layout):
    monkeypatch.setattr("shark_engine.tables.io.source.HEAD_BYTES", 1500)
    monkeypatch.setattr("shark_engine.tables.io.source._MAX_HEAD_BYTES", 1500)
    table, start = read(LAYOUTS[layout]), read(LAYOUTS[layout], reader=preview).frame
    assert table.frame.rows(named=True) == RECORDS
    assert "partial_export" not in [notice.code for notice in table.warnings]
    assert start.rows(named=True) == RECORDS[: start.height]


def test_events_that_hold_lists_or_tables_stay_rows(read):
    hosts = [{"host": f"h{i}", "flows": RECORDS[:30]} for i in range(3)]
    queries = [{"at": "2024-05-14T09:00:00Z", "columns": NAMES, "rows": ROWS[:2]}] * 3
    assert [read(text(*events, between="\n")).frame.height for events in (hosts, queries)] == [3, 3]


def test_every_bulk_action(read):
    body = [{"index": {"_id": "1"}}, {"n": 1}, {"delete": {"_id": "2"}}, {"update": {"_id": "1"}}]
    body += [{"doc": {"n": 2}}, {"update": {"_id": "1"}}, {"script": "x"}, {"create": {}}, {"n": 3}]
    table = read(text(*body, between="\n"))
    assert table.frame.to_dict(as_series=False) == {"n": [1, 2, 3]}
    assert [(notice.code, notice.count) for notice in table.warnings] == [("skipped_lines", 6)]
    assert read('{"index":{"size":5}}\n{"index":{"size":6}}').frame.height == 2


def test_fields_beside_the_source_add_only_what_is_new(read):
    fields = {"host.os": ["x"], "host.os.keyword": ["x"], "hour": [9], "tags": ["a", "b"]}
    table = read(text({"hits": {"hits": [{"_source": {"host": {"os": "x"}}, "fields": fields}]}}))
    assert table.frame.rows(named=True) == [{"host.os": "x", "hour": 9, "tags": ["a", "b"]}]


FAILED = {"total": 5, "failed": 2, "failures": [{"reason": {"type": "x", "reason": "node left"}}]}
LIMIT = [{"error": {"code": "LimitsExceeded", "@message": "Too many records"}}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text({"timed_out": True, "hits": HITS}), "`timed_out` is true"),
        (text({"_shards": FAILED, "hits": HITS}), "2 of 5 shards failed; 'node left'"),
        (text({"is_partial": True, "columns": NAMED, "values": ROWS}), "`is_partial` is true"),
        (text(SPLUNK | {"messages": [{"type": "WARN", "text": "Peer down"}], "rows": ROWS}), "Peer down"),
        (
            text({"preview": False, "result": {"n": 1}}, {"messages": [{"type": "FATAL", "text": "Quota"}]}),
            "FATAL 'Quota'",
        ),
        (kusto_v1(2), "Limit reached"),
        (frames(PRIMARY | {"Rows": ROWS}, HasErrors=True, OneApiErrors=LIMIT), "Too many records"),
        (frames(PRIMARY | {"Rows": [*ROWS, {"OneApiErrors": LIMIT}]}), "Too many records"),
        (text({"tables": [{"columns": NAMED, "rows": ROWS}], "error": {"message": "Cut"}}), "'Cut'"),
    ],
    ids=range(9),
)
def test_a_partial_search_quotes_its_cause(read, content, cause):
    [message] = [notice.message for notice in read(content).warnings if notice.code == "partial_export"]
    assert cause in message


@pytest.mark.parametrize(
    ("content", "code", "detail"),
    [
        (text({"columns": NAMES, "rows": []}), "no_rows", "columns but no rows"),
        (text({"columns": NAMES, "rows": [ROWS[0], [1]]}), "ragged_row", "Row 1"),
        (text({"messages": [{"type": "FATAL", "text": "Unknown command"}]}), "no_rows", "Unknown command"),
        (text(*[{"Records": RECORDS[:2]}] * 9, {"a": 1}), "invalid_records", "Object 9"),
    ],
    ids=range(4),
)
def test_faults_name_their_cause(read, content, code, detail):
    with pytest.raises(InputError, match=detail) as raised:
        read(content)
    assert raised.value.code == code


REFUSALS = ("invalid_records", "invalid_json", "invalid_log", "no_rows", "ragged_row", "line_too_long")
SENT = r"\b10[0-9]{2}\b"  # the cells of that column, which tell the rows apart


def test_a_table_of_a_response_is_not_lost_in_silence(read):
    unfinished = frames(PRIMARY | {"FrameType": "TableHeader"}, fragment("DataAppend", ROWS))
    assert read(unfinished * 2).frame.height == 2 * len(ROWS)
    table = read(LAYOUTS["kusto v2"] + frames(PRIMARY | {"Columns": None, "Rows": ROWS}))
    assert [(one.code, one.count) for one in table.warnings] == [("skipped_keys", 1)]


def mutated(value, rng):
    if rng.random() < 0.04:
        return rng.choice([None, True, 1, "x", [], {}, [[]], [{}], [value], {"rows": value}])
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [mutated(item, rng) for item in value[:5]] if isinstance(value, list) else value


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_damaged_response_is_read_or_refused(read, monkeypatch, layout):
    monkeypatch.setattr("shark_engine.tables.io.source.HEAD_BYTES", 200)
    monkeypatch.setattr("shark_engine.tables.io.source._MAX_HEAD_BYTES", 200)
    rng, document = random.Random(layout), json.JSONDecoder().raw_decode(LAYOUTS[layout])[0]
    for _ in range(25):
        content = text(*(mutated(document, rng) for _ in range(rng.choice([1, 1, 2]))))
        options = rng.choice([{}, {"reader": preview}])
        try:
            table = read(content, **options)
        except InputError as error:
            assert error.code in REFUSALS, content
            continue
        assert table.frame.height > 0
        # A fragment that replaces the earlier rows is meant to drop them.
        if not table.sampled and not table.warnings:
            kept = set(re.findall(SENT, str(table.frame.rows())))
            replaced = {"1000"} if "DataReplace" in content else set()
            assert kept | replaced == set(re.findall(SENT, content)) | replaced, content
