import polars as pl
import pytest

from shark_engine.errors import InputError, LimitError
from shark_engine.spec import Limits
from shark_engine.tables import preview

CLEAN = "size,count,proto\n5.1,3,tcp\n4.25,7,café\n6.5,2,tcp\n"
ROWS = [(5.1, 3, "tcp"), (4.25, 7, "café"), (6.5, 2, "tcp")]
LONG = "a,b,c\n" + "".join(f"{i}.5,{i},{i % 7}\n" for i in range(200))
SAVED_AS = {
    "clean": (CLEAN, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "pipes": (CLEAN.replace(",", "|"), {}),
    "spaces": (CLEAN.replace(",", " "), {}),
    "aligned": (CLEAN.replace(",", "   ").replace("\n", " \n ").rstrip(" "), {}),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "padded": (CLEAN.replace(",", ", "), {"renamed_columns": 2}),
    "padded quotes": (CLEAN.replace("tcp", ' "tcp"'), {}),
    "bom": (CLEAN.encode("utf-8-sig"), {}),
    "utf-16": (CLEAN.encode("utf-16"), {}),
    "utf-16 without a mark": (CLEAN.encode("utf-16-be"), {}),
    "utf-32": (CLEAN.encode("utf-32"), {}),
    "windows-1252": (CLEAN.encode("cp1252"), {"encoding_guessed": 1}),
    "crlf": (CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "no last line end": (CLEAN[:-1], {}),
    "titles": ("Flows\nExported, today\n\n" + CLEAN, {"skipped_lines": 2}),
    "padded title": ("Flows,,\n,,\n" + CLEAN, {"skipped_lines": 1}),
    "header in a comment": ("# " + CLEAN, {}),
    "comment": (CLEAN.replace("6.5", "# note\n6.5"), {"skipped_lines": 1}),
    "units": (CLEAN.replace("5.1", "kB,packets,\n5.1"), {"skipped_lines": 1}),
    "footer": (CLEAN + "(3 rows)\n", {"skipped_lines": 1}),
    "totals": (CLEAN + "Total,12,\n", {"skipped_lines": 1}),
    "blank rows": (CLEAN.replace("6.5", "\n,,\n6.5") + "\n", {"blank_rows": 3}),
    "repeated header": (CLEAN.replace("6.5", "\ufeffsize,count,proto\n6.5"), {"repeated_header": 1}),
    "trailing delimiters": (CLEAN.replace("p\n", "p,\n").replace("é", "é,"), {}),
}


def counts(table):
    return {notice.code: notice.count for notice in table.warnings}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_dialect_gives_the_same_table(read, name):
    content, warnings = SAVED_AS[name]
    table = read(content)
    assert table.frame.schema == {"size": pl.Float64, "count": pl.Int64, "proto": pl.String}
    assert table.frame.rows() == ROWS
    assert counts(table) == warnings


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        ("5.1,3,tcp\n4.2,7,udp\n", ["column_1", "column_2", "column_3"], 2),
        ("5,1;3,5\n4,2;7,25\n", ["column_1", "column_2"], 2),
        ("?,3\n4.2,7\n1,2\n", ["column_1", "column_2"], 3),
        ("1,,\n4,7,2\n1,2,3\n", ["column_1", "column_2", "column_3"], 3),
        ("tcp,up\nudp,up\ntcp,down\n", ["column_1", "column_2"], 3),
        ("proto,state\nudp,up\ntcp,down\n", ["proto", "state"], 2),
        ("0,1,2\n0.5,1.5,2.5\n", ["0", "1", "2"], 1),
        ("town,2019,2020\nAyr,5,6\nEly,7,9\n", ["town", "2019", "2020"], 2),
        (",a\n0,5.5\n1,6.5\n", ["column_1", "a"], 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ["column_1", "a", "b"], 2),
        (" len,len ,len,len_2\n1,2,3,4\n", ["len", "len_3", "len_4", "len_2"], 1),
        ('"two\nlines",^a.*$,*\n1,2,3\n', ["two lines", "^a.*$_", "*_"], 1),
        ("name,\nAyr,\nEly,2.5\nRye,3\n", ["name", "column_2"], 3),
        ("name\nNew York\nSan Jose\nLos Angeles\n", ["name"], 3),
        ("x\n1\n2\n", ["x"], 2),
    ],
)
def test_headers(read, content, names, height):
    frame = read(content).frame
    assert (frame.columns, frame.height) == (names, height)


def test_options_override_detection(read):
    table = read(
        "a:b\nć:2\n".encode("cp1250"), delimiter=":", header=False, column_names=["x"], encoding="cp1250"
    )
    assert table.frame.to_dict(as_series=False) == {"x": ["a", "ć"], "column_2": ["b", "2"]}
    assert counts(table) == {"unnamed_columns": 1}
    assert read("x\n1,5\n2,25\n", decimal=",").frame["x"].to_list() == [1.5, 2.25]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_digits_in_utf16_without_a_mark(read, encoding):
    assert read(("1.5,2.5\n" * 200).encode(encoding)).frame.rows() == [(1.5, 2.5)] * 200


