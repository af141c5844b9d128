"""How much memory a job needs, judged from its table or the first part of it.

The terms are added up, as an allocator seldom returns what one stage freed before the next has begun.
`python -m benchmarks.speed memory` holds the sum against real peaks.
"""

import polars as pl

from shark_engine.columns.roles import Roles
from shark_engine.errors import LimitError
from shark_engine.features.categories import Category
from shark_engine.tables import Table
from shark_engine.tables.gaps import BYTES_PER_CELL, LARGE_CELLS, ROWS_PER_RUN
from shark_engine.tables.typing.vectors import MOST_COMPONENTS, SAMPLE_NUMBERS, commonest_length

_MIB = 2**20
PROCESS_BYTES = 350 * _MIB  # a worker with its libraries loaded
_BUFFERS = 70 * _MIB  # of the threads that read and write, once a table is large enough to fill them
_PER_ROW = 100  # labels, distances, ranks and the temporaries of one column
_PER_COLUMN = 16_000  # its Series, its role, and the writer's pages for it
_PER_FEATURE = 24_000  # its encoder, and its part of the result and the model
_PER_RUN = 700  # the slices around a cell whose column shares its gaps
#: What reading takes at its height, as a multiple of the typed table.
_READING = {"parquet": 1.2, "npy": 2.0, "xlsx": 12.0}
_READING_TEXT, _READING_RECORDS = 1.6, 4.0
_EMBEDDING = 90 * _MIB  # the terms of one piece of text
_TEXT_TEMPORARIES = 4  # copies of a text column while it is trimmed and searched
_TEXT_WIDTH = 25
_WIDEST = 34  # no column but a vector becomes more matrix columns
_PER_FITTED_NUMBER = 24  # the sample of a vector column, its copies, and its Gram matrix
_SAMPLE_ROWS = 8192  # about as many are searched, and copied twice for it


def memory_needed(table: Table, roles: Roles) -> int:
    """Peak bytes in the worker that prepares the job."""
    reading = _READING.get(table.format, _READING_RECORDS if table.records else _READING_TEXT)
    return int(_for_table(table, reading) + _for_features(table, roles))


def memory_ceiling(table: Table) -> int:
    """At least `memory_needed` of an ungrouped job, whatever the features, and without a look at any cell."""
    rows, width = table.estimated_rows, table.frame.width
    typed = table.frame.estimated_size() * _scale(table) + 2 * BYTES_PER_CELL * rows * width
    copies = max(_READING.values()) + 1 + _TEXT_TEMPORARIES
    fixed = PROCESS_BYTES + _BUFFERS + _EMBEDDING + width * (_PER_COLUMN + _PER_FEATURE)
    # A number in a vector takes two bytes at least, and then eight more as a float.
    spelt = sum(_size(column, table) for column in table.frame if column.dtype in (pl.String, pl.List))
    vectors = _for_components(spelt) + 4 * spelt
    return int(fixed + copies * typed + vectors + rows * _PER_ROW + _for_matrix(rows, _WIDEST * width))


def require_memory(table: Table, roles: Roles, limit: int, *, already_read: bool = False) -> None:
    """Refuse a job that would pass `limit`. Of a table `already_read`, only what it holds now counts."""
    needed = (
        _for_table(table, 1) + _for_features(table, roles) if already_read else memory_needed(table, roles)
    )
    if needed > limit:
        shape = f"{table.estimated_rows:,} rows and {roles.features.width:,} features"
        stage = "While preparing, the job was found to need" if already_read else "The job needs"
        raise too_large(f"{stage} about {needed / _MIB:,.0f} MiB of memory for {shape}", limit)


def weight_of(frame: pl.DataFrame) -> int:
    """Its bytes in memory, with the view that each cell of text has."""
    return int(frame.estimated_size()) + BYTES_PER_CELL * frame.height * frame.dtypes.count(pl.String())


def too_large(cause: str, limit: int) -> LimitError:
    return LimitError(
        "job_too_large",
        f"{cause}, and the limit is {limit / _MIB:,.0f} MiB. Use fewer rows or columns, or give the workers "
        "more memory and raise SHARK_MAX_JOB_MEMORY_BYTES.",
    )


def _for_table(table: Table, copies: float) -> float:
    typed = sum(_size(column, table) for column in table.frame)
    own = table.estimated_rows * _PER_ROW + table.frame.width * _PER_COLUMN
    return PROCESS_BYTES + min(_BUFFERS, 4 * typed) + copies * typed + own


def _for_features(table: Table, roles: Roles) -> float:
    """Numbers are used where they lie. Categories and text are copied as they are tidied."""
    width, copied, texts = 0, 0.0, []
    for column in roles.features:
        if roles.uses[column.name] == "category":
            width += Category.fit(column.drop_nulls().rechunk()).width + column.has_nulls()
            copied += _size(column, table)
        elif roles.uses[column.name] in ("text", "list"):
            width += _TEXT_WIDTH
            texts.append(_size(column, table))
        elif roles.uses[column.name] == "vector":
            length = commonest_length(column)
            width += min(length, MOST_COMPONENTS)
            copied += _for_components(length * len(column) * _scale(table))
            if column.dtype != table.frame.schema.get(column.name):
                copied += _size(column, table)
        else:
            width += 1
    copied += sum(texts) + _TEXT_TEMPORARIES * max(texts, default=0) + min(_EMBEDDING, 100 * sum(texts))
    rows = roles.features.height * _scale(table)
    return copied + roles.features.width * _PER_FEATURE + _for_matrix(rows, width)


def _for_components(numbers: float) -> float:
    return _PER_FITTED_NUMBER * min(numbers, SAMPLE_NUMBERS)


def _for_matrix(rows: float, width: int) -> float:
    return 4 * width * (rows + 2 * min(rows, _SAMPLE_ROWS))


def _size(column: pl.Series, table: Table) -> float:
    """Bytes, once the whole file is read. Polars' own figure counts shared gaps, and no text cell's view."""
    large = table.records and table.estimated_rows * table.frame.width > LARGE_CELLS
    if large and column.count() * ROWS_PER_RUN <= len(column):
        size = column.count() * _PER_RUN + column.drop_nulls().estimated_size()
    else:
        size = column.estimated_size() + BYTES_PER_CELL * len(column) * (column.dtype == pl.String)
    return size * _scale(table)


def _scale(table: Table) -> float:
    return max(1, table.estimated_rows / max(1, table.frame.height))
