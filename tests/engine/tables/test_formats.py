import gzip
import io
import json
import os
import tempfile
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from backports import zstd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shark_engine.errors import SharkError
from shark_engine.job.run import cluster
from shark_engine.spec import Limits, Spec
from shark_engine.tables import preview, read_table
from shark_engine.tables.binary import xlsx_parts
from shark_engine.tables.io import source

seeded = settings(
    derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2020, 1, 1)})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


def npy(array):
    return written(lambda file: np.save(file, array))


def arff(frame):
    kinds = (f"@attribute '{c.name}' {'string' if c.dtype == pl.String else 'numeric'}" for c in frame)
    return "\n".join(
        ["@relation r", *kinds, "@data", *(",".join(map(repr, r)) for r in frame.rows())]
    ).encode()


def records(frame):
    return np.rec.fromarrays([column.to_list() for column in frame], names=frame.columns)


FORMATS = {
    "csv": lambda frame: frame.write_csv().encode(),
    "jsonl": lambda frame: frame.write_ndjson().encode(),
    "parquet": lambda frame: written(frame.write_parquet),
    "npy": lambda frame: npy(records(frame)),
    "xlsx": lambda frame: workbook(data=[frame.columns, *frame.rows()]),
    "arff": arff,
}
WRAPPERS = {
    "plain": bytes,
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "zstd": zstd.compress,
    "zip": lambda data: zipped({"d/": "", "d/data": data, "__MACOSX/d/._data": "x"}),
}
PACKED = ["gzip", "zstd", "zip"]
SMALL = pl.DataFrame({"size": [1.5, 2.25, 4.0], "count": [1, 7, 3], "word": ["a", "b c", "a"]})


