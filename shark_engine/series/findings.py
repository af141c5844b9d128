"""From an incident to a finding: its evidence as conditions, and its summary."""

from collections.abc import Sequence

import numpy as np

from shark_engine.kernels.arrays import I64
from shark_engine.result import Evidence
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.clue import Clue
from shark_engine.series.counting.item_conditions import condition_of
from shark_engine.series.distant.wording import distant_headline
from shark_engine.series.incidents import Incident
from shark_engine.series.records import Detail, Finding, Trigger
from shark_engine.series.wording import finding_headline, sentence
from shark_engine.transform.conditions import condition_columns
from shark_engine.wording import shown

#: These bound a finding's size in a result, and the work of looking for it in every later job.
_MOST_TRIGGERS = 40
_MOST_FURTHER_EVIDENCE = 5
#: A summary adds values that this share of the rows have. A template is worth naming with fewer.
_DETAIL_SHARE = 0.8
_TEMPLATE_SHARE = 0.2
#: In a later job, a detail holds if its value has kept this much of its share.
_LASTING_SHARE = 0.6


def finding_of(incident: Incident, compared: RowComparison) -> Finding:
    lead = incident.clues[0]
    defining = incident.defining[:_MOST_TRIGGERS]
    further = [clue for clue in incident.clues if clue not in incident.defining][:_MOST_FURTHER_EVIDENCE]
    evidence: dict[Clue, Evidence] = {}
    triggers = []
    for clue in sorted([*defining, *further], key=lambda clue: (clue is not lead, -clue.strength)):
        where = clue.where if clue.items is None else condition_of(clue.items, clue.rows, compared.rows.table)
        if where and clue in defining:
            triggers.append(
                Trigger(kind=clue.kind, where=where, keys=clue.keys.tolist(), least_rows=clue.least_rows)
            )
        if where or not evidence:
            usual = max(1, round(clue.usual)) if clue.kind == "surge" else round(clue.usual)
            evidence[clue] = Evidence(kind=clue.kind, where=where, count=clue.count, usual=usual)
    named = [clue for clue in evidence if _is_named(clue, incident)]
    headline = (
        finding_headline([evidence[clue] for clue in named])
        if lead.items
        else distant_headline(lead.rows, compared)
    )
    return Finding(
        headline=headline,
        details=_details(incident.rows, [evidence[clue] for clue in named], compared) if lead.items else [],
        score=incident.strength,
        evidence=list(evidence.values()),
        triggers=triggers,
        last_job=compared.memory.info.jobs + 1,
    )


def summary_now(finding: Finding, rows: I64, compared: RowComparison) -> str:
    """Return a finding's summary, with those of its details that hold for its rows in this job."""
    by_name = {items.name: items for items in compared.singles}
    clauses = []
    for detail in finding.details:
        items = by_name.get(detail.field)
        has_it = items.keys[items.codes[rows]] == detail.key if items else np.zeros(len(rows), np.bool_)
        if has_it.sum() >= detail.least_share * len(rows):
            clauses.append(detail.text)
    return sentence(finding.headline, clauses)


def _is_named(clue: Clue, incident: Incident) -> bool:
    """Return whether a summary names the clue: it is the first, or it makes the finding in the same way."""
    lead = incident.clues[0]
    if clue is lead or clue.items is None or clue.kind != lead.kind or clue not in incident.defining:
        return clue is lead
    return not clue.items.parts or not np.isin(clue.rows, lead.rows).any()


def _details(rows: I64, named: Sequence[Evidence], compared: RowComparison) -> list[Detail]:
    """Return who did it and what was done, by the values that most of the rows have and few others do."""
    columns = {name.removesuffix(".template") for entry in named for name in condition_columns(entry.where)}
    best: dict[bool, tuple[float, Detail]] = {}
    for items in compared.singles:
        field = items.fields[0]
        if (
            field.reading != "value"
            or len(items.keys) == 1
            or field.column.removesuffix(".template") in columns
        ):
            continue
        counts = np.bincount(items.codes[rows])
        code = int(counts.argmax())
        share = counts[code] / len(rows)
        least_share = _TEMPLATE_SHARE if field.is_template else _DETAIL_SHARE
        if share < least_share or items.is_blank[code]:
            continue
        telling = share * counts[code] / items.counts[code] + (1 if field.is_template else 0)
        if field.is_who not in best or telling > best[field.is_who][0]:
            cell = compared.rows.table.cells(field.column).column[
                int(rows[np.argmax(items.codes[rows] == code)])
            ]
            text = f"{field.column} {_extent(share)} {shown(cell)}"
            detail = Detail(
                text=text, field=items.name, key=int(items.keys[code]), least_share=share * _LASTING_SHARE
            )
            best[field.is_who] = (telling, detail)
    return [best[is_who][1] for is_who in (True, False) if is_who in best]


def _extent(share: float) -> str:
    if share == 1:
        return "is"
    return "is mostly" if share > 1 / 2 else "is often"
