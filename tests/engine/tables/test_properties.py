import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shark_engine.columns.roles import resolve_columns
from shark_engine.errors import SharkError
from shark_engine.spec import Spec
from shark_engine.tables import preview, read_table

seeded = settings(
    derandomize=True, deadline=None, max_examples=150, database=None, suppress_health_check=list(HealthCheck)
)
NAMES = ["size", "count", "word"]
WORDS = st.text("abé ,;\t\"'\n", max_size=6).map(lambda middle: f"w{middle}w")
ROWS = st.lists(
    st.tuples(st.integers(-(10**6), 10**6).map(lambda n: n / 4), st.integers(-(2**62), 2**62), WORDS),
    min_size=1,
    max_size=30,
)
PIECES = [
    *'\n\n\n\r,,,;\t "#[]{}:-.*\0é',
    "1",
    "2.5",
    "a",
    "id",
    "port",
    "label",
    "NaN",
    "true",
    '{"a":',
    "1e999",
]


@pytest.mark.slow
@seeded
@given(
    ROWS,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_delimited_text_reads_back(read, small_head, rows, delimiter, line_end, encoding):
    text = io.StringIO()
    mark = "," if delimiter == ";" else "."
    written = [(str(size).replace(".", mark), *rest) for size, *rest in rows]
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows([NAMES, *written])
    frame = read(text.getvalue().encode(encoding)).frame
    assert (frame.columns, frame.rows()) == (NAMES, rows)


@pytest.mark.slow
@seeded
@given(ROWS, st.booleans())
def test_json_reads_back(read, rows, lines):
    records = [dict(zip(NAMES, row, strict=True)) for row in rows]
    frame = read("\n".join(map(json.dumps, records)) if lines else json.dumps(records)).frame
    assert (frame.columns, frame.rows()) == (NAMES, rows)


@pytest.mark.slow
@seeded
@given(
    st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.sampled_from([1, 20]),
    st.sampled_from([read_table, preview]),
)
def test_any_bytes_give_a_table_or_our_error(read, small_head, content, repeats, reader):
    with suppress(SharkError):
        table = read(content * repeats, reader=reader)
        assert resolve_columns(table, Spec(k=1)).features.height == table.frame.height > 0
