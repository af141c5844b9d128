"""Encodings, bad bytes, escapes and colour codes."""

import io
import json

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.model.warnings import merge_warnings
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, preview, read_table
from shark_engine.tables.io import decoding
from shark_engine.tables.pieces.cutting import cut
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.pieces.reading import read_piece

REQUEST = '192.0.2.1 - {} [14/May/2024:09:00:03 +0000] "GET {} HTTP/1.1" 200 5 "-" "{}"'
SYSLOG = "May  4 09:00:03 web1 app[7]: "
#: A header, a line with a place for one cell, and that cell's column.
LAYOUTS = {
    "csv": ("n,city\n", "1,@\n", "city"),
    "jsonl": ("", '{"n": 1, "city": "@"}\n', "city"),
    "json": ("", '[{"n": 1, "city": "@"}]\n', "city"),
    "splunk": ("", '{"preview": false, "result": {"city": "@"}}\n', "city"),
    "elasticsearch": ("", '{"took": 1, "hits": {"hits": [{"_source": {"city": "@"}}]}}\n', "city"),
    "arff": ("@relation r\n@attribute n real\n@attribute city string\n@data\n", "1,'@'\n", "city"),
    "zeek": ("#fields\tn\tcity\n", "1\t@\n", "city"),
    "w3c": ("#Fields: n city\n", "1 @\n", "city"),
    "key_value": ("", 'n=1 city="@" to=x\n', "city"),
    "cef": ("", "CEF:0|A|B|1|2|C|3|n=1 city=@\n", "city"),
    "leef": ("", "LEEF:1.0|A|B|1|2|n=1\tcity=@\n", "city"),
    "access_log": ("", REQUEST.format("@", "/", "curl") + "\n", "user.name"),
    "syslog": ("", SYSLOG + "@\n", "message"),
    "json in syslog": ("", SYSLOG + '{"n": 1, "city": "@"}\n', "message.city"),
}


def saved(layout, cells):
    header, line, _ = LAYOUTS[layout]
    return header.encode() + b"".join(line.encode().replace(b"@", cell) for cell in cells)


def doubts(warnings):
    return [one.count for one in warnings if one.code == "encoding_guessed"]


def refusal(read, content, **options):
    with pytest.raises(InputError) as raised:
        read(content, **options)
    return raised.value.code, raised.value.detail.partition(" is ")[0]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 101)


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("row", "encoding"), [(0, None), (59, None), (30, "utf-8")])
def test_bad_bytes_stay_in_their_cell(read, small_head, layout, row, encoding):
    cells = ["Malmö", "東京", "Oslo"] * 20
    sent = [cell.encode() for cell in cells]
    sent[row] = b"K\xc3\xb6ln\xe9\x80!"
    cells[row] = r"Köln\xe9\x80!"
    table = read(saved(layout, sent), encoding=encoding, format="json" if layout == "json" else None)
    assert (table.frame[LAYOUTS[layout][2]].to_list(), doubts(table.warnings)) == (cells, [2])


@pytest.mark.parametrize("reader", [read_table, preview])
def test_a_bad_byte_in_a_header_long_before_the_first_accent(read, small_head, reader):
    table = read(b"n,caf\xe9\n" + b"1,a\n" * 500 + "2,ö\n".encode(), reader=reader)
    assert (table.frame.columns, doubts(table.warnings)) == (["n", r"caf\xe9"], [1])
    assert "line 1" in table.warnings[0].message


@pytest.mark.parametrize("stray", [b"\xff", b"\x81", b"\xff\xfe", b"\xa1\xb2\xc0\xd4"])
def test_bytes_that_are_no_windows_text_among_ascii(read, stray):
    table = read(saved("csv", [b"a", b"b" + stray, b"c"]))
    assert table.frame["city"][1] == "b" + stray.decode(errors="backslashreplace")


def test_a_backslash_of_json_keeps_its_meaning_beside_bad_bytes(read):
    table = read(b'{"a": "C:\\\\x41\\\\\xff\\n.", "b": "\xc3\xb6"}')
    assert table.frame.row(0) == ("C:\\x41\\\\xff\n.", "ö")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("above", [0, 1, 400])
