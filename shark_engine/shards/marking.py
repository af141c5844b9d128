"""The round `mark`: which rows of each shard belong to a novelty, or to a group that the series watches."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from shark_engine.job.follow import Past, again
from shark_engine.job.night import Night, add_bad_clusters, is_watched, judged_samples, recognise
from shark_engine.job.outcome import MAP_FILE, MODEL_FILE, RESULT_FILE, Outcome, labels_file, load_anomalies
from shark_engine.job.rows import KeptRows
from shark_engine.model import Model
from shark_engine.result import Novelty, Result
from shark_engine.series.memory import About, Memory, Remembered
from shark_engine.series.novelty import radius_of
from shark_engine.shards.labelling import actors_of, times_of
from shark_engine.shards.layout import Layout
from shark_engine.shards.packs import write_pack
from shark_engine.shards.rarities import NO_SAMPLES
from shark_engine.shards.rows import shard_rows, with_features
from shark_engine.shards.shelf import MARKS_FILE
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.shards.tallies import Totals, tally
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.filters import in_place

_WATCH = "watch"


class Done(NamedTuple):
    """The outcome's labels and rows are the sample's, by which a later job can follow this one."""

    outcome: Outcome
    layout: Layout
    memory: Memory | None


def begin(step: Step, state: State, done: Done, past: Past, origins: pl.Series) -> Round | Done:
    outcome, layout, memory = done
    assert memory
    layout.verdicts = [cluster.verdict for cluster in outcome.result.clusters]
    groups = {one.key: one for one in (*outcome.result.novelties, *outcome.recurring)}
    unmet = [one for key, one in past.groups.items() if key not in groups and is_watched(one, past.memory)]
    if not (groups := groups | {one.key: again(one, 0) for one in unmet}):
        return done
    layout.marked = [(key, one.verdict) for key, one in groups.items()]
    outcome.save(step.folder)
    layout.save(step.folder)
    memory.save(step.folder)
    keys = outcome.labels["novelty"]
    places = keys.drop_nulls().cast(pl.Enum(list(groups))).to_physical()
    frames = {
        "known": past.memory.known,
        "judged": judged_samples(memory.samples, list(groups)),
        "found": pl.DataFrame({"row": origins.filter(keys.is_not_null()), "place": places}),
    }
    habits = memory.about.habits | past.memory.about.habits
    about = past.memory.about.model_copy(update={"habits": habits, "numerals": memory.about.numerals})
    write_pack(step.folder / _WATCH, [about, list(groups.values())], frames)
    state.marked_at = step.key
    return Round("mark", range(len(state.rows.shards)))


def mark(step: Step, state: State, index: int) -> None:
    fetch, shard = step.fetcher(state.marked_at), state.rows.shards[index]
    model, result = Model.load(fetch(MODEL_FILE)), Result.model_validate_json(fetch(RESULT_FILE).read_bytes())
    for pack in step.packs([state.marked_at], _WATCH):
        memory, judged, found = Memory(About(**pack.about[0]), pack["known"]), pack["judged"], pack["found"]
        groups = [Novelty(**one) for one in pack.about[1]]
    watched = [Remembered(one.key, "", "", verdict=one.verdict) for one in groups]
    rows = shard_rows(model, state.rows, shard, step.files.fetch)
    labels = Layout.load(fetch).clusters(shard, step.files.fetch).select("cluster").collect().to_series()
    places = pl.Series("place", [None], pl.Int32).new_from_index(0, shard.rows)
    if labels.count() and not state.whole:
        night = Night.of(result, model, with_features(model, state.rows, rows)[0], labels, NO_SAMPLES)
        night = night.as_remembered(memory)
        own = recognise(space := night.space(memory, judged), judged, watched, radius_of(space))
        add_bad_clusters(own, night.labels, result.clusters, watched)
        places = in_place(
            pl.Series("place", own).replace(-1, None).to_frame(), labels.is_not_null().to_numpy()
        )["place"]
    found = found.filter(pl.col("row").is_between(shard.first, shard.first + shard.rows, "left"))
    places = places.scatter(found["row"] - shard.first, found["place"].cast(pl.Int32))
    places.to_frame().write_parquet(step.kept / MARKS_FILE)
    columns, times = (
        [rows.frame[name] for name in actors_of(step, state)],
        times_of(step, state, shard, rows)[0],
    )
    write_pack(
        step.folder / REPORT_FILE,
        None,
        tally(Matcher(rows.frame, state.rows.options), columns, times, places, groups),
    )


def after_marking(step: Step, state: State, outputs: Sequence[str]) -> Done:
    fetch, actors = step.fetcher(state.marked_at), actors_of(step, state)
    layout, totals = Layout.load(fetch), Totals(len(actors))
    for shard, output, pack in zip(layout.rows.shards, outputs, step.packs(outputs), strict=True):
        shard.marks = step.files.kept(output)
        totals.add(pack)
    (groups,) = ([Novelty(**one) for one in pack.about[1]] for pack in step.packs([state.marked_at], _WATCH))
    totals.fill(groups, actors, state.recipe.time)
    result = Result.model_validate_json(fetch(RESULT_FILE).read_bytes())
    fresh = [one for one in groups if one.first_job_id == step.job_id]
    bad = [one for one in groups if one.size and one.verdict in ("suspicious", "malicious")]
    result.novelties = [*sorted(bad, key=lambda one: (one.verdict, -one.size)), *fresh]
    quiet = [one for one in groups if one.size and one not in result.novelties]
    labels, drawn = (pl.read_parquet(fetch(name), glob=False) for name in (labels_file(), MAP_FILE))
    model, kept = Model.load(fetch(MODEL_FILE)), KeptRows.load(fetch)
    outcome = Outcome(result, labels, model, {}, pl.DataFrame(), drawn, load_anomalies(fetch), kept, quiet)
    return Done(outcome, layout, Memory.load(fetch))
