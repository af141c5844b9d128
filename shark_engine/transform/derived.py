"""Which columns a roll-up derives, chosen from the kinds of the source columns, and their roles."""

from collections.abc import Collection, Mapping

import polars as pl

from shark_engine.columns import kinds as kind_of
from shark_engine.columns.kinds import Kind, Use
from shark_engine.columns.names import names_a_label
from shark_engine.columns.roles import Roles
from shark_engine.spec import Spec
from shark_engine.tables.typing.vectors import commonest_length
from shark_engine.transform.grouping import Rollup, window_seconds
from shark_engine.transform.time_parts import PARTS

ROLE_FIELDS = ("ignore", "categorical", "numeric", "text", "vector")
#: What every group may have, even where a source column has the same name.
OWN = ("window_start", "events", "span_seconds", "gap_seconds", "regularity")
_REASONS = {
    "events": "The events in the group.",
    "span_seconds": "From the group's first event to its last.",
    "gap_seconds": "The median gap between the group's events.",
    "regularity": "0 for chance arrivals or too few events, 1 for clockwork.",
    "sum": "The sum of {!r}.",
    "median": "The median of {!r}.",
    "mean": "The mean vector of {!r}.",
    "distinct": "How many values of {!r} the group has.",
    "top": "The group's commonest {!r}.",
}
#: The suffixes of the columns that a roll-up derives from another.
MEASURES = tuple(name for name in _REASONS if name not in OWN)


def may_be_derived(name: str, sources: Collection[str]) -> bool:
    source, _, measure = name.rpartition(".")
    stem, _, suffix = source.rpartition(".")
    is_known = source in sources or (suffix in ("template", *PARTS) and stem in sources)
    return name in OWN or (measure in MEASURES and is_known)


def source_spec(spec: Spec, sources: Collection[str]) -> Spec:
    """What a grouped job's spec says of the source columns."""
    lists = {field: [name for name in getattr(spec, field) if name in sources] for field in ROLE_FIELDS}
    single = {field: None for field in ("id_column", "label_column") if getattr(spec, field) not in sources}
    return spec.model_copy(update={**lists, **single, "features": None})


def plan_rollup(
    frame: pl.DataFrame, roles: Roles, spec: Spec, time: list[str], actors: Collection[str], zone: str | None
) -> tuple[Rollup, dict[str, Use]]:
    """The roll-up, and how its columns are read. `roles` are those of the source columns."""
    uses: dict[str, Use] = {}
    carried = []
    templates = [name for name in actors if name not in {column.name for column in roles.columns}]
    for column in roles.columns:
        name, kind = column.name, roles.kinds[column.name]
        if name in (*spec.group_by, *time, *spec.ignore):
            continue
        if kind.name == "vector" and name in roles.uses:
            uses[name] = "vector"
        if kind.name in ("list", "vector"):
            continue
        if column.role == "label":
            carried.append(name)
        elif name in roles.uses or (column.kind == "constant" and kind.use and not names_a_label(name)):
            uses[name] = "number" if roles.uses.get(name, kind.use) == "number" else "category"
        elif name in actors or name in (spec.features or ()) or _repeats(frame[name], kind):
            uses[name] = "category"
    uses |= dict.fromkeys(templates, "category")
    rollup = Rollup(
        keys=list(dict.fromkeys(spec.group_by)),
        window=None if spec.window is None else window_seconds(spec.window),
        zone=zone,
        keeps_empty=spec.window is not None and not spec.group_by,
        timed=bool(time),
        eased=True,
        amounts=[name for name, use in uses.items() if use == "number"],
        levels=[name for name, use in uses.items() if use == "category"],
        vectors={name: commonest_length(roles.features[name]) for name in uses if uses[name] == "vector"},
        carried=carried,
    )
    return rollup, uses


def _repeats(column: pl.Series, kind: Kind) -> bool:
    """Whether it names things that come up again, so that counting them says more than counting events."""
    if kind.name in ("ip_address", "mac_address", "port"):
        return True
    return kind.name in ("identifier", "hash") and column.n_unique() <= 0.9 * column.count()


def derived_kinds(rollup: Rollup, source: Roles) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for name, origin in rollup.sources.items():
        measure = name.rpartition(".")[2]
        if name in rollup.keys or name == "window_start":
            kinds[name] = Kind(source.kinds.get(name, kind_of.TIMESTAMP).name, None, "A key of the groups.")
        elif name in rollup.carried:
            kinds[name] = kind_of.CATEGORY
        elif measure == "top" and origin:
            use: Use | None = None
            if source.uses.get(origin) in ("category", "boolean") or source.kinds[origin] == kind_of.TEMPLATE:
                use = "category"
            elif source.uses.get(origin) in kind_of.CYCLES:
                use = source.uses[origin]
            why = "" if use or origin in source.uses else f" {source.kinds[origin].reason}"
            kinds[name] = Kind(source.kinds[origin].name, use, _REASONS[measure].format(origin) + why)
        elif measure == "mean":
            kinds[name] = kind_of.VECTOR._replace(reason=_REASONS[measure].format(origin))
        elif measure == "sum" and origin and source.kinds[origin].name == "age_days":
            kinds[name] = Kind("number", None, "A sum of ages says no more than `events` and their median.")
        elif measure == "sum" and origin not in source.uses:
            kinds[name] = Kind("number", None, f"{origin!r} is constant, so its sum repeats `events`.")
        else:
            kinds[name] = Kind("number", "number", _REASONS[measure].format(origin))
    return kinds


def group_spec(spec: Spec, sources: Mapping[str, str | None], kinds: Mapping[str, Kind]) -> Spec:
    """What the spec says of the groups. A source column in `features` stands for what is derived from it."""
    own = source_spec(spec, sources)
    keys = set(spec.group_by)
    forced = {field: [name for name in getattr(own, field) if name not in keys] for field in ROLE_FIELDS[1:]}
    features = spec.features and [
        name
        for name, origin in sources.items()
        if name in spec.features or (origin in spec.features and kinds[name].use and name not in spec.ignore)
    ]
    return own.model_copy(update={**forced, "features": features})