@pytest.fixture(autouse=True)
def nothing_left_behind(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert not list(scratch.iterdir())


def refusal(read, *args, **options):
    with pytest.raises(SharkError) as caught:
        read(*args, **options)
    return caught.value


def ordinary_ways(frame):
    text = frame.write_csv()
    yield from (wrap(write(frame)) for write in FORMATS.values() for wrap in WRAPPERS.values())
    yield from (text.replace(",", mark) for mark in "\t ")
    yield from (text.replace("\n", end) for end in ("\r\n", "\r", "\n\n"))
    yield from (f"é{text}".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252"))
    yield text.replace(",", ";").replace(".", ",")
    yield frame.write_csv(include_header=False)
    yield "Flowers\n\n" + text
    yield frame.write_json()
    yield json.dumps(frame.rows())
    yield json.dumps([{"flower": row} for row in frame.to_dicts()])
    yield from (npy(frame.to_numpy(order=order)) for order in ("c", "fortran"))
    yield workbook(data=frame.rows())
    yield workbook(empty=[], data=[["Flowers"], [], frame.columns, *frame.rows()[:9], [], *frame.rows()[9:]])


@pytest.mark.slow
@pytest.mark.parametrize("real", [False, True])
def test_every_ordinary_way_of_saving_gives_the_same_labels(read, real):
    values = (np.random.default_rng(0).normal(4, 0.6, (60, 4)) + np.arange(60)[:, None] % 3).round(1)
    if real:
        if not (folder := os.environ.get("SHARK_TEST_DATA")):
            pytest.skip("SHARK_TEST_DATA is not set")
        values = pl.read_csv(Path(folder, "general/iris.csv")).select(pl.col(pl.Float64)).to_numpy()
    frame = pl.DataFrame(values, schema=["sepal_l", "sepal_w", "petal_l", "petal_w"], orient="row")
    found = [list(cluster(read(content), Spec(k=3)).labels["cluster"]) for content in ordinary_ways(frame)]
    assert len(set(found[0])) == 3
    assert all(labels == found[0] for labels in found)


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
@seeded
@given(
    st.lists(
        st.tuples(
            st.integers(-(10**9), 10**9).map(lambda n: float(f"{n}e-12")),
            st.integers(-(10**14), 10**14),
            st.text("abé ,;%{\t\"'\n", max_size=6).map(lambda middle: f"w{middle}w"),
        ),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from(list(WRAPPERS)),
)
def test_a_table_reads_back(read, small_head, name, rows, wrapper):
    table = read(WRAPPERS[wrapper](FORMATS[name](pl.DataFrame(rows, SMALL.columns, orient="row"))))
    assert (table.format, table.frame.columns, table.frame.rows()) == (name, SMALL.columns, rows)
    assert (table.sampled, table.estimated_rows) == (False, len(rows))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FORMATS, *PACKED])
@settings(seeded, max_examples=100)
@given(st.data(), st.sampled_from([read_table, preview]))
def test_a_damaged_file_gives_a_table_or_our_error(read, name, data, reader):
    content = bytearray(FORMATS[name](SMALL) if name in FORMATS else WRAPPERS[name](FORMATS["csv"](SMALL)))
    if data.draw(st.integers(0, 3)):
        for at in data.draw(st.lists(st.integers(0, len(content) - 1), min_size=1, max_size=3)):
            content[at] = data.draw(st.integers(0, 255))
    else:
        content[data.draw(st.integers(2, 12) | st.integers(0, len(content))) :] = data.draw(st.binary())
    with suppress(SharkError):
        assert read(bytes(content), reader=reader).frame.height > 0


@pytest.mark.parametrize("reader", [read_table, preview])
@pytest.mark.parametrize("name", PACKED)
def test_archives_that_are_cut_short_or_expand_too_far(read, name, reader):
    packed = WRAPPERS[name](b"1,2\n" * 500_000)
    error = refusal(read, packed, Limits(max_file_bytes=100_000), reader=reader)
    assert (error.code, "limit is 100,000" in error.detail) == ("file_too_large", True)
    error = refusal(read, packed[:-5], reader=reader)
    assert (error.code, "truncated" in error.detail) == ("corrupt_archive", True)


@pytest.mark.parametrize("name", ["gzip", "zstd"])
def test_joined_archives_are_read_to_the_end(read, name):
    assert read(WRAPPERS[name](b"a,b\n1,2\n") + WRAPPERS[name](b"3,4\n")).frame.rows() == [(1, 2), (3, 4)]


@pytest.mark.parametrize("wrapper", ["plain", "gzip"])
@pytest.mark.parametrize("name", FORMATS)
def test_a_preview_reads_the_start_and_estimates_the_rest(read, monkeypatch, name, wrapper):
    for module in ("io.source", "binary.parquet", "binary.npy"):
        monkeypatch.setattr(f"shark_engine.tables.{module}.HEAD_BYTES", 4096)
    monkeypatch.setattr(source, "_SAMPLE_BYTES", 8192)
    monkeypatch.setattr(source, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(xlsx_parts, "_SAMPLE_BYTES", 20_000)
    rows = 4000 if name == "xlsx" else 40_000
    frame = pl.DataFrame(np.random.default_rng(0).random((rows, 2)), ["a", "b"], orient="row")
    table = read(WRAPPERS[wrapper](FORMATS[name](frame)), reader=preview)
    assert table.sampled and table.frame.height < rows / 10
    assert table.estimated_rows == pytest.approx(rows, rel=0.25)


@pytest.mark.parametrize("name", ["parquet", "xlsx"])
def test_declared_sizes_are_held_to_the_limits(read, name):
    content = FORMATS[name](pl.DataFrame({"a": [1.5] * 5000, "b": 2.5}))
    assert refusal(read, content, Limits(max_file_bytes=len(content) + 1)).code == "file_too_large"
    assert refusal(read, content, Limits(max_columns=1)).code == "too_many_columns"


def test_a_far_cell_does_not_become_a_huge_grid(read):
    content = workbook(data=[[1], *[[]] * 500_000, [None] * 16_000 + [1]])
    assert {refusal(read, content, reader=r).code for r in (read_table, preview)} == {"file_too_large"}


def test_float32_stays_float32(read):
    frame = pl.DataFrame({"a": [1.5, 2.5]}, {"a": pl.Float32})
    for content in (written(frame.write_parquet), npy(np.array([1.5, 2.5], ">f4"))):
        assert read(content).frame.dtypes == [pl.Float32]


def test_pickles_and_cubes_are_refused(read):
    assert "pickled" in refusal(read, npy(np.array([{}, 1]))).detail
    assert "(2, 2, 2)" in refusal(read, npy(np.ones((2, 2, 2)))).detail


def test_a_sheet_is_chosen_by_name(read):
    content = workbook(one=[["a"], [1]], two=[["id", "b"], ["007", True]])
    assert [warning.code for warning in read(content).warnings] == ["sheet_guessed"]
    assert read(content, sheet="two", header=True).frame.rows() == [("007", True)]
    assert "'one', 'two'" in refusal(read, content, sheet="three").detail


def test_arff_with_nominal_attributes_and_sparse_rows(read):
    head = "% note\n@RELATION r\n@attribute 'a b' REAL\n@attribute grade {3, 1, 'x,y'}\n@data\n"
    table = read(head + "1.5, 1 % note\n?,'x,y'\n{0 2}\n{1 'x,y'}\n{}\n")
    assert table.frame.rows() == [(1.5, "1"), (None, "x,y"), (2, "3"), (0, "x,y"), (0, "3")]
    assert (table.frame.columns, table.categories) == (["a b", "grade"], ["grade"])
    for row in ("1", "{2 1}", "{0 1,", "1,'x"):
        assert "Line 6" in refusal(read, head + row).detail
