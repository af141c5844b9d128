"""A job that follows earlier ones: its clusters' keys, its novelties, and what the next job will know."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels.arrays import I32, I64
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.progress import Progress
from shark_engine.result import Novelty, Result, new_key
from shark_engine.series import samples, watching
from shark_engine.series.job_rows import JobRows
from shark_engine.series.keys import inherit_keys
from shark_engine.series.memory import Memory, RememberedGroup
from shark_engine.series.novelty import novel_groups
from shark_engine.series.past import Past
from shark_engine.series.radius import radius_of
from shark_engine.series.recognition import UNMATCHED
from shark_engine.series.space import Space
from shark_engine.series.spellings import comparable
from shark_engine.series.wording import summary_of

#: Some of a job's clustered rows, by the key of their group.
RowsByKey = dict[str, I64]


class Findings(NamedTuple):
    novelties: list[Novelty]  # as the result lists them
    recurring: list[Novelty]  # the named or benign groups of earlier jobs that have rows here
    rows: RowsByKey  # of all those, as places among all the job's rows. A new group's most typical are first
    memory: Memory  # for the next job
    warnings: list[Problem]


def follow(
    result: Result,
    model: Model,
    rows: JobRows,
    sampled: pl.DataFrame,
    past: Past,
    job_id: str,
    progress: Progress,
) -> Findings:
    """Hold the rows against the past. The clusters of the result and the model get their keys and verdicts.

    `sampled` is the job's map, which has some rows of each cluster.
    """
    past = replace(past, memory=comparable(past.memory, rows.cells))
    rows = rows.as_remembered(past.memory)
    cluster_rows = rows.cluster_samples(sampled, len(result.clusters))
    warnings = [*past.warnings]
    warnings += inherit_keys(result, model, [rows.cells[some] for some in cluster_rows], past, job_id)
    cluster_keys = [cluster.key for cluster in result.clusters]

    # First the groups that people have judged take their rows.
    watched = watching.watched_groups(past)
    watched_samples = samples.watched_samples(past.memory.samples, [group.key for group in watched])
    space = rows.space(past.memory, watched_samples)
    progress()
    radius = radius_of(space)
    recognised = watching.recognise(space, watched_samples, watched, radius)
    places = watching.with_bad_clusters(recognised, rows.labels, cluster_keys, watched)
    known_rows = _rows_by_key(places, watched)
    known = [watching.occurring_again(past.groups[key], len(some)) for key, some in known_rows.items()]
    progress()

    # Then the rest are searched for what is new.
    free = np.flatnonzero(places == UNMATCHED)
    new, new_rows = _new_groups(space, rows, past.memory, free, radius, job_id)
    listed, recurring = watching.listed_and_recurring([*known, *new], job_id)

    # Rows that matched on fewer columns may be ordinary ones, which must not come to stand for the group.
    lacking = watching.lacking_columns(watched_samples, rows.cells)
    alike = _rows_by_key(recognised, watched)
    warnings += watching.uncertain_verdicts(lacking, list(alike), past)
    alike = {key: some for key, some in alike.items() if key not in lacking}

    harmless = _outside_bad_groups(places, watched)
    memory = past.memory.with_known_rows(rows.cells, harmless, space, radius, past.jobs_kept)
    latest = _varied_rows(alike | new_rows, space, radius) | dict(
        zip(cluster_keys, cluster_rows, strict=True)
    )
    added = [samples.as_second_samples(watched_samples), samples.samples_of(rows.cells, latest)]
    memory = samples.with_latest_samples(memory, result.clusters, past.groups, added)
    all_rows = {key: rows.places[some] for key, some in (known_rows | new_rows).items()}
    return Findings(listed, recurring, all_rows, memory, warnings)


def _rows_by_key(places: I32, watched: list[RememberedGroup]) -> RowsByKey:
    """Return the rows of each watched group that has any."""
    _unmatched, *of_groups = rows_by_label(places + 1, len(watched) + 1)
    return {group.key: rows for group, rows in zip(watched, of_groups, strict=True) if len(rows)}


def _new_groups(
    space: Space, rows: JobRows, memory: Memory, free: I64, radius: float, job_id: str
) -> tuple[list[Novelty], RowsByKey]:
    """Return the novelties among the `free` rows, the most surprising first, and their rows."""
    totals = memory.known["total"].to_numpy()
    earlier_rows = max(1, sum(memory.info.rows))
    novelties = []
    rows_by_key = {}
    for index, group in enumerate(novel_groups(space, totals, earlier_rows, free, radius)):
        novelty = Novelty(
            key=new_key(job_id, index, kind="n"),
            size=len(group.rows),
            score=group.score,
            summary=summary_of(group, space, rows.cells, memory.known),
            examples=[],
            first_job_id=job_id,
        )
        novelties.append(novelty)
        rows_by_key[novelty.key] = group.rows
    return novelties, rows_by_key


def _outside_bad_groups(places: I32, watched: list[RememberedGroup]) -> I64:
    """Return the rows that the series may learn as known. Those of an attack must never become ordinary."""
    bad_places = [place for place, group in enumerate(watched) if group.is_bad]
    return np.flatnonzero(~np.isin(places, bad_places))


def _varied_rows(rows_by_key: RowsByKey, space: Space, radius: float) -> RowsByKey:
    """Return a few rows of each group that are unlike each other, by the key of the sample that they join."""
    varied = {}
    for key, rows in rows_by_key.items():
        chosen = space.representatives(space.new[rows], radius / 2, samples.SAMPLE_ROWS).chosen
        varied[samples.watched_key(key)] = rows[chosen]
    return varied
