"""Short wordings that the tables of clusters and of findings share."""

from shark_engine.result import Group, Tally

#: These keep a result short enough to read. Its JSON has all of it.
COLUMNS_SHOWN = 20
_VALUES_SHOWN = 3


def first_of(columns: list[str], separator: str) -> str:
    """Return the first columns, and how many more there are."""
    text = separator.join(columns[:COLUMNS_SHOWN])
    if len(columns) > COLUMNS_SHOWN:
        text += f"{separator}and {len(columns) - COLUMNS_SHOWN} more"
    return text


def marked_summary(group: Group) -> str:
    """Return the group's summary, after any verdict and name that it has been given."""
    text = group.summary
    if group.name:
        text = f"{group.name}: {text}"
    if group.verdict:
        text = f"[{group.verdict}] {text}"
    return text


def commonest(top: list[Tally], distinct: int) -> str:
    text = ", ".join(f"{tally.value} ({tally.count:,})" for tally in top[:_VALUES_SHOWN])
    if distinct > _VALUES_SHOWN:
        text += f", and {distinct - _VALUES_SHOWN:,} more"
    return text
