import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import polars as pl
import pytest

from shark_engine.errors import InputError, LimitError, SharkError
from shark_engine.spec import Limits
from shark_engine.tables import preview, read_table
from shark_engine.tables.io import archives, source

HOURS = {"00.csv": b"n,proto\n1,tcp\n2,udp\n", "01.csv": b"proto,n\ntcp,3.5\n"}
ROWS = [(1, "tcp", "00.csv"), (2, "udp", "00.csv"), (3.5, "tcp", "01.csv")]


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("latest")
        link.type, link.linkname = tarfile.SYMTYPE, "00.csv"
        archive.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: gzip.compress(tarred(files), mtime=0),
    "tar.bz2": lambda files: bz2.compress(tarred(files)),
    "tar.xz": lambda files: lzma.compress(tarred(files), preset=0),
    "zip of bz2": lambda files: zipped({name: bz2.compress(data) for name, data in files.items()}),
}
packers = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@packers
def test_an_archive_is_one_table(read, pack):
    table = read(pack(HOURS))
    assert (table.frame.rows(), table.derived) == (ROWS, ["source_file"])
    links = [] if pack in (zipped, PACKERS["zip of bz2"]) else ["'latest'."]
    assert [notice.message.split(": ")[-1] for notice in table.warnings] == links


@packers
def test_bookkeeping_is_named_and_other_underscores_are_read(read, pack):
    kept = ["_b.csv", "_day=1/_metadata.csv", "_started_jobs.csv", ".history"]
    skipped = ["_SUCCESS", "t/_delta_log/0.json", "t/_delta_log/1.json", ".a.csv.crc", "_committed_81"]
    table = read(pack(dict.fromkeys(kept + skipped, b"a\n1\n")))
    assert table.frame["source_file"].to_list() == kept
    [notice] = table.warnings
    assert notice.message.endswith("'_SUCCESS', '_committed_81', 't/_delta_log', '.a.csv.crc'.")


def test_a_link_in_a_zip_is_no_file(read):
    with zipfile.ZipFile(out := io.BytesIO(zipped(HOURS)), "a") as archive:
        link = zipfile.ZipInfo("latest")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "00.csv")
    table = read(out.getvalue())
    assert (table.frame.rows(), table.warnings[0].code) == (ROWS, "skipped_files")


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_joined_streams_are_read_to_the_end(read, compress):
    content = compress(b"a,b\n1,2\n") + compress(b"3,4\n")
    assert read(content).frame.rows() == [(1, 2), (3, 4)]
    with pytest.raises(InputError, match="truncated"):
        read(content[:-5])


def test_columns_are_typed_as_in_the_joined_file(read, small_head):
    head = "code,day,size\n"
    parts = ["7,01/02/2024,1\n" * 40, "007,13/02/2024,2.5\n", "x1,02/02/2024,-\n"]
    table = read(zipped({str(index): head + part for index, part in enumerate(parts)}))
    assert table.frame.drop("source_file").equals(read(head + "".join(parts)).frame)


def test_formats_and_columns_may_differ(read):
    pl.DataFrame({"n": [5], "proto": ["gre"]}).write_parquet(parquet := io.BytesIO())
    files = {"a": HOURS["00.csv"], "b": b"3,udp\n4,udp\n", "c": b"", "d": parquet.getvalue()}
    table = read(tarred(files | {"e": b'{"n": 6, "ttl": 64}\n{"n": 7, "ttl": 64}\n'}))
    assert table.frame["n"].to_list() == [1, 2, 3, 4, 5, 6, 7]
    assert table.frame["ttl"].to_list() == [None] * 5 + [64, 64]
    codes = {"skipped_files", "no_header", "empty_files", "columns_differ"}
    assert {notice.code for notice in table.warnings} == codes


def test_a_column_called_source_file_is_kept(read):
    table = read(zipped(dict.fromkeys("ab", "n,source_file\n1,x\n")))
    assert (table.frame.rows(), table.derived) == ([(1, "x", "a"), (1, "x", "b")], ["source_file_2"])


@packers
def test_an_error_names_the_file_and_its_line(read, pack):
    with pytest.raises(InputError, match=r"In file '02\.csv': Line 3 "):
        read(pack(HOURS | {"02.csv": b"n,proto\n1,tcp\n2,udp,9\n3,tcp\n"}))


@packers
@pytest.mark.parametrize("reader", [read_table, preview])
def test_the_size_limit_applies_to_the_total(read, pack, reader):
    content = pack(dict.fromkeys("abc", b"a,b\n" + b"1,2\n" * 10_000))
    with pytest.raises(LimitError, match="limit is 100,000"):
        read(content, Limits(max_file_bytes=100_000), reader=reader)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_too_many_files_or_none(read, monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_FILES", 3)
    with pytest.raises(LimitError, match="more than 3 files"):
        read(pack(dict.fromkeys("abcde", b"a\n1\n")))
    with pytest.raises(InputError, match="holds no file"):
        read(pack({}))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_name_is_never_a_path(read, tmp_path, pack):
    names = [str(tmp_path / "absolute"), f"../{tmp_path.name}/relative"]
    assert read(pack(dict.fromkeys(names, b"a\n1\n"))).frame["source_file"].to_list() == names
    assert len(list(tmp_path.iterdir())) == 1


def test_a_preview_reads_the_first_files(read, monkeypatch):
    monkeypatch.setattr(source, "_SAMPLE_FILES", 2)
    table = read(zipped(dict.fromkeys("abcdef", HOURS["00.csv"])), reader=preview)
    assert (table.frame.height, table.estimated_rows, table.columns_final) == (4, 12, False)


DAMAGE_CODES = (
    "corrupt_archive",
    "too_many_files",
    "file_too_large",
    "unsupported_format",
    "no_rows",
    "empty_file",
    "ragged_row",
)


@pytest.mark.slow
@packers
def test_damage_is_refused_or_harmless(read, pack):
    rng, content = random.Random(0), pack(HOURS)
    for _ in range(60):
        damaged = bytearray(content[: rng.choice([None, rng.randrange(len(content))])] or b" ")
        damaged[rng.randrange(min(len(damaged), 2048))] = rng.randrange(256)
        try:
            table = read(bytes(damaged))
        except SharkError as error:
            assert error.code in DAMAGE_CODES
            continue
        if not archives.is_packed(io.BytesIO(damaged)):
            continue  # a few letters without their signature are text
        assert table.frame.height == len(ROWS) or table.warnings
        if pack is not tarred:  # which alone has no checksum of its content
            assert table.frame.select("n", "proto").rows() == [row[:2] for row in ROWS]


def test_a_zip_whose_directory_hides_a_file_is_refused(read):
    damaged = bytearray(zipped(HOURS))
    damaged[damaged.index(b"PK\x01\x02") + 32] = 200  # the length of the first file's comment
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read(bytes(damaged))
