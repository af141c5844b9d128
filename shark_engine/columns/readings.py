"""How a series has read each of its columns, and whether that holds for the cells of another job."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.conversion import present
from shark_engine.columns.kinds import Kind
from shark_engine.columns.profiling import ColumnProfile
from shark_engine.columns.sampling import MIN_EVIDENCE

#: What was decided on fewer cells is decided again by a job that has `_GROWTH` times as many.
_FIRM_CELLS = 100
_GROWTH = 3
#: So many columns are remembered, since records may bring new fields in every job.
MAX_COLUMNS = 1000

#: The kinds that are judged from cells, by the names under which they are stored. A kind that the spec or
#: the file declares has another reason, and so is none of these.
_KINDS = {
    "number": kinds.NUMBER,
    "boolean": kinds.BOOLEAN,
    "category": kinds.CATEGORY,
    "code": kinds.CODE,
    "port": kinds.PORT,
    "protocol": kinds.PROTOCOL,
    "source_port": kinds.SOURCE_PORT,
    "ephemeral_port": kinds.EPHEMERAL_PORT,
    "identifier": kinds.IDENTIFIER,
    "few_ids": kinds.FEW_IDS,
    "distinct": kinds.DISTINCT,
    "hash": kinds.HASH,
    "ip_address": kinds.IP_ADDRESS,
    "mac_address": kinds.MAC_ADDRESS,
    "timestamp": kinds.TIMESTAMP,
    "row_number": kinds.ROW_NUMBER,
    "text": kinds.TEXT,
    "names": kinds.NAMES,
    "list": kinds.LIST,
    "list_of_ids": kinds.LIST_OF_IDS,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}

#: What a column's role depends on, beside its kind.
Trait = Literal["id", "label", "second_label", "repeats"]
#: For each column, whether it has each trait that has been judged.
Traits = dict[str, dict[Trait, bool]]


class Reading(NamedTuple):
    kind: str
    cells: int  # from which it was judged
    traits: dict[Trait, bool]


#: Each column's first reading, and after it those of any cells that could not be read so.
Readings = dict[str, list[Reading]]


def is_outgrown(judged_on: int, cells: int) -> bool:
    """Return whether what was judged on so few cells gives way to what so many show."""
    return judged_on < _FIRM_CELLS and cells >= _GROWTH * judged_on


def readings_that_hold(
    known: Readings, profiles: Mapping[str, ColumnProfile], declared: Collection[str]
) -> dict[str, Reading]:
    """Return the first reading that suits each column's cells, unless its kind is declared."""
    held = {}
    for name, readings in known.items():
        profile = profiles.get(name)
        if profile is None or name in declared:
            continue
        if profile.kind.name != "constant" and profile.kind not in _NAMES:
            continue
        reading = _first_readable(readings, profile)
        if reading and (profile.is_uniform or not is_outgrown(reading.cells, _cells(profile))):
            held[name] = reading
    return held


def kind_of(reading: Reading) -> Kind:
    return _KINDS[reading.kind]


def with_readings(
    known: Readings, held: Mapping[str, Reading], profiles: Mapping[str, ColumnProfile], traits: Traits
) -> Readings:
    """Return the known readings with those of these columns, whose `traits` were judged in this job."""
    following = dict(known)
    for name, profile in profiles.items():
        has_room = name in following or len(following) < MAX_COLUMNS
        if profile.kind not in _NAMES or _cells(profile) < MIN_EVIDENCE or not has_room:
            continue
        readings = list(known.get(name, []))
        reading = held.get(name, Reading(_NAMES[profile.kind], _cells(profile), {}))
        reading = reading._replace(traits=traits.get(name, {}) | reading.traits)
        earlier = _first_readable(readings, profile)
        if earlier:
            readings[readings.index(earlier)] = reading
        elif all(other.kind != reading.kind for other in readings):
            readings.append(reading)
        following[name] = readings
    return following


def _cells(profile: ColumnProfile) -> int:
    return len(profile.values) - profile.missing


def _first_readable(readings: list[Reading], profile: ColumnProfile) -> Reading | None:
    return next((reading for reading in readings if _is_readable(profile, kind_of(reading))), None)


def _is_readable(profile: ColumnProfile, kind: Kind) -> bool:
    """Return whether the column's cells can be read as this kind."""
    dtype = profile.values.dtype
    if kind == profile.kind:
        return True
    if dtype.is_temporal():
        return kind == kinds.TIMESTAMP
    if dtype.is_nested():
        return False
    if kind in (kinds.NUMBER, kinds.ROW_NUMBER):
        return dtype.is_numeric()
    if kind == kinds.BOOLEAN:
        return dtype == pl.Boolean
    if kind in (kinds.IP_ADDRESS, kinds.MAC_ADDRESS, kinds.TIMESTAMP):
        return dtype == pl.String and kinds.any_spelt_as(present(profile.values), kind)
    return kind.name != "list" or dtype == pl.String
