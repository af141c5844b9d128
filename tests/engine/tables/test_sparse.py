import json
import zipfile

import polars as pl
import pytest

from shark_engine.columns.conversion import convert
from shark_engine.results.layout import write_one_shard
from shark_engine.results.rows import KeptRows
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import preview, read_table
from shark_engine.tables.cache import load_table, save_table
from shark_engine.tables.gaps import shared_gaps, shares_gaps
from shark_engine.transform.shape import check_shape

ROWS, KEYS = 9000, 1000
VALUES = [1, 2.5, " red", True, ["x", "y"]]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sparse") / "records.jsonl"
    path.write_text("\n".join(json.dumps({"a": i % 13, f"k{i % KEYS}": VALUES[i % 5]}) for i in range(ROWS)))
    return path


@pytest.fixture(scope="module")
def table(path):
    return read_table(path)


def test_a_preview_of_very_many_cells_has_fewer_rows_and_refuses_no_later_key(tmp_path):
    (path := tmp_path / "wide").write_text(
        json.dumps([{"a": i % 13, f"k{i % 4000}": 1} for i in range(5000)])
    )
    part = preview(path)
    assert (part.frame.shape, part.sampled, part.estimated_rows) == ((1048, 1049), True, 5000)
    check_shape(part, Spec(features=["a", "k3999"]))


@pytest.mark.slow
def test_shared_gaps_are_not_stored(table, tmp_path):
    assert not save_table(table, tmp_path / "frame", tmp_path / "about")
    assert not list(tmp_path.iterdir())


def test_other_gaps_are_stored_compressed(tmp_path):
    (path := tmp_path / "few").write_text(json.dumps([{f"k{i % 50}": "red"} for i in range(2000)]))
    table, paths = read_table(path), (tmp_path / "frame", tmp_path / "about")
    assert save_table(table, *paths) and paths[0].stat().st_size < 2000 * 50
    assert load_table(*paths).frame.equals(table.frame)


@pytest.mark.slow
def test_the_kept_rows_of_sparse_records_are_small_and_the_same(table, tmp_path):
    write_one_shard(KeptRows(table.frame.lazy()), tmp_path).save(tmp_path)
    assert (tmp_path / "table.parquet").stat().st_size < ROWS * KEYS / 10
    kept = StoredJob(tmp_path.joinpath).sample().table
    assert kept.collect_schema() == table.frame.schema
    assert kept.select(pl.nth(range(6))).collect().equals(table.frame[:, :6])


@pytest.mark.slow
def test_a_category_keeps_its_gaps_shared(table):
    levels, _ = convert(table.frame["k2"], "category", table.options)
    assert shares_gaps(levels)
    assert levels.equals(convert(table.frame["k2"].rechunk(), "category", table.options)[0], check_names=True)


@pytest.mark.slow
def test_several_files_keep_their_gaps_shared(path, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.write(path, "first.jsonl")
        archive.writestr("second.jsonl", '{"a": 1, "k0": 2}')
    assert shared_gaps(read_table(tmp_path / "both.zip").frame) > 0.99 * ROWS * KEYS
