"""A job that follows earlier ones: its clusters' keys, its novelties, and what the next job will know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from shark_engine.errors import InputError
from shark_engine.explain.profiles import members
from shark_engine.job.context import describe_novelties
from shark_engine.job.night import JUDGED, Night, add_bad_clusters, is_watched, judged_samples, recognise
from shark_engine.job.outcome import MAP_FILE, MODEL_FILE, RESULT_FILE, Outcome, labels_file
from shark_engine.job.prepare import Prepared
from shark_engine.job.rows import Fetch, KeptRows
from shark_engine.job.rules import add_rules
from shark_engine.kernels.arrays import I64
from shark_engine.messages import in_jobs
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.result import Cluster, Novelty, Result, new_key, notices_of
from shark_engine.series.cells import plain_name, to_features, with_vectors
from shark_engine.series.memory import Memory, Remembered, in_use, stacked
from shark_engine.series.novelty import radius_of, unusual_groups
from shark_engine.series.spellings import comparable
from shark_engine.series.tracking import carry_keys
from shark_engine.series.verdicts import with_verdicts
from shark_engine.series.wording import summary_of, when_known
from shark_engine.transform.filters import in_place

_SAMPLE = 200


@dataclass(frozen=True)
class Past:
    memory: Memory = field(default_factory=Memory)
    groups: Mapping[str, Remembered] = field(default_factory=dict)  # the samples of any other are dropped
    nights: int = 30  # for which rows stay known
    warnings: Sequence[Problem] = ()


def past_of_job(fetch: Fetch) -> Past:
    """From the files that `Outcome.save` wrote, in any format."""
    result, model = Result.model_validate_json(fetch(RESULT_FILE).read_bytes()), Model.load(fetch(MODEL_FILE))
    labels, sampled = (pl.read_parquet(fetch(name), glob=False) for name in (labels_file(), MAP_FILE))
    night, memory = Night.of(result, model, KeptRows.load(fetch), labels["cluster"], sampled), Memory()
    space = night.space(memory, memory.samples)
    memory = memory.having_seen(night.cells, np.arange(len(night.labels)), space, radius_of(space), 1)
    past = Past(groups={one.key: Remembered(one.key, one.summary, "") for one in result.clusters})
    memory = _with_samples(memory, past, night, result.clusters, {}, memory.samples)
    about = memory.about.model_copy(update={"keeps_spellings": model.format_version >= 3})
    return replace(past, memory=Memory(about, with_vectors(memory.known), with_vectors(memory.samples)))


def follow(
    prepared: Prepared, outcome: Outcome, past: Past, job_id: str, progress: Progress = SILENT
) -> tuple[Outcome, Memory]:
    """Fill in the outcome's keys, changes, novelties and verdicts."""
    result = outcome.result
    result.warnings += notices_of(past.warnings)
    night = Night.of(result, outcome.model, outcome.kept, outcome.labels["cluster"], outcome.map)
    memory = comparable(past.memory, night.cells)
    past = replace(past, memory=memory)
    night = night.as_remembered(memory)
    _track(outcome, night, past, job_id)
    marked = [key for key, one in past.groups.items() if is_watched(one, memory)]
    judged = judged_samples(memory.samples, marked)
    space = night.space(memory, judged)
    progress()
    radius, watched = radius_of(space), [past.groups[key] for key in marked]
    places = recognise(space, judged, watched, radius)
    alike = dict(zip(marked, members(places + 1, len(marked) + 1)[1:], strict=True))
    add_bad_clusters(places, night.labels, result.clusters, watched)
    found: dict[str, I64] = {
        key: rows
        for key, rows in zip(marked, members(places + 1, len(marked) + 1)[1:], strict=True)
        if len(rows)
    }
    groups = [again(past.groups[key], len(rows)) for key, rows in found.items()]
    progress()
    totals, earlier = memory.known["total"].to_numpy(), max(1, sum(memory.about.rows))
    fresh = []
    for index, one in enumerate(unusual_groups(space, totals, earlier, np.flatnonzero(places < 0), radius)):
        key, summary = new_key(job_id, index, kind="n"), summary_of(one, space, night.cells, memory.known)
        fresh.append(
            Novelty(
                key=key,
                size=len(one.rows),
                score=one.score,
                summary=summary,
                examples=[],
                first_job_id=job_id,
            )
        )
        found[key] = alike[key] = one.rows
    bad = sorted(
        (one for one in groups if past.groups[one.key].is_bad), key=lambda one: (one.verdict, -one.size)
    )
    result.novelties, quiet = [*bad, *fresh], [one for one in groups if one not in bad]
    places[:] = -1
    for index, group in enumerate([*result.novelties, *quiet]):
        places[found[group.key]] = index
    by_row = in_place(pl.Series(places).replace(-1, None).to_frame(), prepared.kept).to_series()
    if result.novelties:
        reported = by_row.set(by_row.ge(len(result.novelties)).fill_null(False), None)
        typical = [prepared.input_rows(found[one.key][:3]).tolist() for one in result.novelties]
        describe_novelties(prepared, result.novelties, reported, typical)
        add_rules(prepared, result, result.novelties, reported, progress)
    labels = with_verdicts(
        outcome.labels.with_columns(place=by_row).lazy(),
        [(one.key, one.verdict) for one in (*result.novelties, *quiet)],
        [one.verdict for one in result.clusters],
    ).collect()
    memory = memory.having_seen(
        night.cells, np.flatnonzero((places < 0) | (places >= len(bad))), space, radius, past.nights
    )
    # Rows that matched on fewer columns may be ordinary ones, which must not come to stand for the group.
    for key, lacking in _lacking(judged, night.cells).items():
        if len(alike.pop(key)) and past.groups[key].verdict:
            result.warnings += notices_of([_uncertain(key, lacking)])
    samples = {
        key + JUDGED * key.startswith("c"): rows[
            space.leaders(space.new[rows], space.new[:0], radius / 2, _SAMPLE)[1]
        ]
        for key, rows in alike.items()
        if len(rows)
    }
    of_clusters = judged.filter(pl.col("key").str.starts_with("c")).with_columns(pl.col("key") + JUDGED)
    return replace(outcome, labels=labels, recurring=quiet), _with_samples(
        memory, past, night, result.clusters, samples, of_clusters
    )


