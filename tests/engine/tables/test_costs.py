"""Input along which the work could outgrow the file: what is read of it, and where the limits are."""

import bz2
import gzip
import io
import json

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from shark_engine.errors import InputError, LimitError
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, embedded, gaps, preview, preview_budget
from shark_engine.tables import read as reading
from shark_engine.tables.binary import xlsx, xlsx_parts
from shark_engine.tables.binary.xlsx_strings import long_strings
from shark_engine.tables.headers import MAX_PREFIX_LENGTH
from shark_engine.tables.io import source
from shark_engine.tables.json import text as json_text
from shark_engine.tables.logs import batch, spreading
from shark_engine.tables.logs.headed import MAX_FURTHER_FIELDS, MAX_HEADERS
from tests.engine.tables import growing
from tests.engine.tables.growing import numbered


@pytest.fixture
def untyped(tmp_path):
    def untyped(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reading.read_untyped(path, ReadOptions(), Limits()).frame

    return untyped


def test_a_key_s_further_values_are_listed_in_one_cell(untyped):
    frame = untyped("a=1 b=2\n" * 300 + numbered("z={0} ", 19_000))
    assert frame.columns[2:] == ["z", *(f"z#{number}" for number in range(2, 501)), "z#rest"]
    assert frame.row(-1)[2:-1] == tuple(map(str, range(500)))
    assert json.loads(frame["z#rest"][-1]) == list(range(500, 19_000))


def test_further_values_are_listed_by_line_and_key(untyped, monkeypatch):
    monkeypatch.setattr(batch, "MAX_REPEATS", 2)
    frame = untyped("a=1 b='p' a=2 a=3 b=q b=r a='4' c=\"x\\\"y\"\na=5 a=6 a=7 c='z'\n")
    assert frame.to_dict(as_series=False) == {
        "a": ["1", "5"],
        "b": ["p", None],
        "a#2": ["2", "6"],
        "a#rest": ["[3, '4']", "[7]"],
        "b#2": ["q", None],
        "b#rest": ["[r]", None],
        "c": ['x"y', "z"],
    }


EVENT = "<Event><System><EventID>1</EventID></System><EventData><k{0}>{0}</k{0}></EventData></Event>\n"
SPARSE_LOGS = {
    "pairs": numbered("a=1 b=2 k{0}='x{0}'\n", 60),
    "influx": numbered('m,t=1 a=1i,k{0}={0}i,b{0}=t,s{0}="x" 1\n', 60),
    "leef": numbered("LEEF:2.0|a|b|c|d|¦|a=1¦k{0}=x¦y\n", 60),
    "web": numbered(growing.WEB_REQUEST + " k{0}=x d{0}=-\n", 60),
    "application": numbered("2024-01-01 10:00:00 [main] INFO a.B - a=1 k{0}=2\n", 60),
    "xml": numbered(EVENT, 30) + "<Event><System></Event>\n" + numbered(EVENT, 60),
    "w3c": growing.w3c_headers(20) * 2,
    "zeek": growing.zeek_headers(20) * 2,
    "files": growing.unlike_files(20),
}


@pytest.mark.parametrize("name", SPARSE_LOGS)
def test_shared_gaps_change_no_cell(untyped, monkeypatch, name):
    monkeypatch.setattr(spreading, "_MAX_CELLS_PER_PAIR", 10**6)
    dense = untyped(SPARSE_LOGS[name])
    monkeypatch.setattr(spreading, "_MAX_CELLS_PER_PAIR", 0)
    for constant in ("LARGE_CELLS", "_FEW_COLUMNS", "ROWS_PER_RUN"):
        monkeypatch.setattr(gaps, constant, 0)
    sparse = untyped(SPARSE_LOGS[name])
    assert gaps.shared_gaps(sparse) > sparse.height * sparse.width / 2
    assert_frame_equal(sparse, dense)


def test_a_long_row_in_syslog_does_not_widen_the_others(untyped):
    row = growing.SYSLOG + "{0},b,c,d\n"
    frame = untyped(numbered(row, 5000) + growing.SYSLOG + numbered("{0}", 1000, ",") + "\n" + row.format(7))
    assert frame.select("column_1", "column_1000").tail(3).rows() == [
        ("4999", None),
        ("0", "999"),
        ("7", None),
    ]
    assert gaps.shared_gaps(frame) > 900 * 5000


def test_rows_under_a_header_that_recurs_keep_their_order(untyped):
    texts = "#fields\ta\tb\n#types\tcount\tstring\n"
    sets = "#fields\tb\ta\n#types\tset[string]\tcount\n"
    frame = untyped(f"{texts}1\tx\n#remark\n2\t-\n{sets}p,q\t3\n\n{texts}4\ty\n")
    assert frame.rows() == [("1", "x"), ("2", None), ("3", "[p, q]"), ("4", "y")]


@pytest.mark.parametrize(("directive", "gap"), [("#Fields: ", " "), ("#fields\t", "\t")])
@pytest.mark.parametrize(("headers", "width"), [(MAX_HEADERS + 1, 1), (4, MAX_FURTHER_FIELDS // 2)])
def test_too_many_headers_are_refused(untyped, directive, gap, headers, width):
    names = numbered(gap + "c{0}", width)
    with pytest.raises(LimitError, match="250 different headers") as refusal:
        untyped(numbered(directive + "k{0}" + names + "\n1" + (gap + "1") * width + "\n", headers))
    assert refusal.value.code == "too_many_headers"


@pytest.mark.parametrize(
    "content", [growing.structured_data(600), growing.xml_elements(600)], ids=["syslog", "xml"]
)
def test_a_long_name_is_cut_where_it_stands_before_others(untyped, content):
    frame = untyped(content)
    [name] = [name for name in frame.columns if name.endswith(".k599")]
    assert len(name.split(".")[-2]) == MAX_PREFIX_LENGTH
    assert frame[name][-1] == "1"


def test_an_object_with_a_very_long_name_stays_one_cell(untyped, small_head):
    name = "p" * (MAX_PREFIX_LENGTH + 1)
    frame = untyped(numbered(growing.RECORD, 300) + json.dumps({name: {"x": 1, "y": 2}}) + "\n")
    assert frame.columns == ["a", "b", name]
    assert frame[name][-1] == "{x: 1, y: 2}"


def test_tags_may_not_dwarf_their_rows(untyped):
    series = {"columns": ["a"], "tags": dict.fromkeys(range(1000), "x"), "values": [[1]] * 1000}
    with pytest.raises(LimitError, match="1,000 tags for 1,000 rows"):
        untyped(json.dumps(series))


def test_only_so_many_columns_are_expanded(read, monkeypatch):
    monkeypatch.setattr(embedded, "MAX_PARENTS", 2)
    table = read(growing.embedded_columns(4))
    assert table.frame.columns == ["a", "b", "k0", "k1", "k2", "k3", "k0.a", "k1.a"]
    [warning] = table.warnings
    assert (warning.code, warning.facts["first"]) == ("skipped_keys", "k2")


def test_fields_keep_their_rows_across_long_gaps(read):
    cells = {0: '{"x": 1}', 1: '{"x": 2}', 4500: '{"x": 3}', 4501: '{"x"'}
    table = read("".join(json.dumps({"n": row, "c": cells.get(row)}) + "\n" for row in range(7000)))
    assert table.frame.select("n", "c.x").drop_nulls().rows() == [(0, 1), (1, 2), (4500, 3)]
    assert [warning.row for warning in table.warnings] == [4501]


def test_a_preview_leaves_out_the_rarest_keys(read, monkeypatch):
    monkeypatch.setattr(preview_budget, "MAX_RARE_COLUMNS", 2)
    content = growing.distinct_keys(6) + "\na=1 k3=1"
    table = read(content, keep_text=["k5"], reader=preview)
    assert table.frame.columns == ["a", "b", "k0", "k3", "k5"]
    assert (table.estimated_rows, table.columns_final) == (302, False)
    assert read(content).frame.width == 8


def test_a_preview_takes_only_so_many_values_of_json(read, monkeypatch):
    monkeypatch.setattr(json_text, "_MAX_PREVIEW_VALUES", 300)
    table = read(json.dumps([{"a": 1, "b": 2}] * 1000), reader=preview)
    assert table.sampled and 50 < table.frame.height <= 100
    assert table.estimated_rows == pytest.approx(1000, rel=0.05)


def test_a_preview_reads_few_logs(read):
    table = read(growing.zipped(["a=1 b=2\n"] * 20), reader=preview)
    assert (table.frame.height, table.estimated_rows, table.columns_final) == (8, 20, False)


def test_a_preview_looks_only_so_far_for_rows(read, monkeypatch):
    monkeypatch.setattr(source, "_SAMPLE_FILES", 2)
    monkeypatch.setattr(reading, "_MAX_FILES_WITHOUT_ROWS", 5)
    rows = "a,b\n1,2\n"
    assert read(growing.zipped([""] * 9 + ["a,b\n"] * 4 + [rows] * 2), reader=preview).frame.height == 1
    with pytest.raises(LimitError, match="the first files have no rows"):
        read(growing.zipped(["a,b\n"] * 5 + [rows]), reader=preview)
    monkeypatch.setattr(source, "_SAMPLE_EMPTY_FILES", 3)
    with pytest.raises(LimitError, match="the first files have no rows"):
        read(growing.zipped([""] * 4 + [rows]), reader=preview)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_a_preview_estimates_what_it_cannot_wait_to_measure(read, monkeypatch, small_head, compress):
    monkeypatch.setattr(source, "_MEASURED_BYTES", 2**20)
    monkeypatch.setattr(source, "_SAMPLE_BYTES", 2**20)
    content = compress(b"1,2\n3,5\n" * 10**4) * 1000
    table = read(content, reader=preview)
    assert table.content_bytes == pytest.approx(8 * 10**7, rel=0.2)
    with pytest.raises(LimitError, match="expands to about"):
        read(content, Limits(max_file_bytes=4 * 10**7), reader=preview)


def test_a_preview_stops_before_a_far_cell(read):
    table = read(growing.workbook(rows=50, far_row=10**6), reader=preview)
    assert table.sampled and table.frame.shape == (49, 2)


def test_a_shared_string_counts_in_each_of_its_cells(read):
    content = growing.workbook(rows=1000, text="x " * 16_000)
    table = read(content, reader=preview)
    assert table.sampled and table.frame.height < 300
    with pytest.raises(LimitError, match="expands to at least"):
        read(content, Limits(max_file_bytes=10**7))


@pytest.mark.parametrize("chunk", [1, 7, 10_000])
def test_long_strings_are_found_across_chunks(chunk):
    xml = b"<si>a</si><si>" + b"b" * 300 + b"</si><x:si>c</x:si><x:si>" + b"d" * 400 + b"</x:si>"
    assert long_strings(xml[start : start + chunk] for start in range(0, len(xml), chunk)) == {1: 304, 3: 406}


def test_a_preview_of_many_sheets_keeps_the_header_of_the_last(read, monkeypatch):
    monkeypatch.setattr(xlsx_parts, "_SAMPLE_TOTAL_BYTES", 20_000)
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        for number in range(10):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [f"amount_{number}", f"note_{number}"])
            for row in range(1, 40):
                sheet.write_row(row, 0, [row, f"{number} {row}" + " word" * 30])
    table = read(out.getvalue(), reader=preview, sheet="Sheet10")
    assert table.frame.columns == ["amount_9", "note_9"]


def test_only_the_first_sheets_are_searched(read, monkeypatch):
    monkeypatch.setattr(xlsx, "_MAX_SHEETS_SEARCHED", 0)
    with pytest.raises(InputError, match="Name the one to read"):
        read(growing.workbook(sheets=2))
    assert read(growing.workbook(sheets=2), sheet="Sheet2").frame.height == 4


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_preview_of_parquet_counts_a_repeated_text_each_time(read, dtype):
    frame = growing.numbers(2000).with_columns(c=pl.lit("x " * 16_000, dtype))
    table = read(growing.parquet(frame), reader=preview)
    assert table.frame.height < 600 and table.estimated_rows == 2000
