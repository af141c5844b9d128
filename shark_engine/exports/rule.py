"""A rule with what its export says about it."""

from typing import NamedTuple

from shark_engine.spec import Condition


class NamedRule(NamedTuple):
    key: str
    title: str
    description: str
    where: Condition
    verdict: str | None
    precision: float
    recall: float

    @property
    def facts(self) -> str:
        verdict = f" Verdict: {self.verdict}." if self.verdict else ""
        return f"Precision {self.precision:.1%}, recall {self.recall:.1%}.{verdict}"
