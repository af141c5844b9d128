"""A job in the terminal: its progress while it runs, and its result as tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from shark_cli.failures import printable
from shark_engine.progress import Listener
from shark_engine.result import Changes, Cluster, Group, Novelty, Result, Tally

_FEATURES_SHOWN = 20
_VALUES_SHOWN = 3
_PIPED_WIDTH = 120
_TEXT_COLUMNS = {"key", "summary", "column", "transform", "algorithm", "change", "from", "to", "values", ""}
_TEXT_COLUMNS |= {"name", "verdict"}


@contextmanager
def progress_bar(stage: str) -> Iterator[Listener]:
    """A bar on standard error, if that is a terminal. It is erased at the end."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task(stage, total=1)
    bar.start()
    try:
        yield lambda share, stage: bar.update(task, completed=share, description=printable(stage))
    finally:
        if console.is_terminal:
            bar.stop()


def show_table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    _console().print(_table(printable(title), headers, rows))


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def show(result: Result) -> None:
    console = _console()
    rows = (
        f"{result.rows:,} rows"
        if result.events is None
        else f"{result.rows:,} groups of {result.events:,} events"
    )
    console.print(f"{result.algorithm}: {rows} in {result.k} clusters ({result.seconds:.1f} s)")
    if scores := [f"{name} {_cell(value)}" for name, value in result.metrics if value is not None]:
        console.print(", ".join(scores))
    for table in (
        _novelties(result),
        _clusters(result),
        _context(result),
        _features(result),
        _sweep(result),
        _comparison(result),
    ):
        if table.row_count:
            console.print("", table)
    if result.changes:
        console.print("", _changes(result.changes))
    if ignored := [
        f"{column.name} ({column.reason})" for column in result.columns if column.role == "ignored"
    ]:
        more = f"; and {len(ignored) - _FEATURES_SHOWN} more" if len(ignored) > _FEATURES_SHOWN else ""
        console.print(f"\nIgnored: {printable('; '.join(ignored[:_FEATURES_SHOWN]))}{more}")
    for notice in result.warnings:
        typer.echo(f"Warning ({printable(notice.code)}): {printable(notice.message)}", err=True)


def _clusters(result: Result) -> Table:
    rows = (
        (
            one.id,
            one.key,
            one.size,
            f"{one.size / result.rows:.1%}",
            "Outlying: " * one.outlying + _titled(one),
        )
        for one in result.clusters
    )
    return _table("Clusters", ["cluster", "key", "rows", "share", "summary"], rows)


def _novelties(result: Result) -> Table:
    def who(one: Novelty) -> str:
        return "".join(f"; {seen.name} {_commonest(seen.top, seen.distinct)}" for seen in one.context[:2])

    rows = ((one.key, one.size, _titled(one) + who(one)) for one in result.novelties)
    return _table("Novelties", ["key", "rows", "summary"], rows)


def _titled(group: Group) -> str:
    return (
        (f"[{group.verdict}] " if group.verdict else "")
        + (f"{group.name}: " if group.name else "")
        + group.summary
    )


def _context(result: Result) -> Table:
    return _table("Who and when", ["cluster", "column", "values"], chain(*map(_about, result.clusters)))


def _about(cluster: Cluster) -> Iterator[tuple[object, str, str]]:
    lines = [(one.name, _commonest(one.top, one.distinct)) for one in cluster.context]
    if cluster.first_seen and cluster.last_seen:
        lines.insert(
            0,
            ("seen", f"{cluster.first_seen:%Y-%m-%d %H:%M:%S} to {cluster.last_seen:%Y-%m-%d %H:%M:%S} UTC"),
        )
    if cluster.classes:
        lines.append(("classes", _commonest(cluster.classes, len(cluster.classes))))
    return (("" if index else cluster.id, *line) for index, line in enumerate(lines))


def _commonest(top: list[Tally], distinct: int) -> str:
    more = f", and {distinct - _VALUES_SHOWN:,} more" if distinct > _VALUES_SHOWN else ""
    return ", ".join(f"{one.value} ({one.count:,})" for one in top[:_VALUES_SHOWN]) + more


def _features(result: Result) -> Table:
    shown = result.features[:_FEATURES_SHOWN]
    title = "Features" + (f" ({len(shown)} of {len(result.features)})" if shown != result.features else "")
    rows = ((one.name, one.relevance, one.weight, one.vote, one.transform) for one in shown)
    return _table(title, ["column", "relevance", "weight", "vote", "transform"], rows)


def _sweep(result: Result) -> Table:
    rows = (
        (one.k, one.score, one.objective, one.weight_stability, "chosen" if one.k == result.k else "")
        for one in result.k_search
    )
    return _table("Choice of k", ["k", "score", "objective", "weight stability", ""], rows)


def _comparison(result: Result) -> Table:
    names = [
        "silhouette",
        "davies_bouldin",
        "stability",
        *(["ari"] if result.metrics.ari is not None else []),
    ]
    runs = [(other.algorithm, other.metrics, other.agreement) for other in result.comparison]
    rows = (
        (algorithm, *(getattr(metrics, name) for name in names), agreement)
        for algorithm, metrics, agreement in (
            [(result.algorithm, result.metrics, 1.0), *runs] if runs else []
        )
    )
    return _table("Comparison", ["algorithm", *names, "agreement"], rows)


def _changes(changes: Changes) -> Table:
    rows = (
        (kind, ", ".join(one.before), ", ".join(one.after), one.size_before, one.size_after)
        for kind, entries in changes
        for one in entries
    )
    return _table("Changes", ["change", "from", "to", "rows before", "rows after"], rows)


def _table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> Table:
    columns = (
        Column(header, justify="left" if header in _TEXT_COLUMNS else "right", overflow="fold")
        for header in headers
    )
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else printable(str(value))
