"""What a series learns from a job. It learns nothing from the rows of a finding that is still open or bad."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels.arrays import I32, I64
from shark_engine.result import BAD_VERDICTS, Cluster, Novelty
from shark_engine.rules.cautions import with_branches
from shark_engine.rules.remembered import testable_branches
from shark_engine.series import samples
from shark_engine.series.census import Census, Lesson
from shark_engine.series.counting import known, scopes
from shark_engine.series.counting.assessment import Assessment
from shark_engine.series.counting.counted import Counted
from shark_engine.series.counting.events import events_between_halves, job_events
from shark_engine.series.counting.fields import field_id
from shark_engine.series.counting.items import Items
from shark_engine.series.counting.yardstick import Events, with_events
from shark_engine.series.detection import Detector
from shark_engine.series.distant.groups import DISTANCE
from shark_engine.series.judged_conditions import column_types
from shark_engine.series.marking import Marks, Rank, Watch
from shark_engine.series.memory import Memory
from shark_engine.series.past import Past
from shark_engine.series.records import MOST_LISTINGS, FieldRecord, Finding, JobRecord
from shark_engine.transform.branches import branches_of

#: So many findings that have never been listed are kept, the latest first.
_MOST_UNLISTED = 200


def accepted_now(watch: Watch, findings: Mapping[str, Finding]) -> list[str]:
    """Return the keys of the unjudged findings that are listed for the last time if they occur."""
    unjudged = [group.key for group in watch.groups if group.rank == Rank.UNJUDGED and not group.verdict]
    return [key for key in unjudged if findings[key].listings == MOST_LISTINGS - 1]


#: If one half of a table has all of so many rows of a known value, that shows their order and no novelty.
_COMMON_ROWS = 5


def begin(
    detector: Detector, watch: Watch, marks: Marks, findings: dict[str, Finding], is_repeat: bool
) -> Memory:
    """Return the memory with what the rows in memory teach: the known rows, and each field's yardstick."""
    compared = detector.compared
    before = detector.past.memory
    if is_repeat:
        return before
    if before.info.expired:
        before = _without_counts(before, watch)
    jobs_kept = detector.past.jobs_kept
    keys = [group.key for group in watch.groups]
    places = marks.reported_places(watch)
    is_accepted = np.append(np.isin(keys, accepted_now(watch, findings)), True)[places]
    memory = before.with_known_rows(
        compared.rows.cells,
        np.flatnonzero(is_accepted),
        compared.space,
        compared.radius,
        jobs_kept,
        compared.near_known,
    )
    job = memory.info.jobs
    memory.info.has_counts = True
    memory.info.column_types = column_types(before.info.column_types, compared.rows.table.frame)

    events = with_events(before.counted.events, _events(detector, places), keys, job, jobs_kept)
    counted = replace(before.counted, events=events)
    fields = field_records(before.records.fields, compared.items, job, jobs_kept)
    paired = [name for name in compared.paired if name in fields]
    records = before.records.model_copy(update={"findings": findings, "fields": fields, "paired": paired})
    return replace(memory, counted=counted, records=records)


def _without_counts(expired: Memory, watch: Watch) -> Memory:
    """Return the memory without the counts that served only to hold this job's rows to their verdicts."""
    steady = [field.name for field in watch.clearance.binding] if watch.clearance else []
    return replace(
        expired,
        info=expired.info.model_copy(update={"rows": []}),
        counted=Counted(scopes=expired.counted.scopes),
        records=expired.records.model_copy(update={"fields": {}, "steady": steady}),
    )


def _long_known(assessment: Assessment) -> I64:
    """Return the keys of the common items that a series knew before it expired."""
    items = assessment.items
    return items.keys[~assessment.is_new & (items.counts >= _COMMON_ROWS)]


def _events(detector: Detector, places: I32) -> list[Events]:
    """Return the job's events in every field. Each row has the place of its finding, or −1."""
    if detector.past.memory.info.expired:
        no_events = np.concatenate([detector.undecided, *map(_long_known, detector.assessments)])
        return [events_between_halves(items, no_events) for items in detector.compared.items]
    records = detector.past.memory.records
    sizes = np.array([len(rows) for rows in detector.distant], np.int64)
    events = [
        Events(field_id(DISTANCE), sizes, np.array([places[rows[0]] for rows in detector.distant], np.int64))
    ]
    triggers = [trigger for finding in records.findings.values() for trigger in finding.triggers]
    reported = np.array([key for trigger in triggers for key in trigger.keys], np.int64)
    for assessment in detector.assessments:
        events += job_events(assessment, places, reported)
    first_counted = [items for items in detector.compared.items if items.name not in records.fields]
    return events + [events_between_halves(items) for items in first_counted]


def field_records(
    earlier: Mapping[str, FieldRecord], all_items: Sequence[Items], job: int, jobs_kept: int
) -> dict[str, FieldRecord]:
    records = {name: record for name, record in earlier.items() if record.last_job > job - jobs_kept}
    for items in all_items:
        jobs = earlier[items.name].jobs if items.name in earlier else 0
        field = None if items.parts else items.fields[0]
        records[items.name] = FieldRecord(field=field, jobs=min(jobs + 1, jobs_kept), last_job=job)
    return records