@pytest.mark.parametrize(
    "cell", ["é", "x€", "°C ±½", "„Spaß“", "«\xa0café\xa0»", "Þórður", "%$#!é", "<meta charset=utf-16>ü"]
)
def test_sound_files_of_any_length(read, small_head, encoding, above, cell):
    cells = ["Oslo"] * above + [cell]
    table = read(saved("csv", map(str.encode, cells)).decode().encode(encoding))
    assert table.frame["city"].to_list() == cells


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "cell", ["<meta charset=windows-1252>", "<meta charset=utf-8>", "<?xml encoding='koi8-r'?>", "Ã©", "ÿþ"]
)
def test_a_cell_does_not_choose_the_encoding(read, encoding, cell):
    cells = [cell, *["Zürich"] * 20]
    assert read(saved("csv", [one.encode(encoding) for one in cells])).frame["city"].to_list() == cells


@pytest.mark.parametrize("layout", ["csv", "jsonl", "syslog"])
@pytest.mark.parametrize(
    "cell", [b"a\x81\x8d", "Москва".encode("cp1251"), "大阪府".encode("shift_jis"), b"\xc3\xb6 \xe9"]
)
def test_a_file_that_no_encoding_fits_is_refused_by_line(read, small_head, layout, cell):
    content = saved(layout, [b"Oslo"] * 70 + [cell] * 30)
    assert refusal(read, content) == ("invalid_encoding", f"Line {71 + (layout == 'csv')}")
    assert read(content, encoding="latin-1").frame.height == 100


def test_the_line_that_breaks_another_encoding_is_named(read):
    assert refusal(read, saved("csv", [b"caf\xe9"] * 900 + [b"\x81"])) == ("invalid_encoding", "Line 902")
    broken = "a,b\n1,2\n3,\udc00\n".encode("utf-16", "surrogatepass")
    assert refusal(read, broken) == ("invalid_encoding", "Line 3")


def in_pieces(content, folder):
    file = io.BytesIO(content)
    whole = Piece(name="", where=0, first=0, end=len(content))
    pieces = list(cut(file, whole, len(content) // 3, ReadOptions(), Limits(), folder, []))
    assert len(pieces) > 2
    stored = [Piece.model_validate_json(piece.model_dump_json()) for piece in pieces]
    tables = [read_piece(file, piece, ReadOptions(), Limits(), ()) for piece in stored]
    warnings = merge_warnings([(table.frame.height, table.warnings) for table in tables], [])
    return pl.concat(table.frame for table in tables), warnings


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["csv", "jsonl", "zeek", "key_value"])
@pytest.mark.parametrize(
    "odd",
    [
        {1: b"a\xe9", 500: "Malmö".encode(), 501: "Köln".encode(), 998: b"b\xe8"},
        {300: "Malmö".encode()} | dict.fromkeys(range(700, 740), b"\x81"),
        {1: b"\xff", 990: b"caf\xe9"},
    ],
    ids=["strays far from the accents", "a burst in one piece", "windows"],
)
def test_pieces_have_the_encoding_of_their_file(read, tmp_path, layout, odd):
    content = saved(layout, [odd.get(row, b"Oslo") for row in range(1000)])
    frame, warnings = in_pieces(content, tmp_path)
    whole = read(content)
    assert (frame["city"].to_list(), doubts(warnings)) == (
        whole.frame["city"].to_list(),
        doubts(whole.warnings),
    )


def test_a_file_that_no_encoding_fits_is_not_cut(tmp_path):
    content = saved("csv", [b"Oslo"] * 800 + [b"\x81"] * 200)
    assert refusal(in_pieces, content, folder=tmp_path) == ("invalid_encoding", "Line 802")


@pytest.mark.parametrize("user", ["[admin]", "a[0", "x [1 y", "x [2024] y", "ann lee", "o'neil", 'a"b', "]"])
def test_a_request_is_kept_whatever_its_user(read, user):
    users = ["ann", user, "bob"]
    table = read("\n".join(REQUEST.format(one.replace('"', '\\"'), "/", "curl") for one in users))
    assert (table.frame["user.name"].to_list(), table.warnings) == (users, [])
    assert table.frame["@timestamp"].n_unique() == 1


def test_a_request_with_an_empty_user_or_bare_quotes(read):
    lines = [REQUEST.format(*cells, "curl") for cells in [("ann", "/"), ('""', "/"), ("", '/a"b')]]
    table = read("\n".join(lines))
    assert (table.frame["user.name"].to_list(), table.warnings) == (["ann", None, None], [])
    assert table.frame.select("http.request.method", "url.original").row(2) == ("GET", '/a"b')


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"J\xc3\xb6rg", "Jörg"),
        (r"\xE6\x9D\xB1\x22\x5Cx41", '東"\\x41'),
        (r"a\"b\\x41\\n", 'a"b\\x41\\n'),
        (r"a\tb\nc\x09d", "a\tb\nc\td"),
        (r"a\xff\x00\q", r"a\xff\x00\q"),
    ],
)
def test_the_escapes_of_web_servers(read, written, meant):
    frame = read(REQUEST.format(written, written, written) + f' "{written}" key={written}').frame
    assert (
        frame.select("user.name", "url.original", "user_agent.original", "extra_1", "key").row(0)
        == (meant,) * 5
    )


