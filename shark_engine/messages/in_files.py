"""Messages about files, their encodings and their archives."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import some_names, warning
from shark_engine.wording import counted


@warning("encoding_guessed")
def encoding_guessed(*, count: int, encoding: str) -> str:
    return (
        f"The file is not UTF-8 in {counted(count, 'character')}, so it was read as {encoding}. Set "
        "`encoding` if names or categories look wrong."
    )


@warning("encoding_guessed")
def bytes_escaped(*, count: int, line: int) -> str:
    return (
        f"The file is not UTF-8 in {counted(count, 'byte')}, kept in the cells as \\xNN. The first is on "
        f"line {line}."
    )


@warning("skipped_files")
def skipped_files(*, count: int, first_names: list[str]) -> str:
    named = ", ".join(repr(name) for name in first_names)
    if count > len(first_names):
        named += f" and {count - len(first_names)} more"
    return (
        f"Skipped {counted(count, 'path')}, as links, hidden or empty files, "
        f"or another program's bookkeeping: {named}."
    )


@warning("empty_files")
def empty_files(*, count: int, names: list[str]) -> str:
    return f"Skipped {counted(count, 'file')} without rows: {some_names(names)}."


@warning("renamed_columns")
def file_column_renamed(*, count: int, usual: str, name: str) -> str:
    return f"The data has a column {usual!r} of its own, so each row's file is in {name!r}."


@warning("no_header")
def named_as_file_before() -> str:
    return "It has no header, so its columns were named as in the file before it."


@warning("columns_differ")
def columns_differ(*, count: int, first: str, lacking: list[str]) -> str:
    return (
        f"Some columns are absent from {counted(count, 'file')}, and those cells count as missing. The "
        f"first, {first!r}, lacks {some_names(lacking)}."
    )


@error(InputError, "unsupported_format")
def not_a_table(*, content: str, formats: list[str]) -> str:
    return f"The file is {content}, not a table that can be read. Send one of: {', '.join(formats)}."


@error(InputError, "invalid_encoding")
def invalid_encoding(*, line: int, encoding: str) -> str:
    return (
        f"Line {line} is not valid {encoding} text. Set `encoding` to that of the file, or save it as UTF-8. "
        "With `utf-8`, bad bytes are kept as \\xNN."
    )


@error(LimitError, "file_too_large")
def content_too_large(*, claim: str, size: int, limit: int) -> str:
    return f"The file {claim} {size:,} bytes and the limit is {limit:,}. Send fewer rows."


@error(InputError, "corrupt_archive")
def archive_truncated(*, packing: str) -> str:
    return f"The {packing} file is truncated. Send it again, or send its content unpacked."


@error(InputError, "corrupt_archive")
def archive_corrupt(*, packing: str, cause: str) -> str:
    return (
        f"The {packing} file is truncated or corrupt ({cause}). Send it again, or send its content unpacked."
    )


@error(InputError, "not_one_file")
def archive_empty() -> str:
    return "The archive holds no file. Send one that holds a table."


@error(InputError, "unsupported_format")
def packed_too_deeply() -> str:
    return "The file is compressed many times over. Compress it only once."


@error(InputError, "unsupported_format")
def zip_method_unsupported() -> str:
    return "The zip has a password, or a compression other than deflate. Unpack it and send the table."


@error(LimitError, "too_many_files")
def zip_directory_too_large() -> str:
    return "The zip holds too many thousands of files. Join some of them."


@error(LimitError, "request_too_large")
def first_files_without_rows() -> str:
    return "As far as they were checked, the first files have no rows. Submit the job itself."


@error(LimitError, "too_many_files")
def more_files_than_allowed(*, limit: int) -> str:
    return f"There are more than {limit:,} files. Join some of them."
