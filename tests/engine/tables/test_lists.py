import io
import json

import polars as pl
import pytest

from shark_engine.columns.matching import match_columns
from shark_engine.columns.roles import resolve_columns
from shark_engine.spec import Spec
from shark_engine.tables import cache, gather

TAGS = [["a", "b"], ["c", "d", "e"], [], None]
FRAME = pl.DataFrame({"x": [1.5, 2.5, 4.0, 8.0], "tags": TAGS})
ZEEK = "#fields\tx\ttags\n#types\tdouble\tset[string]\n1.5\ta,b\n2.5\tc,d,e\n4\t(empty)\n8\t-\n"
BARE, QUOTED = ["[a, b]", "[c, d, e]", "[]", None], ["['a', 'b']", "['c', 'd', 'e']", "[]", None]


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "objects": (FRAME.write_ndjson(), BARE),
    "arrays": (json.dumps([FRAME.columns, *FRAME.rows()]), BARE),
    "zeek": (ZEEK, BARE),
    "parquet": (parquet(FRAME), QUOTED),
}


@pytest.mark.parametrize("name", FILES)
def test_a_list_stays_a_list_and_is_ignored(read, tmp_path, name):
    paths = tmp_path / "frame", tmp_path / "about"
    cache.save_table(read(FILES[name][0]), *paths)
    table = cache.load_table(*paths)
    assert table.frame["tags"].to_list() == TAGS
    column = resolve_columns(table, Spec()).columns[1]
    assert (column.kind, column.role, column.missing) == ("list", "ignored", 1)


@pytest.mark.parametrize("name", FILES)
def test_a_list_that_is_asked_for_is_spelt_as_models_store_it(read, name):
    content, levels = FILES[name]
    assert read(content, keep_text=["tags"]).frame["tags"].to_list() == levels
    assert resolve_columns(read(content), Spec(features=["tags"])).features["tags"].to_list() == levels
    assert match_columns(read(content), {"tags": "category"})[0]["tags"].to_list() == levels


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([None, [1, None, True]], [None, ["1", None, "true"]]),
        ([["a", None], None, "b"], ["[a, ]", None, "b"]),
        ([["a"], [{"k": [1]}]], ["[a]", "[{k: [1]}]"]),
    ],
)
def test_only_a_column_of_flat_arrays_is_a_list(read, monkeypatch, batch, cells, expected):
    monkeypatch.setattr(gather, "BATCH_ROWS", batch)
    assert read(json.dumps([{"a": cell} for cell in cells])).frame["a"].to_list() == expected


def test_a_list_can_be_a_missing_value(read):
    assert read(ZEEK, missing_values=["[]"]).frame["tags"].to_list() == [*TAGS[:2], None, None]
