"""Fits the columns that are added to a table's own: templates, addresses in text, and parts of times."""

from dataclasses import replace

from shark_engine.problem import without_repeats
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.cellwise import pooled_by
from shark_engine.transform.known_templates import KnownTemplates, extend_templates
from shark_engine.transform.recipe import Recipe, address_column, source_of, text_of
from shark_engine.transform.requests import requested_derived
from shark_engine.transform.settled import MAX_DERIVED, Settled
from shark_engine.transform.templates import Templates, fit_templates
from shark_engine.transform.time_parts import PARTS, TimePart


def add_named_templates(
    table: Table, spec: Spec, inherited: Recipe, settled: Settled | None
) -> tuple[Table, dict[str, Templates]]:
    """Return the table with the templates that the spec or a parent's filter names, and those templates."""
    tested = [name for name in inherited.events.columns if name in inherited.templates]
    asked = requested_derived(spec, table.frame.columns, ["template"])
    return _add_templates(table, [*asked, *tested], inherited, settled)


def add_further_templates(
    table: Table, texts: list[str], inherited: Recipe, settled: Settled | None
) -> tuple[Table, dict[str, Templates]]:
    """Return the table with the templates of the `texts` and any that its series has, and those templates."""
    names = [f"{text}.template" for text in texts]
    if settled:
        names += settled.templates
    return _add_templates(table, _yet_to_derive(table, names), inherited, settled)


def _add_templates(
    table: Table, names: list[str], inherited: Recipe, settled: Settled | None
) -> tuple[Table, dict[str, Templates]]:
    """Return the table with these columns of templates, and the templates of each. `settled` learns them.

    A child job keeps its parent's templates. In a series it does so only if groups or filters may need them.
    """
    fitted = {}
    columns = []
    for name in dict.fromkeys(names):
        text = text_of(table, source_of(name))
        parent_needs_them = inherited.rollup is not None or name in inherited.events.columns
        if name in inherited.templates and (settled is None or parent_needs_them):
            templates = inherited.templates[name].model_copy(update={"widened": []})
            column = templates.apply(text)
        elif settled and (name in settled.templates or len(settled.templates) < MAX_DERIVED):
            known, templates, column = extend_templates(settled.templates.get(name, KnownTemplates()), text)
            settled.templates = settled.templates | {name: known}
        else:
            templates, column = fit_templates(text)
        fitted[name] = templates
        columns.append(column.alias(name))
    return replace(table, frame=table.frame.hstack(columns)), fitted


def _yet_to_derive(table: Table, names: list[str]) -> list[str]:
    """Return those of these derived columns that the table lacks, and has the source of."""
    return [
        name for name in dict.fromkeys(names) if name not in table.frame and source_of(name) in table.frame
    ]


def add_named_addresses(table: Table, spec: Spec, inherited: Recipe) -> tuple[Table, list[str]]:
    """Return the table with the addresses that the spec or a parent's filter names, and their names."""
    tested = [name for name in inherited.events.columns if name in inherited.addresses]
    asked = requested_derived(spec, table.frame.columns, ["ip"])
    names = list(dict.fromkeys([*asked, *tested]))
    columns = [address_column(table, name) for name in names]
    return replace(table, frame=table.frame.hstack(columns)), names


def add_found_addresses(table: Table, texts: list[str], settled: Settled | None) -> tuple[Table, list[str]]:
    """Return the table with the addresses of the `texts` that hold any and of its series, and their names."""
    known = settled.addresses if settled else []
    columns = []
    for name in _yet_to_derive(table, [*(f"{text}.ip" for text in texts), *known]):
        column = address_column(table, name)
        if column.count() or name in known:
            columns.append(column)
    return replace(table, frame=table.frame.hstack(columns)), [column.name for column in columns]


def add_time_parts(table: Table, spec: Spec, inherited: Recipe) -> tuple[Table, dict[str, TimePart]]:
    """Return the table with the parts of times that the spec or a parent's filter names, and those parts.

    A child job counts ages from its parent's latest time, since its filters may test them.
    """
    tested = [name for name in inherited.events.columns if name in inherited.time_parts]
    asked = requested_derived(spec, table.frame.columns, PARTS)
    parts = {}
    columns = []
    assumed = []
    for name in pooled_by(dict.fromkeys([*asked, *tested]), lambda name: [table.frame[source_of(name)]]):
        part, assumptions = TimePart.fit(name, table.frame, table.options)
        parts[name] = inherited.time_parts.get(name, part)
        columns.append(parts[name].apply(table.frame, table.options))
        assumed += assumptions
    warnings = table.warnings + without_repeats(assumed, table.warnings)
    return replace(table, frame=table.frame.hstack(columns), warnings=warnings), parts
