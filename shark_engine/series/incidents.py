"""Puts a job's clues together, so that one incident is one finding, and a large one hides no other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.series.counting.clue import Clue
from shark_engine.series.distance.recognition import UNMATCHED

#: A clue is part of an incident that has this share of its rows.
_MOSTLY = 0.5
#: It is also if it has most of the incident's rows, and those are this share of its own.
_LEAST_PART = 0.25
#: One set of rows stands for another if it has this share of them.
_NEARLY_ALL = 0.9
#: A distant group differs in more columns than a pair has.
_DISTANT_FIELDS = 3
#: A new kind of row that is at most this share of an incident may be a finding of its own.
_SMALL_SHARE = 0.2
#: Among rows that the incident's evidence describes, it must be smaller still, but have so many rows.
_HIDDEN_SHARE = 0.05
_LEAST_ROWS_APART = 10
#: It must also have few peers: other new kinds in the incident with at least about a third of its rows.
_MOST_PEERS = 2
_PEER_RATIO = 3
#: Of the clues that have the very same rows, such as a program's name, path and hashes, so many are kept.
_MOST_SYNONYMS = 4


@dataclass(eq=False)
class Incident:
    clues: list[Clue]  # the first is the strongest
    rows: I64
    defining: list[Clue] = field(default_factory=list)  # those whose rows are all the incident's
    is_detail: bool = False  # whether it was cut from another that describes its rows too

    @property
    def strength(self) -> float:
        return max(clue.strength for clue in self.clues)


def incidents_of(clues: Sequence[Clue], taken: I32, is_news: Callable[[int, Clue], bool]) -> list[Incident]:
    """Return the incidents among a job's clues.

    Remembered groups have `taken` some rows, which have their places. A clue within such a group is part of
    it, unless it `is_news` there.
    """
    first_new = int(taken.max(initial=UNMATCHED)) + 1
    owners = taken.copy()
    incidents: list[Incident] = []
    for clue in sorted(clues, key=_precedence):
        is_detail = False
        owner = _owner_of(clue, owners, first_new, incidents)
        if owner == UNMATCHED:
            rows = clue.rows[owners[clue.rows] == UNMATCHED]
        elif owner < first_new:
            is_apart = clue.is_change or _stands_apart_from_remembered(clue, taken == owner)
            if not (is_apart and is_news(owner, clue)):
                continue
            rows = clue.rows[owners[clue.rows] < first_new]
        else:
            incident = incidents[owner - first_new]
            is_small = _is_small_kind(clue, incident)
            is_detail = is_small and _is_described(clue, incident)
            if not is_small or (is_detail and not _stands_out(clue, incident, clues)):
                _add(clue, incident, owner, owners)
                continue
            rows = clue.rows
        owners[rows] = first_new + len(incidents)
        incidents.append(Incident([clue], rows, [clue], is_detail))
    return incidents


def _precedence(clue: Clue) -> tuple[float, int, int]:
    """Return a sort key with the strongest first. Of equals: the narrowest surge, or the simplest clue."""
    fields = len(clue.items.fields) if clue.items else _DISTANT_FIELDS
    return -round(clue.strength, 6), -fields if clue.kind == "surge" else fields, -clue.count


def _owner_of(clue: Clue, owners: I32, first_new: int, incidents: Sequence[Incident]) -> int:
    of_rows = owners[clue.rows]
    of_rows = of_rows[of_rows != UNMATCHED]
    if not len(of_rows):
        return UNMATCHED
    shared = np.bincount(of_rows)
    owner = int(shared.argmax())
    if len(of_rows) >= _MOSTLY * len(clue.rows):
        return owner
    covers_it = owner >= first_new and shared[owner] >= _MOSTLY * len(incidents[owner - first_new].rows)
    return owner if covers_it and shared[owner] >= _LEAST_PART * len(clue.rows) else UNMATCHED


def _add(clue: Clue, incident: Incident, owner: int, owners: I32) -> None:
    """Make a clue further evidence. A surge brings no rows, as some of its rows are the usual ones."""
    free = clue.rows[owners[clue.rows] == UNMATCHED]
    is_scattered = clue.kind == "new" and len(clue.keys) > 1
    if (clue.items is None and not len(free)) or is_scattered:
        return
    same_rows = [other for other in incident.clues if np.array_equal(other.rows, clue.rows)]
    if len(same_rows) >= _MOST_SYNONYMS or any(_sources(other) & _sources(clue) for other in same_rows):
        return
    incident.clues.append(clue)
    if clue.kind == "surge":
        return
    is_pair = clue.items is not None and bool(clue.items.parts)
    if is_pair and 0 < len(free) < (1 - _NEARLY_ALL) * len(incident.rows):  # those few are likely bystanders
        return
    if len(free) or len(clue.rows) >= _MOSTLY * len(incident.rows):
        incident.defining.append(clue)
    owners[free] = owner
    incident.rows = np.union1d(incident.rows, free)


def _sources(clue: Clue) -> set[str]:
    """Return the column of a clue of one field, which for a template is the text that it is made from."""
    if clue.items is None or clue.items.parts:
        return set()
    return {clue.items.fields[0].column.removesuffix(".template")}


def _is_new_value(clue: Clue) -> bool:
    return clue.kind == "new" and clue.items is not None and not clue.items.parts and len(clue.keys) == 1


def is_new_kind(clue: Clue) -> bool:
    """Return whether it is one new value of what was done, such as a signature or a program."""
    return _is_new_value(clue) and clue.items is not None and not clue.items.fields[0].is_who


def _stands_apart_from_remembered(clue: Clue, of_group: Flags) -> bool:
    """Return whether it is a new kind of row, or an actor that does more than the group's rows do."""
    is_actor = clue.items is not None and not clue.items.parts and clue.items.fields[0].is_who
    return is_new_kind(clue) or (
        is_actor and len(clue.keys) == 1 and of_group[clue.rows].mean() < _NEARLY_ALL
    )


def _is_small_kind(clue: Clue, incident: Incident) -> bool:
    return is_new_kind(clue) and len(clue.rows) <= _SMALL_SHARE * len(incident.rows)


def _is_described(clue: Clue, incident: Incident) -> bool:
    """Return whether the incident's evidence says already what was done in the clue's rows."""
    kinds = [other.rows for other in incident.clues if is_new_kind(other)]
    return bool(kinds) and bool(np.isin(clue.rows, np.concatenate(kinds)).mean() >= _MOSTLY)


def _stands_out(clue: Clue, incident: Incident, clues: Sequence[Clue]) -> bool:
    """Return whether it has many rows, and is not one of a crowd of such values in the incident."""
    is_hidden = len(clue.rows) <= _HIDDEN_SHARE * len(incident.rows)
    if clue.count < _LEAST_ROWS_APART or not is_hidden:
        return False
    peers = [
        other
        for other in clues
        if other.count >= clue.count / _PEER_RATIO and _is_small_kind(other, incident)
    ]
    first_rows = np.setdiff1d([peer.rows[0] for peer in peers], clue.rows)
    return int(np.isin(first_rows, incident.rows).sum()) <= _MOST_PEERS
