"""The conditions that people judge directly."""

from collections.abc import Mapping, Sequence

import polars as pl

from shark_engine.errors import suggestion
from shark_engine.messages import in_jobs
from shark_engine.result import Rule
from shark_engine.rules.backtest import ROWS_FOR_FINDINGS, EarlierRows
from shark_engine.rules.cautions import unmeasured_rule
from shark_engine.series.cells import plain_name
from shark_engine.series.memory import MemoryInfo, RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.wording import condition_text
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import Matcher, check_condition, condition_columns
from shark_engine.wording import LONGEST_QUOTED, truncate

#: A series remembers the names of so many columns, the latest ones.
_MOST_COLUMNS = 5000
#: A cell of each type, on which a condition is tried. Text can be compared with anything.
_CELLS = {"number": 1.0, "boolean": True, "text": ""}
_LONGEST_SUMMARY = 500
#: A request backtests all conditions in a few seconds, on fewer rows if there are very many.
_MOST_CELLS_TESTED = 25_000_000


def column_types(earlier: Mapping[str, str], frame: pl.DataFrame) -> dict[str, str]:
    """Return the type of each column that the series has had, after a job with this frame."""
    types = {name: kind for name, kind in earlier.items() if name not in frame}
    for name, dtype in frame.schema.items():
        kind = "number" if dtype.is_numeric() else "text"
        if dtype == pl.Boolean:
            kind = "boolean"
        types[name] = kind if earlier.get(name, kind) == kind else "text"
    return dict(list(types.items())[-_MOST_COLUMNS:])


def check_judged_condition(where: Condition, info: MemoryInfo) -> None:
    """Refuse a condition that is invalid, or that cannot be tested on the series' rows."""
    check_condition(where, "where")
    branches = branches_of(where)
    if not branches or not all(branches):
        raise in_jobs.condition_tests_nothing()
    types = info.column_types or dict.fromkeys(map(plain_name, info.histories), "text")
    names = condition_columns(where)
    for name in names:
        if name not in types:
            raise in_jobs.column_not_in_series(
                column=truncate(name, LONGEST_QUOTED), hint=suggestion(name[:100], types)
            )
    Matcher(pl.DataFrame({name: [_CELLS[types[name]]] for name in names}), ReadOptions()).rows(where)


def summary_of_condition(where: Condition) -> str:
    return truncate(f"Rows of {condition_text(where)}.", _LONGEST_SUMMARY)


def rules_of_conditions(
    groups: Sequence[RememberedGroup], past: Past, options: ReadOptions
) -> dict[str, Rule]:
    """Return each condition among the groups as its own rule, tried on the jobs that the series has now."""
    rules = {group.key: unmeasured_rule(group.where) for group in groups if group.where}
    if not rules:
        return {}
    columns = {name for rule in rules.values() for name in condition_columns(rule.where)}
    jobs = past.latest_jobs(columns, ROWS_FOR_FINDINGS)
    tests = sum(len(branch) for rule in rules.values() for branch in branches_of(rule.where))
    step = 1 + tests * sum(job.keys.height for job in jobs) // _MOST_CELLS_TESTED
    jobs = [job.thinned(step) for job in jobs]
    earlier = EarlierRows.of(jobs, columns, Matcher(pl.DataFrame(), options), past.bad_keys)
    open_keys = past.open_keys
    for key, rule in rules.items():
        for figures in filter(None, (rule, rule.ignoring_case)):
            figures.precision = 1
            figures.recall = 1
        earlier.try_rule(rule, [key, *open_keys])
    return rules
