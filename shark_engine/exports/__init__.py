"""A rule as SQL, SPL, KQL, Sigma or query DSL, which picks from the source table what it picks here."""

from collections.abc import Sequence
from typing import Literal

from shark_engine.errors import InputError
from shark_engine.exports.languages import dsl, kql, sigma, spl, sql
from shark_engine.exports.languages.writing import Dialect, Entry, Writer
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.source import Source
from shark_engine.exports.translation.queries import query_of
from shark_engine.messages import in_sql

__all__ = ["Dialect", "Language", "NamedRule", "Source", "export_all", "export_one", "query_of"]

Language = Literal["sql", "spl", "kql", "sigma", "dsl"]

_WRITERS: dict[Language, Writer] = {"sql": sql, "spl": spl, "kql": kql, "sigma": sigma, "dsl": dsl}


def export_one(rule: NamedRule, language: Language, source: Source, dialect: Dialect = "standard") -> str:
    """Return the rule below any caution, or raise `rule_not_exportable` if the language cannot say it."""
    writer = _WRITERS[language]
    text = writer.write(rule, query_of(rule.rule.where, source.for_rule(rule.key)), dialect)
    caution = rule.caution and writer.comment(rule.caution)
    return f"{caution}\n{text}" if caution else text


def export_all(
    rules: Sequence[NamedRule], language: Language, source: Source, dialect: Dialect = "standard"
) -> str:
    """Return each rule below a comment that names it. If one cannot be exported, a comment says why."""
    writer = _WRITERS[language]
    entries = []
    for rule in rules:
        try:
            own_source = source.for_rule(rule.key)
            query = query_of(rule.rule.where, own_source)
            if language == "sql" and query.aggregation and own_source.grouping != source.grouping:
                raise in_sql.sql_other_grouping()  # all the rules are one statement
            entries.append(Entry(rule, query, writer.write(rule, query, dialect)))
        except InputError as error:
            entries.append(Entry(rule, refusal=error.detail))
    return writer.write_all(entries, dialect)
