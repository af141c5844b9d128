"""Words what sets a distant group apart from the known rows that are most like it."""

import re

import numpy as np
import polars as pl

from shark_engine.explain.clauses import amounts_clause
from shark_engine.features.vectors import vector_text
from shark_engine.kernels.arrays import I64
from shark_engine.series.cells import GAP, VECTORS, plain_name
from shark_engine.series.comparison import RowComparison
from shark_engine.series.memory import stacked
from shark_engine.series.wording import NEW_ROWS
from shark_engine.wording import number_text, shown

#: A summary is taken from at most so many of a group's rows, since each cell is put into words.
_MOST_ROWS = 200
#: A summary is one line: so many clauses, and numbers of a vector.
_MOST_CLAUSES = 3
_VECTOR_NUMBERS = 3
#: An amount that stands alone has so many significant digits.
_DIGITS = 4
#: After the first, a column is named only if it weighs this much, where another level weighs 1.
_LEAST_WEIGHT = 0.15
#: What holds for more than this share of a group's rows is said of the group.
_MAJORITY = 0.5
#: What `_beside` writes. A value with a space in it is in quotes.
_BESIDE = re.compile(r" \((?:“.*?”|\S+) in the nearest ones\)")


def column_costs(rows: I64, compared: RowComparison) -> dict[str, float]:
    """Return by how much the rows differ from the known ones, by column, the most first."""
    space = compared.space
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    costs = space.column_costs(space.new[rows], space.old[compared.nearest_known.rows[rows]])
    first, *others = np.argsort(-costs, kind="stable")
    differing = {
        space.names[column]: float(costs[column]) for column in others if costs[column] >= _LEAST_WEIGHT
    }
    return {space.names[first]: max(float(costs[first]), _LEAST_WEIGHT), **differing}


def distant_headline(rows: I64, compared: RowComparison) -> str:
    """Return a clause for each of the few columns in which the rows differ most."""
    names = list(column_costs(rows, compared))[:_MOST_CLAUSES]
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    earlier = stacked(compared.memory.known, compared.samples)
    nearest = earlier[compared.nearest_known.rows[rows]]
    cells = compared.rows.cells[rows]
    clauses = [
        _clause(plain_name(name), cells[name], nearest[name], earlier[name])
        for name in names
        if name in nearest
    ]
    return f"{NEW_ROWS} {'; '.join(clauses)}"


def _clause(name: str, cells: pl.Series, nearest: pl.Series, earlier: pl.Series) -> str:
    """Return how a group's cells of one column differ from the `nearest` of the `earlier` ones."""
    if cells.dtype == pl.Float64:
        return _medians_clause(name, cells, nearest)
    if cells.dtype == VECTORS:
        example = vector_text(cells[0].to_numpy(), _VECTOR_NUMBERS) if len(cells[0]) else "a missing one"
        return f"{name} is unlike the known vectors, such as {example}"
    value, share = _commonest(cells)
    if share <= _MAJORITY and len(cells) > 1:
        return f"{name} has various values, such as {_telling_example(cells, earlier)}"
    clause = f"{name} is {value}" if share == 1 else f"{name} is mostly {value}"
    others = nearest.filter([_shown(cell) != value for cell in nearest.to_list()])
    if not len(others):
        return clause
    usual_value, _ = _commonest(others)
    return f"{clause} {_beside(usual_value)}"


def _beside(usual_value: str) -> str:
    return f"({usual_value} in the nearest ones)"


def without_usual_values(headline: str) -> str:
    """Return a headline or a summary without the cells that it quotes of known rows."""
    return _BESIDE.sub("", headline)


def _telling_example(cells: pl.Series, earlier: pl.Series) -> str:
    """Return the commonest value that the earlier rows lack, or the commonest of all if they lack none.

    Those rows are only some of what the series has had, so the value must not be called new.
    """
    known = {repr(cell) for cell in earlier.to_list()}
    lacking = cells.filter([repr(cell) not in known for cell in cells.to_list()])
    value, _ = _commonest(lacking if len(lacking) else cells)
    return value


def _medians_clause(name: str, cells: pl.Series, nearest: pl.Series) -> str:
    median = cells.fill_nan(None).quantile(0.5, "lower")
    usual_median = nearest.fill_nan(None).quantile(0.5, "lower")
    if median is None or usual_median is None:
        return f"{name} is {_shown(median)} {_beside(_shown(usual_median))}"
    return amounts_clause(name, median, usual_median)


def _commonest(cells: pl.Series) -> tuple[str, float]:
    """Return the commonest value as it is shown, and its share of the cells."""
    values, counts = np.unique([_shown(cell) for cell in cells.to_list()], return_counts=True)
    return str(values[counts.argmax()]), float(counts.max() / len(cells))


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return number_text(cell, _DIGITS)
    return shown(None if cell == GAP else cell)
