"""The checks of a spec against a table that need none of its rows."""

from shark_engine.columns.checks import check_conflicts, check_names
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.transform.conditions import check_condition
from shark_engine.transform.derived import SUFFIXES, may_be_derived
from shark_engine.transform.requests import is_grouped, named_columns, requested_derived
from shark_engine.transform.window_lengths import window_seconds


def check_spec(table: Table, spec: Spec) -> None:
    """Refuse a bad condition or window, roles that conflict, and names that are no column."""
    if spec.where is not None:
        check_condition(spec.where, "where")
    if spec.exclude is not None:
        check_condition(spec.exclude, "exclude")
    if spec.window is not None:
        window_seconds(spec.window)
    check_conflicts(spec)
    if not table.columns_final:
        return
    known = [*table.frame.columns, *requested_derived(spec, table.frame.columns, SUFFIXES)]
    time_column = [spec.time_column] if spec.time_column else []
    check_names(known, {"group_by": spec.group_by, "time_column": time_column})
    named = named_columns(spec)
    if not is_grouped(spec):
        check_names(known, named)
    elif table.sampled:  # otherwise they are checked against the roll-up itself
        sources = set(known)
        of_groups = []
        for names in named.values():
            of_groups += [name for name in names if may_be_derived(name, sources)]
        check_names([*known, *of_groups], named)
