"""The values that a series' earlier jobs always had, and that this job lacks."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from shark_engine.result import Silence
from shark_engine.series.counting.assessment import LISTED, Expectation
from shark_engine.series.counting.items import Items
from shark_engine.series.counting.tally import Tally
from shark_engine.series.wording import silence_summary
from shark_engine.transform.conditions import Matcher

_MOST_SILENCES = 20
#: A value that came later than the series' first job is expected once so many jobs on end have had it.
_ESTABLISHED_JOBS = 7
#: A value is missed only if the jobs that had it had so many rows of it together, at the least.
_LEAST_ROWS = 7
#: Values whose counts are exactly alike are taken to be on the same rows, if those vary or are this large.
_TELLING_ROWS = 50
_ALIKE = ("streak", "least", "peak", "usual")


def silences_of(
    singles: Sequence[Items],
    table: Matcher,
    tally: Tally,
    known: pl.DataFrame,
    expected: Expectation,
    volume: float,
) -> list[Silence]:
    """Return the job's silences, the largest first. `volume` is its size as a share of the usual one."""
    compared = {items.id: items for items in singles if items.name in expected.jobs}
    always = known.filter(pl.col("text").is_not_null(), pl.col("field").is_in(list(compared)))
    absent = always.filter(tally.counts_of(always["key"].to_numpy()) == 0)
    frames = []
    for (field,), of_field in absent.partition_by("field", as_dict=True).items():
        items = compared[field]
        rows = of_field["least"] * min(1, volume)
        streaks = of_field["streak"]
        # Where values come and go, one that has had no more rows than those is not missed so soon.
        is_lasting = expected.yardstick(items).strengths(rows.clip(1).to_numpy()) >= LISTED
        is_expected = (streaks >= _ESTABLISHED_JOBS) | (
            (streaks >= expected.jobs[items.name]) & pl.Series(is_lasting)
        )
        has_enough = rows * streaks >= _LEAST_ROWS
        is_roster = (known["peak"].filter(known["field"] == field) == 1).all()  # as a list of hosts is
        if is_roster and items.fields[0].is_who:
            has_enough = streaks > 1
        missed = of_field.filter(is_expected & has_enough)
        named = items.fields[0]
        frames.append(missed.with_columns(column=pl.lit(named.column), is_who=named.is_who))
    if not frames:
        return []
    ranked = pl.concat(frames).sort(
        "is_who", "usual", "column", "text", descending=[True, True, False, False]
    )
    return _worded(ranked, table)


def _worded(missed: pl.DataFrame, table: Matcher) -> list[Silence]:
    silences = []
    for _, alike in missed.group_by(_ALIKE, maintain_order=True):
        is_no_coincidence = alike["least"][0] < alike["peak"][0] or alike["peak"][0] >= _TELLING_ROWS
        are_one_source = alike["column"].is_unique().all() and is_no_coincidence
        for source in [alike] if are_one_source else alike.head(_MOST_SILENCES).iter_slices(1):
            where = {
                name: _typed(text, table.frame[name].dtype)
                for name, text in source["column", "text"].iter_rows()
            }
            usual = max(1, round(source["usual"][0]))
            summary = silence_summary(where, usual, source["streak"][0])
            silences.append(Silence(where=where, usual=usual, count=0, summary=summary))
        if len(silences) >= _MOST_SILENCES:
            break
    return silences[:_MOST_SILENCES]


def _typed(text: str, dtype: pl.DataType) -> Any:
    """Return a remembered value as its column has it, so that a port is a number."""
    if dtype == pl.Boolean:
        return text == "true"
    number = pl.Series([text]).cast(dtype, strict=False).item() if dtype.is_integer() else None
    return text if number is None else number
