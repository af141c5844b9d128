"""A finding as an OCSF Detection Finding.

Every event has the same fields with the same types, whatever the table held, so that one index can take the
findings of any logs. A condition or a row therefore travels as JSON in a string.
"""

import json
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Any

from shark_engine.result import Evidence, Novelty, Result, Rule, Silence, Verdict
from shark_engine.spec import Condition
from shark_engine.wording import truncate
from shark_service.events.listing import Listed
from shark_service.events.observables import observables_of
from shark_service.report.conditions import in_words
from shark_service.report.findings import period_of
from shark_store.rows import JobRow

Event = dict[str, Any]

OCSF_VERSION = "1.3.0"
_CLASS_UID = 2004
_CLASS_NAME = "Detection Finding"
_PRODUCT = {"name": "SHARK", "vendor_name": "SHARK", "version": version("shark-clustering")}
_CREATE = (1, "Create")
_UPDATE = (2, "Update")
#: By verdict, OCSF's number and word. The severities are the levels of the Sigma rules.
_SEVERITIES: dict[Verdict | None, tuple[int, str]] = {
    "benign": (1, "Informational"),
    None: (2, "Low"),
    "suspicious": (3, "Medium"),
    "malicious": (4, "High"),
}
_STATUSES: dict[Verdict | None, tuple[int, str]] = {
    None: (1, "New"),
    "suspicious": (2, "In Progress"),
    "malicious": (2, "In Progress"),
    "benign": (3, "Suppressed"),
}
#: These keep an event small, and each string within OCSF's 65,535 characters. The job's result has it all.
_LONGEST_TITLE = 200
_LONGEST_TEXT = 4000
_LONGEST_CONDITION = 16_000
_MOST_EVIDENCE = 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def detection_finding(listed: Listed, job: JobRow, result: Result, service_url: str) -> Event:
    """Return the event. `service_url` is what its links begin with."""
    finding = listed.finding
    novelty = finding if isinstance(finding, Novelty) else None
    verdict = novelty.verdict if novelty else None
    assert job.finished_at
    finished = datetime.fromtimestamp(job.finished_at, UTC)
    first, last = (novelty.first_seen, novelty.last_seen) if novelty else period_of(result)
    time = last or finished
    job_url = f"{service_url}/v1/jobs/{job.id}"
    report_url = f"{job_url}/report#{listed.key if novelty else 'silences'}"
    activity_id, activity = _UPDATE if listed.is_update else _CREATE
    severity_id, severity = _SEVERITIES[verdict]
    status_id, status = _STATUSES[verdict]
    event = {
        "category_uid": 2,
        "category_name": "Findings",
        "class_uid": _CLASS_UID,
        "class_name": _CLASS_NAME,
        "activity_id": activity_id,
        "activity_name": activity,
        "type_uid": 100 * _CLASS_UID + activity_id,
        "type_name": f"{_CLASS_NAME}: {activity}",
        "time": _milliseconds(time),
        "start_time": _milliseconds(first),
        "end_time": _milliseconds(last),
        "severity_id": severity_id,
        "severity": severity,
        "status_id": status_id,
        "status": status,
        "message": truncate(finding.summary, _LONGEST_TEXT),
        "comment": novelty.note if novelty else None,
        "count": finding.size if isinstance(finding, Novelty) else finding.count,
        "metadata": {
            "version": OCSF_VERSION,
            "product": _PRODUCT,
            "uid": listed.uid,
            "correlation_uid": job.id,
            "log_name": job.series,
        },
        "finding_info": {
            "uid": listed.key,
            "title": _title(listed),
            "desc": _description(finding),
            "types": [listed.kind],
            "analytic": {"name": "SHARK series", "type_id": 2, "type": "Behavioral"},
            "created_time": _milliseconds(finished),
            "first_seen_time": _milliseconds(first),
            "last_seen_time": _milliseconds(last),
            "src_url": f"{job_url}/labels?novelty={listed.key}&columns=*" if novelty else report_url,
        },
        "unmapped": {
            "timestamp": time.astimezone(UTC).isoformat(timespec="milliseconds"),
            "unit": "rows" if result.events is None else "groups",
            "report_url": report_url,
            **(_details(novelty) if novelty else {}),
        },
        # The long fields come last, since Splunk by default finds fields only near the start of an event.
        "observables": observables_of(finding),
        "evidences": [{"data": evidence} for evidence in _evidence_of(finding)],
        "raw_data": _examples(novelty) if novelty else None,
    }
    stripped: Event = _without_nulls(event)
    return stripped


def _milliseconds(time: datetime | None) -> int | None:
    return None if time is None else (time - _EPOCH) // timedelta(milliseconds=1)


def _title(listed: Listed) -> str:
    name = listed.finding.name if isinstance(listed.finding, Novelty) else None
    return truncate(name or listed.finding.summary, _LONGEST_TITLE)


def _description(finding: Novelty | Silence) -> str:
    """Return the summary, and a line for each piece of evidence."""
    lines = [finding.summary]
    if isinstance(finding, Novelty):
        for evidence in finding.evidence[:_MOST_EVIDENCE]:
            words = in_words(evidence.where) if evidence.where != [] else "far from all known rows"
            lines.append(f"{evidence.kind}: {words} ({evidence.count:,} now, usually {evidence.usual:,})")
    return truncate("\n".join(lines), _LONGEST_TEXT)


def _evidence_of(finding: Novelty | Silence) -> list[dict[str, Any]]:
    if isinstance(finding, Silence):
        return [_piece("silence", finding)]
    return [_piece(evidence.kind, evidence) for evidence in finding.evidence[:_MOST_EVIDENCE]]


def _piece(kind: str, evidence: Evidence | Silence) -> dict[str, Any]:
    return {
        "kind": kind,
        "where": _condition_as_text(evidence.where),
        "count": evidence.count,
        "usual": evidence.usual,
    }


def _details(novelty: Novelty) -> dict[str, Any]:
    """Return what OCSF has no field for."""
    return {
        "verdict": novelty.verdict,
        "score": novelty.score,
        "first_job_id": novelty.first_job_id,
        "rule": _rule(novelty.rule) if novelty.rule else None,
    }


def _examples(novelty: Novelty) -> str | None:
    """Return a line of JSON for each typical row, without its missing cells."""
    rows = [_as_json(_without_nulls(example.values)) for example in novelty.examples]
    return "\n".join(truncate(row, _LONGEST_TEXT) for row in rows) or None


def _rule(rule: Rule) -> dict[str, Any]:
    figures = rule.model_dump(include={"precision", "recall", "backtest"})
    caution = truncate(rule.caution, _LONGEST_TEXT) if rule.caution else None
    return {"where": _condition_as_text(rule.where), "caution": caution, **figures}


def _condition_as_text(where: Condition) -> str | None:
    """Return the condition as JSON, or None if that is too long. Cut short, it would be no condition."""
    text = _as_json(where)
    return text if len(text) <= _LONGEST_CONDITION else None


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _without_nulls(value: Any) -> Any:
    """Return the value without its null fields, which OCSF does not allow."""
    if isinstance(value, dict):
        return {name: _without_nulls(field) for name, field in value.items() if field is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return value