@pytest.mark.parametrize(("encoding", "warned"), [("utf-8", {}), ("cp1252", {"encoding_guessed": 2})])
def test_the_first_accent_may_come_long_after_the_head(read, encoding, warned):
    table = read(("a,b\n" + "1,word\n" * 200_000 + "2,café €\n").encode(encoding))
    assert (table.frame[-1, "b"], counts(table)) == ("café €", warned)


@pytest.mark.parametrize("name", ["é", "éa"])
def test_a_head_may_end_inside_a_character(read, small_head, name):
    content = f"{name},b\n" + "éééééééé,12\n" * 100
    for table in (read(content), read(content, reader=preview)):
        assert (set(table.frame[name]), table.warnings) == ({"éééééééé"}, [])


def test_a_given_encoding_is_not_second_guessed(read):
    assert read(CLEAN.encode("cp1252"), encoding="utf-8").frame["proto"][1] == r"caf\xe9"
    table = read((CLEAN + "1,2,café\n" * 40).encode("cp1252"), encoding="utf-8")
    assert table.frame["proto"][-40:].to_list() == [r"caf\xe9"] * 40
    assert [notice.count for notice in table.warnings if notice.code == "encoding_guessed"] == [41]


@pytest.mark.parametrize(
    "content", [b"\xef\xbb\xbfa,b\n1,K\xc3\xb6ln\n2,caf\xe9\n", b"a,b\n1,K\xc3\xb6ln\n2,\xc3"]
)
def test_a_broken_character_is_a_warning(read, content):
    table = read(content)
    assert (table.frame["b"][0], [notice.code for notice in table.warnings]) == ("Köln", ["encoding_guessed"])


def test_quotes(read):
    assert read('a,b\n1,"x,\n""y"""\n2,\n').frame["b"].to_list() == ['x,\n"y"', None]
    assert read('a,b\n1,5" disk\n2,tape\n').frame["b"].to_list() == ['5" disk', "tape"]
    assert read('a\tb\n"\t1\n"\t2\n').frame.rows() == [('"', 1), ('"', 2)]


@pytest.mark.parametrize(
    ("content", "code", "detail"),
    [
        ("", "empty_file", "empty"),
        (" \n\n", "empty_file", "empty"),
        ("a,b\n", "no_rows", "header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "ragged_row", "Line 3 has 3"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "ragged_row", "Line 4 has 2"),
        ("a,b\n1,2,3\n4,5,6\n", "ragged_row", "Line 2 has 3"),
        ("a,b,c\n1,2\n4,5\n", "ragged_row", "Line 2 has 2"),
        ("1,2\n1,2,3\n4,5,6\n", "ragged_row", "Line 2 has 3"),
        ('a,b\n1,2\n3,"x\n5,6\n', "invalid_quotes", "Line 3"),
        ('a,b\n1,"x\n2,y\n3,"z"w"\n', "invalid_quotes", "Line 2"),
        ("a,b\n1,2\n3,4\n5,6\nb,a\n", "columns_reordered", "another order"),
        ("x\n1,5\n2,5\n", "ambiguous_delimiter", "`decimal`"),
        ("a\tb\n1,234\t1\n5,678\t2\n", "ambiguous_number", "'1,234'"),
        ("%PDF-1.7\n1 0 obj\n", "unsupported_format", "PDF"),
        (b"\x7fELF\x02\x01\x01\x00\x00", "unsupported_format", "binary"),
        (CLEAN.encode("utf-16")[:2] + b"\x00\xdca\x00", "invalid_encoding", "utf-16"),
    ],
)
def test_faults_name_their_cause(read, content, code, detail):
    with pytest.raises(InputError, match=detail) as raised:
        read(content)
    assert raised.value.code == code


@pytest.mark.parametrize("limits", [Limits(max_columns=2), Limits(max_file_bytes=20)])
def test_limits(read, limits):
    with pytest.raises(LimitError, match="the limit is 2"):
        read(CLEAN, limits)


@pytest.mark.parametrize(
    "tail",
    [
        b"",
        b"\n\n",
        b"1,2.5,3\n",
        b"12O,Infinity,N/A\n",
        b"1,9007199254740993,\n",
        b"a,b,c\n1,2,3\n",
        b"1,2,\xe9\n",
        b"1,2,3\r4,5,6\r",
        b'1 ,"2",3\n# end\n',
    ],
)
def test_a_late_surprise_in_a_large_file_reads_as_in_a_small_one(read, request, tail):
    small = read(LONG.encode() + tail)
    request.getfixturevalue("small_head")
    large = read(LONG.encode() + tail)
    assert large.frame.schema == small.frame.schema
    assert large.frame.equals(small.frame)
    assert large.warnings == small.warnings


@pytest.mark.parametrize("row", ["1,2", "1,2,3,4"])
def test_a_late_ragged_row_is_found(read, small_head, row):
    with pytest.raises(InputError, match="Line 202"):
        read(f"{LONG}{row}\n1,2,3\n")


@pytest.mark.parametrize("content", [LONG, LONG.encode("utf-16"), "a,b,c\n" + '1,"x\n\n\n\ny",2\n' * 200])
def test_a_preview_holds_whole_leading_rows(read, small_head, content):
    table = read(content, reader=preview)
    assert table.sampled and table.columns_final
    assert 3 < table.frame.height < 50
    assert table.frame.equals(read(content).frame.head(table.frame.height))
