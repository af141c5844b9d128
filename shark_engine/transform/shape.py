"""From a table and a spec to the rows that are clustered: filter, find the roles, and roll up."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from shark_engine.columns.actors import actor_columns, event_cells, event_times, time_columns
from shark_engine.columns.kinds import TEMPLATE, TIMESTAMP, classify
from shark_engine.columns.roles import Roles, check_columns, check_names, resolve_columns, text_columns
from shark_engine.errors import InputError
from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.result import Column
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.columns import type_columns
from shark_engine.tables.typing.native import as_text
from shark_engine.tables.typing.settling import settle_times
from shark_engine.tables.typing.times import Times, read_times
from shark_engine.transform import derived
from shark_engine.transform.conditions import check_condition
from shark_engine.transform.filters import Filter, in_source_rows, only
from shark_engine.transform.grouping import window_seconds
from shark_engine.transform.parent import Membership
from shark_engine.transform.recipe import Recipe, Rows, source_of, text_of
from shark_engine.transform.requests import asked_for, derived_among, named_columns
from shark_engine.transform.templates import Templates, fit_templates
from shark_engine.transform.time_parts import PARTS, TimePart


@dataclass(frozen=True, eq=False)
class Shaped:
    recipe: Recipe
    rows: Rows
    roles: Roles  # of the chosen rows, but with the warnings of every step
    actors: list[str]  # the columns of `rows.frame` that say who and what
    ids: pl.Series | None  # for each of `rows.frame`
    source: Table  # with the options by which its times were read
    source_ids: pl.Series | None
    times: pl.Series | None  # for each source row


@dataclass(frozen=True, eq=False)
class Parent:
    """The job of which a child clusters one cluster again."""

    recipe: Recipe
    rows: Membership  # of the table's rows
    groups: Membership | None = None  # of the groups that stand in for the table's own


def is_grouped(spec: Spec) -> bool:
    return bool(spec.group_by) or spec.window is not None


def check_shape(table: Table, spec: Spec, parent: Parent | None = None) -> None:
    """Refuse a spec that does not fit the table. Safe on a preview, where later rows may settle a doubt."""
    _check_names(table, spec)
    if is_grouped(spec) or spec.time_column or spec.where is not None or spec.exclude is not None:
        try:
            shape(table, spec, parent=parent)
        except InputError as error:
            if not table.sampled or (table.columns_final and error.code in ("invalid_condition", "no_time")):
                raise


def shape_preview(table: Table, spec: Spec, parent: Parent | None = None) -> Shaped:
    """As `shape`; but rows that meet a filter may lie beyond a sample, which is then taken whole."""
    try:
        return shape(table, spec, parent=parent)
    except InputError as error:
        if not table.sampled or error.code != "no_rows_match":
            raise
    table = replace(table, warnings=[*table.warnings, in_transforms.filter_not_previewed()])
    return shape(table, spec.model_copy(update={"where": None, "exclude": None}), parent=parent)


def shape(
    table: Table, spec: Spec, groups: pl.DataFrame | None = None, parent: Parent | None = None
) -> Shaped:
    """`groups` stand in for the table's own, where it is only a sample of the events."""
    events = shape_events(table, spec, parent)
    return _shape_groups(events, spec, groups, parent) if is_grouped(spec) else events


def event_filters(columns: Collection[str], spec: Spec) -> tuple[Filter, Filter]:
    """What the spec tests of the source rows, and of their groups."""
    whole = Filter(where=spec.where, exclude=spec.exclude)
    return (
        whole.split(set(columns) - set(derived.OWN), spec.group_by) if is_grouped(spec) else (whole, Filter())
    )


