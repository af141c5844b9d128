"""What no language can be given."""

import polars as pl
import pytest

from shark_engine.errors import InputError
from shark_engine.exports import export_all, export_one
from shark_engine.exports.translation.describing import describe_source
from shark_engine.tables import from_frame
from shark_engine.transform.recipe import Recipe
from tests.exports.cases import rule

SOURCE = describe_source(from_frame(pl.DataFrame({"ts": ["Jan 2"], "n": [1]})), Recipe())


@pytest.mark.parametrize("language", ["sql", "spl", "kql", "sigma", "dsl"])
@pytest.mark.parametrize(
    ("column", "test", "cause"),
    [
        ("events", {"gt": 1}, "no such column"),
        ("ts", {"regex": "x"}, "no operator"),
        ("ts", {"gt": "2024-01-02"}, "ISO 8601"),
        ("n", {"contains": "4"}, "holds numbers"),
    ],
)
def test_it_is_refused_by_name_and_the_other_rules_are_exported(language, column, test, cause):
    refused = rule({column: test}, key="c-refused")
    with pytest.raises(InputError, match=cause) as caught:
        export_one(refused, language, SOURCE)
    assert (caught.value.code, caught.value.column) == ("rule_not_exportable", column)
    text = export_all([refused, rule({"n": 4711})], language, SOURCE)
    assert cause in text and "4711" in text
