"""The kind of each column of a table, from the spec, its own cells and the columns beside it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.conversion import convert, lists_as_text, present, require_numbers
from shark_engine.columns.event_codes import kinds_in_a_log
from shark_engine.columns.kinds import Kind, Use, classify
from shark_engine.columns.numbers import are_port_pair, are_random_ports
from shark_engine.columns.vectors import are_all_equal, require_vectors, vector_kind, why_left_out
from shark_engine.problem import Problem
from shark_engine.spec import Spec
from shark_engine.tables import Table, embedded
from shark_engine.tables.typing.cellwise import contains, pooled, pooled_by
from shark_engine.tables.typing.meanings import without_markers
from shark_engine.tables.typing.name_words import names_an_id

#: Names of a source port and a destination port that are too short to be trusted one by one.
_SHORT_PORT_NAMES = (("sp", "dp"), ("srcp", "dstp"), ("sprt", "dprt"))
_HOLDS_FIELDS = rf"^\s*(\[\s*)?\{{|{embedded.OPENING}"  # any JSON object, or whatever else is expanded


class ColumnProfile(NamedTuple):
    values: pl.Series  # converted, if the spec or the file says to what
    kind: Kind
    missing: int
    vector_warnings: Sequence[Problem] = ()  # which matter only if it is to be a feature

    @property
    def is_uniform(self) -> bool:
        """Whether it cannot tell any two rows apart."""
        return self.kind.name in ("constant", "empty")

    def kind_of_values(self) -> Kind:
        """Return its kind, or if it is constant, the kind of its one value."""
        if self.kind.name != "constant":
            return self.kind
        if self.values.dtype == pl.List:
            return kinds.VECTOR
        return classify(present(self.values).head(3), first=False, unnamed=False)


def pooled_profiles(profiles: Mapping[str, ColumnProfile]) -> Iterator[tuple[str, ColumnProfile]]:
    """Yield each name and profile, as `pooled` does columns."""
    return pooled_by(profiles.items(), lambda named: [named[1].values])


def profile_columns(
    table: Table, spec: Spec, declared: Mapping[str, Kind], warnings: list[Problem]
) -> dict[str, ColumnProfile]:
    """Return each column's profile by its name, and add to `warnings`."""
    forced: dict[str, Use] = dict.fromkeys([*table.categories, *spec.categorical], "category")
    forced |= dict.fromkeys(spec.numeric, "number")
    forced |= dict.fromkeys(spec.text, "text")
    forced |= dict.fromkeys(spec.vector, "vector")
    names = table.frame.columns
    first_is_unnamed = names[0] == "column_1" and "column_2" not in names and len(names) > 1
    profiles = {}
    for index, column in enumerate(pooled(table.frame)):
        use = forced.get(column.name)
        profile = _vector_profile(column, use, table, spec)
        if profile is None:
            values = _scalar_values(column, use, table, spec, warnings)
            profile = _scalar_profile(values, use, spec, first=index == 0, unnamed=first_is_unnamed)
        profiles[column.name] = profile
    for name, kind in {**_kinds_from_context(table, profiles), **declared}.items():
        if name not in forced and not profiles[name].is_uniform:
            profiles[name] = profiles[name]._replace(kind=kind)
    return profiles


def _vector_profile(column: pl.Series, use: Use | None, table: Table, spec: Spec) -> ColumnProfile | None:
    """Return the profile of a column of vectors, or None for any other column."""
    kind = None
    if use == "vector":
        require_vectors(column)
        kind = kinds.VECTOR._replace(reason="Named in `vector`.")
    elif use is None and column.name not in (spec.id_column, spec.label_column):
        kind = vector_kind(column)
    if kind is None:
        return None
    if not kind.use:
        return ColumnProfile(column, kind, column.null_count(), [why_left_out(column, kind)])
    values, warnings = convert(column, "vector", table.options)
    if not values.count():
        kind = kinds.EMPTY
    elif are_all_equal(values):
        kind = kinds.CONSTANT
    return ColumnProfile(values, kind, values.null_count(), warnings)


