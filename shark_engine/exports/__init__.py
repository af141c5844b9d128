"""A rule as SQL, Splunk SPL, Kusto KQL or Sigma, with the meaning that its condition has here."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from shark_engine.errors import InputError
from shark_engine.exports import kql, sigma, spl, sql
from shark_engine.exports.predicates import ColumnType
from shark_engine.exports.rule import NamedRule

__all__ = ["ColumnType", "Language", "NamedRule", "export_all", "export_one"]

Language = Literal["sql", "spl", "kql", "sigma"]


class _Writer(Protocol):
    def write(self, rule: NamedRule, types: Mapping[str, ColumnType]) -> str: ...

    def comment(self, text: str) -> str: ...


_WRITERS: dict[Language, _Writer] = {"sql": sql, "spl": spl, "kql": kql, "sigma": sigma}


def export_one(rule: NamedRule, language: Language, types: Mapping[str, ColumnType]) -> str:
    """Return the rule alone, or raise `rule_not_exportable` if the language cannot say just what it means."""
    return _WRITERS[language].write(rule, types)


def export_all(rules: Sequence[NamedRule], language: Language, types: Mapping[str, ColumnType]) -> str:
    """Return each rule below a comment that names it. If one cannot be exported, a comment says why."""
    writer = _WRITERS[language]
    blocks = []
    any_exported = False
    for rule in rules:
        heading = f"{rule.key}: {rule.title}" if rule.title else rule.key
        lines = [writer.comment(text) for text in (heading, rule.description, rule.facts) if text]
        try:
            written = writer.write(rule, types)
        except InputError as error:
            lines.append(writer.comment(f"Not exported. {error.detail}"))
        else:
            lines.append(sql.when(written, rule.key) if language == "sql" else written.removesuffix("\n"))
            any_exported = True
        blocks.append("\n".join(lines) + "\n")
    text = "\n".join(blocks)
    return sql.case(text, any_exported) if language == "sql" else text
