"""A job's rules as JSON, or as text in another system's language."""

from typing import Literal

import polars as pl
from pydantic import BaseModel, Field, TypeAdapter

from shark_engine.errors import suggestion
from shark_engine.exports import ColumnType, NamedRule, export_all, export_one
from shark_engine.messages import in_results
from shark_engine.result import Group, Result, Rule
from shark_engine.results.rows import KeptRows
from shark_engine.spec import Options

RuleFormat = Literal["json", "sql", "spl", "kql", "sigma"]


class RuleOptions(Options):
    format: RuleFormat = "json"
    cluster: str | None = Field(
        default=None,
        description="A cluster's id or key, or the key of a novelty, recurring finding or condition.",
    )


class KeyedRule(BaseModel):
    key: str
    rule: Rule


_KEYED_RULES = TypeAdapter(list[KeyedRule])


def write_rules(result: Result, kept: KeptRows, options: RuleOptions) -> str:
    """Return the file's text. Of the `kept` rows, only the columns matter."""
    ruled = [(group, group.rule) for group in _asked_for(result, options.cluster) if group.rule]
    if not ruled:
        if all(feature.transform == "vector" for feature in result.features):
            raise in_results.no_rules_for_vectors()
        raise in_results.no_rules_in_old_job()
    if options.format == "json":
        return _KEYED_RULES.dump_json([KeyedRule(key=group.key, rule=rule) for group, rule in ruled]).decode()
    named = [_named(group, rule) for group, rule in ruled]
    if options.cluster is not None:
        return export_one(named[0], options.format, _column_types(kept))
    # The findings come first: their rows are in some cluster too, and in SQL the first match wins.
    named.sort(key=lambda rule: rule.key.startswith("c"))
    return export_all(named, options.format, _column_types(kept))


def _asked_for(result: Result, id_or_key: str | None) -> list[Group]:
    by_key: dict[str, Group] = {cluster.key: cluster for cluster in result.clusters}
    for novelty in [*result.novelties, *result.recurring]:
        by_key.setdefault(novelty.key, novelty)  # a cluster that was judged bad is listed as both
    if id_or_key is None:
        return list(by_key.values())
    by_id = {str(cluster.id): cluster for cluster in result.clusters}
    group = by_id.get(id_or_key) or by_key.get(id_or_key)
    if group is None:
        shown = id_or_key[:100]
        raise in_results.unknown_group(key=shown, hint=suggestion(shown, by_key))
    return [group]


def _named(group: Group, rule: Rule) -> NamedRule:
    title = group.name or f"SHARK {group.key}"
    return NamedRule(group.key, title, group.summary, rule.where, group.verdict, rule.precision, rule.recall)


def _column_types(kept: KeptRows) -> dict[str, ColumnType]:
    """Return what each column is in the source table, where the rule will run."""
    event_columns = None if kept.events is None else set(kept.events.collect_schema())
    types: dict[str, ColumnType] = {}
    for name, dtype in kept.table.collect_schema().items():
        is_rolled_up = event_columns is not None and (name not in event_columns or name in kept.features)
        if name in kept.derived or is_rolled_up:
            types[name] = "derived"
        elif dtype.is_numeric() or kept.reading.meanings.get(name) in ("number", "padded"):
            types[name] = "number"
        elif dtype == pl.Boolean:
            types[name] = "boolean"
        else:
            types[name] = "list" if dtype.is_nested() else "text"
    return types
