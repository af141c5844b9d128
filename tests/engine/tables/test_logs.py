import json
import random

import polars as pl
import pytest

from shark_engine.columns.roles import resolve_columns
from shark_engine.errors import InputError
from shark_engine.spec import Spec
from shark_engine.tables import preview

ZEEK = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n"
    "#fields\tts\tid.orig_p\tp\tsent\ttags\n#types\ttime\tport\tport\tcount\tset[string]\n"
)
ZEEK_ROWS = '1.5\t50001\t22\t10\ta,"b\n2.5\t50002\t80\t-\t(empty)\n3.5\t50003\t80\t30\t-\n#close\tnow\n'
FLOWS = (
    "2 012345678901 eni-1 10.0.0.1 10.0.0.2 50001 443 6 3 180 1700000000 1700000060 ACCEPT OK\n"
    "2 012345678901 eni-1 10.0.0.3 10.0.0.4 50002 53 17 1 70 1700000001 1700000061 REJECT OK\n"
    "2 012345678901 eni-1 - - - - - - - 1700000002 1700000062 - NODATA\n"
)
EVENTS = [{"n": 7 * i % 11, "host": {"os": "ab"[i % 2]}} for i in range(60)]
HITS = [{"_id": f"e{i}", "_score": 1, "_source": event} for i, event in enumerate(EVENTS)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def features(table):
    return resolve_columns(table, Spec(k=2)).features


def counts(table):
    return {notice.code: notice.count for notice in table.warnings}


def test_zeek_types_and_markers(read):
    table = read(ZEEK + ZEEK_ROWS)
    assert (table.format, table.warnings, table.frame["ts"].dtype) == ("zeek", [], pl.Datetime)
    assert table.frame.select("p", "sent", "tags").rows() == [
        ("22", 10, ["a", '"b']),
        ("80", None, []),
        ("80", 30, None),
    ]
    assert features(table).columns == ["p", "sent"]


def test_joined_zeek_logs_are_matched_by_name(read):
    table = read(ZEEK + ZEEK_ROWS + "#unset_field\tunset\n#fields\tnew\tsent\nunset\t40\nx\t50\n")
    assert table.frame["sent"].to_list() == [10, None, 30, 40, 50]
    assert table.frame["new"].to_list() == [None] * 4 + ["x"]
    assert counts(table) == {"repeated_header": 1}


def test_zeek_labels_appended_with_spaces(read):
    assert read("#fields\ta\tb   label\n1\t2   Benign\n").frame.rows(named=True) == [
        {"a": 1, "b": 2, "label": "Benign"}
    ]


def test_zeek_json_and_suricata_eve(read):
    events = [
        {"ts": i + 0.5, "uid": f"C{i}", "id.orig_p": 50000 + i, "id.resp_p": 80 + i % 2}
        | {"flow_id": 9000 + i, "src_ip": f"10.0.0.{i}", "tcp": {"tcp_flags": f"1{i % 2}"}}
        for i in range(6)
    ]
    assert features(read(lines(events))).schema == {"id.resp_p": pl.String, "tcp.tcp_flags": pl.String}


@pytest.mark.parametrize("total", [200, {"value": 200, "relation": "eq"}])
def test_elasticsearch_pages(read, total):
    table = read(lines({"took": 1, "hits": {"total": total, "hits": page}} for page in (HITS[:9], HITS[9:])))
    assert (table.frame.columns, table.frame.height) == (["_id", "n", "host.os"], 60)
    assert counts(table) == {"partial_export": 140}


def test_splunk_previews_are_counted_and_left_out(read):
    entries = [{"preview": n < 3, "offset": 0, "result": {"n": str(n)}} for n in range(5)]
    table = read(lines([*entries, {"preview": False, "lastrow": True}]))
    assert table.frame.rows(named=True) == [{"n": 3}, {"n": 4}]
    assert counts(table) == {"preview_rows": 3, "skipped_lines": 1}


def test_splunk_csv_keeps_its_bookkeeping_out_of_the_features(read):
    table = read('_time,_serial,_cd,tag,__mv_tag,n\n1,0,1:5,"a\nb",$a$;$b$,4\n2,1,1:9,c,$c$,9\n')
    assert features(table).columns == ["tag", "n"]


def test_vpc_flows_with_and_without_a_header(read):
    bare = read(FLOWS)
    assert (bare.format, bare.frame["action"].to_list()) == ("vpc_flow", ["ACCEPT", "REJECT"])
    assert counts(bare) == {"skipped_lines": 1}
    assert features(bare).columns == ["dstport", "protocol", "packets", "bytes", "action"]
    assert read(" ".join(bare.frame.columns) + "\n" + FLOWS).frame.equals(bare.frame)


def test_argus_icmp_codes_are_not_lost(read):
    table = read(
        "SrcAddr,Sport,Dir,DstAddr,Dport\n"
        "10.0.0.1,50001,  <->,10.0.0.2,53\n10.0.0.3,0x0008,   ->,10.0.0.4,0x0035\n"
    )
    assert (table.format, table.warnings) == ("argus", [])
    assert features(table).rows() == [("<->", "53"), ("->", "0x0035")]


@pytest.mark.parametrize(
    ("document", "skipped"),
    [
        ({"Records": EVENTS}, {}),
        ({"tags": ["a", "b"], "data": EVENTS, "next": None}, {"skipped_keys": 2}),
        ({"preview": False, "init_offset": 0, "fields": [{"name": "n"}], "results": EVENTS}, {}),
        ({"took": 1, "hits": {"total": 60, "hits": HITS}}, {}),
    ],
    ids=["wrapped", "wrapped among other keys", "splunk", "elasticsearch"],
)
def test_records_in_one_object_are_read_whole_and_in_a_preview(read, small_head, document, skipped):
    content, expected = json.dumps(document, indent=1), [event["n"] for event in EVENTS]
    table, start = read(content), read(content, reader=preview).frame["n"].to_list()
    assert (table.frame["n"].to_list(), counts(table)) == (expected, skipped)
    assert len(start) < 60 and start == expected[: len(start)]


@pytest.mark.parametrize(
    ("content", "code", "detail"),
    [
        (ZEEK + "#close\tnow\n", "no_rows", "header but no rows"),
        (ZEEK + "1.5\t2\n", "ragged_row", "Line 7 has 2"),
        ("#separator \\x09\n1\t2\n", "invalid_log", "Line 2"),
        ('{"took":1,"hits":{"hits":[]}}', "no_rows", "no hits"),
        ('{"took":1,"hits":{"hits":[]}}{"error":"x"}', "invalid_log", "hits.hits"),
        ('{"preview":true,"result":{"a":1}}', "no_rows", "1 preview row"),
    ],
)
def test_faults_name_their_cause(read, content, code, detail):
    with pytest.raises(InputError, match=detail) as raised:
        read(content)
    assert raised.value.code == code


def test_zeek_escapes(read):
    rows = "caf\\xc3\\xa9\\x09\\\\x41\ta\\x2cb,c\n\\x2d\t-\n\\xff\\x00\t\\x28empty)\n"
    assert read("#fields\tname\ttags\n#types\tstring\tset[string]\n" + rows).frame.rows() == [
        ("café\t\\x41", ["a,b", "c"]),
        ("-", None),
        ("\\xff\\x00", ["(empty)"]),
    ]


def test_vpc_records_without_flows_under_any_header(read):
    table = read("srcaddr dstaddr status bytes\n- - SKIPDATA -\n10.0.0.1 10.0.0.2 OK 70\n- - NODATA -\n")
    assert table.frame["bytes"].to_list() == [70]
    assert "1 NODATA and 1 SKIPDATA" in table.warnings[0].message


def test_arff_values_between_spaces(read):
    header = "@relation r\n@attribute a real\n@attribute b {x 'y z'}\n@attribute c real\n@data\n"
    frame = read(header + "1 x 2\n3  'y z' ? % note\n5, x 6\n{0 7}\n").frame
    assert frame.rows() == [(1, "x", 2), (3, "y z", None), (5, "x", 6), (7, "x", 0)]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["zeek", "arff"])
def test_a_damaged_row_is_refused_by_its_line_or_read_and_spares_the_others(read, format):
    rng = random.Random(0)
    pieces = ["\\", "\\x", "c3", "a9", "2c", " ", ",", "'", '"', "%", "#", "{", "}", "1", "?"]
    header = {
        "zeek": "#fields\ta\n#types\tset[string]\n",
        "arff": "@relation r\n@attribute a string\n@attribute b string\n@data\n",
    }[format]
    sound = (["x", "y"],) if format == "zeek" else ("x", "y")
    for _ in range(100):
        line = "".join(rng.choices(pieces, k=8))
        try:
            table = read(f"{header}x,y\n{line}\nx,y\n", keep_text=["b"])
        except InputError as error:
            assert (format, error.detail[:6]) == ("arff", "Line 6"), line
            continue
        skipped = sum(one.count for one in table.warnings if one.code == "skipped_lines")
        comments = int(format == "arff" and line.lstrip().startswith("%"))
        assert table.frame.height + skipped + comments == 3, line
        assert table.frame.row(0) == table.frame.row(-1) == sound, line