def _lacking(samples: pl.DataFrame, cells: pl.DataFrame) -> dict[str, list[str]]:
    """By key, the columns that a group's first rows had and tonight's lack, or have as another kind."""
    found = {}
    for row in samples.filter(pl.col("key").is_first_distinct()).iter_rows(named=True):
        had = [name for name, cell in row.items() if ":" in name and cell is not None]
        compared = {plain_name(name) for name in had if name in cells}
        lacking = dict.fromkeys(plain_name(name) for name in had if plain_name(name) not in compared)
        if lacking:
            found[row["key"]] = list(lacking)
    return found


def _uncertain(key: str, lacking: list[str]) -> Problem:
    return in_jobs.verdict_uncertain(key=key, lacking=lacking)


def _track(outcome: Outcome, night: Night, past: Past, job_id: str) -> None:
    result, model, sizes = outcome.result, outcome.model, past.memory.about.sizes
    if sizes:
        held = past.memory.samples.filter(
            pl.col("key").str.starts_with("c") & pl.col("key").is_in([*past.groups, *sizes])
        )
        features, keys = to_features(held, model.uses), held["key"].to_numpy()
        before = {
            key: features.filter(keys == key) if features.width else features for key in dict.fromkeys(keys)
        }
        now = [to_features(night.cells[rows], model.uses) for rows in night.samples]
        try:
            result.changes = carry_keys(
                result.clusters,
                now,
                [one for one in model.features if one.name in now[0]],
                before,
                sizes,
                job_id,
            )
        except (
            InputError
        ) as error:  # a clustering is worth having even when there is nothing to compare it with
            result.warnings += notices_of([in_jobs.not_tracked(cause=error.detail)])
    for stored in model.clusters:
        cluster = result.clusters[stored.id]
        stored.key = cluster.key
        if known := past.groups.get(cluster.key):
            cluster.name, cluster.note, cluster.verdict = known.name, known.note, known.verdict


def again(known: Remembered, size: int) -> Novelty:
    fields = known._replace(summary=when_known(known.summary))._asdict()
    return Novelty(**fields, size=size, score=0, examples=[])


def _with_samples(
    memory: Memory,
    past: Past,
    night: Night,
    clusters: list[Cluster],
    novelties: dict[str, I64],
    judged: pl.DataFrame,
) -> Memory:
    """A cluster keeps its latest sample. Recognised rows add to a novelty's, or to a `judged` one."""
    latest = {one.key: rows for one, rows in zip(clusters, night.samples, strict=True)}
    fresh = novelties | latest
    kept = memory.samples.filter(pl.col("key").is_in([key for key in past.groups if key not in latest]))
    keys = np.repeat(list(fresh), [len(rows) for rows in fresh.values()])
    samples = stacked(
        kept, judged, night.cells[np.concatenate(list(fresh.values()))].with_columns(key=pl.Series(keys))
    )
    about = memory.about.model_copy(update={"sizes": {one.key: one.size for one in clusters}})
    return Memory(
        about, memory.known, in_use(samples.filter(pl.int_range(pl.len()).over("key") < 2 * _SAMPLE))
    )
