"""Exports that are more than one plain table: stacked, with footers, ragged, or behind a cover."""

import io
import random

import pytest
import xlsxwriter

from shark_engine.errors import InputError
from shark_engine.tables import preview, read_table


def flows(count, extra=""):
    return "".join(f"2026-01-05 09:{n % 60:02}:00,10.0.0.{n % 200},{100 + n}{extra}\n" for n in range(count))


def codes(table):
    return {notice.code for notice in table.warnings}


HEAD = "time,host,bytes\n"
WIDER = "time,host,bytes,action\n"
#: As sysstat's `sadf -d -- -u -q` writes two reports.
SADF = (
    "# hostname;interval;timestamp;CPU;%user;%system;%idle\n"
    + "".join(f"web;600;2026-01-05 09:{n}0:01 UTC;-1;{n}.25;1.50;90.10\n" for n in range(6))
    + "# hostname;interval;timestamp;runq-sz;plist-sz;ldavg-1\n"
    + "".join(f"web;600;2026-01-05 09:{n}0:01 UTC;{n};312;0.25\n" for n in range(6))
)


@pytest.mark.slow
@pytest.mark.parametrize(("first", "second"), [(1, 40), (14, 34), (100, 3), (100, 100)])
@pytest.mark.parametrize("between", ["", "\n", "\nSecond export\n"])
def test_joined_exports_are_matched_by_name(read, first, second, between):
    table = read(HEAD + flows(first) + between + WIDER + flows(second, ",deny"))
    assert table.frame["bytes"].to_list() == [*range(100, 100 + first), *range(100, 100 + second)]
    assert table.frame["action"].to_list() == [None] * first + ["deny"] * second
    assert "stacked_tables" in codes(table)


def test_tables_under_commented_headers(read):
    frame = read(SADF).frame
    assert (frame.height, frame["%user"].sum(), frame["runq-sz"].sum()) == (12, 16.5, 15)


def test_tables_of_one_width(read, small_head):
    assert read("a,b\n1,2\nb,a\n3,4\n5,6\n").frame.rows() == [(1, 2), (4, 3), (6, 5)]
    frame = read(HEAD + flows(50) + "time,host,packets\n" + flows(20)).frame
    assert (frame.height, frame["bytes"].count(), frame["packets"].count()) == (70, 50, 20)


def test_a_table_of_other_columns_is_skipped_and_named(read):
    table = read("rule,hits,share,zone\n" + "web,5,0.5,dmz\n" * 8 + "\n" + HEAD + flows(30))
    assert (table.frame.shape, codes(table)) == ((30, 3), {"skipped_tables"})
    assert "with other columns and 8 rows, the first at line 1" in table.warnings[0].message


def test_a_fault_in_a_later_table_has_its_line_in_the_file(read):
    with pytest.raises(InputError, match="Line 23 has 2"):
        read(HEAD + flows(10) + WIDER + flows(10, ",deny") + "1,2\n" + flows(10, ",deny"))


def test_a_preview_of_stacked_tables(read, small_head):
    table = read(HEAD + flows(2) + WIDER + flows(100, ",deny"), reader=preview)
    assert table.sampled and table.frame["action"][:3].to_list() == [None, None, "deny"]


def test_words_among_numbers_are_not_a_header(read):
    assert read(HEAD + flows(20) + "unknown,error,timeout\n" + flows(20)).frame.shape == (41, 3)


