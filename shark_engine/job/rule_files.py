"""A job's rules as JSON, or as text in another system's language."""

from typing import Literal

import polars as pl
from pydantic import BaseModel, Field, TypeAdapter

from shark_engine.errors import InputError, suggestion
from shark_engine.exports import ColumnType, NamedRule, export_all, export_one
from shark_engine.job.rows import KeptRows
from shark_engine.result import Group, Result, Rule
from shark_engine.spec import Options

RuleFormat = Literal["json", "sql", "spl", "kql", "sigma"]


class RuleOptions(Options):
    format: RuleFormat = "json"
    cluster: str | None = Field(default=None, description="A cluster's id or key, or a novelty's key.")


class KeyedRule(BaseModel):
    key: str
    rule: Rule


def write_rules(result: Result, kept: KeptRows, options: RuleOptions) -> str:
    groups: dict[str, Group] = {one.key: one for one in result.clusters}
    groups |= {one.key: one for one in result.novelties if one.key not in groups}
    if (asked := options.cluster) is not None:
        if not (one := (groups | {str(one.id): one for one in result.clusters}).get(asked)):
            detail = f"The job has no cluster or novelty {asked[:100]!r}.{suggestion(asked[:100], groups)}"
            raise InputError("unknown_cluster", detail)
        groups = {one.key: one}
    ruled = [(one, one.rule) for one in groups.values() if one.rule]
    if not ruled:
        detail = "This job was run by an earlier version, which made no rules. Run it again."
        if all(feature.transform == "vector" for feature in result.features):
            detail = "This job has no rules, because its features are vectors, which no condition can test."
        raise InputError("no_rules", detail)
    if options.format == "json":
        return (
            TypeAdapter(list[KeyedRule])
            .dump_json([KeyedRule(key=one.key, rule=rule) for one, rule in ruled])
            .decode()
        )
    # The novelties come first: their rows are in some cluster too, and in SQL the first match wins.
    ruled.sort(key=lambda pair: not pair[0].key.startswith("n"))
    named = [
        NamedRule(
            one.key,
            one.name or f"SHARK {one.key}",
            one.summary,
            rule.where,
            one.verdict,
            rule.precision,
            rule.recall,
        )
        for one, rule in ruled
    ]
    if asked is None:
        return export_all(named, options.format, _types(kept))
    return export_one(named[0], options.format, _types(kept))


def _types(kept: KeptRows) -> dict[str, ColumnType]:
    own = set() if kept.events is None else set(kept.events.collect_schema())
    meanings = kept.reading.meanings if kept.reading else {}
    types: dict[str, ColumnType] = {}
    for name, dtype in kept.table.collect_schema().items():
        if name in kept.derived or (own and (name not in own or name in kept.features)):
            types[name] = "derived"
        else:
            types[name] = "number" if meanings.get(name) in ("number", "padded") else _type(dtype)
    return types


def _type(dtype: pl.DataType) -> ColumnType:
    if dtype.is_numeric():
        return "number"
    return "boolean" if dtype == pl.Boolean else "list" if dtype.is_nested() else "text"
