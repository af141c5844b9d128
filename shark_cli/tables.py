"""Tables for people. Every character of a cell can be seen, and none acts on the terminal."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table

from shark_engine.escapes import visible

#: Without a terminal, Rich takes 80 columns, which would fold most summaries.
_PIPED_WIDTH = 120
#: From this size on, a number is shown without its decimals.
_LARGE_NUMBER = 1000
#: The headers of columns of numbers. The others hold text.
_RIGHT_ALIGNED = {
    "agreement",
    "anomaly",
    "ari",
    "cluster",
    "davies_bouldin",
    "distance",
    "jobs",
    "k",
    "novel",
    "objective",
    "relevance",
    "row",
    "rows",
    "rows after",
    "rows before",
    "score",
    "share",
    "silhouette",
    "stability",
    "unusual",
    "usually",
    "vote",
    "weight",
    "weight stability",
}
#: People copy these, so they stay on one line, and the other columns make room.
_UNBROKEN = {"job", "key", "novelty"}


def plain_console() -> Console:
    """Return a console for standard output that takes no text for markup."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def table_of(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> Table:
    columns = [
        Column(
            visible(header),
            justify="right" if header in _RIGHT_ALIGNED else "left",
            overflow="fold",
            no_wrap=header in _UNBROKEN,
        )
        for header in headers
    ]
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(cell_text, row))
    return table


def show_records(title: str, headers: list[str], rows: list[list[object]]) -> None:
    """Print a line for each row if the screen is wide enough, and otherwise a line for each cell."""
    console = plain_console()
    table = table_of(title, headers, rows)
    unlimited = console.options.update_width(sys.maxsize)
    if console.measure(table, options=unlimited).maximum > console.width:
        table = table_of(title, ["field", "value"], [])
        for row in rows:
            for header, value in zip(headers, row, strict=True):
                table.add_row(visible(header), cell_text(value))
            table.add_section()
    console.print(table)


def cell_text(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= _LARGE_NUMBER else f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return visible(str(value))
