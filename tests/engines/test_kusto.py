import polars as pl
import pytest

from tests.engines.kusto import parse_kql


@pytest.mark.slow
def test_the_parser_decodes_text_and_tells_bad_syntax_from_bad_meaning():
    schema = pl.Schema({"it's\n": pl.String, "port": pl.Int64})
    queries = [
        r"""events | where ['it\'s\n'] in ("a\"\\🦈", @'c:\d' 'e') and port > 1 // 'comment'""",
        "events | where port == 'open",
        "events | where host == 1",
        "events | where port > 'a'",
    ]
    good, unclosed, unknown, mistyped = parse_kql("events", schema, queries)
    assert good == ([], [], ['a"\\🦈', "c:\\de"], ["events", "it's\n", "port"])
    assert unclosed.syntax
    assert not unknown.syntax and "'host'" in unknown.semantic[0]
    assert not mistyped.syntax and "'>'" in mistyped.semantic[0]
