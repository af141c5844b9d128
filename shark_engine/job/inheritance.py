"""The options that a child job takes from its parent, unless it gives its own."""

from collections.abc import Collection, Mapping
from typing import Any

from shark_engine.columns.roles import SECOND_LABEL
from shark_engine.messages import in_jobs
from shark_engine.result import Result
from shark_engine.spec import Spec
from shark_engine.tables.options import SETTLED
from shark_engine.transform.derived import may_be_derived

Fields = dict[str, Any]

_SEARCH = (
    "k",
    "k_min",
    "k_max",
    "algorithm",
    "params",
    "compare",
    "protocol",
    "seed",
    "restarts",
    "max_iter",
)
#: The parent's filters have already chosen the cluster's rows, and the child's apply on top of them.
_FILTERS = ("where", "exclude")
INHERITED = tuple(name for name in Spec.model_fields if name not in (*_SEARCH, *_FILTERS))
#: The reader options that still mean something once a table has been read.
CELL_OPTIONS = ("missing_values", "day_first", "time_zone", *SETTLED)

_SINGLE_ROLES = ("id_column", "label_column")
_NOT_FEATURES = (*_SINGLE_ROLES, "ignore")
_KINDS = ("categorical", "numeric", "text", "vector")
_ROLES = ("features", *_KINDS, *_NOT_FEATURES)


def child_spec(parent: Spec, result: Result, given: Fields, sources: Collection[str]) -> Fields:
    """Return the fields that were `given`, and the parent's others. `sources` are the columns it kept."""
    inherited = parent.model_dump(include=set(INHERITED)) | _detected_roles(parent, result)
    if given.get("group_by") == []:
        inherited["window"] = None
    fields = inherited | given
    gone = _gone(inherited, result, sources, grouped=bool(fields["group_by"] or fields["window"]))
    for field in _ROLES:
        rivals = [other for other in _ROLES if _conflict(field, other)]
        reassigned = _all_names(given, rivals)
        names = [name for name in _names(inherited, field) if name not in gone | reassigned]
        if field in _SINGLE_ROLES:
            inherited[field] = names[0] if names else None
        else:
            inherited[field] = names
    inherited["features"] = inherited["features"] or None
    return inherited | given


def child_read_options(parent: Mapping[str, Any], given: Fields) -> Fields:
    """Return the parent's reader options with those `given`, which must not ask for the file itself."""
    for name, value in given.items():
        if name not in CELL_OPTIONS and value != parent.get(name):
            raise in_jobs.reader_option_of_child(option=name, allowed=list(CELL_OPTIONS))
    return {**parent, **given}


def _detected_roles(parent: Spec, result: Result) -> Fields:
    """One cluster's rows may not show which columns are ids and labels, so the parent's findings stand."""
    by_role = {column.role: column.name for column in result.columns}
    if result.events is not None:  # groups are named by their keys
        by_role.pop("id", None)
    second_labels = [column.name for column in result.columns if column.reason == SECOND_LABEL]
    return {
        "id_column": parent.id_column or by_role.get("id"),
        "label_column": parent.label_column or by_role.get("label"),
        "ignore": [*parent.ignore, *second_labels],
    }


def _gone(inherited: Fields, result: Result, sources: Collection[str], *, grouped: bool) -> set[str]:
    """Return the parent's columns that the child lacks: those of groups, or those that it did not keep."""
    absent = {name for name in _all_names(inherited, _ROLES) if name not in sources}
    if result.events is not None:
        return set() if grouped else {name for name in absent if may_be_derived(name, sources)}
    return {name for name in absent if name.rpartition(".")[0] not in sources}


def _names(fields: Fields, field: str) -> list[str]:
    value = fields.get(field) or []
    return [value] if isinstance(value, str) else list(value)


def _all_names(fields: Fields, among: Collection[str]) -> set[str]:
    return {name for field in among for name in _names(fields, field)}


def _conflict(field: str, other: str) -> bool:
    """Return whether a column that is named in one of these fields cannot be named in the other."""
    pair = {field, other}
    is_kind_of_feature = "features" in pair and not pair.isdisjoint(_KINDS)
    return field != other and not is_kind_of_feature
