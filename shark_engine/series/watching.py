"""Which groups of earlier jobs a job looks for, and by what."""

from collections.abc import Mapping, Sequence

import numpy as np

from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.tally import Tally
from shark_engine.series.distance.recognition import Likeness
from shark_engine.series.marking import Rank, Watched
from shark_engine.series.memory import RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.records import MOST_LISTINGS, Finding, JobRecord, Trigger
from shark_engine.series.samples import is_cluster_key
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import any_of

#: Of two findings, the narrower takes a row. An earlier one must be much narrower to keep it from a new one.
_NEW_ROW_WEIGHT = 0.2


def watched_groups(past: Past, repeated: JobRecord | None = None) -> list[Watched]:
    """Return the groups to look for. The conditions of findings are added by `with_triggers`.

    A job that has `repeated` an earlier one looks for that job's findings, and for what has been judged.
    """
    findings = past.memory.records.findings
    shown = repeated.ranks if repeated else {}
    watched = []
    for key in dict.fromkeys([*past.groups, *findings]):
        group = past.groups.get(key, RememberedGroup(key, "", ""))
        rank = _rank(group, findings.get(key), past)
        if repeated:
            rank = _rank_in_repeat(group, rank, shown)
        if rank is None:
            continue
        is_scoped = rank == Rank.HARMLESS and (is_cluster_key(key) or key in findings)
        watched.append(
            Watched(
                key=key,
                rank=rank,
                verdict=group.verdict,
                where=_fixed_condition(group, past),
                likeness=_likeness(group, findings.get(key)),
                is_scoped=is_scoped,
                was_distant=key in findings and bool(findings[key].distant_condition),
                shown_as=list(shown).index(key) if key in shown else None,
            )
        )
    return watched


def _rank(group: RememberedGroup, finding: Finding | None, past: Past) -> Rank | None:
    if group.is_bad and is_cluster_key(group.key):
        return Rank.BAD_CLUSTER
    if group.is_bad:
        return Rank.MALICIOUS if group.verdict == "malicious" else Rank.SUSPICIOUS
    if group.verdict == "benign":
        return Rank.HARMLESS
    is_remembered = group.key in past.groups
    if finding and finding.listings < MOST_LISTINGS and (is_remembered or finding.listings == 0):
        return Rank.UNJUDGED
    return Rank.HARMLESS if group.is_marked and not is_cluster_key(group.key) else None


def _rank_in_repeat(group: RememberedGroup, rank: Rank | None, shown: Mapping[str, int]) -> Rank | None:
    if group.verdict == "benign":
        return rank
    if group.key in shown and (group.is_bad or shown[group.key] == Rank.UNJUDGED):
        return Rank(shown[group.key])
    if rank == Rank.BAD_CLUSTER:
        return Rank.LATE_BAD_CLUSTER
    return None if rank == Rank.UNJUDGED and group.key not in shown else rank


def _fixed_condition(group: RememberedGroup, past: Past) -> Condition:
    if group.where is not None:
        return group.where
    rule = past.memory.records.rules.get(group.key)
    return rule.where if rule and group.verdict == "benign" and is_cluster_key(group.key) else []


def _likeness(group: RememberedGroup, finding: Finding | None) -> Likeness | None:
    if group.where is not None:
        return None
    if is_cluster_key(group.key):
        return "bad cluster" if group.is_bad else None
    if finding and finding.triggers:
        is_distant = any(not trigger.keys for trigger in finding.triggers)
        return "unknown rows" if group.is_bad and is_distant else None
    return "similar rows" if group.is_bad or (finding and not group.verdict) else "near rows"


def with_triggers(
    groups: Sequence[Watched], findings: Mapping[str, Finding], tally: Tally, compared: RowComparison
) -> list[Watched]:
    """Return the groups with the conditions that this job meets often enough, in the order of a watch."""
    ready = []
    for group in groups:
        if group.key in findings:
            met = [
                trigger
                for trigger in findings[group.key].triggers
                if _is_met(trigger, group, tally, compared)
            ]
            where = any_of([branch for trigger in met for branch in branches_of(trigger.where)])
            group = group.model_copy(update={"where": where})
        ready.append(group)

    def order(group: Watched) -> tuple[Rank, int, float]:
        rows = np.count_nonzero(compared.meets(group.where))
        return group.rank, group.shown_as or 0, rows * (_NEW_ROW_WEIGHT if group.is_new else 1)

    return sorted(ready, key=order)


def _is_met(trigger: Trigger, group: Watched, tally: Tally, compared: RowComparison) -> bool:
    """Return whether the job has enough rows for a trigger. A verdict is for even one, unless on a surge."""
    if group.verdict and trigger.kind != "surge":
        return True
    if trigger.keys:
        return bool(tally.counts_of(np.array(trigger.keys)).sum() >= trigger.least_rows)
    return bool(compared.meets(trigger.where).sum() >= trigger.least_rows)
