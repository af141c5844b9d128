"""What a reader is shown at once, and what waits behind a click."""

from shark_engine.result import Context, Group, Notice

_CONTEXT_COLUMNS = 5
_WARNINGS = 3
#: Most tables have empty cells, noise and repeated columns, so these say little about this one.
_ROUTINE_WARNINGS = {"cells_imputed", "vote_cut", "vote_shared"}


def split_context(group: Group) -> tuple[list[Context], list[Context]]:
    """Return the columns in which a few values cover most of the group's rows, and then the others."""
    ranked = sorted(group.context, key=lambda column: -sum(tally.count for tally in column.top))
    telling = ranked[:_CONTEXT_COLUMNS]
    return [column for column in group.context if column in telling], ranked[_CONTEXT_COLUMNS:]


def split_warnings(warnings: list[Notice]) -> tuple[list[Notice], list[Notice]]:
    """Return the first warnings that are not routine, and then the others."""
    unusual = [warning for warning in warnings if warning.code not in _ROUTINE_WARNINGS]
    routine = [warning for warning in warnings if warning.code in _ROUTINE_WARNINGS]
    return unusual[:_WARNINGS], unusual[_WARNINGS:] + routine
