"""A job in the terminal: its progress while it runs, and its result as tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from shark_cli.failures import printable
from shark_engine.progress import Listener
from shark_engine.result import Changes, Cluster, Group, Result, Tally

#: These keep a result short enough to read. `--json` has all of it.
_COLUMNS_SHOWN = 20
_VALUES_SHOWN = 3
_NOVELTY_CONTEXT_SHOWN = 2
#: Without a terminal, Rich takes 80 columns, which would fold most summaries.
_PIPED_WIDTH = 120
#: From this size on, a number is shown without its decimals.
_LARGE_NUMBER = 1000
_TIME = "%Y-%m-%d %H:%M:%S"
#: The headers of columns of text. The others hold numbers.
_LEFT_ALIGNED = {
    "",
    "algorithm",
    "change",
    "column",
    "from",
    "key",
    "name",
    "summary",
    "to",
    "transform",
    "values",
    "verdict",
}


@contextmanager
def progress_bar(stage: str) -> Iterator[Listener]:
    """Show a bar on standard error, if that is a terminal, and yield the function that moves it."""
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task(stage, total=1)

    def update(share: float, stage: str) -> None:
        bar.update(task, completed=share, description=printable(stage))

    bar.start()
    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()


def show_table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    _console().print(_table(printable(title), headers, rows))


def show(result: Result) -> None:
    """Print the result, with its warnings on standard error."""
    console = _console()
    console.print(_headline(result))
    scores = [f"{name} {_cell(value)}" for name, value in result.metrics if value is not None]
    if scores:
        console.print(", ".join(scores))
    for make_table in (_novelties, _clusters, _context, _features, _choice_of_k, _comparison):
        table = make_table(result)
        if table.row_count:
            console.print("", table)
    if result.changes:
        console.print("", _changes(result.changes))
    ignored = _ignored_columns(result)
    if ignored:
        console.print(f"\nIgnored: {ignored}")
    for warning in result.warnings:
        typer.echo(f"Warning ({printable(warning.code)}): {printable(warning.message)}", err=True)


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def _headline(result: Result) -> str:
    if result.events is None:
        size = f"{result.rows:,} rows"
    else:
        size = f"{result.rows:,} groups of {result.events:,} events"
    return f"{result.algorithm}: {size} in {result.k} clusters ({result.seconds:.1f} s)"


def _ignored_columns(result: Result) -> str:
    ignored = [f"{column.name} ({column.reason})" for column in result.columns if column.role == "ignored"]
    text = printable("; ".join(ignored[:_COLUMNS_SHOWN]))
    if len(ignored) > _COLUMNS_SHOWN:
        text += f"; and {len(ignored) - _COLUMNS_SHOWN} more"
    return text


def _clusters(result: Result) -> Table:
    rows = []
    for cluster in result.clusters:
        summary = _marked_summary(cluster)
        if cluster.outlying:
            summary = f"Outlying: {summary}"
        share = f"{cluster.size / result.rows:.1%}"
        rows.append((cluster.id, cluster.key, cluster.size, share, summary))
    return _table("Clusters", ["cluster", "key", "rows", "share", "summary"], rows)


def _novelties(result: Result) -> Table:
    rows = []
    for novelty in result.novelties:
        summary = _marked_summary(novelty)
        for column in novelty.context[:_NOVELTY_CONTEXT_SHOWN]:
            summary += f"; {column.name} {_commonest(column.top, column.distinct)}"
        rows.append((novelty.key, novelty.size, summary))
    return _table("Novelties", ["key", "rows", "summary"], rows)


def _marked_summary(group: Group) -> str:
    """Return the group's summary, after any verdict and name that it has been given."""
    text = group.summary
    if group.name:
        text = f"{group.name}: {text}"
    if group.verdict:
        text = f"[{group.verdict}] {text}"
    return text


def _context(result: Result) -> Table:
    rows = []
    for cluster in result.clusters:
        for index, (name, values) in enumerate(_context_lines(cluster)):
            label = cluster.id if index == 0 else ""
            rows.append((label, name, values))
    return _table("Who and when", ["cluster", "column", "values"], rows)


def _context_lines(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Yield a name and its values for the cluster's span of time, each context column and the classes."""
    if cluster.first_seen and cluster.last_seen:
        yield "seen", f"{cluster.first_seen:{_TIME}} to {cluster.last_seen:{_TIME}} UTC"
    for column in cluster.context:
        yield column.name, _commonest(column.top, column.distinct)
    if cluster.classes:
        yield "classes", _commonest(cluster.classes, len(cluster.classes))


def _commonest(top: list[Tally], distinct: int) -> str:
    text = ", ".join(f"{tally.value} ({tally.count:,})" for tally in top[:_VALUES_SHOWN])
    if distinct > _VALUES_SHOWN:
        text += f", and {distinct - _VALUES_SHOWN:,} more"
    return text


def _features(result: Result) -> Table:
    shown = result.features[:_COLUMNS_SHOWN]
    title = "Features"
    if len(shown) < len(result.features):
        title += f" ({len(shown)} of {len(result.features)})"
    rows = [
        (feature.name, feature.relevance, feature.weight, feature.vote, feature.transform)
        for feature in shown
    ]
    return _table(title, ["column", "relevance", "weight", "vote", "transform"], rows)


def _choice_of_k(result: Result) -> Table:
    rows = []
    for candidate in result.k_search:
        mark = "chosen" if candidate.k == result.k else ""
        rows.append((candidate.k, candidate.score, candidate.objective, candidate.weight_stability, mark))
    return _table("Choice of k", ["k", "score", "objective", "weight stability", ""], rows)


def _comparison(result: Result) -> Table:
    metric_names = ["silhouette", "davies_bouldin", "stability"]
    if result.metrics.ari is not None:
        metric_names.append("ari")
    runs = [(other.algorithm, other.metrics, other.agreement) for other in result.comparison]
    if runs:
        runs.insert(0, (result.algorithm, result.metrics, 1.0))
    rows = []
    for algorithm, metrics, agreement in runs:
        scores = [getattr(metrics, name) for name in metric_names]
        rows.append((algorithm, *scores, agreement))
    return _table("Comparison", ["algorithm", *metric_names, "agreement"], rows)


def _changes(changes: Changes) -> Table:
    rows = []
    for kind, entries in changes:
        for change in entries:
            before = ", ".join(change.before)
            after = ", ".join(change.after)
            rows.append((kind, before, after, change.size_before, change.size_after))
    return _table("Changes", ["change", "from", "to", "rows before", "rows after"], rows)


def _table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> Table:
    columns = [
        Column(header, justify="left" if header in _LEFT_ALIGNED else "right", overflow="fold")
        for header in headers
    ]
    table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= _LARGE_NUMBER else f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return printable(str(value))
