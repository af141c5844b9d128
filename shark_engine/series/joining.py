"""Joins incidents that share no row, but are one actor's doing at one time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shark_engine.kernels.arrays import F64
from shark_engine.series.actors import Actors, is_source
from shark_engine.series.incidents import Incident, is_new_kind
from shark_engine.series.job_rows import JobRows

#: In seconds: incidents are at one time if there is no longer a gap between them.
_LONGEST_GAP = 600
#: Where no actor tells, they must both lie within so many seconds, or be in step.
_BURST = 60
#: Incidents of more than a few rows are of a size if neither has so many times the other's.
_FEW_ROWS = 8
_MOST_RATIO = 5
#: The commands of a shell each come once or twice.
_SEQUENCE_ROWS = 2
#: Every two of them are compared, and an incident's time is taken from some of its rows.
_MOST_INCIDENTS = 300
_TIMED_ROWS = 1000
#: In seconds: the lines that one action writes are no further apart. Chance must seldom put lines so near.
_IN_STEP = 3
_MOST_CHANCE = 0.2


class _Profile(NamedTuple):
    incident: Incident
    times: F64  # in seconds, ascending, with NaN last for rows without a time
    actors: dict[str, int]  # by field: the item that most of its rows have
    telling: set[tuple[str, int]]  # those that few other rows have


def joined(incidents: Sequence[Incident], rows: JobRows, actors: Actors) -> list[Incident]:
    """Return the incidents, of which some have taken in later ones."""
    considered = incidents[:_MOST_INCIDENTS]
    if len(considered) < 2:
        return list(incidents)
    groups: list[list[_Profile]] = []
    for profile in _profiles(considered, rows, actors):
        group = next((group for group in groups if _belongs(profile, group)), None)
        if group is None:
            groups.append([profile])
        else:
            group.append(profile)
    return [
        *(_as_one([member.incident for member in group]) for group in groups),
        *incidents[_MOST_INCIDENTS:],
    ]


def _profiles(incidents: Sequence[Incident], rows: JobRows, actors: Actors) -> list[_Profile]:
    timed = [incident.rows[:: 1 + len(incident.rows) // _TIMED_ROWS] for incident in incidents]
    seconds = np.split(rows.seconds(np.concatenate(timed)), np.cumsum([len(some) for some in timed])[:-1])
    return [
        _Profile(incident, np.sort(times), actors.of(incident.rows), actors.telling(incident.rows))
        for incident, times in zip(incidents, seconds, strict=True)
    ]


def _as_one(incidents: Sequence[Incident]) -> Incident:
    return Incident(
        clues=[clue for incident in incidents for clue in incident.clues],
        rows=np.unique(np.concatenate([incident.rows for incident in incidents])),
        defining=[clue for incident in incidents for clue in incident.defining],
    )


def _belongs(profile: _Profile, group: Sequence[_Profile]) -> bool:
    first = group[0]
    lead = profile.incident.clues[0]
    if (
        len(lead.keys) > 1
        and len(first.incident.clues[0].keys) > 1
        and lead.items is first.incident.clues[0].items
    ):
        return True  # two parts of one flood of new values
    if first.incident.is_detail or profile.incident.is_detail:
        return False
    if _have_other_sources(profile, first):
        return False
    if _is_side_effect(profile, first) or _are_one_sequence(profile, first):
        return True
    smaller, larger = sorted([len(first.incident.rows), len(profile.incident.rows)])
    is_alike = lead.kind == first.incident.clues[0].kind and larger <= max(_FEW_ROWS, _MOST_RATIO * smaller)
    return is_alike and any(_coincide(member, profile) for member in group)


def _have_other_sources(first: _Profile, second: _Profile) -> bool:
    """Return whether they come from different users or addresses, whatever host they share."""
    shared = [name for name in first.actors.keys() & second.actors.keys() if is_source(name)]
    return bool(shared) and all(first.actors[name] != second.actors[name] for name in shared)


def _are_one_sequence(first: _Profile, second: _Profile) -> bool:
    """Return whether one source has brought each of two values of a field a few times, whenever that was."""
    leads = [profile.incident.clues[0] for profile in (first, second)]
    is_one_field = leads[0].items is not None and leads[0].items is leads[1].items
    are_few = all(lead.count <= _SEQUENCE_ROWS for lead in leads)
    return is_one_field and are_few and any(is_source(name) for name, _ in first.telling & second.telling)


def _is_side_effect(profile: _Profile, of: _Profile) -> bool:
    """Return whether it is known kinds of rows in step with the same actor's incident, as a scan's are."""
    is_known_kind = not any(is_new_kind(clue) or clue.kind == "distant" for clue in profile.incident.clues)
    return (
        is_known_kind
        and bool(profile.telling & of.telling)
        and _share_in_step(profile.times, of.times) > 1 / 2
    )


def _coincide(first: _Profile, second: _Profile) -> bool:
    start, latest_start = np.sort([first.times[0], second.times[0]])
    earliest_end, end = np.sort([first.times[-1], second.times[-1]])
    if not np.isfinite(end) or latest_start - earliest_end > _LONGEST_GAP:
        return False
    if first.telling & second.telling:
        return True
    if dict(first.telling).keys() & dict(second.telling).keys():  # they have different actors
        return False
    if end - start <= _BURST:
        shared = first.actors.keys() & second.actors.keys()
        return bool(shared) and all(first.actors[name] == second.actors[name] for name in shared)
    fewer, more = sorted([first.times, second.times], key=len)
    chance = 2 * _IN_STEP * len(np.unique(more // _IN_STEP)) / (end - start)
    return bool(chance < _MOST_CHANCE and _share_in_step(fewer, more) > 1 / 2)


def _share_in_step(times: F64, others: F64) -> float:
    nearby = np.searchsorted(others, times + _IN_STEP, "right") - np.searchsorted(others, times - _IN_STEP)
    return float(((nearby > 0) & np.isfinite(times)).mean())
