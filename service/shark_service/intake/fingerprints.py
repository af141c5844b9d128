"""What tells a repeated request from another one under the same idempotency key.

A request is hashed in three forms, so that a version may change a default or add a field: as the first
release hashed it, which only that release's keys are compared with; as it was sent, which no default
enters; and as it is meant, in which spelling out a default makes no difference.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from shark_engine.catalog import with_defaults
from shark_engine.job.inheritance import INHERITED
from shark_engine.spec import Choice, Options, Spec

Fields = dict[str, Any]

# The first release's defaults. They never change, and nothing is added.
_FIRST_DEFAULTS: Fields = {
    **{"algorithm": "shark", "k": "auto", "k_min": 2, "seed": 0, "max_iter": 300, "protocol": "default"},
    **{"scaling": "auto", "missing": "impute", "deadline_seconds": 3600, "params": {}, "metadata": {}},
    **{name: [] for name in ("compare", "ignore", "categorical", "numeric")},
    **dict.fromkeys(("k_max", "restarts", "id_column", "label_column", "features")),
    **dict.fromkeys(("dataset_id", "previous_job_id", "webhook", "format", "delimiter", "header")),
    **dict.fromkeys(("column_names", "decimal", "encoding", "missing_values", "sheet")),
}
_FIRST_PARAMS: dict[str, Fields] = {
    "lwkmeans": {"lambda": 0.005, "beta": 4.0},
    "kmtd": {"nu": 3.0, "sigma": "auto"},
    "wkmeans": {"beta": 4.0},
    "ewkm": {"gamma": 1.0},
}


def of_request(table_hash: str, options: Options, given: Fields) -> str:
    """`options` were parsed from `given`."""
    return _hashes([table_hash, form] for form in _forms(options, given))


def of_batch(options: Options, given: Fields, jobs: list[str]) -> str:
    return _hashes(zip(_forms(options, given), *(job.split() for job in jobs), strict=True))


def _hashes(forms: Iterable[object]) -> str:
    return " ".join(hashlib.sha256(json.dumps(form, sort_keys=True).encode()).hexdigest() for form in forms)


def _forms(options: Options, given: Fields) -> tuple[Fields, Fields, Fields]:
    sent = options.model_dump(mode="json", exclude_unset=True)
    meant = options.model_dump(mode="json", exclude_defaults=True)
    if "parent_job_id" in meant:  # a default that is spelt out overrides what a child would inherit
        meant |= {name: sent[name] for name in INHERITED if name in sent}
    first = _as_first(sent, meant, _FIRST_DEFAULTS)
    if isinstance(options, Choice):  # whose `params` are filled with their defaults
        sent["params"] = {name: options.params[name] for name in given.get("params", {})}
        meant["params"] = dict(options.params.items() - with_defaults(options.algorithm, {}).items())
        then = _FIRST_PARAMS.get(sent.get("algorithm", "shark"), {})
        first.pop("params", None)
        if params := then | _as_first(sent["params"], meant["params"], then):
            first["params"] = params
    if isinstance(options, Spec) and given.get("compare"):
        entries = [
            (entry,) * 3 if isinstance(entry, str) else _forms(entry, fields)
            for entry, fields in zip(options.compare, given["compare"], strict=True)
        ]
        for form, compared in zip((first, sent, meant), zip(*entries, strict=True), strict=True):
            if "compare" in form:
                form["compare"] = compared
    return first, sent, meant


def _as_first(sent: Fields, meant: Fields, defaults: Fields) -> Fields:
    """Without the first release's defaults, and without today's for what has been added since."""
    return {
        name: value
        for name, value in sent.items()
        if (value != defaults[name] if name in defaults else name in meant)
    }
