"""Elasticsearch and OpenSearch search responses: one row for each hit, from one page or several."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.json import partial
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.json.values import Pairs, Values, leaves, member
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_RESPONSE = re.compile(
    r'\s*\{\s*("id"\s*:\s*"[^"]*"\s*,\s*)?"(took|_scroll_id|pit_id|timed_out|_shards|hits|is_partial)"\s*:'
)
_HITS = re.compile(r'"hits"\s*:\s*\{.{0,400}?"hits"\s*:\s*\[', re.DOTALL)
_MULTI_FIELDS = ("keyword", "text", "raw", "caseless")  # the same value, indexed another way
_TOTAL = re.compile("[0-9]{1,18}")
_OPENING_BYTES = 2**16  # a long scroll id or list of failures may stand before the hits
_MAX_DEPTH = 32  # bounds the recursion here; `tabulate` applies the configured limit


def is_response(source: Source) -> bool:
    opening = source.opening(_OPENING_BYTES)
    return bool(_RESPONSE.match(opening) and _HITS.search(opening))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    pages = Values(text, source.sampled, limits).with_cut()
    return tabulate(_events(pages, source, warnings), "elasticsearch", options, limits, warnings)


def _events(pages: Iterator[Any], source: Source, warnings: list[Problem]) -> Iterator[Pairs]:
    """Yield a record for each hit."""
    count = 0
    matched = 0
    faults: list[str] = []
    for response in _responses(pages, faults):
        hits = member(response, "hits", "hits")
        if hits is None and count and source.sampled:  # the sample ends before this response's hits
            break
        if type(hits) is not list or any(type(hit) is not Pairs for hit in hits):
            raise in_json.not_a_search_response()
        matched = max(matched, _total_matched(response))
        count += len(hits)
        yield from map(_event, hits)
    if not count:
        raise in_json.search_without_hits(causes=partial.summarise(faults))
    warnings += partial.incomplete_warnings(faults)
    if matched > count and not source.sampled:
        warnings.append(in_json.hits_left_out(count=matched - count, matched=matched))


def _responses(pages: Iterator[Any], faults: list[str]) -> Iterator[Any]:
    """Yield the response to each search, and add to `faults` what it reports."""
    for page in pages:
        for search in _searches(page, faults):
            faults += partial.causes(search)
            yield member(search, "response") or search  # an asynchronous search wraps its response


def _searches(page: Any, faults: list[str]) -> list[Any]:
    """Return the page itself, or those searches of a multi-search that did not fail."""
    searches = member(page, "responses")
    if type(searches) is not list:
        return [page]
    for search in searches:
        faults += partial.causes(search)
    return [search for search in searches if not member(search, "error")]


def _total_matched(response: Any) -> int:
    """Return how many documents the search matched, or 0 if the response does not say."""
    total = member(response, "hits", "total")
    digits = str(member(total, "value") or total)  # older versions give the bare number
    return int(digits) if _TOTAL.fullmatch(digits) else 0


def has_fields(value: Any) -> bool:
    """Return whether a record is a hit, saved without its response, whose `fields` are all arrays."""
    fields = member(value, "fields")
    return type(fields) is Pairs and bool(fields) and all(type(item) is list for _, item in fields)


def with_single_fields(hit: Any) -> Any:
    """Return the hit with the lone values of its `fields` out of their arrays."""
    if not has_fields(hit):
        return hit
    return Pairs((key, _unwrap_single(value) if key == "fields" else value) for key, value in hit)


def _event(hit: Pairs) -> Pairs:
    """Return a hit's document, and those of its `fields` that do not repeat the document."""
    event = Pairs(pair for pair in hit if pair[0] in ("_id", "_index"))
    document = member(hit, "_source")
    if type(document) is Pairs:
        event += document
    fields = member(hit, "fields")
    if type(fields) is not Pairs:
        return event
    in_document = {".".join(path) for path, _ in leaves(event, depth=_MAX_DEPTH)}
    in_fields = {name for name, _ in fields}
    for name, values in fields:
        base, _, variant = name.rpartition(".")
        is_copy = variant in _MULTI_FIELDS and (base in in_document or base in in_fields)
        if name not in in_document and not is_copy:
            event.append((name, _unwrap_single(values)))
    return event


def _unwrap_single(values: Any, depth: int = 0) -> Any:
    """Return a lone value without the array in which `fields` puts every value."""
    value = values[0] if type(values) is list and len(values) == 1 else values
    if type(value) is Pairs and depth < _MAX_DEPTH:
        return Pairs((key, _unwrap_single(item, depth + 1)) for key, item in value)
    return value
