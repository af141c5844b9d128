"""A job's novelties, recurring findings and silences, as tables."""

from rich.console import Console
from rich.table import Table

from shark_cli.phrases import commonest, first_of, marked_summary
from shark_cli.tables import table_of
from shark_engine.escapes import visible
from shark_engine.result import Novelty, Result
from shark_service.report import findings
from shark_service.report.conditions import in_words

#: These keep a finding to a few lines. The result's JSON has all of it.
_NOVELTY_CONTEXT_SHOWN = 2
_EVIDENCE_SHOWN = 3


def show_findings(console: Console, result: Result) -> None:
    """Print what the job has that earlier ones lacked, and the reverse, and how far that can be trusted."""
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
        remarks.append(f"Missing from this job: {first_of(result.series.compared.missing, ', ')}")
    lines = [visible(remark) for remark in remarks if remark]
    if lines:
        console.print("", *lines, sep="\n")


def _findings(title: str, novelties: list[Novelty], returned_keys: set[str]) -> Table:
    """Return a table with a line for each novelty, and below it its context and its evidence."""
    rows: list[tuple[object, ...]] = []
    for novelty in novelties:
        summary = marked_summary(novelty)
        if novelty.key in returned_keys:
            summary = f"[returned] {summary}"
        rows.append((novelty.key, novelty.size, summary))
        context = novelty.context[:_NOVELTY_CONTEXT_SHOWN]
        actors = [f"{column.name} {commonest(column.top, column.distinct)}" for column in context]
        if actors:
            rows.append(("", "", "; ".join(actors)))
        for evidence in novelty.evidence[:_EVIDENCE_SHOWN]:
            counts = f"{evidence.count:,} now, usually {evidence.usual:,}"
            rows.append(("", "", f"- {evidence.kind}: {in_words(evidence.where)} ({counts})"))
        if len(novelty.evidence) > _EVIDENCE_SHOWN:
            rows.append(("", "", f"- and {len(novelty.evidence) - _EVIDENCE_SHOWN:,} more"))
    return table_of(title, ["key", "rows", "summary"], rows)


def _silences(result: Result) -> Table:
    rows = [(silence.count, silence.usual, silence.summary) for silence in result.silences]
    return table_of("Silences", ["rows", "usually", "summary"], rows)
