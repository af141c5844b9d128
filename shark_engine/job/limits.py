"""How much memory a job needs, judged from its table or the first part of it.

The terms are added up, as an allocator seldom returns what one stage freed before the next has begun.
`python -m benchmarks.speed memory` holds the sum against real peaks.
"""

import polars as pl

from shark_engine.columns.roles import Roles
from shark_engine.features.categories import category_width
from shark_engine.messages import in_jobs
from shark_engine.tables import Table
from shark_engine.tables.gaps import BYTES_PER_CELL, LARGE_CELLS, ROWS_PER_RUN
from shark_engine.tables.typing.shortcuts import drop_nulls
from shark_engine.tables.typing.vectors import MOST_COMPONENTS, SAMPLE_NUMBERS, commonest_length

_MIB = 2**20
PROCESS_BYTES = 350 * _MIB  # a worker with its libraries loaded
_BUFFERS = 70 * _MIB  # of the threads that read and write
_TABLES_IN_BUFFERS = 4  # a small table fills no more of them than so many copies of itself
_PER_ROW = 100  # labels, distances, ranks and the temporaries of one column
_PER_COLUMN = 16_000  # its Series, its role, and the writer's pages for it
_PER_FEATURE = 24_000  # its encoder, and its part of the result and the model
_PER_RUN = 700  # the slices around a cell whose column shares its gaps
#: What reading takes at its height, as a multiple of the typed table.
_READING_BY_FORMAT = {"parquet": 1.2, "npy": 2.0, "xlsx": 12.0}
_READING_TEXT = 1.6
_READING_RECORDS = 4.0
_EMBEDDING = 90 * _MIB  # the terms of one piece of text
_EMBEDDING_PER_BYTE = 100  # of less text than fills a piece
_TEXT_TEMPORARIES = 4  # copies of a text column while it is trimmed and searched
_TEXT_WIDTH = 25  # matrix columns
_WIDEST = 34  # no column but a vector becomes more matrix columns
_MATRIX_CELL = 4  # a float32
_PER_FITTED_NUMBER = 24  # the sample of a vector column, its copies, and its Gram matrix
_FLOATS_PER_SPELT_BYTE = 4  # a number in a vector takes two bytes at least, and eight more as a float
_SAMPLE_ROWS = 8192  # about as many are searched, and copied twice for it


def memory_needed(table: Table, roles: Roles) -> int:
    """Return the peak bytes in the worker that prepares the job."""
    usual = _READING_RECORDS if table.records else _READING_TEXT
    copies = _READING_BY_FORMAT.get(table.format, usual)
    return int(_for_table(table, copies) + _for_features(table, roles))


def memory_ceiling(table: Table) -> int:
    """Return at least `memory_needed` of an ungrouped job, whatever its features, without reading a cell."""
    rows = table.estimated_rows
    width = table.frame.width
    typed = table.frame.estimated_size() * _scale(table) + 2 * BYTES_PER_CELL * rows * width
    copies = max(_READING_BY_FORMAT.values()) + 1 + _TEXT_TEMPORARIES
    fixed = PROCESS_BYTES + _BUFFERS + _EMBEDDING + width * (_PER_COLUMN + _PER_FEATURE)
    spelt = sum(_size(column, table) for column in table.frame if column.dtype in (pl.String, pl.List))
    vectors = _for_components(spelt) + _FLOATS_PER_SPELT_BYTE * spelt
    return int(fixed + copies * typed + vectors + rows * _PER_ROW + _for_matrix(rows, _WIDEST * width))


def require_memory(table: Table, roles: Roles, limit: int, *, already_read: bool = False) -> None:
    """Refuse a job that would pass `limit`. Of a table `already_read`, only what it holds now counts."""
    if already_read:
        needed = int(_for_table(table, copies=1) + _for_features(table, roles))
    else:
        needed = memory_needed(table, roles)
    if needed > limit:
        raise in_jobs.job_needs_too_much_memory(
            needed=needed,
            limit=limit,
            rows=table.estimated_rows,
            features=roles.features.width,
            while_preparing=already_read,
        )


def bytes_in_memory(frame: pl.DataFrame) -> int:
    """Return its bytes in memory, with the view that each cell of text has."""
    return int(frame.estimated_size()) + BYTES_PER_CELL * frame.height * frame.dtypes.count(pl.String())


def _for_table(table: Table, copies: float) -> float:
    typed = sum(_size(column, table) for column in table.frame)
    overhead = table.estimated_rows * _PER_ROW + table.frame.width * _PER_COLUMN
    return PROCESS_BYTES + min(_BUFFERS, _TABLES_IN_BUFFERS * typed) + copies * typed + overhead


def _for_features(table: Table, roles: Roles) -> float:
    """Numbers are used where they lie. Categories and text are copied as they are tidied."""
    width = 0
    copied = 0.0
    texts = []
    for column in roles.features:
        use = roles.uses[column.name]
        if use == "category":
            width += category_width(drop_nulls(column).rechunk())
            if column.has_nulls():
                width += 1
            copied += _size(column, table)
        elif use in ("text", "list"):
            width += _TEXT_WIDTH
            texts.append(_size(column, table))
        elif use == "vector":
            length = commonest_length(column)
            width += min(length, MOST_COMPONENTS)
            copied += _for_components(length * len(column) * _scale(table))
            if column.name not in table.frame or column.dtype != table.frame[column.name].dtype:
                copied += _size(column, table)
        else:
            width += 1
    embedding = min(_EMBEDDING, _EMBEDDING_PER_BYTE * sum(texts))
    copied += sum(texts) + _TEXT_TEMPORARIES * max(texts, default=0) + embedding
    rows = roles.features.height * _scale(table)
    return copied + roles.features.width * _PER_FEATURE + _for_matrix(rows, width)


def _for_components(numbers: float) -> float:
    return _PER_FITTED_NUMBER * min(numbers, SAMPLE_NUMBERS)


def _for_matrix(rows: float, width: int) -> float:
    return _MATRIX_CELL * width * (rows + 2 * min(rows, _SAMPLE_ROWS))


def _size(column: pl.Series, table: Table) -> float:
    """Return its bytes once the whole file is read. Polars' figure counts shared gaps, and no cell's view."""
    shares_gaps = table.records and table.estimated_rows * table.frame.width > LARGE_CELLS
    if shares_gaps and column.count() * ROWS_PER_RUN <= len(column):
        size = column.count() * _PER_RUN + column.drop_nulls().estimated_size()
    elif column.dtype == pl.String:
        size = column.estimated_size() + BYTES_PER_CELL * len(column)
    else:
        size = column.estimated_size()
    return size * _scale(table)


def _scale(table: Table) -> float:
    """Return how many times more rows the file has than the part of it that was read."""
    return max(1, table.estimated_rows / max(1, table.frame.height))
