"""Messages about JSON files and the records in them."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import warning
from shark_engine.wording import counted


@warning("unreadable_cells")
def unreadable_json_cells(*, column: str, count: int, row: int) -> str:
    return (
        f"Column {column!r} has no readable JSON in {counted(count, 'cell')}, whose fields count as "
        f"missing. The first is in row {row} (counting from 0)."
    )


@warning("skipped_lines")
def bulk_actions_skipped(*, count: int) -> str:
    return f"Skipped {counted(count, 'line')} of the bulk body with actions, not documents."


@warning("skipped_lines")
def batches_skipped(*, count: int) -> str:
    return f"Skipped {counted(count, 'record')} with a health check or an empty batch, not events."


@warning("partial_export")
def hits_left_out(*, count: int, matched: int) -> str:
    return f"The search matched {matched:,} documents, but the response holds only {matched - count:,}."


@warning("skipped_keys")
def other_grids_skipped(*, count: int) -> str:
    return (
        f"The rows were read from the main table. Skipped {counted(count, 'table')} with other or "
        "unreadable columns."
    )


@warning("skipped_keys")
def other_keys_skipped(*, count: int, path: str) -> str:
    return f"The rows were read from {path!r}. Skipped {counted(count, 'other key')}."


@warning("partial_export")
def search_incomplete(*, causes: str) -> str:
    return f"The search may be incomplete: {causes}."


@warning("preview_rows")
def preview_rows(*, count: int) -> str:
    return f"Skipped {counted(count, 'preview row')}, which the final results replace."


@warning("skipped_lines")
def lines_without_result(*, count: int) -> str:
    return f"Skipped {counted(count, 'line')} of the export without a result."


@warning("skipped_keys")
def rare_keys_skipped(*, count: int, first: str) -> str:
    return f"No column was made for {counted(count, 'rare nested key')}, such as {first!r}."


@warning("skipped_keys")
def cells_not_expanded(*, first: str, limit: int) -> str:
    return f"The fields inside only {limit} columns were made columns. The first left whole is {first!r}."


@warning("repeated_keys")
def repeated_keys(*, count: int) -> str:
    return f"Found {counted(count, 'key')} twice in one record; the last value was used."


@error(InputError, "invalid_json")
def json_syntax_invalid(*, line: int, character: int, cause: str) -> str:
    return (
        f"Line {line}, character {character} is not valid JSON ({cause}). Correct it, or check that the file "
        "was not cut short."
    )


@error(InputError, "invalid_json")
def json_half_surrogate() -> str:
    return "A string in the JSON holds half of a \\u surrogate pair. Correct or remove it."


@error(LimitError, "json_too_deep")
def json_nested_too_deeply(*, limit: int) -> str:
    return f"The JSON is nested more than {limit} deep. Flatten it."


@error(LimitError, "too_sparse")
def json_too_sparse(*, records: int, keys: int, limit: int) -> str:
    return (
        f"The first {records:,} records have {keys:,} different keys, and the gaps between them would fill "
        f"more than the limit of {limit:,} bytes. Send fewer keys."
    )


@error(LimitError, "file_too_large")
def json_batches_too_large(*, limit: int) -> str:
    return (
        "Repeating the fields of each batch for its events would fill more than the limit of "
        f"{limit:,} bytes. Send fewer fields beside the events, or one event in each record."
    )


@error(LimitError, "file_too_large")
def grid_tags_too_many(*, tags: int, rows: int, limit: int) -> str:
    return (
        f"A series repeats {tags:,} tags for {rows:,} rows, and the limit is {limit} tags for each of its "
        "columns. Group by fewer tags."
    )


@error(InputError, "no_rows")
def json_without_rows() -> str:
    return "The JSON holds no rows. Send at least one object or array of values."


@error(InputError, "no_rows")
def json_objects_empty() -> str:
    return "The JSON objects hold no values. Send at least one key in them."


@error(InputError, "no_rows")
def json_first_array_empty() -> str:
    return "The first JSON array holds no values. Send one value per column."


@error(InputError, "no_rows")
def json_header_only() -> str:
    return "The data has a header but no rows. Send at least one row of values."


@error(InputError, "ragged_row")
def json_array_ragged(*, row: int, values: int, expected: int) -> str:
    return (
        f"Row {row} (counting from 0) has {counted(values, 'value')}, but the first has {expected}. "
        "Give every row the same length, with null for a missing value."
    )


@error(InputError, "invalid_records")
def json_row_unlike_first(*, row: int, is_object: bool) -> str:
    fault = "is an object" if is_object else "is not an object"
    return f"Row {row} (counting from 0) {fault}, unlike the first. Send only objects or only arrays."


@error(InputError, "invalid_records")
def json_is_one_object() -> str:
    return (
        "The JSON is one object, not a list of rows. Send an array of objects or of arrays, "
        "or one object per line."
    )


@error(InputError, "invalid_records")
def json_start_without_row() -> str:
    return (
        "The start of this large JSON file shows no whole row. Export it row by row, with the names of the "
        "columns first."
    )


@error(InputError, "invalid_records")
def json_wrapper_unlike_first(*, index: int, path: str) -> str:
    return (
        f"Object {index} (counting from 0) has no list at {path!r}, unlike the first. Join only files of one "
        "kind."
    )


@error(InputError, "ragged_row")
def grid_columns_ragged() -> str:
    return "The columns differ in length. Give each one value for every row."


@error(InputError, "ragged_row")
def grid_row_ragged(*, row: int, values: int, columns: int) -> str:
    return (
        f"Row {row} (counting from 0) has {counted(values, 'value')}, but there are names for "
        f"{counted(columns, 'column')}. Give every row one value per column, with null for a missing one."
    )


@error(InputError, "no_rows")
def grid_without_rows(*, causes: str) -> str:
    return f"The query result has columns but no rows. Widen the query.{_reported(causes)}"


@error(InputError, "invalid_log")
def not_a_search_response() -> str:
    return "A response has no list at hits.hits. Send search responses only."


@error(InputError, "no_rows")
def search_without_hits(*, causes: str) -> str:
    return f"The search response has no hits. Widen the query, or raise its `size`.{_reported(causes)}"


@error(InputError, "no_rows")
def splunk_without_results(*, previews: int, causes: str) -> str:
    return (
        f"The Splunk export has no final results and {counted(previews, 'preview row')}. "
        f"Export a finished search that found events.{_reported(causes)}"
    )


def _reported(causes: str) -> str:
    return f" It reports: {causes}." if causes else ""
