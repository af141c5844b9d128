"""What the actor of an earlier finding does that it never did, such as a login that succeeds at last."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.series.counting.assessment import Assessment
from shark_engine.series.counting.clue import Clue
from shark_engine.series.counting.items import Items
from shark_engine.series.past import Past

#: A finding's rows have shown all their values of a field if they are so many, and no value came only once.
_LEAST_ROWS = 20
#: An actor that has begun so many things at once is simply varied.
_MOST_CHANGES = 3


def changes_of_conduct(assessments: Sequence[Assessment], past: Past, strength: float) -> list[Clue]:
    """Return the new pairs of a known value with an actor that made a finding which is not judged bad."""
    owners: dict[int, str] = {}
    for key, finding in past.memory.records.findings.items():
        if key in past.groups and not past.groups[key].is_bad:
            owners |= {item: key for trigger in finding.triggers for item in trigger.keys}
    by_name = {assessment.items.name: assessment for assessment in assessments}
    clues = []
    for assessment in assessments if owners else ():
        pairs = assessment.items
        if sum(field.is_who for field in pairs.fields) != 1 or not pairs.parts:
            continue
        actors, acts = sorted(pairs.parts, key=lambda part: not part.fields[0].is_who)
        actor_keys = actors.keys[actors.codes[pairs.firsts]]
        act_codes = acts.codes[pairs.firsts]
        is_new = (
            (assessment.peaks == 0) & (by_name[acts.name].peaks[act_codes] > 0) & ~acts.is_blank[act_codes]
        )
        for actor in np.intersect1d(actor_keys[is_new], list(owners)).tolist():
            scope = past.memory.counted.scopes.filter(pl.col("group") == owners[actor])
            codes = _unlike_scope(np.flatnonzero(is_new & (actor_keys == actor)), pairs, acts, scope)
            for code, rows in zip(codes, pairs.rows_by_item(codes[:, None]), strict=True):
                count = int(assessment.counts[code])
                clues.append(Clue("new", strength, rows, count, pairs, pairs.keys[[code]], is_change=True))
    return clues


def _unlike_scope(codes: I64, pairs: Items, acts: Items, scope: pl.DataFrame) -> I64:
    """Return those of an actor's pairs whose act is outside its finding's scope, if that is complete."""
    shown = scope.filter(pl.col("field") == acts.id)
    counts = shown["count"].to_numpy()
    changed = codes[~np.isin(acts.keys[acts.codes[pairs.firsts[codes]]], shown["key"].to_numpy())]
    is_complete = counts.sum() >= _LEAST_ROWS and counts.min() > 1
    return changed if is_complete and len(changed) <= _MOST_CHANGES else codes[:0]