def shape_events(table: Table, spec: Spec, parent: Parent | None = None) -> Shaped:
    """The whole recipe, but the rows and roles before any roll-up."""
    _check_names(table, spec)
    table = table if parent else settle_times(table)  # a child reads times as its parent did
    inherited = parent.recipe if parent else Recipe()
    tested = [name for name in inherited.events.columns if name in inherited.templates]
    asked = asked_for(spec, table.frame.columns, ["template"])
    table, templates = _with_templates(table, [*asked, *tested], inherited)
    table, time_parts = _with_time_parts(table, spec, inherited)
    frame, grouped = table.frame, is_grouped(spec)
    if grouped:
        check_names(frame.columns, {"group_by": spec.group_by})
    early, late = event_filters(frame.columns, spec)
    early = early.after(inherited.events)
    table = _with_date_order(table, early.columns)
    kept, warnings = _kept_events(table, early, parent)
    events = table if kept is None else _retyped(replace(table, frame=frame.filter(kept)), spec)
    roles = _source_roles(events, spec, templates, time_parts)
    roles = replace(roles, warnings=in_source_rows(roles.warnings, kept))
    texts = [f"{name}.template" for name, kind in roles.kinds.items() if kind.use == "text"]
    table, more = _with_templates(table, [name for name in texts if name not in frame], inherited)
    if more:
        frame, templates = table.frame, templates | more
        events = replace(events, frame=events.frame.hstack(only(frame[list(more)], kept)))
        roles.kinds.update(dict.fromkeys(more, TEMPLATE))
    actors = actor_columns(events.frame, roles.kinds)
    ids = None if roles.id_column is None else as_text(frame[roles.id_column], table.format)
    time = time_columns(
        events.frame,
        roles.kinds,
        spec.time_column if spec.time_column in frame.columns else None,
        table.options,
    )
    table = replace(table, warnings=events.warnings + warnings)
    if len(time) > 1 and not parent:  # a date such as "Dec 31" is a time only beside its time of day
        joined = settle_times(replace(table, frame=event_cells(frame, time).to_frame()))
        table = replace(joined, frame=table.frame)
    table, times = _with_times(table, time, spec)
    recipe = Recipe(templates=templates, time_parts=time_parts, events=early, time=time, groups=late)
    if grouped:
        recipe.rollup, recipe.uses = derived.plan_rollup(
            events.frame, roles, spec, time, actors, table.options.time_zone
        )
        if parent and parent.rows.keeps_groups and inherited.rollup:
            recipe.rollup.zone = inherited.rollup.zone
            recipe.rollup.keeps_empty = inherited.rollup.keeps_empty
        read = [*recipe.rollup.keys, *(name for name in recipe.uses if name not in table.meanings)]
        recipe.verbatim = [name for name in read if frame[name].dtype == pl.String]
        check_names([*frame.columns, *recipe.rollup.sources], named_columns(spec))
        if (
            parent
            and parent.rows.keeps_groups
            and recipe.rollup.sources.keys() >= {*inherited.groups.columns}
        ):
            recipe.groups = late.after(inherited.groups)
    else:
        roles = replace(roles, warnings=table.warnings + roles.warnings)
    return Shaped(recipe, Rows(frame, kept, events), roles, actors, ids, table, ids, times)


def _kept_events(table: Table, early: Filter, parent: Parent | None) -> tuple[Flags | None, list[Problem]]:
    """Return the source rows on which roles are found, and a warning of those that the filter leaves out."""
    if parent and parent.rows.keeps_groups:  # the parent's events give the groups the parent's columns
        used = parent.rows.used
        return None if used.all() else used, []
    kept, warnings = early.apply(table.frame, table.options, "rows", parent.rows.inside if parent else None)
    _require_some(kept, "rows")
    return kept, warnings


def _shape_groups(events: Shaped, spec: Spec, groups: pl.DataFrame | None, parent: Parent | None) -> Shaped:
    recipe, roles, table = events.recipe, events.roles, events.source
    assert recipe.rollup
    rollup, sources, uses = recipe.rollup, recipe.rollup.sources, recipe.uses
    kinds = derived.derived_kinds(rollup, roles)
    if groups is not None:
        inside = parent.groups.inside if parent and parent.groups else None
        rows = recipe.of_groups(groups, table.options, table.warnings, inside)
    elif parent and parent.rows.keeps_groups:
        rows = recipe.regrouped(table, parent.rows, events.times)
    else:
        rows = recipe.grouped(table, events.rows.chosen, events.times)
    _require_some(rows.chosen, "groups")
    warnings = list(rows.table.warnings)
    if rows.table.frame.height == 1 and not table.sampled:
        detail = "The rows make only 1 group. Group them by other columns, or use a shorter `window`."
        raise InputError("too_few_rows", detail)
    found = resolve_columns(rows.table, derived.group_spec(spec, sources, kinds), kinds)
    columns = found.columns + [_source(one, uses) for one in roles.columns if one.name not in sources]
    warnings += [one for one in roles.warnings if one not in warnings + found.warnings] + found.warnings
    if spec.id_column is not None and spec.id_column in sources:
        ids = as_text(rows.frame[spec.id_column], rows.table.format)
    else:
        ids = recipe.ids(rows.frame)
    return Shaped(
        recipe,
        rows,
        replace(found, columns=columns, warnings=warnings),
        [*rollup.keys, *(f"{name}.top" for name in events.actors if name in rollup.levels)],
        ids,
        table,
        events.ids,
        events.times if groups is None else None,
    )


def _check_names(table: Table, spec: Spec) -> None:
    for field in ("where", "exclude"):
        if getattr(spec, field) is not None:
            check_condition(getattr(spec, field), field)
    if spec.window is not None:
        window_seconds(spec.window)
    known = [*table.frame.columns, *asked_for(spec, table.frame.columns, ["template", *PARTS])]
    check_columns(replace(table, sampled=True, records=True), spec)  # only for conflicts
    if table.columns_final:
        check_names(known, {"group_by": spec.group_by, "time_column": list(filter(None, [spec.time_column]))})
        if not is_grouped(spec):
            check_names(known, named_columns(spec))
        elif table.sampled:  # otherwise they are checked against the roll-up itself
            named = named_columns(spec)
            of_groups = [
                one for names in named.values() for one in names if derived.may_be_derived(one, known)
            ]
            check_names([*known, *of_groups], named)


