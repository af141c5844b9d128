"""Whether every rule works as Sigma: python -m benchmarks.nights.sigma FOLDER..."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sigma.backends.elasticsearch import ESQLBackend, LuceneBackend
from sigma.backends.kusto import KustoBackend
from sigma.backends.splunk import SplunkBackend
from sigma.collection import SigmaCollection
from sigma.exceptions import SigmaError
from sigma.validation import SigmaValidator
from sigma.validators.core import validators

from benchmarks.in_process import Nights
from benchmarks.nights.logs import Log
from benchmarks.speed.timing import print_table
from shark_engine.errors import InputError
from shark_engine.exports import NamedRule, Source, export_all, export_one
from shark_engine.results.rule_source import source_of_rows

_BACKENDS = {"Splunk": SplunkBackend, "Kusto": KustoBackend, "Lucene": LuceneBackend, "ESQL": ESQLBackend}
#: These two download MITRE's lists to check tags, and no rule has a tag.
_ONLINE = ("attacktag", "d3_fendtag")
_COLUMNS = (
    "Rules",
    "Refused",
    *(f"Fail in {name}" for name in _BACKENDS),
    "With issues",
    "Files with issues",
)

_Job = tuple[Sequence[NamedRule], Source]


def jobs_of(log: Log) -> Iterator[_Job]:
    """Yield the rules of each period's clusters and findings, and their source."""
    series = Nights()
    for period in log.periods:
        outcome = series.run(period.table)
        result = outcome.result
        groups = {group.key: group for group in (*result.clusters, *result.novelties, *result.recurring)}
        rules = [
            NamedRule(key, f"SHARK {key}", group.summary, group.verdict, group.rule)
            for key, group in groups.items()
            if group.rule
        ]
        yield rules, source_of_rows(outcome.kept, outcome.model.recipe)


def _issues(text: str) -> list[str]:
    validator = SigmaValidator(kind for name, kind in validators.items() if name not in _ONLINE)
    return [type(issue).__name__ for issue in validator.validate_rules(SigmaCollection.from_yaml(text))]


def _failures(rule: NamedRule, source: Source) -> dict[str, str]:
    """Return the cause of each of a rule's failures, by the column that counts it."""
    try:
        text = export_one(rule, "sigma", source)
    except InputError as error:
        return {"Refused": error.detail}
    failures = {}
    for name, backend in _BACKENDS.items():
        try:
            backend().convert(SigmaCollection.from_yaml(text))
        except (SigmaError, NotImplementedError) as error:
            failures[f"Fail in {name}"] = str(error)
    issues = _issues(text)
    if issues:
        failures["With issues"] = ", ".join(sorted(set(issues)))
    return failures


def tally(name: str, jobs: Iterable[_Job]) -> Counter[str]:
    """Return the counts of a log's rules, and print the cause of each failure to standard error."""
    counts: Counter[str] = Counter()
    for rules, source in jobs:
        counts["Rules"] += len(rules)
        counts["Files with issues"] += bool(_issues(export_all(rules, "sigma", source)))
        for rule in rules:
            for column, cause in _failures(rule, source).items():
                counts[column] += 1
                print(f"{name}, {rule.key}. {column}: {cause}", file=sys.stderr)
    return counts


def main(folders: list[Path]) -> None:
    by_log = {folder.name: tally(folder.name, jobs_of(Log.read(folder))) for folder in folders}
    by_log["All"] = sum(by_log.values(), Counter())
    print_table(
        {"Log": name} | {column: counts[column] for column in _COLUMNS} for name, counts in by_log.items()
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])
