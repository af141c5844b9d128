"""What is left of a series' memory when it loses its baseline: only what its marked groups need to match.

The next job finds nothing new, as a first job does not, and begins a new baseline.
"""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.series.counting.counted import Counted
from shark_engine.series.counting.fields import Field, field_id
from shark_engine.series.counting.items import keys_of, pair_keys
from shark_engine.series.counting.tally import Lookup
from shark_engine.series.distant.wording import without_usual_values
from shark_engine.series.memory import Memory, MemoryInfo, RememberedGroup, without_empty_columns
from shark_engine.series.past import Past
from shark_engine.series.records import Finding, Records
from shark_engine.series.samples import WATCHED
from shark_engine.series.wording import sentence
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.known_templates import KnownTemplates, with_only
from shark_engine.transform.operands import as_list


def without_baseline(past: Past) -> Memory:
    """Return the memory that the past's groups need. It has no cell of any other group's rows."""
    before = past.memory
    if not past.groups:
        return Memory(MemoryInfo(jobs=before.info.jobs, keeps_spellings=True, has_counts=True, expired=True))
    findings = {
        key: finding.model_copy(update={"headline": without_usual_values(finding.headline)})
        for key, finding in before.records.findings.items()
        if key in past.groups
    }
    records = Records(
        findings=findings,
        rules={key: rule for key, rule in before.records.rules.items() if key in past.groups},
        fields=before.records.fields,
        paired=before.records.paired,
    )
    sampled = [key for key, group in past.groups.items() if _needs_rows(group, records.findings.get(key))]
    samples = before.samples.filter(pl.col("key").str.strip_suffix(WATCHED).is_in(sampled))
    memory = Memory(samples=without_empty_columns(samples), counted=_counts_of_groups(past), records=records)
    conditions = conditions_of(replace(past, memory=memory))
    info = _info_for(memory, before.info, conditions)
    info.has_partial_counts |= not _needs_all_counts(past)
    return replace(memory, info=info)


def summaries_of(past: Past) -> dict[str, str]:
    """Return the summary of each of the past's groups, without the cells that it quotes of known rows."""
    summaries = {key: without_usual_values(group.summary) for key, group in past.groups.items()}
    for key, finding in past.memory.records.findings.items():
        headline = without_usual_values(finding.headline)
        if key in summaries and headline != finding.headline:  # its summary may be cut amid such a cell
            summaries[key] = sentence(headline, [])
    return summaries


def conditions_of(past: Past) -> list[Condition]:
    """Return every condition by which the past's groups are found."""
    records = past.memory.records
    conditions = [group.where for group in past.groups.values() if group.where]
    conditions += [rule.where for rule in records.rules.values()]
    return conditions + [
        trigger.where for finding in records.findings.values() for trigger in finding.triggers
    ]


def _needs_rows(group: RememberedGroup, finding: Finding | None) -> bool:
    """Return False of a bad finding that its values alone find again."""
    is_found_by_values = finding and finding.triggers and all(trigger.keys for trigger in finding.triggers)
    return not (group.is_bad and is_found_by_values)


def _needs_all_counts(past: Past) -> bool:
    """A condition has no values of its own. It clears a row whose other values are known, whichever."""
    return any(group.where and not group.is_bad for group in past.groups.values())


def _counts_of_groups(past: Past) -> Counted:
    """Return, as hashes alone, the counts by which the next job tells what a benign verdict does not cover.

    A value that they lack counts as new, so no row is cleared that the whole baseline would not have cleared.
    """
    counted = past.memory.counted
    scopes = counted.scopes.filter(pl.col("group").is_in(list(past.groups)))
    items = counted.items.with_columns(text=pl.lit(None, pl.String))
    if not _needs_all_counts(past):
        keys = np.append(scopes["key"].to_numpy(), _known_pairs(scopes, items, past.memory.records.paired))
        items = items.filter(np.isin(items["key"].to_numpy(), keys))
    return Counted(items=items, events=counted.events, scopes=scopes)


def _known_pairs(scopes: pl.DataFrame, items: pl.DataFrame, paired: list[str]) -> I64:
    """Return the keys of the items that are pairs of one group's values."""
    known = Lookup(items.select("key", "peak"))
    found = [np.empty(0, np.int64)]
    for scope in scopes.partition_by("group"):
        values = [scope["key"].filter(scope["field"] == field_id(name)).to_numpy() for name in paired]
        for first, second in combinations(values, 2):
            keys = pair_keys(first[:, None], second[None, :]).ravel()
            found.append(keys[known.values("peak", keys) > 0])
    return np.concatenate(found)


def _info_for(memory: Memory, before: MemoryInfo, conditions: list[Condition]) -> MemoryInfo:
    """Return what is needed of the info to read new rows as those in the memory were read."""
    samples = memory.samples
    numerals = {}
    for name in before.numerals.keys() & samples.columns:
        numerals[name] = sorted(set(before.numerals[name]) & set(samples[name]))
    templates = {
        name: with_only(known, _templates_in_use(name, known, memory, conditions))
        for name, known in before.settled.templates.items()
    }
    changes = {
        "expired": True,
        "has_counts": before.has_counts or samples.is_empty(),  # otherwise they are taken from the samples
        "sizes": {},
        "histories": {name: history for name, history in before.histories.items() if name in samples},
        "numerals": numerals,
        "settled": before.settled.model_copy(update={"templates": templates}),
    }
    return before.model_copy(update=changes)


def _templates_in_use(
    name: str, known: KnownTemplates, memory: Memory, conditions: list[Condition]
) -> set[str]:
    """Return the templates of one column that the groups' rows have had, or that their conditions name."""
    columns = (name, f"{name}.top")  # the second is that of grouped rows
    templates = pl.Series([rule.template for rule in known.rules], dtype=pl.String)
    in_use = _named_texts(conditions, columns)
    for keys in keys_of({Field(column=column, is_template=True): templates for column in columns}).values():
        in_use.update(templates.filter(np.isin(keys, memory.counted.scopes["key"].to_numpy())))
    return in_use


def _named_texts(conditions: list[Condition], columns: Collection[str]) -> set[str]:
    """Return the texts that the conditions look for in these columns, or rule out there."""
    branches = [branch for where in conditions for branch in branches_of(where)]
    tests = [branch[column] for branch in branches for column in columns if column in branch]
    lists = [operand for test in tests for name, operand in operations_of(test) if name in ("in", "not_in")]
    return {value for operand in lists for value in as_list(operand) if isinstance(value, str)}
