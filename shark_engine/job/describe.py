"""What clusters and novelties alike get from the rows that are in memory: examples, and a rule."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.explain.cells import plain_rows, with_plain_numbers
from shark_engine.kernels.arrays import I64
from shark_engine.model import Model
from shark_engine.progress import Progress
from shark_engine.result import Anomaly, Example, Group, Result
from shark_engine.results.rows import KeptRows
from shark_engine.rules.cautions import unmeasured_rule
from shark_engine.rules.learning import learn_conditions
from shark_engine.time_slice import UNLIMITED, TimeSlice
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.grouping import Rollup

#: For each group.
EXAMPLES = 3


def examples_of(rows: I64, labels: pl.DataFrame) -> list[Example]:
    return [Example(row=row, id=labels["id"][row]) for row in rows.tolist()]


def places_among(keys: pl.Series, groups: Sequence[Group]) -> pl.Series:
    """Return each row's index among the groups, or null."""
    places = {group.key: place for place, group in enumerate(groups)}
    return keys.replace_strict(places, default=None, return_dtype=pl.Int32).cast(pl.Int32).alias("place")


def add_values(shown: Sequence[Example | Anomaly], kept: KeptRows, actors: Sequence[str]) -> None:
    """Give each example or anomaly the cells of its row, without the derived columns."""
    source = kept.frame[[name for name in kept.frame.columns if name not in kept.derived]]
    source_actors = [name for name in actors if name not in kept.derived]
    rows = plain_rows(source, [entry.row for entry in shown], source_actors)
    for entry, values in zip(shown, rows, strict=True):
        entry.values = with_plain_numbers(values, kept.reading.among_numbers)


class RuleColumns(NamedTuple):
    """What a job's rules may test."""

    rows: Matcher
    uses: dict[str, Use]  # the most telling first
    preferred: list[list[str]]

    @classmethod
    def of(cls, kept: KeptRows, model: Model, result: Result, shared: Sequence[str]) -> Self:
        """Return the features, after the columns by which a rule must turn away what the filters did.

        In a child job it must also turn away the parent's other clusters, by the columns in which all the
        opened one's rows are alike: those that are `shared`.
        """
        table = kept.frame
        recipe = model.recipe
        row_filter = recipe.groups if recipe.rollup else recipe.events
        names = [name for name in (*row_filter.columns, *shared) if name in table]
        names += [feature.name for feature in result.features]
        feature_uses = model.uses
        uses: dict[str, Use] = {}
        for name in names:
            uses[name] = feature_uses.get(name, "number" if table[name].dtype.is_numeric() else "category")
        preferred = _most_exportable(recipe.rollup) if recipe.rollup else []
        return cls(Matcher(table, kept.reading.options), uses, preferred)


def add_rules(
    columns: RuleColumns,
    groups: Sequence[Group],
    places: pl.Series,
    progress: Progress,
    time_slice: TimeSlice = UNLIMITED,
) -> None:
    """Give each group a rule, which the summaries will measure. Each row has its group's index, or null."""
    labels = places.fill_null(len(groups)).to_numpy()
    conditions = learn_conditions(
        columns.rows, columns.uses, labels, len(groups), progress, columns.preferred, time_slice
    )
    for group, where in zip(groups, conditions, strict=True):
        if where is not None:
            group.rule = unmeasured_rule(where)


def _most_exportable(rollup: Rollup) -> list[list[str]]:
    """Return ever larger sets of the groups' columns. Every language can compute the first."""
    totals = [name for name in rollup.sources if name.endswith((".sum", ".distinct"))]
    computable = [name for name in rollup.sources if name != "regularity"]
    return [[*rollup.keys, "events"], [*rollup.keys, "events", *totals], computable]
