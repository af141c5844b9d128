"""Tables of many columns, and files of many tables: what they give, the work they take, and their limits."""

from random import Random

import polars as pl
import pytest

from shark_engine.errors import LimitError, suggestion
from shark_engine.spec import Spec
from shark_engine.tables import read_table
from shark_engine.tables.csv import sections, tidying
from shark_engine.tables.typing import cellwise, shortcuts
from shark_engine.transform.shape import shape

SPELLINGS = [
    "#.5",
    "00#",
    "1.#0",
    '"#,5"',
    "$#.50",
    "CAD#00",
    "# KB",
    "#m",
    "# kg",
    "0:0#:30",
    "2024-03-0#",
    "1#/03/24",
    "Mar # 10:00:00",
    "10.0.0.#",
    "word#",
    "yes",
]


def table_of(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_text(text)
    return read_table(path)


def columns_of(spellings, *, odd_cells=()):
    draw = Random(0)
    lines = [",".join(["x", *(f"c{index}" for index in range(len(spellings)))])]
    for row in range(8):
        cells = [draw.choice([spelling] * 12 + list(odd_cells)) for spelling in spellings]
        lines.append(",".join([f"{row}.5", *(cell.replace("#", str(draw.randint(1, 9))) for cell in cells)]))
    return "\n".join(lines)


def test_columns_are_judged_alike_in_a_pool_and_alone(tmp_path, monkeypatch):
    text = columns_of(SPELLINGS * 2, odd_cells=["", "NA", "4k"])

    def judged():
        table = table_of(tmp_path, text)
        shaped = shape(table, Spec())
        roles = shaped.roles
        return table.frame.rows(), table.notations, roles.columns, roles.warnings, shaped.source.options

    together = judged()
    monkeypatch.setattr(cellwise, "SHORT", -1)
    monkeypatch.setattr(shortcuts, "SHORT", -1)
    assert together == judged()


@pytest.mark.parametrize("spelling", ["#.5", "2024-03-0#", "10.0.0.#", "word#"])
def test_further_columns_take_no_further_queries(tmp_path, monkeypatch, spelling):
    queries = []
    select = pl.DataFrame.select_seq  # through which a series runs an expression
    monkeypatch.setattr(pl.DataFrame, "select_seq", lambda *given: queries.append(1) or select(*given))

    def queries_for(count):
        queries.clear()
        shape(table_of(tmp_path, columns_of([spelling] * count)), Spec())
        return len(queries)

    assert 0 < queries_for(100) < 1.5 * queries_for(10)


def test_a_cell_that_the_pool_lacks_is_computed():
    columns = [pl.Series(name, [" a", None]) for name in "xyz"]
    for column in cellwise.pooled(columns):
        assert cellwise.stripped(column).equals(pl.Series(column.name, ["a", None]), check_names=True)
        assert cellwise.stripped(pl.Series([" new"])).to_list() == ["new"]


def stacked(count):
    return "".join(f"a,b,c{index}\n1,2,{index}\n4,5,6\n\n" for index in range(count))


def test_many_stacked_tables_keep_their_cells_in_place(tmp_path):
    frame = table_of(tmp_path, stacked(70)).frame
    assert frame.columns == ["a", "b", *(f"c{index}" for index in range(70))]
    assert frame["c40"].to_list() == [None] * 80 + [40, 6] + [None] * 58
    assert max(frame.n_chunks("all")) == 1


def test_too_many_stacked_tables_are_refused(tmp_path):
    with pytest.raises(LimitError, match=r"more than 1,000 tables.* line 4001") as refusal:
        table_of(tmp_path, stacked(1001))
    assert refusal.value.code == "too_many_tables"


def test_one_header_may_open_any_number_of_pages(tmp_path):
    table = table_of(tmp_path, "Report\na,b,c\n1,2,3\n4,5,6\n" * 1200)
    assert table.frame.shape == (2400, 3)


def test_tables_that_would_be_almost_all_gaps_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "MAX_GAPS", 1000)
    assert table_of(tmp_path, stacked(50)).frame.width == 52
    with pytest.raises(LimitError, match="70 tables have 72 different columns"):
        table_of(tmp_path, stacked(70))


def test_a_name_is_suggested_among_thousands():
    known = [f"sensor_{index}" for index in range(5000)]
    assert suggestion("sensr_4321", known) == " Did you mean 'sensor_4321'?"


def test_blank_lines_in_a_wide_table_are_counted_and_not_padded(tmp_path, monkeypatch):
    heights = []
    read_csv = pl.read_csv

    def read_and_note(*given, **named):
        frame = read_csv(*given, **named)
        heights.append(frame.height)
        return frame

    monkeypatch.setattr(pl, "read_csv", read_and_note)
    monkeypatch.setattr(tidying, "_MAX_BLANK_CELLS", 1000)
    header, *rows = columns_of(["#.5"] * 49).splitlines()
    table = table_of(tmp_path, header + "\n" + ("\n" * 1001).join(rows) + "\n")
    assert table.frame.shape == (8, 50)
    assert [warning.count for warning in table.warnings if warning.code == "blank_rows"] == [7000]
    assert max(heights) < 100
