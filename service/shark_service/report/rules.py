"""Each group's rule in every language, for the report."""

from functools import cached_property
from typing import NamedTuple

from shark_engine.errors import InputError
from shark_engine.escapes import visible
from shark_engine.exports import Language, NamedRule, Source, export_one
from shark_engine.result import Group
from shark_engine.results.rule_files import title_of
from shark_engine.results.rule_source import source_of_rules
from shark_service.report.view import JobView
from shark_service.report.wording import as_json

LANGUAGES: dict[Language, str] = {
    "sigma": "Sigma",
    "spl": "Splunk",
    "kql": "Kusto",
    "dsl": "OpenSearch",
    "sql": "SQL",
}


class RuleText(NamedTuple):
    language: str
    text: str
    is_refusal: bool = False  # the text says why the language cannot say the rule

    @property
    def has_invisible(self) -> bool:
        """Whether it is shown with escapes, so that a copy from the screen would be another rule."""
        return any(visible(line) != line for line in self.text.split("\n"))


class RuleTexts:
    def __init__(self, job: JobView) -> None:
        self._job = job

    def of(self, group: Group) -> list[RuleText]:
        assert group.rule
        title = title_of(group.key, group.name)
        named = NamedRule(group.key, title, group.summary, group.verdict, group.rule)
        texts = []
        for language, label in LANGUAGES.items():
            try:
                texts.append(RuleText(label, export_one(named, language, self._source)))
            except InputError as error:
                texts.append(RuleText(label, error.detail, is_refusal=True))
        return [*texts, RuleText("JSON", as_json(group.rule.where))]

    @cached_property
    def _source(self) -> Source:
        return source_of_rules(self._job.stored)
