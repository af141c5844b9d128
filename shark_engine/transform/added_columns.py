"""Fits the columns that are added to a table's own: the templates of text, and the parts of times."""

from dataclasses import replace

from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.transform.recipe import Recipe, source_of, text_of
from shark_engine.transform.requests import requested_derived
from shark_engine.transform.templates import Templates, fit_templates
from shark_engine.transform.time_parts import PARTS, TimePart


def add_named_templates(table: Table, spec: Spec, inherited: Recipe) -> tuple[Table, dict[str, Templates]]:
    """Return the table with the templates that the spec or a parent's filter names, and those templates."""
    tested = [name for name in inherited.events.columns if name in inherited.templates]
    asked = requested_derived(spec, table.frame.columns, ["template"])
    return add_templates(table, [*asked, *tested], inherited)


def add_templates(table: Table, names: list[str], inherited: Recipe) -> tuple[Table, dict[str, Templates]]:
    """Return the table with these columns of templates, and the templates of each.

    A child job keeps its parent's templates, since its groups and filters may be made of them.
    """
    fitted = {}
    columns = []
    for name in dict.fromkeys(names):
        text = text_of(table, source_of(name))
        if name in inherited.templates:
            templates = inherited.templates[name]
            column = templates.apply(text)
        else:
            templates, column = fit_templates(text)
        fitted[name] = templates
        columns.append(column.alias(name))
    return replace(table, frame=table.frame.hstack(columns)), fitted


def add_time_parts(table: Table, spec: Spec, inherited: Recipe) -> tuple[Table, dict[str, TimePart]]:
    """Return the table with the parts of times that the spec or a parent's filter names, and those parts.

    A child job counts ages from its parent's latest time, since its filters may test them.
    """
    tested = [name for name in inherited.events.columns if name in inherited.time_parts]
    asked = requested_derived(spec, table.frame.columns, PARTS)
    parts = {}
    warnings = list(table.warnings)
    for name in dict.fromkeys([*asked, *tested]):
        part, assumptions = TimePart.fit(name, table.frame, table.options)
        parts[name] = inherited.time_parts.get(name, part)
        warnings += [warning for warning in assumptions if warning not in warnings]
    frame = table.frame.hstack([part.apply(table.frame, table.options) for part in parts.values()])
    return replace(table, frame=frame, warnings=warnings), parts
