"""Adds to a result what its rows hold beside the features: who, when, their classes and their real cells."""

from collections.abc import Sequence

import polars as pl

from shark_engine.explain.cells import plain_rows, with_numbers
from shark_engine.explain.context import classes, contexts, counted, timelines
from shark_engine.job.prepare import Prepared
from shark_engine.result import Anomaly, Example, Group, Novelty, Result, Timeline
from shark_engine.transform.filters import only


def add_context(prepared: Prepared, result: Result, labels: pl.DataFrame, anomalies: list[Anomaly]) -> None:
    truth = prepared.truth
    known = classes(None if truth is None else counted(truth, labels["cluster"].drop_nulls()), result.k)
    result.timeline, steps = _who_and_when(prepared, result.clusters, labels["cluster"])
    for cluster, tallies, counts in zip(result.clusters, known, steps, strict=True):
        cluster.classes, cluster.timeline = tallies, counts
    add_values(prepared, [*(one for cluster in result.clusters for one in cluster.examples), *anomalies])


def describe_novelties(
    prepared: Prepared, novelties: list[Novelty], places: pl.Series, typical: list[list[int]]
) -> None:
    """`places` has each row's place among the novelties, or null."""
    _who_and_when(prepared, novelties, places)
    for novelty, rows in zip(novelties, typical, strict=True):
        novelty.examples = examples_of(prepared, rows)
    add_values(prepared, [one for novelty in novelties for one in novelty.examples])


def examples_of(prepared: Prepared, rows: list[int]) -> list[Example]:
    return [Example(row=row, id=None if prepared.ids is None else prepared.ids[row]) for row in rows]


def _who_and_when(
    prepared: Prepared, groups: Sequence[Group], places: pl.Series
) -> tuple[Timeline | None, list[list[int]]]:
    about, count = prepared.about, len(groups)
    if about.actors:
        actors = only(
            prepared.table[about.actors], places.is_not_null().to_numpy() if places.has_nulls() else None
        )
        for group, context in zip(
            groups, contexts(actors, places.drop_nulls().to_numpy(), count), strict=True
        ):
            group.context = context
    if not prepared.times.width:
        return None, [[] for _ in groups]
    members = prepared.stored.members
    places = places if members is None else places.gather(members.collect()["group"])
    timeline, whens = timelines(prepared.times["time"], places, count, about.recipe.time[0])
    for group, when in zip(groups, whens, strict=True):
        group.first_seen, group.last_seen = when.first, when.last
    return timeline, [when.counts for when in whens]


def add_values(prepared: Prepared, shown: Sequence[Example | Anomaly]) -> None:
    about, table = prepared.about, prepared.table
    rows = plain_rows(
        table[[name for name in table.columns if name not in about.recipe.derived]],
        [one.row for one in shown],
        [name for name in about.actors if name not in about.recipe.derived],
    )
    for one, values in zip(shown, rows, strict=True):
        one.values = with_numbers(values, prepared.stored.among_numbers)
