"""What a language's writer is given, and must offer."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import Query

#: Only SQL has more than the first.
Dialect = Literal["standard", "mysql", "clickhouse", "spark"]


class Entry(NamedTuple):
    """One of several rules, with its query and what `write` made of it, or else why it was refused."""

    rule: NamedRule
    query: Query | None = None
    text: str = ""
    refusal: str = ""


class Writer(Protocol):
    def write(self, rule: NamedRule, query: Query, dialect: Dialect) -> str:
        """Return one rule, or raise `rule_not_exportable`."""

    def write_all(self, entries: Sequence[Entry], dialect: Dialect) -> str:
        """Return the file of several rules. It carries each one's caution."""

    def comment(self, text: str) -> str:
        """Return a line that holds any text. Empty text says that `write` carries the caution itself."""


def block(entry: Entry, comment: Callable[[str], str], *, ignoring_case: bool = False) -> str:
    """Return the lines of a rule, below comments that name it. If it was refused, a comment says why."""
    rule = entry.rule
    heading = f"{rule.key}: {rule.title}" if rule.title else rule.key
    about = (heading, rule.description, rule.facts(ignoring_case=ignoring_case), rule.caution)
    lines = [comment(text) for text in about if text]
    lines.append(entry.text.removesuffix("\n") or comment(f"Not exported. {entry.refusal}"))
    return "\n".join(lines) + "\n"
