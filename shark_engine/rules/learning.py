"""Learns each group's rule on a sample. A job's summaries then measure it on all the rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from shark_engine.columns.kinds import Use
from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.progress import SILENT, Progress
from shark_engine.rules.learner import Branch, Learner
from shark_engine.rules.terms import TermFinder
from shark_engine.spec import Condition
from shark_engine.time_slice import UNLIMITED, Codec, TimeSlice
from shark_engine.transform.conditions import Matcher, any_of, condition_columns

# These bound the time that learning takes, whatever the table's size.
_SAMPLE_ROWS = 10_000
_MAX_COLUMNS = 100
#: However many groups there are, each has so many rows in the sample, or all of its own.
_MIN_ROWS_PER_GROUP = 60
#: The F1 score that is given up to keep to preferred columns.
_SCORE_FOR_PREFERRED = 0.01
_CONDITION: Codec[Condition] = Codec(lambda where: {"where": where}, lambda record: record["where"])


def learn_conditions(
    rows: Matcher,
    uses: Mapping[str, Use],
    labels: I32,
    count: int,
    progress: Progress = SILENT,
    preferred: Sequence[Collection[str]] = (),
    time_slice: TimeSlice = UNLIMITED,
) -> list[Condition | None]:
    """Return a condition for each label below `count`. `uses` are the columns, the most telling first.

    A condition keeps to the first of the `preferred` sets of columns that does about as well as all.
    No condition can test a vector, so with no other column there are no rules.
    """
    testable = ((name, use) for name, use in uses.items() if use != "vector")
    uses = dict(islice(testable, _MAX_COLUMNS))
    if not uses:
        return [None] * count
    groups = rows_by_label(labels, count + 1)
    sampled, weights = _stratified_sample(groups, len(labels))
    frame = rows.frame[list(uses)][sampled]
    sample = Matcher(frame, rows.options)
    sample_labels = labels[sampled]

    @cache
    def terms_of(names: tuple[str, ...]) -> TermFinder:
        return TermFinder(sample, {name: uses[name] for name in names}, sample_labels)

    def learn(label: int, names: Iterable[str]) -> tuple[Condition, float]:
        learner = Learner(terms_of(tuple(names)), sample_labels == label, weights)
        branches = learner.learn()
        return _as_condition(branches), learner.score(branches)

    def plainest_condition(label: int) -> Condition:
        progress(label / count)
        condition, best_score = learn(label, uses)
        for names in preferred:
            if set(condition_columns(condition)) <= set(names):
                break
            plainer, score = learn(label, [name for name in uses if name in names])
            if condition_columns(plainer) and score >= best_score - _SCORE_FOR_PREFERRED:
                condition = plainer
        return condition

    return [time_slice.piece(label, partial(plainest_condition, label), _CONDITION) for label in range(count)]


def _stratified_sample(groups: Sequence[I64], total: int) -> tuple[I64, F64]:
    """Return the rows of a sample, and how many rows each stands for.

    Half of the sample is shared equally among the groups, and half by their sizes.
    """
    rng = np.random.default_rng(0)
    equal_part = max(_MIN_ROWS_PER_GROUP, _SAMPLE_ROWS // 2 // len(groups))
    sizes = []
    for group in groups:
        proportional_part = _SAMPLE_ROWS * len(group) // 2 // total
        if total < 2 * _SAMPLE_ROWS:  # a small table can afford more
            proportional_part *= 2
        sizes.append(min(len(group), equal_part + proportional_part))
    rows = [rng.choice(group, size, replace=False) for group, size in zip(groups, sizes, strict=True)]
    weights = [len(group) / max(size, 1) for group, size in zip(groups, sizes, strict=True)]
    return np.concatenate(rows), np.repeat(weights, sizes)


def _as_condition(branches: list[Branch]) -> Condition:
    return any_of([_as_object(branch) for branch in branches])


def _as_object(branch: Branch) -> dict[str, Any]:
    """Return a branch as a condition's object, which has each operator once for a column."""
    tests: dict[str, dict[str, Any]] = {}
    for term in branch:
        test = tests.setdefault(term.column, {})
        test[term.op] = _combine(term.op, test.get(term.op, term.value), term.value)
    return {column: _shortest_form(test) for column, test in tests.items()}


def _combine(op: str, earlier: Any, later: Any) -> Any:
    """Return one operand for two terms with the same operator and column."""
    if op == "gte":
        return max(earlier, later)
    if op == "lt":
        return min(earlier, later)
    if op == "not_in":
        return sorted({*earlier, *later})
    if op == "in":
        shared = [value for value in earlier if value in later]
        return shared if shared else earlier
    return earlier


def _shortest_form(test: dict[str, Any]) -> Any:
    """Return a test of `in` alone as its list, or as its only value."""
    if list(test) != ["in"]:
        return test
    values = test["in"]
    return values if len(values) > 1 else values[0]
