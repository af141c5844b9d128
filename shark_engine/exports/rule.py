"""A rule with what its export says about it."""

from typing import NamedTuple

from shark_engine.result import Figures, Rule


class NamedRule(NamedTuple):
    key: str
    title: str
    description: str
    verdict: str | None
    rule: Rule

    def facts(self, *, ignoring_case: bool = False) -> str:
        """Return the rule's figures and the verdict, for an engine that keeps or ignores letter case."""
        caseless = self.rule.ignoring_case if ignoring_case else None
        sentences = _sentences(caseless or self.rule)
        if caseless:
            sentences.append("Measured with letter case ignored.")
        if self.verdict:
            sentences.append(f"Verdict: {self.verdict}.")
        return " ".join(sentences)

    @property
    def caution(self) -> str:
        """The caution as a comment has it, or empty text."""
        return f"Caution: {self.rule.caution}" if self.rule.caution else ""


def _sentences(figures: Figures) -> list[str]:
    sentences = [f"Precision {figures.precision:.1%}, recall {figures.recall:.1%}."]
    tried = figures.backtest
    if tried and tried.jobs:
        jobs = "1 earlier job" if tried.jobs == 1 else f"{tried.jobs} earlier jobs"
        sentences.append(f"Backtest: it finds {tried.hits:,} of {tried.rows:,} rows in {jobs}.")
    return sentences
