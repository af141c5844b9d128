"""A job's result, as tables."""

from collections.abc import Iterator

from rich.table import Table

from shark_cli.finding_tables import show_findings
from shark_cli.phrases import COLUMNS_SHOWN, commonest, first_of, marked_summary
from shark_cli.tables import cell_text, plain_console, table_of
from shark_engine.escapes import visible
from shark_engine.result import Changes, Cluster, Result

_TIME = "%Y-%m-%d %H:%M:%S"


def show_result(result: Result) -> None:
    console = plain_console()
    console.print(_headline(result))
    scores = [f"{name} {cell_text(value)}" for name, value in result.metrics if value is not None]
    if scores:
        console.print(", ".join(scores))
    show_findings(console, result)
    for make_table in (_clusters, _context, _features, _choice_of_k, _comparison):
        table = make_table(result)
        if table.row_count:
            console.print("", table)
    if result.changes:
        console.print("", _changes(result.changes))
    ignored = _ignored_columns(result)
    if ignored:
        console.print(f"\nIgnored: {ignored}")


def _headline(result: Result) -> str:
    if result.events is None:
        size = f"{result.rows:,} rows"
    else:
        size = f"{result.rows:,} groups of {result.events:,} events"
    return f"{visible(result.algorithm)}: {size} in {result.k} clusters ({result.seconds:.1f} s)"


def _ignored_columns(result: Result) -> str:
    ignored = [f"{column.name} ({column.reason})" for column in result.columns if column.role == "ignored"]
    return visible(first_of(ignored, "; "))


def _clusters(result: Result) -> Table:
    rows = []
    for cluster in result.clusters:
        summary = marked_summary(cluster)
        if cluster.outlying:
            summary = f"Outlying: {summary}"
        share = f"{cluster.size / result.rows:.1%}"
        rows.append((cluster.id, cluster.key, cluster.size, share, summary))
    return table_of("Clusters", ["cluster", "key", "rows", "share", "summary"], rows)


def _context(result: Result) -> Table:
    rows = []
    for cluster in result.clusters:
        for index, (name, values) in enumerate(_context_lines(cluster)):
            label = cluster.id if index == 0 else ""
            rows.append((label, name, values))
    return table_of("Who and when", ["cluster", "column", "values"], rows)


def _context_lines(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Yield a name and its values for the cluster's span of time, each context column and the classes."""
    if cluster.first_seen and cluster.last_seen:
        yield "seen", f"{cluster.first_seen:{_TIME}} to {cluster.last_seen:{_TIME}} UTC"
    for column in cluster.context:
        yield column.name, commonest(column.top, column.distinct)
    if cluster.classes:
        yield "classes", commonest(cluster.classes, len(cluster.classes))


def _features(result: Result) -> Table:
    shown = result.features[:COLUMNS_SHOWN]
    title = "Features"
    if len(shown) < len(result.features):
        title += f" ({len(shown)} of {len(result.features)})"
    rows = [
        (feature.name, feature.relevance, feature.weight, feature.vote, feature.transform)
        for feature in shown
    ]
    return table_of(title, ["column", "relevance", "weight", "vote", "transform"], rows)


def _choice_of_k(result: Result) -> Table:
    rows = []
    for candidate in result.k_search:
        mark = "chosen" if candidate.k == result.k else ""
        rows.append((candidate.k, candidate.score, candidate.objective, candidate.weight_stability, mark))
    return table_of("Choice of k", ["k", "score", "objective", "weight stability", ""], rows)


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
    return table_of("Comparison", ["algorithm", *metric_names, "agreement"], rows)


def _changes(changes: Changes) -> Table:
    rows = []
    for kind, entries in changes:
        for change in entries:
            before = ", ".join(change.before)
            after = ", ".join(change.after)
            rows.append((kind, before, after, change.size_before, change.size_after))
    return table_of("Changes", ["change", "from", "to", "rows before", "rows after"], rows)
