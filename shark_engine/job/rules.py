"""Gives a job's clusters and novelties their rules."""

from collections.abc import Sequence

import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.job.prepare import Prepared
from shark_engine.progress import Progress
from shark_engine.result import Group, Result
from shark_engine.rules.learning import rules_for
from shark_engine.transform.conditions import Matcher


def add_rules(
    prepared: Prepared, result: Result, groups: Sequence[Group], labels: pl.Series, progress: Progress
) -> None:
    """`labels` has each row's place in `groups`, or null.

    A rule must also turn away what the filters did, and in a child job the parent's other clusters.
    """
    table, recipe = prepared.table, prepared.about.recipe
    kinds = {encoder.name: encoder.kind for encoder in next(iter(prepared.about.encoders.values()))}
    tested = (recipe.groups if recipe.rollup else recipe.events).columns
    filtered = [name for name in (*tested, *prepared.about.shared) if name in table]
    uses: dict[str, Use] = {
        name: kinds.get(name) or ("number" if table[name].dtype.is_numeric() else "category")
        for name in [*filtered, *(feature.name for feature in result.features)]
    }
    rows, places = Matcher(table, prepared.stored.options), labels.fill_null(len(groups)).to_numpy()
    for group, rule in zip(groups, rules_for(rows, uses, places, len(groups), progress), strict=True):
        group.rule = rule
