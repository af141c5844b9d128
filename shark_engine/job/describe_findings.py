"""Examples and rules for the findings of a job in a series."""

import numpy as np
import polars as pl

from shark_engine.explain.profiles import rows_by_label
from shark_engine.job.context import Job
from shark_engine.job.describe import EXAMPLES, add_rules, add_values, examples_of
from shark_engine.job.outcome import Outcome
from shark_engine.job.prepare import Description
from shark_engine.result import Novelty, Rule
from shark_engine.rules.remembered import rows_meeting
from shark_engine.series.marking import Rank, Watch
from shark_engine.transform.conditions import Matcher, condition_columns


def places_among(keys: pl.Series, groups: list[Novelty]) -> pl.Series:
    """Return each row's index among the groups, or null."""
    places = {group.key: place for place, group in enumerate(groups)}
    return keys.replace_strict(places, default=None, return_dtype=pl.Int32).cast(pl.Int32).alias("place")


def describe_findings(
    job: Job,
    outcome: Outcome,
    groups: list[Novelty],
    watch: Watch,
    description: Description,
    origins: pl.Series | None,
) -> None:
    """Give examples and a rule to each group that will be listed, if the outcome has rows of it."""
    present = set(outcome.labels["novelty"].unique())
    reported = {group.key for group in watch.groups if group.rank != Rank.HARMLESS}
    listed = [group for group in groups if group.key in present & reported]
    if not listed:
        return
    places = places_among(outcome.labels["novelty"], listed)
    for group, rows in zip(
        listed, rows_by_label(places.fill_null(len(listed)).to_numpy(), len(listed)), strict=False
    ):
        spread = np.linspace(0, len(rows), min(EXAMPLES, len(rows)), endpoint=False).astype(np.int64)
        group.examples = examples_of(rows[spread], outcome.labels)
    examples = [example for group in listed for example in group.examples]
    add_values(examples, outcome.kept, description.actors)
    _add_rules(job, outcome, listed, places, description)
    if origins is not None:
        for example in examples:
            example.row = origins[example.row]


def _add_rules(
    job: Job, outcome: Outcome, groups: list[Novelty], places: pl.Series, description: Description
) -> None:
    """Give each group a rule: evidence on features that finds just its rows, or else one that is learnt."""
    table = Matcher(outcome.kept.frame, outcome.kept.reading.options)
    tested = []
    for place, group in enumerate(groups):
        rows = places.eq_missing(place).arg_true().to_numpy()
        for entry in group.evidence:
            columns = condition_columns(entry.where)
            tested += [
                name for name in columns if name not in outcome.kept.derived
            ]  # which cannot be exported
            is_on_features = columns and set(columns) <= set(outcome.model.uses)
            if not group.rule and is_on_features and np.array_equal(rows_meeting(entry.where, table), rows):
                group.rule = Rule(where=entry.where, precision=0, recall=0)
    others = [group for group in groups if not group.rule]
    if others:
        add_rules(
            outcome,
            others,
            places_among(outcome.labels["novelty"], others),
            [*description.shared, *tested],
            job.progress,
        )
