"""Tables as offices save them give what the clean table gives."""

import csv
import io
import random
from statistics import mean

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from shark_engine.columns.roles import resolve_columns
from shark_engine.spec import Limits, Spec
from shark_engine.tables import ReadOptions, from_frame, preview
from shark_engine.tables.binary import xlsx_parts
from shark_engine.tables.pieces.cutting import cut
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.pieces.reading import read_piece
from shark_engine.tables.read import read_untyped

HEADER = ["region", "shop", "sales", "staff"]


def as_csv(rows, delimiter=","):
    width = max(map(len, rows))
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return out.getvalue()


def workbook(rows, merges=(), top=0, left=0):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("R&D")
        for first_row, first_column, last_row, last_column in merges:
            sheet.merge_range(top + first_row, left + first_column, top + last_row, left + last_column, "")
        for index, row in enumerate(rows):
            sheet.write_row(top + index, left, row)
    return out.getvalue()


def sections(*sizes):
    rng = random.Random(1)
    return [
        [[f"r{number}", f"s{n}", rng.randrange(10, 5000), rng.randrange(1, 9)] for n in range(size)]
        for number, size in enumerate(sizes)
    ]


def flat(parts):
    return [row for part in parts for row in part]


def summary(rows, first, second=None, statistic=sum):
    return [first, second, *(round(statistic([row[at] for row in rows]), 2) for at in (2, 3))]


def below(parts):
    return flat([*part, summary(part, f"{part[0][0]} Total")] for part in parts)


def above(parts):
    return flat([summary(part, part[0][0], "Subtotal"), *part] for part in parts)


def nested(parts):
    halves = (parts[:2], parts[2:])
    return flat([*below(half), summary(flat(half), "Zwischensumme")] for half in halves)


def grand(parts):
    return summary(flat(parts), "Grand Total")


