"""Which columns a job could compare with its past, and the warnings about those that it could not."""

from collections.abc import Mapping, Sequence

import polars as pl

from shark_engine.messages import in_jobs
from shark_engine.problem import Problem
from shark_engine.result import Compared
from shark_engine.series import samples
from shark_engine.series.cells import plain_name
from shark_engine.series.comparison import RowComparison
from shark_engine.series.marking import Marks, Watch
from shark_engine.series.past import Past
from shark_engine.transform.conditions import condition_columns


def compared_columns(compared: RowComparison) -> Compared:
    """Return the columns that were compared, and those that most earlier jobs had and this one lacks."""
    memory = compared.memory
    fields = memory.records.fields
    frame = compared.rows.table.frame
    shared = {field.column for field in compared.rows.columns.fields if field.name in fields}
    shared |= {plain_name(name) for name in compared.rows.cells.columns if name in memory.known}
    half = len(memory.info.rows) / 2
    usual = [record.field.column for record in fields.values() if record.field and record.jobs >= half]
    usual += [plain_name(name) for name in memory.known.columns if name.startswith(("vector:", "list:"))]
    missing = [
        name for name in dict.fromkeys(usual) if name not in shared and not _is_derived_here(name, frame)
    ]
    columns = [] if memory.info.expired else [name for name in frame.columns if name in shared]
    return Compared(columns=columns, missing=missing)


def _is_derived_here(name: str, frame: pl.DataFrame) -> bool:
    """Return whether it is the address column of a text that the job has, and that holds no address."""
    return name.endswith(".ip") and name.removesuffix(".ip") in frame


def coverage_warnings(
    past: Past, compared: RowComparison, columns: Compared, watch: Watch, marks: Marks
) -> list[Problem]:
    warnings = []
    had_past = past.memory.info.jobs > 0 and (columns.columns or columns.missing)
    if past.memory.info.expired:
        warnings.append(in_jobs.baseline_expired())
    elif had_past and len(columns.columns) <= len(columns.missing):
        warnings.append(in_jobs.few_columns_compared(compared=len(columns.columns), missing=columns.missing))
    lacking = samples.lacking_columns(compared.samples, compared.rows.cells)
    present = marks.groups_with_rows(watch)
    by_fewer = {group.key: lacking[group.key] for group in present if group.likeness and group.key in lacking}
    return warnings + _uncertain_verdicts(past, columns.missing, by_fewer)


def _uncertain_verdicts(
    past: Past, missing: Sequence[str], recognised_by_fewer: Mapping[str, list[str]]
) -> list[Problem]:
    """Return a warning for each bad group that rests on columns which the job lacks."""
    findings = past.memory.records.findings
    warnings = []
    for group in past.groups.values():
        conditions = (
            [trigger.where for trigger in findings[group.key].triggers] if group.key in findings else []
        )
        tested = [name for where in (*conditions, group.where or []) for name in condition_columns(where)]
        lacking = [name for name in dict.fromkeys(tested) if name in missing]
        if group.is_bad and lacking:
            warnings.append(in_jobs.verdict_not_tested(key=group.key, lacking=lacking))
        elif group.verdict and group.key in recognised_by_fewer:
            warnings.append(in_jobs.verdict_uncertain(key=group.key, lacking=recognised_by_fewer[group.key]))
    return warnings
