"""What tells a repeated request from another one under the same idempotency key.

A request is hashed in three forms, so that a version may change a default or add a field: as the first
release hashed it, which only that release's keys are compared with; as it was sent, which no default
enters; and as it is meant, in which spelling out a default makes no difference.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from shark_engine.catalog import with_defaults
from shark_engine.job.inheritance import INHERITED
from shark_engine.spec import Choice, Limits, Options, Spec, parse_options
from shark_service.intake.checks import check_storable, without_nulls
from shark_service.intake.inline import as_rows
from shark_service.intake.uploads import Upload

Fields = dict[str, Any]

# The first release's defaults. They never change, and nothing is added.
_FIRST_DEFAULTS: Fields = {
    "algorithm": "shark",
    "k": "auto",
    "k_min": 2,
    "seed": 0,
    "max_iter": 300,
    "protocol": "default",
    "scaling": "auto",
    "missing": "impute",
    "deadline_seconds": 3600,
    "params": {},
    "metadata": {},
    "compare": [],
    "ignore": [],
    "categorical": [],
    "numeric": [],
    "k_max": None,
    "restarts": None,
    "id_column": None,
    "label_column": None,
    "features": None,
    "dataset_id": None,
    "previous_job_id": None,
    "webhook": None,
    "format": None,
    "delimiter": None,
    "header": None,
    "column_names": None,
    "decimal": None,
    "encoding": None,
    "missing_values": None,
    "sheet": None,
}
_FIRST_PARAMS: dict[str, Fields] = {
    "lwkmeans": {"lambda": 0.005, "beta": 4.0},
    "kmtd": {"nu": 3.0, "sigma": "auto"},
    "wkmeans": {"beta": 4.0},
    "ewkm": {"gamma": 1.0},
}


class _Forms(NamedTuple):
    first_release: Fields
    sent: Fields
    meant: Fields


def request_fingerprint(model: type[Options], fields: Fields, upload: Upload | None, limits: Limits) -> str:
    """Return the hashes of a request's table and options. Nothing that may be deleted is looked up."""
    given = without_nulls(fields)
    if "data" in given:
        table_hash = as_rows(given.pop("data")).sha256
    elif upload:
        table_hash = upload.sha256
    else:
        table_hash = hashlib.sha256().hexdigest()
    check_storable(given, limits)
    forms = _forms(parse_options(model, given), given)
    return _hashes([table_hash, form] for form in forms)


def batch_fingerprint(options: Options, given: Fields, job_fingerprints: list[str]) -> str:
    """Return the hashes of a batch. Each covers one form of its options, and the same form of every job."""
    job_hashes = [fingerprint.split() for fingerprint in job_fingerprints]
    return _hashes(zip(_forms(options, given), *job_hashes, strict=True))


def _hashes(forms: Iterable[object]) -> str:
    texts = [json.dumps(form, sort_keys=True) for form in forms]
    return " ".join(hashlib.sha256(text.encode()).hexdigest() for text in texts)


def _forms(options: Options, given: Fields) -> _Forms:
    """Return the three forms of `options`, which were parsed from `given`."""
    sent = options.model_dump(mode="json", exclude_unset=True)
    meant = options.model_dump(mode="json", exclude_defaults=True)
    if "parent_job_id" in meant:  # a default that is spelt out overrides what a child would inherit
        meant |= {name: sent[name] for name in INHERITED if name in sent}
    forms = _Forms(_as_first_release(sent, meant, _FIRST_DEFAULTS), sent, meant)
    if isinstance(options, Choice):
        _set_params(forms, options, given)
    if isinstance(options, Spec) and given.get("compare"):
        _set_compared(forms, options, given)
    return forms


def _set_params(forms: _Forms, choice: Choice, given: Fields) -> None:
    """Give each form its own `params`, since parsing has filled them with today's defaults."""
    sent = {name: choice.params[name] for name in given.get("params", {})}
    meant = dict(choice.params.items() - with_defaults(choice.algorithm, {}).items())
    first_defaults = _FIRST_PARAMS.get(forms.sent.get("algorithm", "shark"), {})
    first_release = first_defaults | _as_first_release(sent, meant, first_defaults)
    forms.sent["params"] = sent
    forms.meant["params"] = meant
    if first_release:
        forms.first_release["params"] = first_release
    else:
        forms.first_release.pop("params", None)


def _set_compared(forms: _Forms, spec: Spec, given: Fields) -> None:
    """Write each entry of `compare` in the form of the request that it is in."""
    entries: list[tuple[object, object, object]] = []
    for entry, entry_fields in zip(spec.compare, given["compare"], strict=True):
        if isinstance(entry, str):
            entries.append((entry, entry, entry))
        else:
            entries.append(_forms(entry, entry_fields))
    for index, form in enumerate(forms):
        if "compare" in form:
            form["compare"] = [entry_forms[index] for entry_forms in entries]


def _as_first_release(sent: Fields, meant: Fields, defaults: Fields) -> Fields:
    """Return `sent` without the first release's defaults, and without today's for the fields added since."""
    kept = {}
    for name, value in sent.items():
        is_default = value == defaults[name] if name in defaults else name not in meant
        if not is_default:
            kept[name] = value
    return kept
