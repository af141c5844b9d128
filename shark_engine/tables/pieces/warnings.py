"""The warnings of one file's pieces, as those of the whole file."""

from collections.abc import Iterable

from shark_engine.messages import in_csv, in_json, in_logs
from shark_engine.problem import Problem

#: These count columns or headers, which each piece has again.
_ABOUT_COLUMNS = (
    in_csv.renamed_columns,
    in_csv.rows_wider_than_header,
    in_csv.too_few_names,
    in_json.rare_keys_skipped,
    in_logs.fields_changed,
)
#: In any other warning, these facts count lines, rows or cells.
_COUNTS = ("count", "lost", "rows")


def merge_piece_warnings(warnings: Iterable[Problem]) -> list[Problem]:
    """Return one warning of each kind and column, with the first example and the counts of all."""
    merged: dict[tuple[str, str | None], Problem] = {}
    for warning in warnings:
        key = _key(warning)
        earlier = merged.get(key)
        if earlier is None:
            merged[key] = warning
        elif _is_about_columns(warning):
            merged[key] = max(earlier, warning, key=lambda problem: problem.facts["count"])
        else:
            totals = {fact: earlier.facts[fact] + warning.facts[fact] for fact in _counts_in(warning)}
            merged[key] = earlier.with_facts(**totals)
    return list(merged.values())


def beyond_head(warnings: list[Problem], of_head: list[Problem]) -> list[Problem]:
    """Return the warnings of a head and a piece, less the head's own, which the first piece gives."""
    known = {_key(warning): warning for warning in of_head}
    remaining = []
    for warning in warnings:
        earlier = known.get(_key(warning))
        if earlier is None or _is_about_columns(warning):
            remaining.append(warning)
            continue
        rest = {fact: warning.facts[fact] - earlier.facts[fact] for fact in _counts_in(warning)}
        if rest.get("count", 0) > 0:
            remaining.append(warning.with_facts(**rest))
    return remaining


def _key(warning: Problem) -> tuple[str, str | None]:
    return warning.kind, warning.column


def _is_about_columns(warning: Problem) -> bool:
    return any(warning.kind == entry.__name__ for entry in _ABOUT_COLUMNS)


def _counts_in(warning: Problem) -> list[str]:
    return [fact for fact in _COUNTS if fact in warning.facts]
