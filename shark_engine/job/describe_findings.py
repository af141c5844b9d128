"""Examples for the findings of a job in a series."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.explain.profiles import rows_by_label
from shark_engine.job.describe import EXAMPLES, add_values, examples_of, places_among
from shark_engine.job.outcome import Outcome
from shark_engine.result import Novelty
from shark_engine.series.marking import Rank, Watch


def reported_among(groups: Sequence[Novelty], outcome: Outcome, watch: Watch) -> list[Novelty]:
    """Return the groups that will be listed, and of which the outcome has rows."""
    present = set(outcome.labels["novelty"].unique())
    reported = {group.key for group in watch.groups if group.rank != Rank.HARMLESS}
    return [group for group in groups if group.key in present & reported]


def add_examples(
    outcome: Outcome, findings: Sequence[Novelty], actors: Sequence[str], origins: pl.Series | None
) -> None:
    """Give each finding examples from all over its rows. `origins` are the places of a sample's rows."""
    if not findings:
        return
    places = places_among(outcome.labels["novelty"], findings).fill_null(len(findings)).to_numpy()
    for finding, rows in zip(findings, rows_by_label(places, len(findings)), strict=False):
        spread = np.linspace(0, len(rows), min(EXAMPLES, len(rows)), endpoint=False).astype(np.int64)
        finding.examples = examples_of(rows[spread], outcome.labels)
    examples = [example for finding in findings for example in finding.examples]
    add_values(examples, outcome.kept, actors)
    if origins is not None:
        for example in examples:
            example.row = origins[example.row]
