"""The readers' errors are data, and compression is neither missed nor imagined."""

import pytest
from backports import zstd

from shark_engine.errors import InputError

ZEEK = "#separator \\x09\n#fields\ta\tb\n"


@pytest.mark.parametrize(
    ("content", "options", "code", "line"),
    [
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', {}, "invalid_json", 3),
        (ZEEK + "1\t2\n3\n", {}, "ragged_row", 4),
        ("#separator \\x09\n1\t2\n", {}, "invalid_log", 2),
        ("\nnot an event\n", {"format": "cef"}, "invalid_log", 2),
        (b"a,b\n1,2\n\xe9,3\n", {"encoding": "ascii"}, "invalid_encoding", 3),
    ],
)
def test_an_error_that_names_a_line_is_worded_from_that_fact(read, content, options, code, line):
    with pytest.raises(InputError) as caught:
        read(content, **options)
    problem = caught.value.problem
    assert (problem.code, problem.line) == (code, line)
    assert f"line {line + 100}" in problem.with_facts(line=line + 100).message.lower()


def test_a_later_zstd_frame_that_is_cut_short_or_damaged_is_refused(read):
    first = zstd.compress(b"a,b\n1,2\n")
    second = zstd.compress(b"3,4\n")
    endings = [second[:length] for length in range(1, len(second))]
    for ending in [*endings, b"junk" + second[4:]]:
        with pytest.raises(InputError) as caught:
            read(first + ending)
        assert caught.value.code == "corrupt_archive"


def test_a_skippable_zstd_frame_is_passed_over(read):
    skippable = b"\x50\x2a\x4d\x18" + (4).to_bytes(4, "little") + b"note"
    assert read(skippable + zstd.compress(b"a,b\n1,2\n") + skippable).frame.rows() == [(1, 2)]


@pytest.mark.parametrize("name", ["x^2", "x\x01", "x\u0680"])
@pytest.mark.parametrize("rows", [5, 200])
@pytest.mark.parametrize("header", [True, False])
def test_delimited_text_that_begins_like_zlib_is_read_as_text(read, small_head, name, rows, header):
    frame = read(f"{name},0\n" + "a,1\n" * rows, header=header, format="csv").frame
    if header:
        assert frame.columns == [name, "0"]
        assert frame.rows() == [("a", 1)] * rows
    else:
        assert frame.rows() == [(name, 0)] + [("a", 1)] * rows


def test_a_later_table_that_begins_like_zlib_is_read_as_text(read):
    table = read("y,x^2\n1,1\n2,4\n\nx^2,y\n9,3\n16,4\n")
    assert table.frame.rows() == [(1, 1), (2, 4), (3, 9), (4, 16)]


def test_a_large_log_that_begins_like_zlib_is_read_as_text(read, small_head):
    lines = ["x^2 was too large"] * 100
    assert read("\n".join(lines), format="lines").frame["message"].to_list() == lines
