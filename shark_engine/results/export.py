"""Labels and weights as files, written in pieces so that memory does not grow with the table."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from uuid import uuid4

import polars as pl
from pydantic import Field

from shark_engine.result import Feature
from shark_engine.results.cursor import Cursor
from shark_engine.results.gather import batch_rows
from shark_engine.results.joined import VALUES
from shark_engine.results.parts import JobLabels
from shark_engine.results.query import Selected, select
from shark_engine.results.selection import Selection
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.meanings import PLAIN_NUMBER
from shark_engine.tables.typing.times import read_each_time, rfc3339

LabelFormat = Literal["json", "ndjson", "csv", "parquet"]
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r\n])"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"
_PIECE_BYTES = 2**20


class LabelOptions(Selection):
    format: LabelFormat = "json"
    escape: bool = Field(default=True, description="In CSV, put ' before text that a spreadsheet would run.")

    @property
    def is_resumable(self) -> bool:
        """Whether `write_next_labels` can give it."""
        return self.is_plain and self.format != "parquet"


def write_labels(labels: JobLabels, options: LabelOptions) -> Iterator[bytes]:
    """Return the labels that `options` select, as the pieces of one file. Bad options fail at once."""
    selected = select(labels, options)
    if options.columns and options.format != "parquet":
        batches = (_with_text_times(batch, labels.reading.options) for batch in selected.batches)
        selected = selected._replace(batches=batches)
    among_numbers = [VALUES + name for name in labels.reading.among_numbers]
    if options.columns and among_numbers and options.format in ("json", "ndjson"):
        return _with_bare_numbers(selected, options, among_numbers)
    return WRITERS[options.format](selected, options)


def write_next_labels(
    labels: JobLabels, options: LabelOptions, cursor: Cursor
) -> tuple[bytes, Cursor | None]:
    """Return the next part of what `write_labels` would write, and where to go on."""
    batch, following = cursor.read(labels)
    batches = [batch] if batch.height else []
    pieces = list(WRITERS[options.format](Selected(batch.clear(), iter(batches)), options))
    if cursor.start and options.format != "ndjson":  # the header or the bracket has been written
        needs_comma = options.format == "json" and cursor.given and batch.height
        pieces[0] = b"," if needs_comma else b""
    if following and options.format == "json":
        pieces.pop()  # the closing bracket
    return b"".join(pieces), following


def weights_csv(features: Sequence[Feature], *, escape: bool = True) -> bytes:
    frame = pl.DataFrame([feature.model_dump() for feature in features], infer_schema_length=None)
    if escape:
        frame = _escaped(frame)
    return frame.write_csv().encode()


def json_array(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    yield b"["
    separator = b""
    for batch in batches:
        yield separator + batch.write_json().encode()[1:-1]
        separator = b","
    yield b"]"


def _json(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    return json_array(map(_nested, selected.batches))


def _ndjson(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    for batch in selected.batches:
        yield _nested(batch).write_ndjson().encode()


def _csv(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    def lines(frame: pl.DataFrame) -> bytes:
        if options.escape:
            frame = _escaped(frame)
        text = io.BytesIO()
        frame.write_csv(text, include_header=False)
        return text.getvalue()

    yield lines(pl.DataFrame([_flat_names(selected.empty.columns)], orient="row"))
    for batch in selected.batches:
        yield lines(pl.DataFrame([_flat(column) for column in batch]))


def _parquet(selected: Selected, options: LabelOptions) -> Iterator[bytes]:
    names = dict(zip(selected.empty.columns, _flat_names(selected.empty.columns), strict=True))
    source = pl.io.plugins.register_io_source(
        lambda *_: (batch.rename(names) for batch in selected.batches),
        schema=selected.empty.rename(names).schema,
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "labels.parquet")
        source.sink_parquet(path, row_group_size=batch_rows(len(names)))
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")


WRITERS: dict[LabelFormat, Callable[[Selected, LabelOptions], Iterator[bytes]]] = {
    "json": _json,
    "ndjson": _ndjson,
    "csv": _csv,
    "parquet": _parquet,
}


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
    for piece in WRITERS[options.format](selected._replace(batches=batches), options):
        yield piece.replace(f'"{mark}'.encode(), b"").replace(f'{mark}"'.encode(), b"")


def _nested(batch: pl.DataFrame) -> pl.DataFrame:
    """Return the label's fields, and then any columns in one object, `values`."""
    fields = [column for column in batch if not column.name.startswith(VALUES)]
    cells = {column.name.removeprefix(VALUES): column for column in batch.get_columns()[len(fields) :]}
    if not cells:
        return batch
    return pl.DataFrame([*fields, pl.DataFrame(cells).to_struct("values")])


def _flat_names(names: Sequence[str]) -> list[str]:
    """Return the names without their prefix, but for those that are then taken, as by a label's field."""
    taken = {name for name in names if not name.startswith(VALUES)}
    for name in sorted(set(names) - taken, key=len):
        if name.removeprefix(VALUES) in taken:
            taken.add(name)
    return [name if name in taken else name.removeprefix(VALUES) for name in names]


def _with_text_times(batch: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    return pl.DataFrame([_text_times(column, options) for column in batch])


def _text_times(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Return a column of times, or of lists of times, in RFC 3339. Any other stays as it is."""
    if column.dtype == pl.List(pl.Datetime):
        each = pl.element().map_batches(
            lambda times: _text_times(times, options), pl.String, is_elementwise=True
        )
        return column.list.eval(each)
    if column.dtype == pl.Datetime:
        return rfc3339(read_each_time(column, options))
    return column


def _flat(column: pl.Series) -> pl.Series:
    """Return a column of lists as JSON text. Any other stays as it is."""
    if not column.dtype.is_nested():
        return column
    # Polars encodes only objects, so each list is put into one and taken out again.
    objects = column.to_frame("_").to_struct(column.name).struct.json_encode()
    return objects.str.strip_prefix('{"_":').str.strip_suffix("}").set(column.is_null(), None)


def _escaped(frame: pl.DataFrame) -> pl.DataFrame:
    """Put ' before text that a spreadsheet would take for a formula. A signed number is none."""
    escaped = []
    for name, dtype in frame.schema.items():
        if dtype == pl.String:
            cell = pl.col(name)
            is_formula = cell.str.contains(_FORMULA_START) & ~cell.str.contains(_SIGNED_NUMBER)
            escaped.append(pl.when(is_formula).then("'" + cell).otherwise(cell).alias(name))
    return frame.with_columns(escaped)
