"""The rules of all that a series remembers. Importing this loads Numba."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from shark_engine.exports import NamedRule, Source
from shark_engine.messages import in_results
from shark_engine.result import Rule
from shark_engine.results.rule_files import SeriesRuleOptions, rules_file, title_of
from shark_engine.results.rule_source import source_of_job
from shark_engine.results.stored import StoredJob
from shark_engine.series.judged_conditions import rules_of_conditions
from shark_engine.series.memory import RememberedGroup
from shark_store import jobs, memories, messages, results
from shark_store.errors import NotFoundError
from shark_store.rows import GroupRow, SeriesRow
from shark_store.store import Store


def write(store: Store, name: str, owner: str, options: SeriesRuleOptions) -> str:
    """Return the text of the rules that the options ask for, with the most recently seen group first."""
    return memories.read_latest(store, name, owner, partial(_write, options=options))


def _write(store: Store, row: SeriesRow, options: SeriesRuleOptions) -> str:
    past = memories.past_of(store, row)
    groups = [group for group in past.groups.values() if options.cluster in (None, group.key)]
    groups = [group for group in groups if not options.verdict or group.verdict in options.verdict]
    if options.cluster is not None and not groups:
        raise messages.no_such_group_in_series(series=row.name, key=options.cluster)
    stored_source = memories.source(store, row)
    source = stored_source or source_in_jobs(store, row)
    rules = past.memory.records.rules if stored_source else rules_in_jobs(store, row, groups)
    rules = rules | rules_of_conditions(groups, past, source.options)
    named = [
        NamedRule(group.key, title_of(group.key, group.name), group.summary, group.verdict, rules[group.key])
        for group in groups
        if group.key in rules
    ]
    if options.cluster is not None and not named:
        raise in_results.group_without_rule(key=options.cluster)
    return rules_file(named, lambda: source, options)


def rules_in_jobs(
    store: Store, row: SeriesRow, groups: Sequence[RememberedGroup | GroupRow]
) -> dict[str, Rule]:
    """Return each group's latest rule in a series of format 2, which kept them only with its jobs."""
    keys = {group.key for group in groups}
    rules: dict[str, Rule] = {}
    for stored in _jobs(store, [*(group.first_job_id for group in groups), *row.job_ids]):
        for group in (*stored.result.novelties, *stored.result.clusters):
            if group.key in keys and group.rule:
                rules.setdefault(group.key, group.rule)
    return rules


def source_in_jobs(store: Store, row: SeriesRow) -> Source:
    """Return the source of such a series: that of its latest job."""
    return next(map(source_of_job, _jobs(store, row.job_ids)), Source())


def _jobs(store: Store, job_ids: Sequence[str]) -> Iterator[StoredJob]:
    """Yield those of the jobs that have not been deleted, the last first."""
    for job_id in dict.fromkeys(reversed(job_ids)):
        with suppress(NotFoundError), results.opened(store, jobs.get(store, job_id)) as stored:
            yield stored
