"""What else the actor of a strong incident did that is unusual. By itself, it would be too weak to list."""

from collections.abc import Sequence

import numpy as np

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.result import EvidenceKind
from shark_engine.series.actors import Actors
from shark_engine.series.counting.assessment import Assessment
from shark_engine.series.counting.clue import Clue
from shark_engine.series.incidents import Incident

#: In nats above what is listed: an incident that is so strong puts its actor under suspicion.
STRONG = 4.0
#: The actor's other first sightings get this share of that incident's strength.
_INHERITED_SHARE = 0.5
#: An actor that has done more things for the first time than this is new to most of what it does.
_MOST_SIGHTINGS = 30
#: An item is rare if its mean rows are this share of its most, as when most jobs have lacked it.
_RARE_SHARE = 0.4


def related_clues(
    strong: Sequence[Incident], assessments: Sequence[Assessment], actors: Actors, is_free: Flags
) -> list[Clue]:
    """Return the unusual items that only the actors of the `strong` incidents have, outside any incident."""
    strengths: dict[tuple[str, int], float] = {}
    for incident in strong:
        for actor in sorted(actors.telling(incident.rows)):
            strengths[actor] = max(strengths.get(actor, 0), incident.strength)
    # A host's name and its address are two actors with the same items. The stronger claim is the last.
    clues: dict[int, Clue] = {}
    for (name, code), strength in sorted(strengths.items(), key=lambda entry: entry[1]):
        its_rows = np.flatnonzero((actors.fields[name].codes == code) & is_free)
        for assessment in assessments:
            for clue in _unusual_items(assessment, its_rows, _INHERITED_SHARE * strength):
                clues[int(clue.keys[0])] = clue
    return list(clues.values())


def _unusual_items(assessment: Assessment, rows: I64, strength: float) -> list[Clue]:
    """Return the items that only these rows have: the new ones, and rare ones that have never had so many."""
    items = assessment.items
    is_who_only = all(field.is_who for field in items.fields)
    if items.is_magnitude or is_who_only or assessment.is_mostly_new:
        return []
    is_theirs = np.bincount(items.codes[rows], minlength=len(items.keys)) == items.counts
    is_new = assessment.is_new & np.isfinite(assessment.strengths)
    is_rare = (assessment.peaks > 0) & (assessment.usual <= _RARE_SHARE * assessment.peaks)
    codes = np.flatnonzero(is_theirs & (is_new | (is_rare & (assessment.counts > assessment.peaks))))
    if len(codes) > _MOST_SIGHTINGS:
        return []
    clues = []
    for code, its_rows in zip(codes, items.rows_by_item(codes[:, None]), strict=True):
        kind: EvidenceKind = "new" if is_new[code] else "surge"
        count = int(assessment.counts[code])
        least_rows = int(assessment.peaks[code]) + 1
        clues.append(
            Clue(
                kind, strength, its_rows, count, items, items.keys[[code]], assessment.usual[code], least_rows
            )
        )
    return clues