@pytest.mark.parametrize("layout", ["zeek", "w3c"])
def test_a_row_that_begins_like_a_directive_is_kept_or_counted(read, layout):
    table = read(saved(layout, [b"a", b"b"]) + saved(layout, [b"c"]).split(b"\n")[1].replace(b"1", b"#7"))
    assert table.frame.height + sum(one.count for one in table.warnings if one.code == "skipped_lines") == 3


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("escape", [b"\x1b", b"#033", rb"\u001b", rb"\u001B"])
@pytest.mark.parametrize("above", [0, 60])
def test_a_coloured_log_is_the_clean_one(read, small_head, layout, escape, above):
    cell = b"^[1;38;5;208mOslo^(B^[m^[K".replace(b"^", escape)
    format = "json" if layout == "json" else None
    coloured = read(saved(layout, [b"Rome"] * above + [cell] * 3), format=format)
    clean = read(saved(layout, [b"Rome"] * above + [b"Oslo"] * 3), format=format)
    assert (coloured.format, coloured.warnings) == (clean.format, clean.warnings)
    assert coloured.frame.equals(clean.frame)


def test_colours_do_not_hide_a_format(read):
    table = read("\x1b[36mlevel\x1b[0m=info \x1b[36mtook\x1b[0m=\x1b[1m12\x1b[0m\n" * 3)
    assert (table.format, table.frame.row(0, named=True)) == ("key_value", {"level": "info", "took": 12})


def test_colours_after_a_backslash_and_in_json_within_json(read):
    path = "\x1b[1mC:\\\x1b[0m"
    frame = read(json.dumps({"path": path, "log": json.dumps({"inner": path})})).frame
    assert frame.select("path", "log.inner").row(0) == ("C:\\", "C:\\")


def test_what_only_looks_like_a_colour_stays(read):
    cells = ["[31m", "#033", "#033[x]", "#033(B)", r"echo \033[31m", "\x1b[2J"]
    assert read(saved("syslog", map(str.encode, cells))).frame["message"].to_list() == cells


@pytest.mark.parametrize(("sound", "encoding"), [("Malmö", None), ("Malmö", "utf-8"), ("Oslo", "utf-8")])
def test_many_bad_bytes_do_not_cost_a_log_that_is_known_to_be_utf_8(read, sound, encoding):
    table = read(saved("syslog", [sound.encode()] * 170 + [b"x\x81"] * 30), encoding=encoding)
    assert table.frame["message"].to_list() == [sound] * 170 + [r"x\x81"] * 30
