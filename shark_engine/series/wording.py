"""What sets a novelty apart from the known rows that are most like it."""

import numpy as np
import polars as pl

from shark_engine.explain.clauses import amounts_clause
from shark_engine.features.vectors import spelt
from shark_engine.result import plain_text
from shark_engine.series.cells import GAP, VECTORS, plain_name
from shark_engine.series.novelty import Unusual
from shark_engine.series.space import Space

_ROWS, _CLAUSES, _TELLING = 200, 3, 0.15
_NUMBERS = 3  # of a vector
_UNSEEN = ", not seen before"


def summary_of(group: Unusual, space: Space, cells: pl.DataFrame, known: pl.DataFrame) -> str:
    step = 1 + len(group.rows) // _ROWS
    rows, nearest = group.rows[::step], group.nearest[::step]
    costs = space.costs(space.new[rows], space.old[nearest])
    names = [name for name in space.names if name in known]
    unseen = {
        name: float((~cells[name].gather(rows).is_in(known[name].implode())).sum() / len(rows))
        for name in names
        if cells[name].dtype == pl.String
    }
    blind = [name for name in names if known[name].gather(nearest).has_nulls()]
    weight = {
        name: cost + 3 * unseen.get(name, 0) * (cost > 0 or name in blind)
        for name, cost in zip(space.names, costs, strict=True)
    }
    names.sort(key=lambda name: -weight[name])
    said = [name for name in names[:_CLAUSES] if name == names[0] or weight[name] >= _TELLING]
    return "; ".join(
        _clause(plain_name(name), cells[name].gather(rows), known[name].gather(nearest), unseen.get(name, 0))
        for name in said
    )


def when_known(summary: str) -> str:
    """For a later night on which the group occurs."""
    return summary.replace(_UNSEEN, "")


def _clause(name: str, here: pl.Series, there: pl.Series, unseen: float) -> str:
    if here.dtype == pl.Float64:
        inside, outside = (side.fill_nan(None).quantile(0.5, "lower") for side in (here, there))
        if inside is not None and outside is not None:
            return amounts_clause(name, inside, outside)
        return f"{name} is {_shown(inside)} against {_shown(outside)}"
    if here.dtype == VECTORS:
        return f"{name} is unlike the known vectors, such as {_first_numbers(here[0])}"
    value, share = _commonest(here)
    if share <= 0.5 and len(here) > 1:
        return f"{name} has {'unseen' if unseen > 0.5 else 'other'} values, such as {value}"
    if unseen > 0.5:
        return f"{name} is {value}{_UNSEEN}"
    others = there.filter([_shown(cell) != value for cell in there.to_list()])
    return f"{name} is {value}" + (f" against {_commonest(others)[0]}" if len(others) else "")


def _first_numbers(vector: pl.Series) -> str:
    return spelt(vector.to_numpy(), _NUMBERS) if len(vector) else "a missing one"


def _commonest(column: pl.Series) -> tuple[str, float]:
    values, counts = np.unique([_shown(cell) for cell in column.to_list()], return_counts=True)
    return str(values[counts.argmax()]), float(counts.max() / len(column))


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.4g}"
    text = "missing" if cell in (None, GAP) else " ".join(plain_text(cell).split()) or "empty"
    return text if len(text) <= 100 else f"{text[:60]}…{text[-39:]}"
