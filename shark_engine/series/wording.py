"""Words what sets a novelty apart from the known rows that are most like it."""

import numpy as np
import polars as pl

from shark_engine.explain.clauses import amounts_clause
from shark_engine.features.vectors import vector_text
from shark_engine.result import plain_text
from shark_engine.series.cells import GAP, VECTORS, plain_name
from shark_engine.series.novelty import NovelGroup
from shark_engine.series.space import Space

#: A summary is taken from at most so many of a group's rows, since each cell is put into words.
_MOST_ROWS = 200
#: A summary is one line: so many clauses, numbers of a vector, and characters of a value.
_MOST_CLAUSES = 3
_VECTOR_NUMBERS = 3
_LONGEST_VALUE = 100
#: A longer value keeps so many characters of its start, and the rest from its end, as a path needs.
_KEPT_START = 60
#: After the first, a column is named only if it weighs this much, where another level weighs 1.
_LEAST_WEIGHT = 0.15
#: What unseen values add to a column's weight, since they say more than a known value in a new place.
_UNSEEN_WEIGHT = 3
#: What holds for more than this share of a group's rows is said of the group.
_MAJORITY = 0.5
_NOT_SEEN_BEFORE = ", not seen before"


def summary_of(group: NovelGroup, space: Space, cells: pl.DataFrame, known: pl.DataFrame) -> str:
    """Return a clause for each of the few columns in which the group differs most from the known rows."""
    step = 1 + len(group.rows) // _MOST_ROWS
    rows = group.rows[::step]
    nearest = group.nearest_known[::step]
    costs = space.column_costs(space.new[rows], space.old[nearest])

    weights = {}
    unseen_shares = {}
    for name, cost in zip(space.names, costs, strict=True):
        if name not in known:
            continue
        unseen_shares[name] = _unseen_share(cells[name].gather(rows), known[name])
        weights[name] = cost
        # Unseen values that cost nothing are transient, unless the nearest rows lacked the column.
        if cost > 0 or known[name].gather(nearest).has_nulls():
            weights[name] += _UNSEEN_WEIGHT * unseen_shares[name]

    heaviest = sorted(weights, key=lambda name: -weights[name])[:_MOST_CLAUSES]
    named = heaviest[:1] + [name for name in heaviest[1:] if weights[name] >= _LEAST_WEIGHT]
    return "; ".join(
        _clause(plain_name(name), cells[name].gather(rows), known[name].gather(nearest), unseen_shares[name])
        for name in named
    )


def when_known(summary: str) -> str:
    """Return a novelty's summary as it reads when the group occurs again in a later job."""
    return summary.replace(_NOT_SEEN_BEFORE, "")


def _unseen_share(cells: pl.Series, known: pl.Series) -> float:
    """Return the share of the levels or texts that no known row has, or 0 for any other cells."""
    if cells.dtype != pl.String:
        return 0
    is_unseen = ~cells.is_in(known.implode())
    return float(is_unseen.sum() / len(cells))


def _clause(name: str, cells: pl.Series, nearest: pl.Series, unseen_share: float) -> str:
    """Return how a group's cells of one column differ from those of the `nearest` known rows."""
    if cells.dtype == pl.Float64:
        return _medians_clause(name, cells, nearest)
    if cells.dtype == VECTORS:
        example = vector_text(cells[0].to_numpy(), _VECTOR_NUMBERS) if len(cells[0]) else "a missing one"
        return f"{name} is unlike the known vectors, such as {example}"
    value, share = _commonest(cells)
    is_unseen = unseen_share > _MAJORITY
    if share <= _MAJORITY and len(cells) > 1:
        adjective = "unseen" if is_unseen else "other"
        return f"{name} has {adjective} values, such as {value}"
    if is_unseen:
        return f"{name} is {value}{_NOT_SEEN_BEFORE}"
    others = nearest.filter([_shown(cell) != value for cell in nearest.to_list()])
    if not len(others):
        return f"{name} is {value}"
    usual_value, _ = _commonest(others)
    return f"{name} is {value} against {usual_value}"


def _medians_clause(name: str, cells: pl.Series, nearest: pl.Series) -> str:
    median = cells.fill_nan(None).quantile(0.5, "lower")
    usual_median = nearest.fill_nan(None).quantile(0.5, "lower")
    if median is None or usual_median is None:
        return f"{name} is {_shown(median)} against {_shown(usual_median)}"
    return amounts_clause(name, median, usual_median)


def _commonest(cells: pl.Series) -> tuple[str, float]:
    """Return the commonest value as it is shown, and its share of the cells."""
    values, counts = np.unique([_shown(cell) for cell in cells.to_list()], return_counts=True)
    return str(values[counts.argmax()]), float(counts.max() / len(cells))


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.4g}"
    if cell in (None, GAP):
        return "missing"
    text = " ".join(plain_text(cell).split())
    if not text:
        return "empty"
    if len(text) <= _LONGEST_VALUE:
        return text
    kept_end = _LONGEST_VALUE - _KEPT_START - 1
    return f"{text[:_KEPT_START]}…{text[-kept_end:]}"