def _with_time_parts(table: Table, spec: Spec, inherited: Recipe) -> tuple[Table, dict[str, TimePart]]:
    """A child job counts ages from its parent's latest time, since its filters may test them."""
    tested = [name for name in inherited.events.columns if name in inherited.time_parts]
    parts = {}
    warnings = list(table.warnings)
    for name in dict.fromkeys([*asked_for(spec, table.frame.columns, PARTS), *tested]):
        parts[name], assumed = TimePart.fit(name, table.frame, table.options)
        parts[name] = inherited.time_parts.get(name, parts[name])
        warnings += [one for one in assumed if one not in warnings]
    frame = table.frame.hstack([part.apply(table.frame, table.options) for part in parts.values()])
    return replace(table, frame=frame, warnings=warnings), parts


def _source_roles(events: Table, spec: Spec, templates: Collection[str], parts: dict[str, TimePart]) -> Roles:
    """A part of a time is a feature only if `features` or `numeric` names it, and wraps around in both."""
    sent = [name for name in events.frame.columns if name not in parts]
    requested = derived_among([*(spec.features or ()), *spec.numeric], sent, PARTS)
    kinds = dict.fromkeys(templates, TEMPLATE)
    kinds |= {name: part.kind(is_feature=name in requested) for name, part in parts.items()}
    own = derived.source_spec(spec, events.frame.columns) if is_grouped(spec) else spec
    own = own.model_copy(update={"numeric": [name for name in own.numeric if name not in parts]})
    return resolve_columns(events, own, kinds, required=not is_grouped(spec))


def _with_templates(table: Table, names: list[str], inherited: Recipe) -> tuple[Table, dict[str, Templates]]:
    """A child job keeps its parent's templates, since its groups and filters may be made of them."""
    fitted = {}
    for name in dict.fromkeys(names):
        text = text_of(table, source_of(name))
        known = inherited.templates.get(name)
        fitted[name] = fit_templates(text) if known is None else (known, known.apply(text))
    frame = table.frame.hstack([column.alias(name) for name, (_, column) in fitted.items()])
    return replace(table, frame=frame), {name: templates for name, (templates, _) in fitted.items()}


def _require_some(kept: Flags | None, what: str) -> None:
    if kept is not None and not kept.any():
        detail = (
            f"`where` and `exclude` leave none of the {len(kept):,} {what}. "
            "Check the values: text is compared with its letter case, and times are written as in RFC 3339."
        )
        raise InputError("no_rows_match", detail)


def _retyped(table: Table, spec: Spec) -> Table:
    """A column that mixed numbers and text may hold only numbers once it is filtered."""
    typed = type_columns(table, text_columns(spec))
    return replace(
        typed, warnings=[one for at, one in enumerate(typed.warnings) if one not in typed.warnings[:at]]
    )


def _with_date_order(table: Table, tested: list[str]) -> Table:
    """A condition reads each cell by itself, so the order of day and month is settled on the whole column."""
    for name in tested:
        cells = table.frame.get_column(name, default=pl.Series()).drop_nulls()
        is_text = cells.dtype == pl.String and len(cells) > 0 and table.options.day_first is None
        if is_text and classify(cells.head(1000), first=False, unnamed=False) == TIMESTAMP:
            table = _read_as(table, read_times(table.frame[name], table.options))
    return table


def _read_as(table: Table, times: Times) -> Table:
    options = table.options.model_copy(update={"day_first": times.day_first})
    warnings = table.warnings + [one for one in times.warnings if one not in table.warnings]
    return replace(table, options=options, warnings=warnings)


def _with_times(table: Table, time: list[str], spec: Spec) -> tuple[Table, pl.Series | None]:
    times = event_times(table.frame, time, table.options) if time else None
    if times and times.values.count():
        return _read_as(table, times), times.values
    if spec.time_column is not None and time:
        first = str(table.frame[spec.time_column].drop_nulls().first())[:60]
        detail = f"`time_column` names {spec.time_column!r}, which holds no time. It starts with {first!r}."
        raise InputError("no_time", detail, column=spec.time_column)
    if spec.window is not None:
        detail = "`window` needs the events' time, and no column looks like one. Name it in `time_column`."
        raise InputError("no_time", detail)
    return table, None


def _source(column: Column, rolled_up: Collection[str]) -> Column:
    reason = "It is rolled up." if column.name in rolled_up else column.reason
    return column.model_copy(update={"role": "ignored", "reason": reason})
