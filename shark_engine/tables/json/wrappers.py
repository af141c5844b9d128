"""Whether JSON values are the rows, or objects that wrap the rows."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json import bulk, elasticsearch, partial
from shark_engine.tables.json.batches import products
from shark_engine.tables.json.batches.envelopes import names_events
from shark_engine.tables.json.batches.rows import find_layout
from shark_engine.tables.json.grids import column_names, find_grids, is_body
from shark_engine.tables.json.name_value import as_object
from shark_engine.tables.json.query_results import result_rows
from shark_engine.tables.json.values import DECIDING_VALUES, KeyPath, Pairs, Values, leaves, member
from shark_engine.wording import truncate

_PAGING_KEY = re.compile(
    r"(?is).*(next|token|cursor|pag(e|ing|ination)|offset|odata|more|link|etag|scroll|total|partial|meta).*|"
    r"count|limit|took|ok|success|errors?|warnings?|kind"
)
_REMARKS_KEY = re.compile(r"(?i)errors?|warnings?|messages|links")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|1\d{9}(\d{3})?(\.\d+)?$")
_MANY_RECORDS = 20  # which no single event would list deep inside itself
_MAX_WRAPPER_FIELDS = 2  # beside its records and its paging; an object with more may be an event
_MAX_PATH_LENGTH = 60  # as a message quotes it


def find_rows(values: Values, in_array: bool, warnings: list[Problem]) -> Iterator[Any]:
    """Return the rows: the values themselves, or what they wrap. Batches are left for `unbatched`."""
    rest = iter(values)
    first = list(islice(rest, DECIDING_VALUES))
    seen = first + values.cut
    complete_values = chain(first, rest)
    if first and bulk.action(first[0]):
        return bulk.documents(complete_values, warnings)
    if not seen or any(type(value) is not Pairs for value in seen):
        return complete_values
    if first and all(map(elasticsearch.has_fields, first)):
        return map(elasticsearch.with_single_fields, complete_values)

    is_lone = len(seen) == 1 and not in_array
    is_cut = bool(values.cut)
    documents = chain(complete_values, _cut_value(values))
    if _are_query_results(seen, is_lone=is_lone, is_cut=is_cut):
        return result_rows(documents, warnings)

    only_cut = is_cut and not first
    path = _lone_path(seen[0]) if is_lone else _shared_path(seen)
    if _are_batches(seen, path):
        return documents
    if path:
        if _is_half_a_grid(seen[0], path) and (only_cut or _holds_a_table(seen[0])):
            raise in_json.json_is_one_object()
        return _unwrap(documents, path, warnings)
    if only_cut or (is_lone and not is_cut and _holds_a_table(seen[0])):
        raise in_json.json_is_one_object()
    return complete_values


def are_rows(first: list[Any]) -> bool:
    """Return whether the first `DECIDING_VALUES` values of a longer text are plain records."""
    if any(type(value) is not Pairs for value in first) or bulk.action(first[0]):
        return False
    if all(map(elasticsearch.has_fields, first)):
        return False
    if _are_query_results(first, is_lone=False, is_cut=False):
        return False
    return not _shared_path(first) and find_layout(first) is None


def _are_batches(seen: list[Pairs], path: KeyPath | None) -> bool:
    """Return whether the objects are batches. If they also wrap rows at `path`, they must be no responses."""
    layout = find_layout(seen)
    if layout is None:
        return False
    if path is None or layout in products.LAYOUTS:
        return True
    document = seen[0]
    is_response = any(_PAGING_KEY.fullmatch(key) for key, _ in document) or any(partial.causes(document))
    if is_response or len(_record_lists(document)) > 1:
        return False
    return names_events(path) and bool(_other_fields(document, path))


def _cut_value(values: Values) -> Iterator[Pairs]:
    """Yield the value that a sample cuts. It is looked up late, being known only after the others."""
    yield from values.cut


def _are_query_results(seen: list[Pairs], *, is_lone: bool, is_cut: bool) -> bool:
    if member(seen[0], "FrameType") == "DataSetHeader":  # Kusto
        return True
    # An event may quote a grid too, but it has a time of its own.
    if not is_lone and any(type(value) is str and _TIME.match(value) for _, value in seen[0]):
        return False
    judged = seen[:-1] if is_cut and len(seen) > 1 else seen
    return all(find_grids(value) for value in judged)


def _is_half_a_grid(document: Pairs, path: KeyPath) -> bool:
    """Return whether the list at `path` is names without their rows, or rows without their names."""
    items = member(document, *path)
    if column_names(path[-1], items):
        return True
    return bool(items) and is_body(items) and not _listed_record(items[0])


def _record_lists(document: Pairs) -> dict[KeyPath, list[Any]]:
    """Return the lists of records, less those about the columns or the response, unless that is all."""
    every_list = {}
    main_lists = {}
    for path, items in leaves(document):
        if type(items) is list and items and _is_record(items[0]):
            every_list[path] = items
    for path, items in every_list.items():
        if not _REMARKS_KEY.fullmatch(path[-1]) and not column_names(path[-1], items):
            main_lists[path] = items
    return main_lists or every_list


def _is_record(item: Any) -> bool:
    return type(item) is Pairs or _listed_record(item) is not None


def _listed_record(item: Any) -> Pairs | None:
    """Return the record that a list of names and values stands for, as in CloudWatch Logs Insights."""
    return as_object(item) if type(item) is list else None


def _other_fields(document: Pairs, path: KeyPath) -> list[tuple[KeyPath, Any]]:
    """Return what an object says besides its paging and the records at `path`."""
    is_paging = cache(_PAGING_KEY.fullmatch)  # an object's key is asked about for each of its values
    return [
        (keys, value) for keys, value in leaves(document) if keys != path and not any(map(is_paging, keys))
    ]


def _lone_path(document: Pairs) -> KeyPath | None:
    """Return where the only object of a file has its records, unless it is itself a record."""
    lists = _record_lists(document)
    top_paths: list[KeyPath] = [path for path in lists if len(path) == 1]
    paths = top_paths or list(lists)
    if len(paths) != 1:
        return None
    [path] = paths
    if len(_other_fields(document, path)) <= _MAX_WRAPPER_FIELDS:
        return path
    is_detail_of_event = len(path) > 1 and len(lists[path]) < _MANY_RECORDS
    if is_detail_of_event or as_object(lists[path]):
        return None
    return path


def _shared_path(documents: list[Pairs]) -> KeyPath | None:
    """Return where each object has its records, if nothing else tells the objects apart."""
    paths: set[KeyPath] = set()
    for document in documents:
        paths.update(_record_lists(document))
    if len(paths) != 1:
        return None
    [path] = paths
    lists = [member(document, *path) for document in documents]
    for items in lists:
        if type(items) is not list or as_object(items) or not all(map(_is_record, items)):
            return None
    other_fields = [_other_fields(document, path) for document in documents]
    if not any(other_fields):
        return path
    are_alike = len(documents) > 1 and all(fields == other_fields[0] for fields in other_fields)
    return path if are_alike and sum(map(len, lists)) >= _MANY_RECORDS else None


def _unwrap(documents: Iterable[Any], path: KeyPath, warnings: list[Problem]) -> Iterator[Any]:
    """Yield the records at `path` in each object. One that only reports a fault, or paging, may have none."""
    shown_path = truncate(".".join(path), _MAX_PATH_LENGTH)
    faults: list[str] = []
    other_keys: set[str] = set()
    for index, document in enumerate(documents):
        records = member(document, *path)
        causes = list(partial.causes(document))
        if type(records) is not list:
            if not causes and (type(document) is not Pairs or _other_fields(document, path)):
                raise in_json.json_wrapper_unlike_first(index=index, path=shown_path)
            records = []
        faults += causes
        other_keys.update(key for key, _ in document if key != path[0])
        other_keys.update(_tables_beside(document, path))
        for record in records:
            yield _listed_record(record) or record
    if other_keys:
        warnings.append(in_json.other_keys_skipped(count=len(other_keys), path=shown_path))
    warnings += partial.incomplete_warnings(faults)


def _tables_beside(document: Pairs, path: KeyPath) -> Iterator[str]:
    """Yield the keys of further lists of rows in the object that wraps those at `path`."""
    for keys, value in leaves(document):
        is_list_beside = keys != path and keys[0] == path[0] and type(value) is list
        if is_list_beside and any(isinstance(row, list) for row in value):  # a `Pairs` is a list too
            yield ".".join(keys)


def _holds_a_table(document: Pairs) -> bool:
    """Return whether a lone object wraps the rows or lists whole columns, instead of being one record."""
    values = [value for _, value in document]
    lists = [value for value in values if type(value) is list and len(value) > 1]
    if any(isinstance(items[0], list) and not as_object(items) for items in lists):
        return True
    if len(values) > 1 and len(lists) == len(values):
        return True
    return bool(values) and all(map(_is_keyed_by_row, values))


def _is_keyed_by_row(value: Any) -> bool:
    """Return whether a value is a column as pandas writes one: {"0": 1.5, "1": 2.5}."""
    return type(value) is Pairs and bool(value) and value[0][0].isdigit()