FOOTERS = {
    "a summary table": "Summary\nflows,bytes,packets,avg_bps\n20,2190,70,5\n",
    "one as wide as the rows": "Summary\nflows,bytes,packets\n20,2190,70\n",
    "sentences": "Summary: total flows: 20, total bytes: 2190\nSys: 0.01s, wall: 0.2s, flows/s: 9, end: 1\n",
    "labelled values": "\nRows exported,20\nGenerated,2026-01-06\n",
    "wide sentences": "Summary: flows: 20, bytes: 2190, bps: 5\nTime: 1s\nRead: 1, a: 2, b: 3\n",
    "a short total": "Total,2190\n",
    "Log Parser": "\nStatistics:\n-----------\nElements processed: 1,020\nExecution time:     0.02 seconds\n",
    "sqlcmd": "\n(20 rows affected)\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("footer", FOOTERS.values(), ids=FOOTERS)
def test_a_footer_is_skipped(read, footer):
    table = read(HEAD + flows(20) + footer)
    assert table.frame.equals(read(HEAD + flows(20)).frame)
    assert codes(table) & {"skipped_lines", "skipped_tables"}


@pytest.mark.parametrize(
    "content",
    [
        HEAD + flows(20) + "2026-01-05 10:00:00,10.0\n",  # cut short
        "name,size,age\n" + "Ayr,1,2\nEly,3,4\n" * 3 + "Rye,5\n",
        "size,kind\n" + "".join(f"{n},5.5,tcp\n" for n in range(9)),  # row names
        "day,size,kind\n" + "Jan 5, 2026,7,tcp\n" * 9,
        "size,name,town\n" + "1,Ann,Ayr\n2,Bob,Ely\n" * 3 + "3,Roe, Jane,Rye\n4,Cy,Ayr\n",
        "name,size,town\n" + "Ann,1,Ayr\nBob,2,Ely\n" * 3 + "Roe, Jane,3,Rye\nCy,4,Ayr\n",
    ],
)
def test_rows_that_may_be_broken_are_refused(read, content):
    with pytest.raises(InputError) as raised:
        read(content)
    assert raised.value.code == "ragged_row"


def test_a_last_column_without_a_heading(read):
    rows = (
        'Error,1/5/2026 9:00:01 AM,Disk,7,"A bad block,\nagain."\nWarning,1/5/2026 9:00:02 AM,DNS,1014,Slow\n'
    )
    table = read("Level,Date and Time,Source,Event ID\n" + rows * 3)
    assert table.frame.select("Event ID", "column_5").row(0) == ("7", "A bad block,\nagain.")
    assert codes(table) == {"unnamed_columns"}


def test_an_unquoted_list_in_the_last_column(read):
    table = read("time,host,bytes,names\n" + flows(5, ",home") + flows(1, ",home,cafe") + flows(2, ","))
    assert (table.frame["names"][5], table.frame.height, codes(table)) == ("home,cafe", 8, {"long_rows"})


@pytest.mark.slow
def test_any_mixture_of_lines_is_read_or_refused(read):
    pieces = [
        HEAD,
        WIDER,
        flows(3),
        flows(3, ",deny"),
        "\n",
        ",,\n",
        '"\n',
        "# a,b\n",
        "x\n",
        *FOOTERS.values(),
    ]
    rng = random.Random(0)
    for _ in range(200):
        content = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        try:
            table = read(content)
        except InputError as error:
            assert error.code in ("empty_file", "no_rows") or "Line " in error.detail, content
            continue
        cells = [str(cell) for row in table.frame.rows() for cell in row]
        kept = " ".join([*table.frame.columns, *cells]).count("10.0.0.")
        counted = sum(one.count for one in table.warnings if one.code == "skipped_lines")
        counted += sum(one.facts["rows"] for one in table.warnings if one.code == "skipped_tables")
        assert kept <= content.count("10.0.0.") <= kept + counted, content


def workbook(sheets, number_format="General", **options):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True, **options}) as book:
        style = book.add_format({"num_format": number_format})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row, style)
    return out.getvalue()


FINDINGS = [["host", "risk", "score"], *[[f"h{n}", "High", n] for n in range(12)]]
ABOUT = [["Scan report"], [], ["Customer", "Example"], ["Hosts", 12], ["Started", "2026-01-05"]]


@pytest.mark.parametrize(
    ("first", "sheet"),
    [
        ([["Report"]], "Findings"),
        (ABOUT, "Findings"),
        (FINDINGS[:5], "First"),
        ([[n] for n in range(11)], "First"),
    ],
)
def test_a_cover_sheet_is_passed_over(read, first, sheet):
    content = workbook({"First": first, "Contents": [["See Findings"]], "Findings": FINDINGS})
    assert (read(content).options.sheet, "sheet_guessed" in codes(read(content))) == (sheet, True)
    assert read(content, sheet="First", header=False).options.sheet == "First"


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "[mm]:ss.0"])
def test_elapsed_time_in_a_workbook_is_seconds(read, number_format, date_1904):
    seconds = [93_784, 62.5, 0, 6_069_600]
    rows = [["open for"], *[[value / 86_400] for value in seconds]]
    assert (
        read(workbook({"a": rows}, number_format, date_1904=date_1904)).frame["open for"].to_list() == seconds
    )


def test_early_dates_stay_dates(read):
    for days in ([400, 500], [1.5, 45_000]):
        content = workbook({"a": [["born"], *[[day] for day in days]]}, "yyyy-mm-dd")
        assert str(read(content).frame["born"][0]).startswith(("1900-", "1901-"))


def test_a_column_of_messages_is_one_column_though_most_have_as_many_words(tmp_path):
    lines = [f"Accepted key for root port {n}" if n % 4 else f"Closed by peer {n}" for n in range(80)]
    (path := tmp_path / "messages.csv").write_text("\n".join(["message", *lines]))
    assert read_table(path).frame.to_dict(as_series=False) == {"message": lines}
