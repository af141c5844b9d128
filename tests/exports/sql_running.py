"""Runs many SQL expressions in few queries, since some engines are slow to start one."""

_AT_ONCE = 20


def values_of(engine, expressions):
    """Return each expression's value in the rows of the table `events`, in the order of its column `i`."""
    columns = []
    for start in range(0, len(expressions), _AT_ONCE):
        named = [f"{text} AS v{i}" for i, text in enumerate(expressions[start : start + _AT_ONCE])]
        columns += zip(*engine.query(f"SELECT {', '.join(named)} FROM events ORDER BY i"), strict=True)
    return [list(column) for column in columns]
