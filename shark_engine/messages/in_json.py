"""Messages about JSON files and the records in them."""

from shark_engine.problem import warning


@warning("unreadable_cells")
def unreadable_json_cells(*, column: str, count: int, row: int) -> str:
    return (
        f"{count} cell(s) of column {column!r} are not readable JSON, so their fields count as missing. "
        f"The first is in row {row} (counting from 0)."
    )


@warning("skipped_lines")
def bulk_actions_skipped(*, count: int) -> str:
    return f"{count} line(s) of the bulk body are actions, not documents, and were skipped."


@warning("partial_export")
def hits_left_out(*, count: int, matched: int) -> str:
    return f"The search matched {matched:,} documents, but the response holds only {matched - count:,}."


@warning("skipped_keys")
def other_grids_skipped(*, count: int) -> str:
    return (
        f"The rows were read from the main table; {count} table(s) with other or unreadable columns were "
        "skipped."
    )


@warning("skipped_keys")
def other_keys_skipped(*, count: int, path: str) -> str:
    return f"The rows were read from {path!r}; {count} other key(s) were skipped."


@warning("partial_export")
def search_incomplete(*, causes: str) -> str:
    return f"The search may be incomplete: {causes}."


@warning("preview_rows")
def preview_rows(*, count: int) -> str:
    return f"{count} preview row(s) were skipped, as the final results replace them."


@warning("skipped_lines")
def lines_without_result(*, count: int) -> str:
    return f"{count} line(s) of the export hold no result and were skipped."


@warning("skipped_keys")
def rare_keys_skipped(*, count: int, first: str) -> str:
    return f"{count:,} rare nested key(s), such as {first!r}, were not made columns."


@warning("repeated_keys")
def repeated_keys(*, count: int) -> str:
    return f"{count} key(s) appear twice in one record; the last value was used."
