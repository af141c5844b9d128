"""Messages about Parquet, NumPy and Excel files."""

from shark_engine.problem import warning


@warning("sheet_guessed")
def sheet_guessed(*, sheet: str, sheets: int) -> str:
    return f"Only sheet {sheet!r} of {sheets} was read. Set `sheet` to read another."