def _scalar_values(
    column: pl.Series, use: Use | None, table: Table, spec: Spec, warnings: list[Problem]
) -> pl.Series:
    """Return the cells converted for their `use`, or else with null for each marker of a missing value."""
    column = lists_as_text(column, table)
    is_named_text = column.dtype == pl.String and (
        names_an_id(column.name) or column.name == spec.label_column
    )
    if use is None and not is_named_text:
        return without_markers(column)
    values, unreadable = convert(column, use or "category", table.options)
    warnings += unreadable
    if use == "number":
        require_numbers(column, values)
    return values


def _scalar_profile(
    values: pl.Series, use: Use | None, spec: Spec, *, first: bool, unnamed: bool
) -> ColumnProfile:
    known = present(values)
    missing = len(values) - len(known)
    if known.is_empty():
        return ColumnProfile(values, kinds.EMPTY, missing)
    # Missing cells that count as zero are a second value, unless the one value is zero too.
    if _is_constant(known) and not (missing and spec.missing == "zero" and known[0]):
        kind = kinds.CONSTANT
        if missing:
            advice = " Set `missing` to zero to tell them apart." if known[0] else ""
            kind = kind._replace(reason=f"It has one value, and missing cells.{advice}")
    elif use == "number":
        kind = kinds.NUMBER._replace(reason="Named in `numeric`.")
    elif use == "text":
        kind = kinds.TEXT._replace(reason="Taken as text.")
    elif use:
        kind = kinds.CATEGORY._replace(reason="Declared to be a category.")
    else:
        kind = classify(known, first=first, unnamed=unnamed)
    return ColumnProfile(values, kind, missing)


def _is_constant(values: pl.Series) -> bool:
    if values.dtype.is_temporal():
        values = values.to_physical()  # a time may lie beyond Python's years
    return bool(values[0] == values[-1] and values.min() == values.max())


def _kinds_from_context(table: Table, profiles: Mapping[str, ColumnProfile]) -> dict[str, Kind]:
    """Return the kinds that only the reader or the other columns show."""
    shown = kinds_in_a_log({name: (profile.values, profile.kind) for name, profile in profiles.items()})
    shown |= dict.fromkeys(table.derived, kinds.SOURCE_FILE)
    shown |= dict.fromkeys(table.counters, kinds.ROW_NUMBER)
    parents = _names_with_fields(profiles)
    has_port = any(profile.kind == kinds.PORT for profile in profiles.values())
    for name, profile in pooled_profiles(profiles):
        values = profile.values
        if name in parents and values.dtype == pl.String:
            if contains(values, _HOLDS_FIELDS).sum() > values.count() / 2:
                shown[name] = kinds.NESTED
        elif has_port and profile.kind == kinds.NUMBER and are_random_ports(present(values)):
            shown[name] = kinds.EPHEMERAL_PORT
    return shown | _ports_with_short_names(profiles)


def _names_with_fields(names: Collection[str]) -> set[str]:
    """Return the names that begin another, as `user` does `user.name`."""
    ordered = sorted(names)
    parents = set()
    for name in ordered:
        place = bisect_left(ordered, f"{name}.")
        if place < len(ordered) and ordered[place].startswith(f"{name}."):
            parents.add(name)
    return parents


def _ports_with_short_names(profiles: Mapping[str, ColumnProfile]) -> dict[str, Kind]:
    by_lower_case = {name.lower(): name for name in profiles}
    ports = {}
    for source_name, destination_name in _SHORT_PORT_NAMES:
        source = by_lower_case.get(source_name)
        destination = by_lower_case.get(destination_name)
        if source is None or destination is None:
            continue
        if are_port_pair(present(profiles[source].values), present(profiles[destination].values)):
            ports[source] = kinds.SOURCE_PORT
            ports[destination] = kinds.PORT
    return ports
