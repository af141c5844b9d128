"""Refuses a spec whose columns contradict each other or are not in the table."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from shark_engine.errors import suggestion
from shark_engine.messages import in_columns
from shark_engine.spec import Spec
from shark_engine.tables import Table

#: The pairs of fields that may both name one column.
_COMPATIBLE_FIELDS = (
    {"features", "categorical"},
    {"features", "numeric"},
    {"features", "text"},
    {"features", "vector"},
    {"id_column", "text"},
    {"label_column", "categorical"},
    {"label_column", "ignore"},
    {"id_column", "ignore"},
)


def check_columns(table: Table, spec: Spec) -> None:
    """Refuse overrides that contradict each other or name no column. The table may be a preview."""
    check_conflicts(spec)
    if table.columns_final:
        check_names(table.frame.columns, _columns_by_field(spec))


def check_conflicts(spec: Spec) -> None:
    """Refuse overrides that no table could satisfy."""
    fields = _columns_by_field(spec)
    for first, second in combinations(fields, 2):
        shared = set(fields[first]) & set(fields[second])
        if shared and {first, second} not in _COMPATIBLE_FIELDS:
            raise in_columns.column_in_two_fields(column=min(shared), first_field=first, second_field=second)
    if spec.features == []:
        raise in_columns.features_field_empty()


def check_names(columns: Sequence[str], fields: Mapping[str, Sequence[str]]) -> None:
    """Refuse the first name in any of the `fields` that is not one of the `columns`."""
    known = set(columns)
    for field, names in fields.items():
        for name in names:
            if name not in known:
                raise in_columns.field_names_no_column(
                    field=field,
                    column=name,
                    hint=suggestion(name[:100], columns),
                    first_columns=list(columns[: in_columns.LISTED_COLUMNS + 1]),
                )


def _columns_by_field(spec: Spec) -> dict[str, list[str]]:
    return {
        "id_column": [] if spec.id_column is None else [spec.id_column],
        "label_column": [] if spec.label_column is None else [spec.label_column],
        "features": spec.features or [],
        "ignore": spec.ignore,
        "categorical": spec.categorical,
        "numeric": spec.numeric,
        "text": spec.text,
        "vector": spec.vector,
    }
