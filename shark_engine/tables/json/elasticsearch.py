"""Elasticsearch and OpenSearch search responses: one row for each hit, from one page or several."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from shark_engine.errors import InputError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.json import partial
from shark_engine.tables.json.json_grids import leaves
from shark_engine.tables.json.json_values import Pairs, Values, member
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_RESPONSE = re.compile(
    r'\s*\{\s*("id"\s*:\s*"[^"]*"\s*,\s*)?"(took|_scroll_id|pit_id|timed_out|_shards|hits|is_partial)"\s*:'
)
_HITS = re.compile(r'"hits"\s*:\s*\{.{0,400}?"hits"\s*:\s*\[', re.DOTALL)
_MULTI_FIELDS = ("keyword", "text", "raw", "caseless")  # the same value, indexed another way


def is_response(source: Source) -> bool:
    opening = source.opening(65536)
    return bool(_RESPONSE.match(opening) and _HITS.search(opening))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    pages = Values(text, source.sampled, limits).with_cut()
    return tabulate(_events(pages, source, warnings), "elasticsearch", options, limits, warnings)


def _events(pages: Iterator[Any], source: Source, warnings: list[Problem]) -> Iterator[Pairs]:
    count = matched = 0
    faults: list[str] = []
    for page in (one for whole in pages for one in _searches(whole, faults)):
        faults += partial.causes(page)
        page = member(page, "response") or page  # of an asynchronous search
        hits, total = member(page, "hits", "hits"), member(page, "hits", "total")
        if hits is None and count and source.sampled:
            break
        if type(hits) is not list or any(type(hit) is not Pairs for hit in hits):
            raise InputError(
                "invalid_log", "A response has no list at hits.hits. Send search responses only."
            )
        total = str(member(total, "value") or total)
        matched = max(matched, int(total) if re.fullmatch("[0-9]{1,18}", total) else 0)
        for hit in hits:
            count += 1
            yield _event(hit)
    if not count:
        raise partial.no_rows(
            "The search response has no hits. Widen the query, or raise its `size`.", faults
        )
    warnings += partial.notices(faults)
    if matched > count and not source.sampled:
        warnings.append(in_json.hits_left_out(count=matched - count, matched=matched))


def _searches(page: Any, faults: list[str]) -> list[Any]:
    """A multi-search answers with a list of responses, of which some may have failed."""
    responses = member(page, "responses")
    if type(responses) is not list:
        return [page]
    faults += (cause for one in responses for cause in partial.causes(one))
    return [one for one in responses if not member(one, "error")]


def has_fields(value: Any) -> bool:
    """Whether a record is a hit, saved without its response, whose `fields` are all arrays."""
    fields = member(value, "fields")
    return type(fields) is Pairs and bool(fields) and all(type(item) is list for _, item in fields)


def with_single_fields(hit: Any) -> Any:
    if not has_fields(hit):
        return hit
    return Pairs((key, _single(item) if key == "fields" else item) for key, item in hit)


def _event(hit: Pairs) -> Pairs:
    """The document, and those of `fields` that do not repeat it."""
    stored, fields = member(hit, "_source"), member(hit, "fields")
    event = Pairs(pair for pair in hit if pair[0] in ("_id", "_index"))
    event += stored if type(stored) is Pairs else []
    if type(fields) is Pairs:
        known, given = {".".join(path) for path, _ in leaves(event, depth=32)}, dict(fields)
        for name, values in fields:
            base, _, variant = name.rpartition(".")
            copied = variant in _MULTI_FIELDS and (base in known or base in given)
            if name not in known and not copied:
                event.append((name, _single(values)))
    return event


def _single(values: Any, depth: int = 0) -> Any:
    """`fields` puts every value in an array, even a lone one."""
    value = values[0] if type(values) is list and len(values) == 1 else values
    if type(value) is Pairs and depth < 32:
        return Pairs((key, _single(item, depth + 1)) for key, item in value)
    return value
