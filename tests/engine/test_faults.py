"""Files that are easily misread, from their bytes to their clusters."""

import gzip
import math

import polars as pl
import pytest

from shark_engine import InputError
from shark_engine.columns.roles import resolve_columns
from shark_engine.features.encoder import FitOptions
from shark_engine.features.encoding import encode, fit_encoding
from shark_engine.job.run import cluster as run_job
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, from_frame, read_table


@pytest.fixture
def cluster(tmp_path):
    def run(content, missing_values=None, **fields):
        path = tmp_path / "in"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return run_job(read_table(path, ReadOptions(missing_values=missing_values)), Spec(k=2, **fields))

    return run


def notice(outcome, code):
    [found] = [notice for notice in outcome.result.warnings if notice.code == code]
    return found


@pytest.mark.parametrize("gap", ["Infinity", "NaN", "-", "?", "N/A", ""])
def test_a_gap_leaves_a_column_numeric(cluster, gap):
    content = f"x,y\n5,1\n7,9\n{gap},4\n"
    outcome = cluster(content)
    assert (outcome.result.columns[0].kind, notice(outcome, "cells_imputed").count) == ("number", 1)
    with pytest.raises(InputError, match=r"Row 2 .* 'x'"):
        cluster(content, missing="error")


def test_one_typo_among_500_numbers(cluster):
    outcome = cluster("x\n" + "".join(f"{i * 37 % 1009}\n" for i in range(500)) + "12O\n")
    assert outcome.result.columns[0].kind == "number"
    assert "'12O'" in notice(outcome, "unreadable_cells").message


def test_a_header_repeated_in_mid_file(cluster):
    outcome = cluster("x,y\n1,2\n8,9\n" * 3)
    assert (outcome.result.rows, notice(outcome, "repeated_header").count) == (6, 2)


def test_headers_that_differ_only_by_padding(cluster):
    outcome = cluster(" len,len ,len\n1,2,3\n7,8,9\n")
    assert [column.name for column in outcome.result.columns] == ["len", "len_2", "len_3"]
    assert notice(outcome, "renamed_columns").count == 3


@pytest.mark.parametrize(("markers", "missing"), [([-1], [1, 1]), ({"window": [-1]}, [1, 0])])
def test_a_number_that_means_none(cluster, markers, missing):
    outcome = cluster("window,y\n-1,5\n512,-1\n1024,3\n", markers)
    assert [column.missing for column in outcome.result.columns] == missing


def test_absent_keys_read_as_zero(cluster):
    outcome = cluster('{"a":1}\n' * 3000 + '{"b":2}', missing="zero")
    assert [found.center for found in outcome.result.clusters] == [{"a": 1, "b": 0}, {"a": 0, "b": 2}]


def test_ids_reach_the_labels_as_sent(cluster):
    ids = ["9007199254740993", "007", "=SUM(A1)", "<b>x</b>"]
    assert cluster("id,x\n" + "".join(f"{id},{len(id)}\n" for id in ids)).labels["id"].to_list() == ids


def test_neighbouring_ports_are_no_closer_than_others():
    ports = resolve_columns(from_frame(pl.DataFrame({"dst_port": [443, 445, 22]})), Spec(k=2)).features
    https, smb, ssh = encode(
        fit_encoding(ports, dict.fromkeys(ports.columns, "category"), FitOptions("range", True, "impute")),
        ports,
    )[0, :, :3].T
    assert [math.dist(https, smb), math.dist(https, ssh)] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("content", "detail"),
    [
        ("", "empty"),
        ("x,y\n", "header but no rows"),
        ("x,y\n1,2\n3,4\n5,6,7\n8,9\n", "Line 4 has 3"),
        (gzip.compress(b"x,y\n" + b"1,2\n3,4\n" * 99)[:-12], "cut short|truncated"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        ("x,y\n1,2\n", "only 1 row"),
        ("src_ip,src_port\n10.0.0.1,50001\n10.0.0.2,50002\n", "No column is usable"),
    ],
    ids=["empty", "header", "ragged", "gzip", "pdf", "one row", "no feature"],
)
def test_an_unusable_file_names_the_cause(cluster, content, detail):
    with pytest.raises(InputError, match=detail):
        cluster(content)
