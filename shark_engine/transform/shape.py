"""From a table and a spec to the rows that are clustered: filter, find the roles, and roll up."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from shark_engine.columns.actors import actor_columns, time_columns
from shark_engine.columns.checks import check_names
from shark_engine.columns.kinds import IP_ADDRESS, TEMPLATE, Kind
from shark_engine.columns.readings import Readings
from shark_engine.columns.roles import Roles, resolve_columns, text_columns
from shark_engine.errors import InputError
from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem, without_repeats
from shark_engine.result import Column
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.columns import type_columns
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.time_options import settle_times
from shark_engine.transform import derived
from shark_engine.transform.added_columns import (
    add_found_addresses,
    add_further_templates,
    add_named_addresses,
    add_named_templates,
    add_time_parts,
)
from shark_engine.transform.event_time import read_event_times, settle_date_order, settle_split_time
from shark_engine.transform.filters import Filter, in_source_rows, keep_rows
from shark_engine.transform.parent import Membership
from shark_engine.transform.recipe import Recipe, ShapedRows
from shark_engine.transform.requests import derived_among, is_grouped, named_columns, requested_derived
from shark_engine.transform.settled import MAX_DERIVED, Settled
from shark_engine.transform.spec_checks import check_spec
from shark_engine.transform.time_parts import PARTS, TimePart


@dataclass(frozen=True, eq=False)
class Shaped:
    """The rows to cluster, and how they were made from the source table."""

    recipe: Recipe
    rows: ShapedRows
    roles: Roles  # of the chosen rows, but with the warnings of every step
    actors: list[str]  # the columns of `rows.frame` that say who and what
    ids: pl.Series | None  # for each of `rows.frame`
    source: Table  # with the options by which its times were read
    source_ids: pl.Series | None
    times: pl.Series | None  # for each source row
    settled: Settled | None  # in a series: with what this table adds


@dataclass(frozen=True, eq=False)
class Parent:
    """The job of which a child clusters one cluster again."""

    recipe: Recipe
    rows: Membership  # of the table's rows
    groups: Membership | None = None  # of the groups that stand in for the table's own


def check_shape(table: Table, spec: Spec, parent: Parent | None = None, *, in_series: bool = False) -> None:
    """Refuse a spec that does not fit the table. In a preview, later rows may still settle a doubt.

    A series may have other templates than the table alone, and so other rows and groups.
    """
    check_spec(table, spec)
    if not is_checked_on_rows(spec):
        return
    try:
        shape(table, spec, parent=parent)
    except InputError as error:
        is_certain = table.columns_final and error.code in ("invalid_condition", "no_time")
        may_differ = in_series and requested_derived(spec, table.frame.columns, ["template"])
        if is_certain or not (table.sampled or may_differ):
            raise


def is_checked_on_rows(spec: Spec) -> bool:
    """Return whether `check_shape` has to shape the table, which takes a while."""
    has_filter = spec.where is not None or spec.exclude is not None
    return is_grouped(spec) or bool(spec.time_column) or has_filter


def shape_preview(table: Table, spec: Spec, parent: Parent | None = None) -> Shaped:
    """Return what `shape` does, but without the filter if no row of a sample passes it, as later ones may."""
    try:
        return shape(table, spec, parent=parent)
    except InputError as error:
        if not table.sampled or error.code != "no_rows_match":
            raise
    table = replace(table, warnings=[*table.warnings, in_transforms.filter_not_previewed()])
    return shape(table, spec.model_copy(update={"where": None, "exclude": None}), parent=parent)


def shape(
    table: Table,
    spec: Spec,
    groups: pl.DataFrame | None = None,
    parent: Parent | None = None,
    settled: Settled | None = None,
) -> Shaped:
    """Return the rows to cluster. `groups` stand in for the table's own, if it is a sample of the events.

    `settled` is how the job's series reads its columns, if it has a series.
    """
    events = shape_events(table, spec, parent, settled)
    return _shape_groups(events, spec, groups, parent) if is_grouped(spec) else events


def event_filters(columns: Collection[str], spec: Spec) -> tuple[Filter, Filter]:
    """Return what the spec tests of the source rows, and what it tests of their groups."""
    whole = Filter(where=spec.where, exclude=spec.exclude)
    if not is_grouped(spec):
        return whole, Filter()
    return whole.split(set(columns) - set(derived.GROUP_COLUMNS), spec.group_by)


def shape_events(
    table: Table, spec: Spec, parent: Parent | None = None, settled: Settled | None = None
) -> Shaped:
    """Return the whole recipe, but the rows and roles as they are before any roll-up."""
    check_spec(table, spec)
    if parent is None:  # a child reads times as its parent did
        table = settle_times(table)
    inherited = parent.recipe if parent else Recipe()
    settled = settled.model_copy() if settled else None
    table, templates = add_named_templates(table, spec, inherited, settled)
    table, addresses = add_named_addresses(table, spec, inherited)
    table, time_parts = add_time_parts(table, spec, inherited)
    check_names(table.frame.columns, {"group_by": spec.group_by})

    event_filter, group_filter = event_filters(table.frame.columns, spec)
    event_filter = event_filter.after(inherited.events)
    table = settle_date_order(table, event_filter.columns)
    kept, filter_warnings = _kept_events(table, event_filter, parent)
    events = _filtered(table, kept, spec)
    of_text = dict.fromkeys(templates, TEMPLATE) | dict.fromkeys(addresses, IP_ADDRESS)
    roles = _source_roles(events, spec, of_text, time_parts, settled.columns if settled else None)
    roles = replace(roles, warnings=in_source_rows(roles.warnings, kept))

    # Every column of text has templates and may have addresses, which only the roles could show.
    texts = [name for name, kind in roles.kinds.items() if kind.use == "text" and name not in addresses]
    table, further = add_further_templates(table, texts, inherited, settled)
    table, found = add_found_addresses(table, texts, settled)
    if settled:
        settled.columns = roles.readings
        settled.addresses = list(dict.fromkeys([*settled.addresses, *addresses, *found]))[:MAX_DERIVED]
    if further or found:
        events = replace(events, frame=events.frame.hstack(keep_rows(table.frame[[*further, *found]], kept)))
    roles.kinds.update(dict.fromkeys(further, TEMPLATE))
    # The addresses that were found come last, so that they displace no other actor.
    actors = [*actor_columns(events.frame, roles.kinds), *found]
    roles.kinds.update(dict.fromkeys(found, IP_ADDRESS))
    ids = None if roles.id_column is None else as_text(table.frame[roles.id_column], table.format)

    named_time = spec.time_column if spec.time_column in table.frame.columns else None
    time = time_columns(events.frame, roles.kinds, named_time, table.options)
    table = replace(table, warnings=events.warnings + filter_warnings)
    if len(time) > 1 and parent is None:
        table = settle_split_time(table, time)
    table, times = read_event_times(table, time, spec)

    recipe = Recipe(
        templates=templates | further,
        addresses=addresses + found,
        time_parts=time_parts,
        events=event_filter,
        time=time,
        groups=group_filter,
    )
    shaped = Shaped(
        recipe, ShapedRows(table.frame, kept, events), roles, actors, ids, table, ids, times, settled
    )
    if is_grouped(spec):
        _add_rollup(shaped, spec, parent)
        return shaped
    return replace(shaped, roles=replace(roles, warnings=table.warnings + roles.warnings))


def _kept_events(
    table: Table, event_filter: Filter, parent: Parent | None
) -> tuple[Flags | None, list[Problem]]:
    """Return the source rows on which roles are found, and a warning of those that the filter leaves out."""
    if parent and parent.rows.keeps_groups:  # the parent's events give the groups the parent's columns
        used = parent.rows.used
        return None if used.all() else used, []
    inside = parent.rows.inside if parent else None
    kept, warnings = event_filter.apply(table.frame, table.options, "rows", inside)
    _require_any(kept, "rows")
    return kept, warnings


def _filtered(table: Table, kept: Flags | None, spec: Spec) -> Table:
    """Return the `kept` rows, typed again: a column that mixed numbers and text may now hold only numbers."""
    if kept is None:
        return table
    typed = type_columns(replace(table, frame=table.frame.filter(kept)), text_columns(spec))
    return replace(typed, warnings=without_repeats(typed.warnings))


def _source_roles(
    events: Table, spec: Spec, of_text: dict[str, Kind], parts: dict[str, TimePart], known: Readings | None
) -> Roles:
    """Return the roles of the events' columns.

    A part of a time is a feature only if `features` or `numeric` names it, and wraps around in both.
    """
    sent = [name for name in events.frame.columns if name not in parts]
    requested = derived_among([*(spec.features or ()), *spec.numeric], sent, PARTS)
    kinds = of_text | {name: part.kind(is_feature=name in requested) for name, part in parts.items()}
    if is_grouped(spec):
        spec = derived.source_spec(spec, set(events.frame.columns))
    spec = spec.model_copy(update={"numeric": [name for name in spec.numeric if name not in parts]})
    return resolve_columns(events, spec, kinds, required=not is_grouped(spec), known=known)


def _add_rollup(events: Shaped, spec: Spec, parent: Parent | None) -> None:
    """Complete the events' recipe with how they are rolled up."""
    recipe = events.recipe
    table = events.source
    rollup, recipe.uses = derived.plan_rollup(
        events.rows.table.frame, events.roles, spec, recipe.time, events.actors, table.options.time_zone
    )
    recipe.rollup = rollup
    read_as_sent = [*rollup.keys, *(name for name in recipe.uses if name not in table.meanings)]
    recipe.verbatim = [name for name in read_as_sent if table.frame[name].dtype == pl.String]
    check_names([*table.frame.columns, *rollup.sources], named_columns(spec))
    if parent is None or not parent.rows.keeps_groups:
        return
    inherited = parent.recipe
    if inherited.rollup:
        rollup.zone = inherited.rollup.zone
        rollup.keeps_empty = inherited.rollup.keeps_empty
    if set(inherited.groups.columns).issubset(rollup.sources):
        recipe.groups = recipe.groups.after(inherited.groups)


