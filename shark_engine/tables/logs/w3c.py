"""The W3C extended log format of IIS, CloudFront, Exchange and proxies. `#Fields:` may change in mid-file."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.gaps import interleaved, on_each
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.headed import check_headers
from shark_engine.tables.logs.lines import as_table, dashes_as_null, evaluate, read_lines
from shark_engine.tables.logs.spreading import check_gaps
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_FIELDS = r"(?i)^# ?Fields:"
_DIRECTIVE = r"^#(?:[A-Za-z][A-Za-z_ -]*:|[# ]|$)"  # or a remark; a row's first cell may also begin with #
_OPENING_BYTES = 2**14  # other directives and remarks may stand above #Fields
_DELIMITER_EVIDENCE_LINES = 20
# By the delimiter, a cell that may be quoted, with the delimiter after it.
_CELL = {" ": r'(?:"(?:[^"]|"")*" |[^ ]+ )', ",": r'(?:"(?:[^"]|"")*",|[^,]*,)'}


def is_w3c(source: Source) -> bool:
    names_above = None  # Exchange also puts the names on the first line, above the directives
    for index, line in enumerate(source.opening(_OPENING_BYTES).splitlines()):
        directive = re.match(_FIELDS, line)
        if directive:
            return names_above in (None, line[directive.end() :].strip())
        if line.strip() and not line.startswith("#"):
            if index > 0:
                return False
            names_above = line.strip()
    return False


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    text = lines.text
    is_fields_line = text.str.contains(_FIELDS)
    headers = text.filter(is_fields_line).str.replace(_FIELDS, "").str.strip_chars()
    if headers.is_empty():
        raise in_logs.w3c_without_fields()
    is_row = ~(text.str.contains(_DIRECTIVE) | text.is_in(headers.implode()))
    if not is_row.any():
        raise in_logs.w3c_without_rows()

    # The rank, among the distinct headers, of the last one above each line. It is null above the first.
    ranks = headers.rank("dense").extend_constant(None, 1).shift().gather(is_fields_line.cum_sum())
    rows = pl.DataFrame({"line": text, "rank": ranks}).with_row_index("row").filter(is_row).drop_nulls()
    frames, row_indices = _read_by_header(rows, headers.unique().sort(), limits)

    fits = np.zeros(len(text), bool)
    for indices in row_indices:
        fits[indices] = True
    lines = lines.filter(is_row).keep_fitting(pl.Series(fits).filter(is_row), "as wide as #Fields says")
    if len(frames) > 1:
        lines.warnings.append(in_logs.fields_changed(count=len(frames) - 1))
    places = fits.cumsum() - 1
    columns = interleaved(frames, [places[indices] for indices in row_indices], len(lines.text))
    return as_table(columns, "w3c", lines, options, limits)


def _read_by_header(
    rows: pl.DataFrame, headers: pl.Series, limits: Limits
) -> tuple[list[pl.DataFrame], list[np.ndarray]]:
    """Return a frame for each distinct header, and the indices among the lines of its rows."""
    all_names: set[str] = set()
    widths = []
    frames = []
    row_indices = []
    for _, block in rows.group_by("rank", maintain_order=True):
        header = headers[block["rank"][0] - 1]
        has_commas = "," in header and " " not in header.replace(", ", ",")
        names = header.split(",") if has_commas else header.split()
        check_width(len(names), limits)
        widths.append(len(names))
        check_headers(widths)
        names, _ = name_columns(names, max(len(names), 1), ReadOptions())
        all_names.update(names)
        check_width(len(all_names), limits)
        check_gaps(rows.height, len(all_names), rows.height * len(names), limits)
        delimiter = "," if has_commas else _tab_or_space(block["line"])
        cells = _split_cells(block["line"], delimiter, len(names))
        fits = cells.list.len() == len(names)
        frames.append(_as_frame(cells.filter(fits), names))
        row_indices.append(block["row"].filter(fits).to_numpy())
    return frames, row_indices


def _tab_or_space(lines: pl.Series) -> str:
    return "\t" if lines.head(_DELIMITER_EVIDENCE_LINES).str.contains("\t").all() else " "


def _split_cells(lines: pl.Series, delimiter: str, width: int) -> pl.Series:
    """Return the list of each line's cells."""
    plain = evaluate(lines, pl.first().str.split(delimiter))
    if delimiter == "\t" or not lines.str.contains(f'(?:^|{delimiter})"|  ').any():
        return plain
    cell = pl.element().str.strip_suffix(delimiter)
    unquoted = cell.str.replace('^"(.*)"$', "$1").str.replace_all('""', '"')
    quoted = evaluate(lines, (pl.first() + delimiter).str.extract_all(_CELL[delimiter]).list.eval(unquoted))
    # A stray quote in a request must not join cells that are all there.
    return plain.zip_with(quoted.list.len() != width, quoted)


def _as_frame(cells: pl.Series, names: list[str]) -> pl.DataFrame:
    """Return lists of cells as columns, in which a dash is null."""
    columns = cells.list.to_struct(fields=names).struct.unnest().get_columns()
    return pl.DataFrame(on_each(columns, dashes_as_null))
