"""A job in the terminal: its progress while it runs, and its result as tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from shark_engine.escapes import visible
from shark_engine.progress import Listener
from shark_engine.result import Changes, Cluster, Group, Novelty, Result, Tally

#: These keep a result short enough to read. `--json` has all of it.
_COLUMNS_SHOWN = 20
_VALUES_SHOWN = 3
_NOVELTY_CONTEXT_SHOWN = 2
_EVIDENCE_SHOWN = 3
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
    "first rows",
    "from",
    "key",
    "name",
    "novelty",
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
        bar.update(task, completed=share, description=visible(stage))

    bar.start()
    try:
        yield update
    finally:
        if console.is_terminal:
            bar.stop()


def show_table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    _console().print(_table(visible(title), headers, rows))


def show(result: Result) -> None:
    """Print the result, with its warnings on standard error."""
    console = _console()
    console.print(_headline(result))
    scores = [f"{name} {_cell(value)}" for name, value in result.metrics if value is not None]
    if scores:
        console.print(", ".join(scores))
    _show_findings(console, result)
    for make_table in (_clusters, _context, _features, _choice_of_k, _comparison):
        table = make_table(result)
        if table.row_count:
            console.print("", table)
    if result.changes:
        console.print("", _changes(result.changes))
    ignored = _ignored_columns(result)
    if ignored:
        console.print(f"\nIgnored: {ignored}")
    for warning in result.warnings:
        show_warning(warning.code, warning.message)


def show_warning(code: str, message: str) -> None:
    typer.echo(visible(f"Warning ({code}): {message}"), err=True)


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
    return visible(_first_of(ignored, "; "))


def _first_of(columns: list[str], separator: str) -> str:
    """Return the first columns, and how many more there are."""
    text = separator.join(columns[:_COLUMNS_SHOWN])
    if len(columns) > _COLUMNS_SHOWN:
        text += f"{separator}and {len(columns) - _COLUMNS_SHOWN} more"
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


def _show_findings(console: Console, result: Result) -> None:
    """Print what the job has that earlier ones lacked, and the reverse, and how far that can be trusted."""
    from shark_service.report import findings  # only now is the report's package loaded

    returned = {novelty.key for novelty in result.novelties if findings.has_returned(novelty, result)}
    tables = [
        _findings("Novelties", result.novelties, returned),
        _findings("Recurring, and not yet judged", result.recurring, set()),
        _silences(result),
    ]
    for table in tables:
        if table.row_count:
            console.print("", table)
    remarks = [findings.omitted(result), findings.repetition(result), findings.thin_comparison(result)]
    if result.series and result.series.compared and result.series.compared.missing:
        remarks.append(f"Missing from this job: {_first_of(result.series.compared.missing, ', ')}")
    lines = [visible(remark) for remark in remarks if remark]
    if lines:
        console.print("", *lines, sep="\n")


def _findings(title: str, novelties: list[Novelty], returned_keys: set[str]) -> Table:
    """Return a table with a line for each novelty, and below it its context and its evidence."""
    from shark_service.report.conditions import in_words

    rows: list[tuple[object, ...]] = []
    for novelty in novelties:
        summary = _marked_summary(novelty)
        if novelty.key in returned_keys:
            summary = f"[returned] {summary}"
        rows.append((novelty.key, novelty.size, summary))
        context = novelty.context[:_NOVELTY_CONTEXT_SHOWN]
        actors = [f"{column.name} {_commonest(column.top, column.distinct)}" for column in context]
        if actors:
            rows.append(("", "", "; ".join(actors)))
        for evidence in novelty.evidence[:_EVIDENCE_SHOWN]:
            counts = f"{evidence.count:,} now, usually {evidence.usual:,}"
            rows.append(("", "", f"- {evidence.kind}: {in_words(evidence.where)} ({counts})"))
        if len(novelty.evidence) > _EVIDENCE_SHOWN:
            rows.append(("", "", f"- and {len(novelty.evidence) - _EVIDENCE_SHOWN:,} more"))
    return _table(title, ["key", "rows", "summary"], rows)


def _silences(result: Result) -> Table:
    rows = [(silence.count, silence.usual, silence.summary) for silence in result.silences]
    return _table("Silences", ["rows", "usually", "summary"], rows)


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
    return visible(str(value))