def _shape_groups(events: Shaped, spec: Spec, groups: pl.DataFrame | None, parent: Parent | None) -> Shaped:
    recipe = events.recipe
    rollup = recipe.rollup
    assert rollup
    rows = _group_rows(events, groups, parent)
    _require_any(rows.chosen, "groups")
    if rows.table.frame.height == 1 and not events.source.sampled:
        raise in_transforms.single_group()
    roles = _group_roles(events, rows.table, spec)
    if spec.id_column is not None and spec.id_column in rollup.sources:
        ids = as_text(rows.frame[spec.id_column], rows.table.format)
    else:
        ids = recipe.ids(rows.frame)
    return Shaped(
        recipe=recipe,
        rows=rows,
        roles=roles,
        actors=[*rollup.keys, *(f"{name}.top" for name in events.actors if name in rollup.levels)],
        ids=ids,
        source=events.source,
        source_ids=events.ids,
        times=events.times if groups is None else None,
        settled=events.settled,
    )


def _group_rows(events: Shaped, groups: pl.DataFrame | None, parent: Parent | None) -> ShapedRows:
    """Return the `groups` that are given, or else the parent's, or else the events' own."""
    table = events.source
    if groups is not None:
        inside = parent.groups.inside if parent and parent.groups else None
        return events.recipe.of_groups(groups, table.options, table.warnings, inside)
    if parent and parent.rows.keeps_groups:
        return events.recipe.regrouped(table, parent.rows, events.times)
    return events.recipe.grouped(table, events.rows.chosen, events.times)


def _group_roles(events: Shaped, groups: Table, spec: Spec) -> Roles:
    """Return the roles of the groups' columns, followed by the source columns, with every step's warnings."""
    rollup = events.recipe.rollup
    assert rollup
    sources = rollup.sources
    kinds = derived.derived_kinds(rollup, events.roles)
    roles = resolve_columns(groups, derived.group_spec(spec, sources, kinds), kinds)
    source_columns = [
        _as_source(column, events.recipe.uses)
        for column in events.roles.columns
        if column.name not in sources
    ]
    given = groups.warnings + roles.warnings
    source_warnings = without_repeats(events.roles.warnings, given)
    return replace(
        roles,
        columns=roles.columns + source_columns,
        warnings=groups.warnings + source_warnings + roles.warnings,
    )


def _as_source(column: Column, rolled_up: Collection[str]) -> Column:
    reason = "It is rolled up." if column.name in rolled_up else column.reason
    return column.model_copy(update={"role": "ignored", "reason": reason})


def _require_any(kept: Flags | None, unit: str) -> None:
    if kept is not None and not kept.any():
        raise in_transforms.filter_leaves_nothing(total=len(kept), unit=unit)
