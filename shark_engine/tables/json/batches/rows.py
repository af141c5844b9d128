"""A row for each event of a batch, with the batch's own fields repeated."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.json.batches import products
from shark_engine.tables.json.batches.envelopes import is_time, route_to_events
from shark_engine.tables.json.batches.layout import Layout, Step, fits, lists_at, without
from shark_engine.tables.json.values import DECIDING_VALUES, Pairs, member

#: The repeated fields may fill this many times the size of the text. Real batches stay well below that.
_MAX_GROWTH = 100
_ALWAYS_ALLOWED_BYTES = 2**26
#: In front of a batch's field that could be taken for the event's own.
_PREFIX = "batch."


def find_layout(first: list[Any]) -> Layout | None:
    """Return the layout of the batches that a file begins with, or None if its records are events."""
    for layout in products.LAYOUTS:
        if any(fits(record, layout) for record in first):
            return layout
    routes = [route_to_events(record) for record in first]
    counts = Counter(route for route in routes if route is not None)
    if not counts:
        return None
    [(route, count)] = counts.most_common(1)
    has_no_events = [member(record, *route[0]) == [] for record in first]
    if 2 * count <= len(first) - sum(has_no_events):
        return None
    return Layout(tuple((path,) for path in route))


def unbatched(
    records: Iterator[Any], text_size: int, limits: Limits, warnings: list[Problem]
) -> Iterator[Any]:
    """Return the events of the records if the first few are batches, and otherwise the records."""
    first = list(islice(records, DECIDING_VALUES))
    layout = find_layout(first)
    if layout is None:
        return chain(first, records)
    allowed_bytes = min(limits.max_file_bytes, max(_ALWAYS_ALLOWED_BYTES, _MAX_GROWTH * text_size))
    # A column means the same in all rows, so the first batches settle which names are the events' own.
    bare = layout._replace(fields=lambda _: Pairs())
    first_events = [
        _Opener(allowed_bytes).events(batch, bare, 0, Pairs()) for batch in first if fits(batch, layout)
    ]
    event_keys = {key for event in chain(*first_events) for key, _ in event}
    return _events(chain(first, records), layout, _Opener(allowed_bytes, event_keys), warnings)


class _Opener:
    """Opens batches, and counts what their repeated fields take."""

    def __init__(self, allowed_bytes: int, event_keys: Collection[str] = ()) -> None:
        self.allowed_bytes = allowed_bytes
        self.event_keys = event_keys
        self.repeated_bytes = 0

    def events(self, batch: Pairs, layout: Layout, level: int, outer: Pairs) -> Iterator[Pairs]:
        """Yield the events of a batch at this level of a layout, in envelopes with the fields `outer`."""
        paths = layout.steps[level]
        own = layout.fields(without(batch, paths))
        fields = Pairs(own + _told_apart(outer, {key for key, _ in own}, times=False))
        for path, items in lists_at(batch, paths):
            self._charge(fields, len(items))
            if level + 1 == len(layout.steps):
                yield from self._with_fields([layout.event(item, path) for item in items], fields, layout)
                continue
            for item in items:
                if _holds_a_list(item, layout.steps[level + 1]):
                    yield from self.events(item, layout, level + 1, fields)
                elif layout not in products.LAYOUTS:  # a product leaves out a list that is empty
                    yield from self._with_fields([layout.event(item, path)], fields, layout)

    def _with_fields(self, events: list[Pairs], fields: Pairs, layout: Layout) -> Iterator[Pairs]:
        taken = {key for event in events for key, _ in event}
        taken.update(key for key, _ in fields if key in self.event_keys)
        repeated = _told_apart(fields, taken, times=not layout.shares_time)
        for event in events:
            yield Pairs(event + repeated)

    def _charge(self, fields: Pairs, repeats: int) -> None:
        self.repeated_bytes += repeats * _size(fields)
        if self.repeated_bytes > self.allowed_bytes:
            raise in_json.json_batches_too_large(limit=self.allowed_bytes)


def _events(records: Iterator[Any], usual: Layout, opener: _Opener, warnings: list[Problem]) -> Iterator[Any]:
    """Yield each batch's events. A record that is no batch is a row as it is."""
    skipped = 0
    for record in records:
        layout = next((layout for layout in (usual, *products.LAYOUTS) if fits(record, layout)), None)
        if products.is_health_check(record):
            skipped += 1
        elif layout is not None:
            events = list(opener.events(record, layout, 0, Pairs()))
            skipped += not events
            yield from events
        elif usual in products.LAYOUTS and _holds_a_list(record, usual.steps[0]):
            skipped += 1
        else:
            yield record
    if skipped:
        warnings.append(in_json.batches_skipped(count=skipped))


def _holds_a_list(record: Any, paths: Step) -> bool:
    return bool(lists_at(record, paths))


def _told_apart(fields: Pairs, taken: set[str], *, times: bool) -> Pairs:
    """Return the fields with a prefix on each key that is `taken`, and with `times`, on that of each time."""
    return Pairs(
        (_PREFIX + key if key in taken or (times and is_time(key, value)) else key, value)
        for key, value in fields
    )


def _size(fields: Pairs) -> int:
    """Return about the bytes that the fields take in one row."""
    size = 0
    pending: list[Any] = [fields]
    while pending:
        value = pending.pop()
        if isinstance(value, list | tuple):
            size += 1
            pending += value
        else:
            size += len(value) if type(value) is str else 0
            size += BYTES_PER_CELL // 2  # a cell has a key and a value
    return size