def with_samples(
    memory: Memory,
    detector: Detector,
    watch: Watch,
    marks: Marks,
    clusters: Sequence[Cluster],
    cluster_rows: Sequence[I64],
) -> Memory:
    """Return the memory with a sample of each of the job's clusters and findings."""
    compared = detector.compared
    space = compared.space
    # Rows that matched on fewer columns may be ordinary ones, which must not come to stand for the group.
    lacking = samples.lacking_columns(compared.samples, compared.rows.cells)
    _unmatched, *rows_by_place = rows_by_label(marks.places + 1, len(watch.groups) + 1)
    latest = {}
    for group, rows in zip(watch.groups, rows_by_place, strict=True):
        is_sampled = group.likeness or (group.key in memory.records.findings and group.rank == Rank.UNJUDGED)
        if len(rows) and is_sampled and group.key not in lacking and group.shown_as is None:
            chosen = space.representatives(space.new[rows], compared.radius / 2, samples.SAMPLE_ROWS).chosen
            latest[samples.watched_key(group.key)] = rows[chosen]
    latest |= {cluster.key: rows for cluster, rows in zip(clusters, cluster_rows, strict=True)}
    added = [samples.as_second_samples(compared.samples), samples.samples_of(compared.rows.cells, latest)]
    remembered = [*detector.past.groups, *memory.records.findings]
    return samples.with_latest_samples(memory, clusters, remembered, added)


def finish(
    memory: Memory,
    past: Past,
    census: Census,
    lesson: Lesson,
    watch: Watch,
    record: JobRecord,
    repeats: str | None,
) -> Memory:
    """Return the memory that `begin` gave, with what all the job's rows teach, and complete the record."""
    job = memory.info.jobs
    findings = dict(memory.records.findings)
    items = memory.counted.items
    if not repeats:
        items = known.with_job(items, census.tally, lesson.withheld, job, past.jobs_kept)
        memory.info.rows[-1] = census.rows
        for group in watch.groups:
            if group.key in lesson.sizes and group.rank != Rank.HARMLESS:
                _note_sighting(group.key, group.rank, findings, record, job)

    jobs = [*(earlier for earlier in memory.records.jobs if earlier.id != repeats), record][-past.jobs_kept :]
    findings = _worth_keeping(findings, jobs, past)
    judged = [key for key, group in past.groups.items() if group.verdict == "benign"]
    with_scopes = list(dict.fromkeys([*judged, *watch.cluster_keys, *reversed(findings), *past.groups]))
    seen = lesson.scopes
    if past.memory.info.expired:  # what stays new is in no finding, and must not pass for a cluster's own
        seen = seen.filter(np.isin(seen["key"], np.append(census.tally.items["key"], scopes.ANY)))
    all_scopes = scopes.with_job(memory.counted.scopes, seen, job, with_scopes)
    return replace(
        memory,
        counted=replace(memory.counted, items=items, scopes=all_scopes),
        records=memory.records.model_copy(update={"findings": findings, "jobs": jobs}),
    )


def with_rules(
    memory: Memory,
    past: Past,
    clusters: Sequence[Cluster],
    findings: Sequence[Novelty],
    columns: Container[str],
) -> Memory:
    """Return the memory with the latest rule of each group. The job had these `columns`.

    The key of a bad cluster may pass to innocent rows, so its rule is that of its rows among the findings.
    """
    rules = {key: rule for key, rule in memory.records.rules.items() if key in past.groups}
    for finding in findings:
        if finding.rule and finding.size:
            earlier = branches_of(rules[finding.key].where) if finding.key in rules else []
            untested = [branch for branch in earlier if not testable_branches(branch, columns)]
            rules[finding.key] = with_branches(finding.rule, untested)
    rules |= {
        cluster.key: cluster.rule
        for cluster in clusters
        if cluster.rule and cluster.verdict not in BAD_VERDICTS
    }
    return replace(memory, records=memory.records.model_copy(update={"rules": rules}))


def _note_sighting(key: str, rank: Rank, findings: dict[str, Finding], record: JobRecord, job: int) -> None:
    record.ranks[key] = rank
    if key not in findings:
        return
    finding = findings[key]
    if key in record.omitted:
        return
    if finding.listings and finding.last_job == job - 1:
        record.recurring.append(key)
    # The jobs that listed it as bad do not count towards its acceptance, should its verdict be cleared.
    listings = finding.listings + (1 if rank == Rank.UNJUDGED else 0)
    findings[key] = finding.model_copy(update={"listings": listings, "last_job": job})


def _worth_keeping(findings: dict[str, Finding], jobs: Sequence[JobRecord], past: Past) -> dict[str, Finding]:
    """Return the findings that the store has, that a remembered job listed, or that wait to be listed."""
    listed = {key for record in jobs for key in record.ranks if key not in record.omitted}
    omitted = {key for record in jobs for key in record.omitted}
    waiting = [key for key, finding in findings.items() if not finding.listings and key in omitted]
    kept = listed | set(waiting[-_MOST_UNLISTED:]) | past.groups.keys()
    return {key: finding for key, finding in findings.items() if key in kept}
