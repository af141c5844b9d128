"""Messages about files, their encodings and their archives."""

from shark_engine.problem import some_names, warning


@warning("encoding_guessed")
def encoding_guessed(*, count: int, encoding: str) -> str:
    return (
        f"{count} character(s) are not UTF-8, so the file was read as {encoding}. Set `encoding` if names "
        "or categories look wrong."
    )


@warning("encoding_guessed")
def bytes_escaped(*, count: int, line: int) -> str:
    return f"{count} byte(s) are not UTF-8, and stand in their cells as \\xNN. The first is on line {line}."


@warning("skipped_files")
def skipped_files(*, count: int, first_names: list[str]) -> str:
    named = ", ".join(repr(name) for name in first_names)
    if count > len(first_names):
        named += f" and {count - len(first_names)} more"
    return (
        f"{count} file(s) or folder(s) were skipped, as links, hidden or empty files, "
        f"or another program's bookkeeping: {named}."
    )


@warning("empty_files")
def empty_files(*, count: int, names: list[str]) -> str:
    return f"{count} file(s) without rows were skipped: {some_names(names)}."


@warning("renamed_columns")
def file_column_renamed(*, count: int, usual: str, name: str) -> str:
    return f"The data has a column {usual!r} of its own, so each row's file is in {name!r}."


@warning("no_header")
def named_as_file_before() -> str:
    return "It has no header, so its columns were named as in the file before it."


@warning("columns_differ")
def columns_differ(*, count: int, first: str, lacking: list[str]) -> str:
    return (
        f"{count} file(s) lack columns that others have, and those cells count as missing. The first, "
        f"{first!r}, lacks {some_names(lacking)}."
    )


@warning("columns_differ")
def shards_differ() -> str:
    return "Some files lack columns that others have, and those cells count as missing."
