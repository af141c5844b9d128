"""The rules of a job that follows others: one for each finding, and a backtest of every rule."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.job.context import Job
from shark_engine.job.describe import RuleColumns, add_rules, places_among
from shark_engine.job.outcome import Outcome
from shark_engine.kernels.arrays import I64
from shark_engine.result import BAD_VERDICTS, Group, Novelty
from shark_engine.rules.backtest import ROWS_FOR_CLUSTERS, ROWS_FOR_FINDINGS, EarlierRows, first_jobs
from shark_engine.rules.covering import ENOUGH_RECALL
from shark_engine.rules.finding_rules import FindingRules, Subject
from shark_engine.rules.grounds import ground_of, names_behaviour
from shark_engine.rules.remembered import flags_meeting
from shark_engine.series.follow import Followed
from shark_engine.series.past import Past
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import Matcher, condition_columns
from shark_engine.transform.recipe import source_of

#: Beside its evidence, a finding's rule may test so many columns. Each is read from every earlier job.
_MOST_COLUMNS = 32
#: So many of them are kept for the columns that say who.
_MOST_ACTORS = 8
#: The rules of earlier findings are tried on about so many rows of each finding.
_ROWS_SAMPLED = 100


def add_series_rules(
    job: Job,
    outcome: Outcome,
    findings: Sequence[Novelty],
    followed: Followed,
    past: Past,
    shared: Sequence[str],
) -> None:
    """Give each finding a rule, and try those and the clusters' on the earlier jobs.

    In a child job, all rows are alike in the `shared` columns.
    """
    table = Matcher(outcome.kept.frame, outcome.kept.reading.options)
    clusters = outcome.result.clusters
    subjects = _subjects(findings, table, outcome.labels["novelty"], past)
    counted = _columns_for_rules(followed) if findings else []
    of_findings = [where for subject in subjects for where in (subject.evidence, subject.earlier_rule)]
    columns = {*counted, *_columns_of(of_findings), *_columns_of_rules(clusters)}
    jobs = past.latest_jobs(columns, ROWS_FOR_FINDINGS if findings else ROWS_FOR_CLUSTERS, followed.repeats)
    recent = first_jobs(jobs, ROWS_FOR_CLUSTERS)
    earlier = EarlierRows.of(recent, _columns_of_rules(clusters), table, past.bad_keys)
    is_series = past.earlier_jobs is not None  # rather than one previous job
    for cluster in clusters:
        if cluster.rule and is_series:
            earlier.try_rule(cluster.rule)
    if not findings:
        return

    earlier = EarlierRows.of(jobs, columns, table, past.bad_keys)
    is_reported = outcome.labels["novelty"].is_in([finding.key for finding in findings]).fill_null(False)
    maker = FindingRules(table, earlier, counted, is_reported.to_numpy())
    for finding, subject in zip(findings, subjects, strict=True):
        job.progress()
        finding.rule = maker.rule_for(subject)
    _learn_missing_rules(job, outcome, findings, shared)
    tested = _columns_of_rules(findings)
    if not tested <= columns:
        jobs = past.latest_jobs(tested, ROWS_FOR_FINDINGS, followed.repeats)
        earlier = EarlierRows.of(jobs, tested, table, past.bad_keys)
    for finding, subject in zip(findings, subjects, strict=True):
        if finding.rule and is_series:
            earlier.try_rule(finding.rule, subject.keys)


def _learn_missing_rules(
    job: Job, outcome: Outcome, findings: Sequence[Novelty], shared: Sequence[str]
) -> None:
    """Give a rule such as a cluster's to each finding that no short condition describes."""
    lacking = [finding for finding in findings if not finding.rule]
    if lacking:
        places = places_among(outcome.labels["novelty"], lacking)
        of_evidence = _columns_of([entry.where for finding in lacking for entry in finding.evidence])
        columns = RuleColumns.of(outcome.kept, outcome.model, outcome.result, [*shared, *of_evidence])
        add_rules(columns, lacking, places, job.progress)


def _columns_for_rules(followed: Followed) -> list[str]:
    """Return the columns whose values the series counts, with those that say what was done first."""
    fields = [field for field in followed.compared.rows.columns.fields if field.reading == "value"]
    # Of messages, only the templates are counted. But what fills them, such as a command, may tell more.
    names = [field.column for field in fields]
    names += [source_of(field.column) for field in fields if field.is_template]
    names = [name for name in dict.fromkeys(names) if name in followed.compared.rows.table.frame]
    names.sort(key=lambda name: (not names_behaviour(name), ground_of(name, {})))
    actors = [field.column for field in fields if field.is_who][:_MOST_ACTORS]
    return list(dict.fromkeys([*names[: _MOST_COLUMNS - len(actors)], *actors]))


def _subjects(findings: Sequence[Novelty], table: Matcher, keys: pl.Series, past: Past) -> list[Subject]:
    rules = past.memory.records.rules
    rows_of = [np.flatnonzero(keys.eq_missing(finding.key).to_numpy()) for finding in findings]
    subjects = []
    for finding, rows, akin in zip(findings, rows_of, _akin_findings(rows_of, table, past), strict=True):
        judged = past.groups[finding.key].where if finding.key in past.groups else None
        earlier_rule = rules[finding.key].where if finding.key in rules else []
        subject = Subject(
            keys=[finding.key, *(past.open_keys if judged else akin)],
            rows=rows,
            evidence=[branch for entry in finding.evidence for branch in branches_of(entry.where)],
            earlier_rule=judged or earlier_rule,
            is_bad=finding.verdict in BAD_VERDICTS,
            is_condition=judged is not None,
        )
        subjects.append(subject)
    return subjects


def _akin_findings(rows_of: Sequence[I64], table: Matcher, past: Past) -> list[list[str]]:
    """Return for each finding the open earlier ones whose rule finds its rows, and has no caution."""
    akin: list[list[str]] = [[] for _ in rows_of]
    if not rows_of:
        return akin
    samples = [rows[:: 1 + len(rows) // _ROWS_SAMPLED] for rows in rows_of]
    sampled = Matcher(table.frame[np.concatenate(samples)], table.options)
    ends = np.cumsum([len(rows) for rows in samples])
    for key in past.open_keys:
        rule = past.memory.records.rules.get(key)
        if rule and not rule.caution:
            for keys, found in zip(
                akin, np.split(flags_meeting(rule.where, sampled), ends[:-1]), strict=True
            ):
                if found.mean() >= ENOUGH_RECALL:
                    keys.append(key)
    return akin


def _columns_of(conditions: Sequence[Condition]) -> list[str]:
    return [name for where in conditions for name in condition_columns(where)]


def _columns_of_rules(groups: Sequence[Group]) -> set[str]:
    return set(_columns_of([group.rule.where for group in groups if group.rule]))
