from typing import Literal, get_args, get_origin, get_type_hints

import pytest
import sqlalchemy as sa

from shark_store import rows, schema

KINDS = {
    "datasets": rows.DatasetRow,
    "jobs": rows.JobRow,
    "batches": rows.BatchRow,
    "units": rows.UnitRow,
    "outbox": rows.Message,
}
#: PostgreSQL's text cannot hold every name.
TEXT_AS_JSON = {"datasets.file_name", "jobs.file_name"}


@pytest.mark.parametrize("name", KINDS)
def test_a_row_has_the_columns_of_its_table_with_their_types(name):
    hints, columns = get_type_hints(KINDS[name]), schema.metadata.tables[name].columns
    assert set(hints) == set(columns.keys())
    for column in columns:
        hint = hints[column.name]
        assert (type(None) in get_args(hint)) == column.nullable, column
        hint = get_args(hint)[0] if column.nullable else hint
        kind = str if get_origin(hint) is Literal else get_origin(hint) or hint
        if str(column) in TEXT_AS_JSON:
            assert kind is str and isinstance(column.type, sa.JSON), column
        elif isinstance(column.type, sa.JSON):
            assert kind in (dict, list), column
        else:
            assert kind is column.type.python_type, column
