"""The counts of a past that has only rows: a series that format 2 stored, or a previous job."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from shark_engine.series.cells import GAP, plain_name
from shark_engine.series.counting import known, scopes
from shark_engine.series.counting.counted import Counted
from shark_engine.series.counting.events import events_between_halves
from shark_engine.series.counting.items import Items, items_of, pairs_of
from shark_engine.series.counting.pairing import paired_fields
from shark_engine.series.counting.tally import Tally
from shark_engine.series.counting.yardstick import with_events
from shark_engine.series.job_rows import JobRows
from shark_engine.series.learning import field_records
from shark_engine.series.memory import Memory, stacked
from shark_engine.series.records import Records
from shark_engine.series.samples import WATCHED
from shark_engine.series.spellings import respelt
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.recipe import Recipe, source_of

#: The known rows are repeated as often as they stood for a row in one job, up to about so many in all.
_MOST_ROWS = 200_000


def first_counts(memory: Memory, all_items: Sequence[Items], tally: Tally, paired: list[str]) -> Memory:
    """Return the memory as if these had been the items of its only job."""
    job = memory.info.jobs
    empty = Counted()
    events = [events_between_halves(items) for items in all_items]
    counted = Counted(
        items=known.with_job(empty.items, tally, Tally(items=tally.items.clear()), job, 1),
        events=with_events(empty.events, events, [], job, 1),
    )
    records = Records(rules=memory.records.rules, fields=field_records({}, all_items, job, 1), paired=paired)
    info = memory.info.model_copy(update={"has_counts": True})
    return replace(memory, info=info, counted=counted, records=records)


def with_counts_of_known_rows(memory: Memory, rows: JobRows, recipe: Recipe) -> Memory:
    """Return the memory with counts of the fields that its rows and a new job's `rows` both have."""
    peaks = memory.known["peak"].to_numpy()
    repeats = np.ceil(peaks * min(1, _MOST_ROWS / max(1, peaks.sum()))).astype(np.int64).clip(1)
    shuffled = np.random.default_rng(0).permutation(np.repeat(np.arange(len(repeats)), repeats))
    cells = stacked(memory.known[shuffled], memory.samples)
    table = Matcher(_as_table(cells, rows, recipe), rows.table.options)
    fields = [field for field in rows.columns.fields if field.column in table.frame]
    singles = items_of(table, fields, partial(respelt, memory.info.numerals))
    paired = paired_fields(singles, [])
    all_items = [*singles, *pairs_of(singles, paired)]
    memory = first_counts(
        memory, all_items, Tally.of(all_items, table, np.ones(cells.height, np.bool_)), paired
    )

    groups = cells["key"].str.strip_suffix(WATCHED)
    keys = groups.drop_nulls().unique().to_list()
    places = groups.replace_strict(keys, range(len(keys)), default=-1, return_dtype=pl.Int32).to_numpy()
    of_samples = scopes.scopes_of(singles, places, keys)
    return replace(
        memory, counted=replace(memory.counted, scopes=scopes.with_job(Counted().scopes, of_samples, 0, keys))
    )


def _as_table(cells: pl.DataFrame, rows: JobRows, recipe: Recipe) -> pl.DataFrame:
    """Return remembered cells under their columns' own names, with the templates of their texts."""
    frame = rows.table.frame
    columns = {}
    for name in rows.cells.columns:
        plain = plain_name(name)
        if name not in cells or cells[name].dtype.is_nested():
            continue
        if name.startswith("boolean:"):  # they were kept as 0 and 1, and are spelt as the new rows have them
            spelt = pl.DataFrame({"number": rows.cells[name], "cell": frame[plain]}).unique(
                "number", keep="first"
            )
            columns[plain] = cells[name].replace_strict(*spelt, default=None)
        else:
            columns[plain] = cells[name].replace(GAP, None) if cells[name].dtype == pl.String else cells[name]
    for name, templates in recipe.templates.items():
        if source_of(name) in columns and columns[source_of(name)].dtype == pl.String:
            columns[name] = templates.apply(columns[source_of(name)])
    return pl.DataFrame(columns)
