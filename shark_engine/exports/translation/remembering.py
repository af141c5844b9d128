"""What a series keeps of its jobs' sources, so that its rules outlive them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from shark_engine.exports.source import Column, Derived, Source
from shark_engine.exports.translation.address_patterns import surroundings
from shark_engine.exports.translation.hard_examples import hard_for_addresses, hard_for_templates
from shark_engine.exports.translation.odd_cells import MAX_SPELLINGS
from shark_engine.spec import Condition
from shark_engine.tables.typing.notations import one_of_each_shape
from shark_engine.transform.conditions import condition_columns
from shark_engine.transform.known_templates import KnownTemplates

# These bound what is stored. The columns of the latest job always stay.
_MAX_COLUMNS = 2000
_MAX_EXAMPLE_BYTES = 600_000  # of all derived columns together
_MAX_EXAMPLES_OF_A_TEMPLATE = 40
_HARD_SHARE = 3  # the messages that patterns get wrong take up to a third of the room
_SIZE = pl.col("text").str.len_bytes() + pl.col("value").str.len_bytes().fill_null(0)
_LOOKED_AT = 10_000  # of a job's distinct messages, beside the first of each template


def with_job(earlier: Source | None, job: Source, absent_keys: Iterable[str] = ()) -> Source:
    """Return a series' source after one more job. Earlier columns, spellings and examples stay.

    The job has made no new rules for the groups with the `absent_keys`.
    """
    earlier = earlier or Source()
    columns = {
        name: _without_cells(_merged(earlier.columns.get(name), column))
        for name, column in job.columns.items()
    }
    absent = [name for name in earlier.columns if name not in columns]
    columns |= {name: earlier.columns[name] for name in absent[: max(0, _MAX_COLUMNS - len(columns))]}
    names = list(job.derived | earlier.derived)
    derived = {}
    room = _MAX_EXAMPLE_BYTES
    for place, name in enumerate(names):
        both = [source.derived[name] for source in (earlier, job) if name in source.derived]
        examples = _examples(name, both, room // (len(names) - place))
        derived[name] = Derived(examples=examples, known=both[-1].known)
        room -= int(examples.estimated_size())
    groupings = {key: earlier.earlier_groupings.get(key, earlier.grouping) for key in absent_keys}
    return Source(
        columns=columns,
        derived=derived,
        grouping=job.grouping,
        options=job.options,
        earlier_groupings={key: grouping for key, grouping in groupings.items() if grouping != job.grouping},
    )


def without_examples(
    source: Source, conditions: Sequence[Condition], templates: Mapping[str, KnownTemplates]
) -> Source:
    """Return the source with no message, and with odd cells only of the columns that the conditions need.

    Of a column's templates, it knows only those that `templates` has.
    """
    needed = {name for where in conditions for name in condition_columns(where)}
    for grouping in filter(None, (source.grouping, *source.earlier_groupings.values())):
        needed |= {origin for name, origin in grouping.rollup.sources.items() if origin and name in needed}
        needed |= {*grouping.rollup.keys, *grouping.events.columns}
    columns = dict(source.columns)
    for name in columns.keys() - needed:
        column = columns[name]
        notation = replace(column.notation, examples=()) if column.notation else None
        strays = ["text"] if column.strays else []
        columns[name] = column.model_copy(update={"addresses": [], "strays": strays, "notation": notation})
    derived = {}
    for name, earlier in source.derived.items():
        rules = templates[name].rules if name in templates else []
        known = list(dict.fromkeys(rule.template for rule in rules))
        derived[name] = Derived(examples=earlier.examples.clear(), known=known)
    return source.model_copy(update={"columns": columns, "derived": derived})


def _without_cells(column: Column) -> Column:
    """Return the column with a stand-in for its other text, which may be secret. Only amounts need theirs."""
    if column.notation or not column.strays:
        return column
    return column.model_copy(update={"strays": ["text"]})


def _merged(earlier: Column | None, latest: Column) -> Column:
    if earlier is None or earlier.empty:
        return latest
    # A column that has held other text is text in the table, also on a night of nothing but numbers.
    is_text = earlier.type == "text" and latest.type in ("number", "boolean") and not latest.notation
    has_amounts = earlier.type == "number" and earlier.notation is not None
    merged = (earlier if latest.empty or is_text or has_amounts else latest).model_copy()
    for field in ("markers", "words", "strays", "addresses"):
        spellings = dict.fromkeys([*getattr(earlier, field), *getattr(latest, field)])
        setattr(merged, field, list(spellings)[:MAX_SPELLINGS])
    merged.zeros = earlier.zeros or latest.zeros
    merged.as_text = earlier.as_text or latest.as_text
    merged.words_are_missing = earlier.words_are_missing or latest.words_are_missing
    if earlier.notation and latest.notation and earlier.type == latest.type:
        cells = pl.Series([*earlier.notation.examples, *latest.notation.examples], dtype=pl.String)
        merged.notation = replace(latest.notation, examples=one_of_each_shape(cells))
    return merged


def _examples(name: str, both: list[Derived], room: int) -> pl.DataFrame:
    """Return examples that differ in layout. Every template has its first before any has a second.

    After them come those of the latest job that an export would otherwise get wrong.
    """
    examples = pl.concat([_thinned(derived.examples, name) for derived in both])
    examples = examples.unique("text", keep="last", maintain_order=True)
    layout = pl.col("text").str.replace_all(r"[0-9A-Za-z]+", "a")
    if name.endswith(".ip"):
        borders = surroundings(examples)
        kind = pl.lit(borders["before"] + "|" + borders["after"])
    else:
        kind = pl.col("value")
    examples = examples.with_columns(kind=kind, layout=layout).unique(["kind", "layout"], maintain_order=True)
    ranked = examples.with_columns(rank=pl.int_range(pl.len()).over("kind"))
    ranked = ranked.filter(pl.col("rank") < _MAX_EXAMPLES_OF_A_TEMPLATE).sort("rank", maintain_order=True)
    kept = _within(ranked.select("text", "value"), room)
    latest = _thinned(both[-1].examples, name)
    if name.endswith(".ip"):
        hard = hard_for_addresses(latest)
    else:
        hard = hard_for_templates(name, latest, Derived(examples=kept, known=both[-1].known))
    hard = _within(hard.filter(~pl.col("text").is_in(kept["text"].implode())), room // _HARD_SHARE)
    hard = hard.unique("text", maintain_order=True)
    return pl.concat([_within(kept, room - hard.select(_SIZE.sum()).item()), hard])


def _within(examples: pl.DataFrame, room: int) -> pl.DataFrame:
    return examples.filter(_SIZE.cum_sum() <= room)


def _thinned(examples: pl.DataFrame, name: str) -> pl.DataFrame:
    is_looked_at = pl.int_range(pl.len()) % (examples.height // _LOOKED_AT + 1) == 0
    if name.endswith(".template"):
        is_looked_at |= pl.col("value").is_first_distinct()
    return examples.filter(is_looked_at)
