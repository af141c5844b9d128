"""Whether JSON values are the rows, or objects that wrap the rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from shark_engine.errors import InputError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json import bulk, elasticsearch, json_grids, partial
from shark_engine.tables.json.json_values import Pairs, Values, member
from shark_engine.tables.json.name_value import as_object

Path = tuple[str, ...]

PEEK = 8  # values that decide it
_PAGING = re.compile(
    r"(?i).*(next|token|cursor|pag(e|ing|ination)|offset|odata|more|link|etag|scroll|total|partial|meta).*|"
    r"count|limit|took|ok|success|errors?|warnings?|kind"
)
_ASIDE = re.compile(r"(?i)errors?|warnings?|messages|links")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|1\d{9}(\d{3})?(\.\d+)?$")
_MANY = 20  # records, which no single event would list deep inside itself


def rows(values: Values, in_array: bool, warnings: list[Problem]) -> Iterator[Any]:
    rest = iter(values)
    first = list(islice(rest, PEEK))
    seen, whole = first + values.cut, chain(first, rest)
    if first and bulk.action(first[0]):
        return bulk.documents(whole, warnings)
    if not seen or any(type(value) is not Pairs for value in seen):
        return whole
    if first and all(map(elasticsearch.has_fields, first)):
        return map(elasticsearch.with_single_fields, whole)
    lone = len(seen) == 1 and not in_array
    if _are_results(seen, lone, bool(values.cut)):
        return json_grids.rows(chain(whole, _later(values)), warnings)
    if path := _lone_path(seen[0]) if lone else _shared_path(seen):
        records = member(seen[0], *path)
        is_part = json_grids.heading(path[-1], records) or (
            records and json_grids.is_body(records) and not _spelt(records[0])
        )
        if is_part and ((values.cut and not first) or _holds_a_table(seen[0])):
            raise one_object()  # these are names without their rows, or rows without their names
        return _unwrapped(chain(whole, _later(values)), path, warnings)
    if (values.cut and not first) or (lone and not values.cut and _holds_a_table(seen[0])):
        raise one_object()
    return whole


def are_rows(first: list[Any]) -> bool:
    """Whether the first `PEEK` values of a longer text are plain records."""
    if any(type(value) is not Pairs for value in first) or bulk.action(first[0]):
        return False
    if all(map(elasticsearch.has_fields, first)):
        return False
    return not _are_results(first, False, False) and not _shared_path(first)


def one_object() -> InputError:
    return InputError(
        "invalid_records",
        "The JSON is one object, not a list of rows. Send an array of objects or of arrays, "
        "or one object per line.",
    )


def _later(values: Values) -> Iterator[Pairs]:
    yield from values.cut


def _are_results(seen: list[Pairs], lone: bool, cut: bool) -> bool:
    """An event may quote a table too, but it has a time of its own."""
    if member(seen[0], "FrameType") == "DataSetHeader":
        return True
    if not lone and any(type(item) is str and _TIME.match(item) for _, item in seen[0]):
        return False
    whole = seen[:-1] if cut and len(seen) > 1 else seen
    return all(json_grids.grids(value) for value in whole)


def _arrays(value: Pairs) -> dict[Path, list[Any]]:
    """The lists of objects, less those that describe the columns or the response, unless that is all."""
    found = {
        path: item
        for path, item in json_grids.leaves(value)
        if type(item) is list and item and (type(item[0]) is Pairs or _spelt(item[0]))
    }
    main = {
        path: item
        for path, item in found.items()
        if not _ASIDE.fullmatch(path[-1]) and not json_grids.heading(path[-1], item)
    }
    return main or found


def _spelt(record: Any) -> Pairs | None:
    """A record that is a list of names and values, as in CloudWatch Logs Insights."""
    return as_object(record) if type(record) is list else None


def _own(value: Pairs, path: Path) -> list[tuple[Path, Any]]:
    """What the object says besides its records and its paging."""
    return [
        (keys, item)
        for keys, item in json_grids.leaves(value)
        if keys != path and not any(map(_PAGING.fullmatch, keys))
    ]


def _lone_path(value: Pairs) -> Path | None:
    arrays = _arrays(value)
    paths: list[Path] = [path for path in arrays if len(path) == 1] or list(arrays)
    if len(paths) != 1:
        return None
    [path] = paths
    is_event = len(_own(value, path)) > 2 and len(path) > 1 and len(arrays[path]) < _MANY
    has_pairs = len(_own(value, path)) > 2 and as_object(arrays[path])
    return None if is_event or has_pairs else path


def _shared_path(seen: list[Pairs]) -> Path | None:
    """Where each object has its records, if nothing else tells the objects apart."""
    paths = {path for value in seen for path in _arrays(value)}
    if len(paths) != 1:
        return None
    [path] = paths
    lists = [member(value, *path) for value in seen]
    if any(type(items) is not list or as_object(items) for items in lists):
        return None
    if any(type(item) is not Pairs and not _spelt(item) for items in lists for item in items):
        return None
    own = [_own(value, path) for value in seen]
    alike = len(seen) > 1 and all(one == own[0] for one in own) and sum(map(len, lists)) >= _MANY
    return path if alike or not any(own) else None


def _unwrapped(documents: Iterable[Any], path: Path, warnings: list[Problem]) -> Iterator[Any]:
    faults: list[str] = []
    others: set[str] = set()
    for number, document in enumerate(documents):
        records, found = member(document, *path), list(partial.causes(document))
        if type(records) is not list and not found and (type(document) is not Pairs or _own(document, path)):
            raise InputError(
                "invalid_records",
                f"Object {number} (counting from 0) has no list at {'.'.join(path)[:60]!r}, unlike the "
                "first. Join only files of one kind.",
            )
        faults += found
        others.update(key for key, _ in document if key != path[0])
        others.update(_tables_beside(document, path))
        yield from (_spelt(one) or one for one in records) if type(records) is list else ()
    if others:
        warnings.append(in_json.other_keys_skipped(count=len(others), path=".".join(path)[:60]))
    warnings += partial.notices(faults)


def _tables_beside(document: Pairs, path: Path) -> Iterator[str]:
    """Yield the keys of further lists of rows in the object that wraps those at `path`."""
    for keys, item in json_grids.leaves(document):
        beside = keys != path and keys[0] == path[0] and type(item) is list
        if beside and any(isinstance(row, list) for row in item):
            yield ".".join(keys)


def _holds_a_table(pairs: Pairs) -> bool:
    """Whether a lone object wraps the rows or lists whole columns, instead of being one record."""
    lists = [value for _, value in pairs if type(value) is list and len(value) > 1]
    by_row = [value for _, value in pairs if type(value) is Pairs and value and value[0][0].isdigit()]
    nested = any(isinstance(value[0], list) and not as_object(value) for value in lists)
    return nested or len(lists) == len(pairs) > 1 or len(by_row) == len(pairs) > 0
