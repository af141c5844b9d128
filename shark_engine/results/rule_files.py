"""A job's rules as JSON, or as text in another system's language."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationInfo, field_validator

from shark_engine.errors import suggestion
from shark_engine.exports import Dialect, NamedRule, Source, export_all, export_one
from shark_engine.messages import in_results
from shark_engine.result import BAD_VERDICTS, Group, Result, Rule, Verdict
from shark_engine.spec import Options

RuleFormat = Literal["json", "sql", "spl", "kql", "sigma", "dsl"]


class RuleOptions(Options):
    format: RuleFormat = "json"
    dialect: Dialect | None = Field(default=None, description="Of `sql`. The default is `standard`.")
    cluster: str | None = Field(
        default=None,
        description="A cluster's id or key, or the key of a novelty, recurring finding or condition.",
    )

    @field_validator("dialect")
    @classmethod
    def _only_of_sql(cls, dialect: Dialect | None, info: ValidationInfo) -> Dialect | None:
        if dialect and info.data.get("format", "sql") != "sql":  # an invalid format has its own error
            raise ValueError("only the format `sql` has dialects")
        return dialect


class SeriesRuleOptions(RuleOptions):
    cluster: str | None = Field(default=None, description="The key of a cluster, novelty or condition.")
    verdict: list[Verdict] = Field(default=[], description="Only those with this one. It may be repeated.")


class KeyedRule(BaseModel):
    key: str
    rule: Rule


_KEYED_RULES = TypeAdapter(list[KeyedRule])


def write_rules(result: Result, source: Callable[[], Source], options: RuleOptions) -> str:
    """Return the file of a job's rules. Only an export asks for the `source`, which takes reading rows."""
    rules = [
        NamedRule(group.key, title_of(group.key, group.name), group.summary, group.verdict, group.rule)
        for group in _asked_for(result, options.cluster)
        if group.rule
    ]
    if not rules:
        if all(feature.transform == "vector" for feature in result.features):
            raise in_results.no_rules_for_vectors()
        raise in_results.no_rules_in_old_job()
    return rules_file(rules, source, options)


def rules_file(rules: Sequence[NamedRule], source: Callable[[], Source], options: RuleOptions) -> str:
    """Return the text of some rules. If the options ask for one group, its rule is the only one."""
    if options.format == "json":
        return _KEYED_RULES.dump_json([KeyedRule(key=named.key, rule=named.rule) for named in rules]).decode()
    dialect = options.dialect or "standard"
    if options.cluster is not None:
        return export_one(rules[0], options.format, source(), dialect)
    # In SQL the first match wins, and a finding's rows are in some cluster too.
    ordered = sorted(rules, key=lambda named: (named.verdict not in BAD_VERDICTS, named.key.startswith("c")))
    return export_all(ordered, options.format, source(), dialect)


def title_of(key: str, name: str | None) -> str:
    return name or f"SHARK {key}"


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