TOTALLED = {
    "below": below,
    "below, and a grand total": lambda parts: [*below(parts), grand(parts)],
    "below a grand total": lambda parts: [grand(parts), *below(parts)],
    "above": above,
    "above, and a grand total": lambda parts: [*above(parts), grand(parts)],
    "nested": lambda parts: [*nested(parts), grand(parts)],
    "averages": lambda parts: flat([*part, summary(part, "Average", None, mean)] for part in parts),
    "counts": lambda parts: flat([*part, ["Count", None, len(part), None]] for part in parts),
    "headings": lambda parts: flat([[part[0][0]], *part, summary(part, "Total")] for part in parts),
    "formulas that were never calculated": lambda parts: [*flat(parts), ["Total"]],
    "sums and averages": lambda parts: flat(
        [*part, summary(part, "Sum"), summary(part, "Avg.", None, mean)] for part in parts
    ),
    "no label": lambda parts: [*flat(parts), summary(flat(parts), None)],
    "a margin": lambda parts: [*flat(parts), summary(flat(parts), "All")],
    "Japanese": lambda parts: flat([*part, summary(part, "小計")] for part in parts),
    "statistics": lambda parts: [
        *flat(parts),
        *(summary(flat(parts), one.__name__, None, one) for one in (sum, mean, min, max)),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("save", [as_csv, workbook])
@pytest.mark.parametrize("sizes", [(4, 9, 1, 6), (1100, 2, 30, 1200)])
@pytest.mark.parametrize("layout", TOTALLED)
def test_totals_are_dropped_and_counted(read, layout, sizes, save):
    parts = sections(*sizes)
    rows = TOTALLED[layout](parts)
    table = read(save([HEADER, *rows]))
    assert table.frame.rows() == list(map(tuple, flat(parts)))
    assert [one.count for one in table.warnings if one.code == "skipped_lines"] == [len(rows) - sum(sizes)]


@pytest.mark.parametrize(
    ("write", "delimiter"),
    [
        ("${:,.2f}".format, ","),
        ("{:.0f}".format, "\t"),
        (lambda amount: f"{amount:_.2f} €".replace(".", ",").replace("_", "."), ";"),
    ],
)
def test_totals_of_rounded_and_formatted_amounts(read, write, delimiter):
    rows = [[first, write(amount / 7)] for first, _, amount, _ in below(sections(12, 40, 7))]
    assert read(as_csv([["region", "sales"], *rows], delimiter)).frame.height == 59


@pytest.mark.parametrize(
    "last",
    [["total", "a", 55, 3], ["Total", None, 99_999, 1], ["Max", "s1", 4999, 8], [None, None, 7, 7]],
)
def test_a_row_that_sums_nothing_is_a_row(read, last):
    assert read(as_csv([HEADER, *flat(sections(30, 30)), last])).frame.height == 61


def test_subtotals_that_bear_only_their_sections_names(read):
    parts = sections(5, 9, 7)
    rows = flat([summary(part, part[0][0]), *part] for part in parts)
    assert read(as_csv([HEADER, *rows, grand(parts)])).frame.rows() == list(map(tuple, flat(parts)))


def test_a_pivot_table_with_margins(read):
    rows = pd.DataFrame([[*row, year] for row in flat(sections(6)) for year in (2023, 2024)])
    rows.columns = [*HEADER, "year"]
    pivot = rows.pivot_table(["sales", "staff"], "shop", "year", aggfunc="sum", margins=True)
    frame = read(pivot.to_csv()).frame
    assert (frame.height, frame.columns[:4]) == (6, ["shop", "sales 2023", "sales 2024", "sales All"])


def test_two_header_rows_above_text(read):
    rows = [["id", "Home", None, "Work"], [None, *["town", "street"] * 2], *[[7, *"abcd"]] * 4]
    assert read(as_csv(rows)).frame.columns == ["id", "Home town", "Home street", "Work town", "Work street"]


def test_a_shop_named_total_stays_among_subtotals(read):
    parts = sections(5, 6, 7)
    parts[1][2][1] = "Total Wine"
    assert read(as_csv([HEADER, *below(parts)])).frame.rows() == list(map(tuple, flat(parts)))


@pytest.mark.slow
@pytest.mark.parametrize("size", [40, 400, 4000])
@pytest.mark.parametrize("word", ["total", "count", "mean", "max", "all", None])
def test_a_label_that_is_an_ordinary_value_drops_nothing(read, word, size):
    for seed in range(5):
        rng = random.Random(seed)
        rows = [[rng.choice(["get", "put", "list", word]), rng.randrange(1, 6)] for _ in range(size)]
        assert read(as_csv([["call", "tries"], *rows])).frame.height == size


def pieces_of(content, most, folder):
    file = io.BytesIO(content)
    whole = Piece(name="", where=0, first=0, end=len(content))
    pieces = list(cut(file, whole, most, ReadOptions(), Limits(), folder, []))
    assert len(pieces) > 2
    return [read_piece(file, piece, ReadOptions(), Limits(), ()) for piece in pieces]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["below, and a grand total", "above", "nested"])
@pytest.mark.parametrize("sizes", [(7,) * 200, (90, 45, 130) * 5, (900, 800, 700)])
def test_pieces_drop_the_totals_that_the_whole_drops(tmp_path, layout, sizes):
    parts = sections(*sizes)
    tables = pieces_of(as_csv([HEADER, *TOTALLED[layout](parts)]).encode(), 20_000, tmp_path)
    assert flat(table.frame["shop"] for table in tables) == [row[1] for row in flat(parts)]


def test_pieces_keep_a_row_that_sums_nothing(tmp_path):
    content = as_csv([HEADER, *flat(sections(2000)), ["total", "a", 55, 3]]).encode()
    assert sum(table.frame.height for table in pieces_of(content, 20_000, tmp_path)) == 2001


@pytest.mark.parametrize("layout", [below, above])
def test_a_preview_has_no_totals(read, small_head, layout):
    frame = read(as_csv([HEADER, *layout(sections(*[5] * 40))]), reader=preview).frame
    assert frame["shop"].str.contains(r"^s\d$").fill_null(False).all()


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_merged_cells_hold_for_their_rows_and_a_title_stays_a_title(read, top, left):
    parts = sections(3, 8, 2)
    rows = [[row[0] if row is part[0] else None, *row[1:]] for part in parts for row in part]
    merges = [(0, 0, 1, 3), (3, 0, 5, 0), (6, 0, 13, 0), (14, 0, 15, 0)]
    table = read(workbook([["Sales by shop"], [], HEADER, *rows], merges, top, left))
    assert (table.frame.columns, table.frame.rows()) == (HEADER, list(map(tuple, flat(parts))))


def test_a_preview_of_a_long_sheet_has_its_merged_cells(read, monkeypatch):
    monkeypatch.setattr(xlsx_parts, "_SAMPLE_BYTES", 4000)
    rows = [[None if n else "north", n, n % 7] for n in range(300)]
    table = read(workbook([["region", "sales", "staff"], *rows], [(1, 0, 300, 0)]), reader=preview)
    assert table.sampled and set(table.frame["region"]) == {"north"}


BODY = [[f"s{n}", n * 3 % 17, n % 5, n * 7 % 19, n % 4] for n in range(12)]
YEARS = ["shop", "2023 sales", "2023 staff", "2024 sales", "2024 staff"]
PAIRS = ["sales", "staff"] * 2
TWO_ROWS = [
    ([["shop", "2023", None, "2024", None], [None, *PAIRS]], YEARS),
    ([[None, "2023", None, "2024", None], ["shop", *PAIRS]], YEARS),
    ([["Shops"], [], [None, "2023", None, "2024", None], ["shop", *PAIRS]], YEARS),
    ([[None, "2023", "2023", "2024", "2024"], [None, *PAIRS], ["shop"]], YEARS),
    ([["year", "2023", "2023", "2024", "2024"], ["measure", *PAIRS], ["shop"]], YEARS),
    (
        [["shop", "Sales", None, "Staff", None], [None, "2023", "2024", "2023", "2024"]],
        ["shop", "Sales 2023", "Sales 2024", "Staff 2023", "Staff 2024"],
    ),
    (
        [["shop", "Price", None, None, "stock"], [None, "low", "usual", "high", None]],
        ["shop", "Price low", "Price usual", "Price high", "stock"],
    ),
    ([["Shops", None, None, "Printed: today", None], list("abcde")], list("abcde")),
    ([["Region", "North", None, None, None], list("abcde")], list("abcde")),
    ([["Who", None, "What", None, None], list("abcde")], list("abcde")),
    ([["Shops", "North", "Draft", None, None], list("abcde")], list("abcde")),
    ([list("abcde"), [None, "-", "-", "(kg)", "-"]], list("abcde")),
    ([list("abcde"), ["-----"] * 5], list("abcde")),
    ([list("abcde"), [None, "kg", "kg", "m", "m"]], list("abcde")),
]


@pytest.mark.parametrize("save", [as_csv, workbook])
@pytest.mark.parametrize(("header", "names"), TWO_ROWS)
def test_two_header_rows_give_joined_names(read, header, names, save):
    frame = read(save([*header, *BODY])).frame
    assert (frame.columns, frame.rows()) == (names, list(map(tuple, BODY)))


def test_a_title_in_two_merged_parts_is_a_title(read):
    content = workbook([["Acme", None, "Shops"], list("abcde"), *BODY], [(0, 0, 0, 1), (0, 2, 0, 4)])
    assert read(content).frame.columns == list("abcde")


def test_delimiters_at_the_ends_of_lines_make_no_column(read):
    assert read("name,size,,\nAyr,1,,\nEly,2,,\n").frame.rows() == [("Ayr", 1), ("Ely", 2)]


def test_merged_header_cells_end_where_their_ranges_do(read):
    header = [["shop", 2023, None, 2024, None, None], [None, *PAIRS, "rent"]]
    content = workbook([*header, *([*row, 5] for row in BODY)], [(0, 0, 1, 0), (0, 1, 0, 2), (0, 3, 0, 4)])
    assert read(content).frame.columns == [*YEARS, "rent"]


def test_two_header_rows_in_pieces_and_on_every_page(read, tmp_path):
    header = TWO_ROWS[0][0]
    tables = pieces_of(as_csv([*header, *BODY * 200]).encode(), 20_000, tmp_path)
    assert pl.concat(table.frame for table in tables).select(YEARS).height == 2400
    assert read(as_csv([*header, *BODY] * 3)).frame.select(YEARS).rows() == list(map(tuple, BODY * 3))


def test_a_workbooks_text_is_handed_over_as_it_was_sent(read):
    cells = [
        "007",
        "1.10",
        "1 OR 1=1",
        "89440000000000000011",
        "9007199254740993",
        "1e3",
        " 7",
        "null",
        12,
        0.1,
    ]
    content = workbook([["agent", "size"], *([cell, 5] for cell in cells)])
    assert read(content, reader=read_untyped).frame["agent"].to_list() == list(map(str, cells))


@pytest.mark.parametrize("writer", ["pandas", "arrow"])
def test_a_declared_category_is_one(read, tmp_path, writer):
    plans = [10, 20, 70] * 400
    if writer == "pandas":
        columns = pa.Table.from_pandas(pd.DataFrame({"plan": pd.Categorical(plans), "size": plans}))
    else:
        columns = pa.table({"plan": pa.array(plans).dictionary_encode(), "size": plans})
    out = io.BytesIO()
    pq.write_table(columns, out)
    assert resolve_columns(read(out.getvalue()), Spec(k=2)).uses == {"plan": "category", "size": "number"}
    assert all(table.categories == ["plan"] for table in pieces_of(out.getvalue(), 10_000, tmp_path))


def drawn(low, high, repeats=1):
    return random.Random(0).sample(range(low, high), 240 // repeats) * repeats


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("market_cap", drawn(10**12, 9 * 10**12), "number"),
        ("Total Assets", drawn(10**16, 9 * 10**16), "number"),
        ("Umsatz", drawn(15 * 10**8, 16 * 10**8), "number"),
        ("omzet", drawn(2 * 10**9, 9 * 10**9), "number"),
        ("number of orders", drawn(1000, 9000), "number"),
        ("num_customers", drawn(1000, 9000), "number"),
        ("atomic number", drawn(1, 119, 4), "number"),
        ("order", drawn(1, 9, 40), "number"),
        ("altitude", drawn(10_000, 19_000), "number"),
        ("Customer No", drawn(10_000, 10_600), "identifier"),
        ("Customer No.", drawn(1, 900, 4), "identifier"),
        ("Invoice #", drawn(500, 90_000, 3), "identifier"),
        ("order_num", drawn(100_000, 900_000, 2), "identifier"),
        ("AccountNumber", drawn(10**9, 10**10, 4), "identifier"),
        ("Kundennummer", drawn(1, 90_000), "identifier"),
        ("account", drawn(10**7, 10**8, 3), "identifier"),
        ("Permit No", drawn(20_000, 90_000, 2), "identifier"),
        ("klant", drawn(50_000, 50_700), "identifier"),
        ("Account No", drawn(4000, 5000, 40), "category"),
    ],
)
def test_amounts_and_record_numbers_are_told_apart(name, values, kind):
    frame = pl.DataFrame({"size": [n % 17 + 0.5 for n in range(240)], name: values})
    assert resolve_columns(from_frame(frame), Spec(k=2)).kinds[name].name == kind


@pytest.mark.parametrize(
    ("header", "first"),
    [("name,score,score,city", "ann,absent,n/a,Rome"), ("name,age,,city", "ann,unknown,,Rome")],
)
def test_a_first_row_with_a_stray_word_is_no_header(read, header, first):
    rows = [f"p{row},{row * 3},{row % 7},Oslo" for row in range(30)]
    frame = read("\n".join([header, first, *rows])).frame
    assert (frame.height, frame["name"][0]) == (31, "ann")


def test_a_name_that_ends_in_total_is_a_row(read):
    rows = [f"club {row},{row * 3},{row % 7}" for row in range(30)]
    assert read("\n".join(["name,members,teams", *rows[:9], "Club Total,,", *rows[9:]])).frame.height == 31


def test_decimal_commas_in_the_last_column_are_no_delimiter(read):
    rows = [f"2025-03-{1 + row % 28:02};Al;{2000 + row},{10 + row}" for row in range(40)]
    frame = read("\n".join(["date;name;amount", *rows])).frame
    assert frame.row(0, named=True) == {"date": "2025-03-01", "name": "Al", "amount": 2000.1}
