"""Messages about encoding features, fitting a model and predicting with it."""

from shark_engine.errors import InputError, error, suggestion
from shark_engine.problem import some_names, warning
from shark_engine.wording import counted, number_text, quoted

#: The ends of a range have so many significant digits.
_DIGITS = 6


@warning("rows_dropped")
def rows_dropped(*, count: int, total: int) -> str:
    return f"Left {count:,} of {counted(total, 'row')} without a cluster, for having a missing cell."


@warning("cells_imputed")
def cells_imputed(*, column: str, count: int, filling: str | None) -> str:
    return f"Column {column!r} has no usable value in {counted(count, 'cell')}, read as {filling}."


@warning("vote_cut")
def unrelated_features(*, column: str | None, names: list[str]) -> str:
    return (
        f"Columns that tell little about the others count for less in the clustering: {_listed(names)}. "
        "Name a column in `categorical` to have it count in full."
    )


@warning("vote_shared")
def features_blank_together(*, column: str | None, names: list[str]) -> str:
    return (
        "Columns that are blank together, in rows that are like the rest, count as one in the clustering: "
        f"{_listed(names)}."
    )


@warning("vote_shared")
def copied_features(*, column: str | None, names: list[str]) -> str:
    return f"Columns that repeat others count as one with them in the clustering: {_listed(names)}."


@warning("absent_column")
def placed_by_other_columns(*, column: str, count: int) -> str:
    return f"The rows lack {column!r}, so they were placed by their other columns."


@warning("unseen_levels")
def unseen_levels(*, column: str, count: int, first: str) -> str:
    return (
        f"Column {column!r} has {counted(count, 'cell')} with a value that the model does not know, such as "
        f"{first!r}."
    )


@warning("k_at_edge")
def k_at_edge(*, k: int, least: int, most: int) -> str:
    remedy = "Raise `k_max`" if k == most else "Lower `k_min`"
    return f"k = {k} is at the edge of the range {least} to {most}. {remedy} to look further."


@warning("no_structure")
def no_structure() -> str:
    return "No k describes the data better than one cluster does, so these clusters are arbitrary slices."


@warning("not_converged")
def not_converged(*, algorithm: str, passes: int) -> str:
    return f"{algorithm} stopped after {counted(passes, 'pass', 'passes')}, while labels were still changing."


@warning("empty_clusters")
def empty_clusters(*, algorithm: str, count: int, k: int) -> str:
    return f"{algorithm} left {count} of {k} clusters empty. Empty clusters are dropped."


@error(InputError, "missing_value")
def missing_feature_value(*, row: int, column: str) -> str:
    return (
        f"Row {row} (counted from 0) has no usable value in column {column!r}. "
        "Mend it, or set `missing` to impute, zero or drop."
    )


@error(InputError, "value_too_large")
def range_too_wide_to_scale(*, column: str, low: float, high: float, method: str) -> str:
    remedy = "Choose another scaling, or rescale it." if method == "none" else "Rescale or ignore it."
    extent = f"from {number_text(low, _DIGITS)} to {number_text(high, _DIGITS)}"
    return f"Column {column!r} runs {extent}, too far to compute with. {remedy}"


@error(InputError, "invalid_model")
def unreadable_model(*, location: list[str], reason: str) -> str:
    where = ".".join(location) or "the file"
    return f"This is no model that this version of SHARK can open ({where}: {reason})."


@error(InputError, "mixed_units")
def unit_differs_from_model(*, column: str, unit: str, model_unit: str) -> str:
    return f"Column {column!r} is in {unit!r}, but the model's was in {model_unit!r}. Convert it."


@error(InputError, "unknown_cluster")
def unknown_target_cluster(*, cluster: int, k: int) -> str:
    return f"There is no cluster {cluster}. The clusters are 0 to {k - 1}."


@error(InputError, "unknown_column")
def unknown_immutable_column(*, column: str, features: list[str]) -> str:
    return f"`immutable` names {quoted(column)}, which is not a column.{suggestion(column, features)}"


@error(InputError, "missing_value")
def row_to_explain_was_dropped() -> str:
    return "The row has a missing cell, so `missing=drop` gives it no cluster."


def _listed(names: list[str]) -> str:
    return some_names(names, most=8)
