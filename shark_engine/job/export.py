"""Labels and weights as files, written in pieces so that memory does not grow with the table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from uuid import uuid4

import polars as pl
from pydantic import Field

from shark_engine.job.gather import batch_rows
from shark_engine.job.rows import KeptRows
from shark_engine.job.selection import VALUES, Cursor, Selected, Selection, Stretches, select
from shark_engine.result import Feature
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.meanings import PLAIN_NUMBER
from shark_engine.tables.typing.times import read_each_time, rfc3339

LabelFormat = Literal["json", "ndjson", "csv", "parquet"]


class LabelOptions(Selection):
    format: LabelFormat = "json"
    escape: bool = Field(default=True, description="In CSV, put ' before text that a spreadsheet would run.")

    @property
    def in_parts(self) -> bool:
        """Whether `write_part` can give it."""
        return self.plain and self.format != "parquet"


def write_labels(
    labels: pl.LazyFrame, options: LabelOptions, kept: KeptRows | None = None, keys: Sequence[str] = ()
) -> Iterator[bytes]:
    """The rows that `options` select, as the pieces of one file. Bad options fail before the first.

    `kept` is needed unless the options are `plain`, and `keys`, the clusters' in order, to name one by key.
    """
    return write_selected(select(labels, options, kept, keys), options, kept)


def write_selected(selected: Selected, options: LabelOptions, kept: KeptRows | None) -> Iterator[bytes]:
    if kept and options.format != "parquet":
        batches = (pl.DataFrame([_text_times(one, kept.options) for one in b]) for b in selected.batches)
        selected = selected._replace(batches=batches)
    if kept and kept.among_numbers and options.format in ("json", "ndjson"):
        return _with_bare_numbers(selected, options, [VALUES + name for name in kept.among_numbers])
    return _WRITERS[options.format](selected, options)


def _with_bare_numbers(selected: Selected, options: LabelOptions, names: list[str]) -> Iterator[bytes]:
    """Yield JSON in which the numbers in these columns of text have no quotes.

    Polars gives a column one type, so they are written between marks that no caller's text can foresee.
    """
    mark = uuid4().hex

    def marked(column: pl.Series) -> pl.Series:
        if column.name not in names or column.dtype != pl.String:
            return column
        return column.str.replace(PLAIN_NUMBER, mark + "${0}" + mark)

    batches = (pl.DataFrame([marked(column) for column in batch]) for batch in selected.batches)
    for piece in _WRITERS[options.format](selected._replace(batches=batches), options):
        yield piece.replace(f'"{mark}'.encode(), b"").replace(f'{mark}"'.encode(), b"")


def write_part(labels: Stretches, options: LabelOptions, cursor: Cursor) -> tuple[bytes, Cursor | None]:
    """The next part of what `write_labels` would write, and where to go on."""
    batch, after = cursor.read(labels)
    pieces = list(
        _WRITERS[options.format](Selected(batch.clear(), iter([batch] if batch.height else [])), options)
    )
    if cursor.start and options.format != "ndjson":  # no second header or bracket
        pieces[0] = b"," if options.format == "json" and cursor.given and batch.height else b""
    return b"".join(pieces[:-1] if after and options.format == "json" else pieces), after


def weights_csv(features: Sequence[Feature], *, escape: bool = True) -> bytes:
    frame = pl.DataFrame([feature.model_dump() for feature in features], infer_schema_length=None)
    return (_escaped(frame) if escape else frame).write_csv().encode()


def json_array(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    yield b"["
    for index, batch in enumerate(batches):
        yield (b"," if index else b"") + batch.write_json().encode()[1:-1]
    yield b"]"


def _json(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    return json_array(map(_nested, selected.batches))


def _ndjson(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    for batch in selected.batches:
        yield _nested(batch).write_ndjson().encode()


def _csv(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    def lines(frame: pl.DataFrame) -> bytes:
        return (_escaped(frame) if options.escape else frame).write_csv(include_header=False).encode()

    yield lines(pl.DataFrame([_flat_names(selected.empty.columns)], orient="row"))
    for batch in selected.batches:
        yield lines(pl.DataFrame([_flat(column) for column in batch]))


def _parquet(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "labels.parquet")
        if selected.whole is not None:
            selected.whole.sink_parquet(path)
        else:
            names = dict(zip(selected.empty.columns, _flat_names(selected.empty.columns), strict=True))
            source = pl.io.plugins.register_io_source(
                lambda *_: (batch.rename(names) for batch in selected.batches),
                schema=selected.empty.rename(names).schema,
            )
            source.sink_parquet(path, row_group_size=batch_rows(len(names)))
        with path.open("rb") as file:
            while piece := file.read(2**20):
                yield piece


_WRITERS: dict[LabelFormat, Callable[[Selected, LabelOptions], Iterator[bytes]]] = {
    "json": _json,
    "ndjson": _ndjson,
    "csv": _csv,
    "parquet": _parquet,
}


def _nested(batch: pl.DataFrame) -> pl.DataFrame:
    """The label's fields, and then any columns in one object."""
    fields = [column for column in batch if not column.name.startswith(VALUES)]
    cells = {one.name.removeprefix(VALUES): one for one in batch.get_columns()[len(fields) :]}
    return pl.DataFrame([*fields, pl.DataFrame(cells).to_struct("values")]) if cells else batch


def _flat_names(names: Sequence[str]) -> list[str]:
    """A column keeps its prefix only where its name is taken, as by a label's field."""
    taken = {name for name in names if not name.startswith(VALUES)}
    for name in sorted(set(names) - taken, key=len):
        if name.removeprefix(VALUES) in taken:
            taken.add(name)
    return [name if name in taken else name.removeprefix(VALUES) for name in names]


def _text_times(column: pl.Series, options: ReadOptions) -> pl.Series:
    if column.dtype == pl.List(pl.Datetime):
        each = pl.element().map_batches(lambda one: _text_times(one, options), pl.String, is_elementwise=True)
        return column.list.eval(each)
    return rfc3339(read_each_time(column, options)) if column.dtype == pl.Datetime else column


def _flat(column: pl.Series) -> pl.Series:
    """A list as JSON text."""
    if not column.dtype.is_nested():
        return column
    text = column.to_frame("_").to_struct(column.name).struct.json_encode()
    return text.str.strip_prefix('{"_":').str.strip_suffix("}").set(column.is_null(), None)


def _escaped(frame: pl.DataFrame) -> pl.DataFrame:
    """Put ' before text that a spreadsheet would take for a formula. A signed number is none."""
    return frame.with_columns(
        pl.when(cell.str.contains(r"^(\s*[=+\-@]|[\t\r\n])") & ~cell.str.contains(r"^[+-]\d+(\.\d+)?$"))
        .then("'" + cell)
        .otherwise(cell)
        .alias(name)
        for name, dtype in frame.schema.items()
        if dtype == pl.String
        for cell in [pl.col(name)]
    )
