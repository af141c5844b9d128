"""The rounds `cut` and `read`: from the caller's files to typed shards."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from shark_engine.columns.kinds import IDENTIFIER, ROW_NUMBER, classify
from shark_engine.columns.roles import text_columns
from shark_engine.errors import InputError, errors_in_file
from shark_engine.job.memory import weight_of
from shark_engine.messages import in_cells, in_files
from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem
from shark_engine.shards import sampling, types
from shark_engine.shards.packs import as_arrow, write_pack
from shark_engine.shards.shelf import Shard, Shelf, write_shard
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.skipped import skipped_warnings
from shark_engine.tables.pieces.cutting import Piece, cut, into_shards
from shark_engine.tables.pieces.reading import read_piece
from shark_engine.tables.read import type_table
from shark_engine.tables.stacking import distinct_names, lacks_names, named_as_before, stack_tables
from shark_engine.tables.table import Meaning
from shark_engine.tables.typing.measures import is_same_unit

_FILES_AT_A_TIME = 64
_EXPANSION = 8  # of a file that may be compressed
_MOST_COUNTERS = 200  # leading columns that are looked at
_MEANT = {"number": pl.Float64(), "padded": pl.Float64(), "boolean": pl.Boolean()}
#: A file's names; its width, if it lacks them; or None, if it has no rows.
Heading = list[str] | int | None


def begin(step: Step, state: State) -> Round:
    """Files that may need unpacking are cut by units of their own, and others some dozens together."""
    load = state.shard_bytes
    for index, (name, size) in enumerate(step.files.inputs):
        cost = (
            0 if name.lower().endswith((".parquet", ".csv", ".log", ".json", ".jsonl")) else _EXPANSION * size
        )
        if load + cost >= state.shard_bytes or len(state.batches[-1]) == _FILES_AT_A_TIME:
            state.batches.append([])
            load = 0
        state.batches[-1].append(index)
        load += cost
    return Round("cut", range(len(state.batches)))


def cut_files(step: Step, state: State, batch: int) -> None:
    pieces: list[Piece] = []
    skipped: list[str] = []
    for index in state.batches[batch]:
        name, size = step.files.inputs[index]
        inside: list[str] = []
        with step.files.open(index) as file:
            whole = Piece(name=name, where=index, first=0, end=size)
            for piece in cut(
                file, whole, state.shard_bytes, step.options, step.total_limits, step.folder, inside
            ):
                step.progress()
                pieces.append(piece)
        skipped += ["/".join(filter(None, (name, one))) for one in inside]
    write_pack(step.folder / REPORT_FILE, {"pieces": pieces, "skipped": skipped}, {})


def after_cutting(step: Step, state: State, outputs: Sequence[str]) -> Round:
    pieces = []
    skipped = []
    for output, pack in zip(outputs, step.packs(outputs), strict=True):
        skipped += pack.about["skipped"]
        for piece in map(Piece.model_validate, pack.about["pieces"]):
            piece.where = f"{output}/{piece.where}" if isinstance(piece.where, str) else piece.where
            pieces.append(piece)
    state.warnings = skipped_warnings(step.files.skipped) + skipped_warnings(skipped)
    names = iter(distinct_names([piece.name for piece in pieces if not piece.start]))
    for before, piece in zip([None, *pieces], pieces, strict=False):
        piece.name = before.name if before and piece.start else next(names)
    state.several = sum(not piece.start for piece in pieces) > 1
    state.pieces, state.batches = into_shards(pieces, state.shard_bytes), []
    state.reads_at = [""] * len(state.pieces)
    return Round("read", range(len(state.pieces)))


def read_shard(step: Step, state: State, index: int) -> None:
    options = step.options.model_copy(update={"decimal": state.decimal}) if state.decimal else step.options
    keep_text, files = [*text_columns(step.spec), *state.uses], list[tuple[str, Table]]()
    for piece in state.pieces[index]:
        step.progress(0.6 * len(files) / len(state.pieces[index]))
        with errors_in_file(piece.name), step.files.open(piece.where) as file:
            table = read_piece(file, piece, options, step.limits, keep_text)
        files.append((piece.name, named_as_before(table, piece.names) if piece.names else table))
    headings = [_heading(table) for _, table in files] if state.several else []
    table = stack_tables(files, step.limits) if state.several else files[0][1]
    del files
    if table.frame.height:
        table = types.forced(type_table(table, step.limits, keep_text), state.uses)
        write_shard(table.frame, step.kept)
    report_on(step, replace(table, counters=_counters(table.frame)), headings)


def _heading(table: Table) -> Heading:
    if table.frame.is_empty():
        return None
    return table.frame.width if lacks_names(table) else table.frame.columns if table.options.header else []


def _name_continued(state: State, found: "Reports") -> list[int]:
    """The shards with a file that takes its names from one in an earlier shard, as it would within one."""
    names, again = list[str](), set[int]()
    for index, about in found.about.items():
        near = False
        for piece, heading in zip(state.pieces[index], about["headings"], strict=False):
            if heading != len(names):
                if heading is not None:
                    names, near = heading if isinstance(heading, list) else [], True
            elif not near:
                piece.names = names
                again.add(index)
    return sorted(again)


def report_on(step: Step, table: Table, headings: Sequence[Heading] = ()) -> None:
    """Tell the lead of a shard that this unit has kept."""
    frame = table.frame
    about = vars(table) | {"frame": None, "rows": frame.height, "weight": weight_of(frame)}
    about["headings"] = headings
    frames = {"columns": frame.clear(), "glimpse": types.glimpse(frame)} if frame.height else {}
    write_pack(step.folder / REPORT_FILE, about, frames)


def after_reading(step: Step, state: State, outputs: Sequence[str]) -> Round:
    """A shard that typed a column otherwise than the whole would is read again."""
    for index, output in zip(state.tasks, outputs, strict=True):
        state.reads_at[index] = output
    found = Reports(step, state.reads_at)
    if continued := _name_continued(state, found):
        return Round("read", continued)
    if not (state.uses or state.decimal):
        options, again = found.options(), set()
        mixtures = found.mixtures()
        state.warnings += [one for one in mixtures.values() if one not in state.warnings]
        for name, dtypes in found.dtypes.items():
            if name in mixtures:
                state.uses[name] = "text"
                again |= set(dtypes)
            elif types.common_type(list(dtypes.values())) is None:
                use = state.uses[name] = types.settle(
                    name, list(dtypes.values()), pl.concat(found.glimpses), options
                )
                again |= {index for index, dtype in dtypes.items() if types.use_of(dtype) != use}
        guessed = {index for index, about in found.about.items() if about["options"]["decimal"] is None}
        guessed &= {index for index, about in found.about.items() if _warns(about, "decimal_guessed")}
        if options.decimal and guessed:
            state.decimal, again = options.decimal, again | guessed
        if again:
            return Round("read", sorted(again))
    state.shelf, state.pieces, state.reads_at = found.shelf(), [], []
    state.warnings += found.warnings()
    return sampling.begin(step, state)


class Reports:
    """What the units have said of their shards, by each one's place. Those without rows are left out."""

    def __init__(self, step: Step, outputs: Sequence[str]) -> None:
        self.about, self.glimpses, self._folders = {}, [], [*map(step.files.kept, outputs)]
        self.dtypes: dict[str, dict[int, pl.DataType]] = {}  # that each column means, where it has any cell
        self._widths = []
        for index, pack in enumerate(step.packs(outputs)):
            if pack.about["rows"]:
                self.about[index], columns = pack.about, pack["columns"].schema
                self.glimpses.append(pack["glimpse"])
                self._widths.append(len(columns))
                filled = set(self.glimpses[-1]["name"])
                for name, dtype in columns.items():
                    dtype = _MEANT.get(pack.about["meanings"].get(name), dtype)
                    self.dtypes.setdefault(name, {}).update({index: dtype} if name in filled else {})
        if not self.about:
            raise InputError("no_rows", "The data has no rows. Send at least one row of values.")
        check_width(len(self.dtypes), step.limits)

    def options(self) -> ReadOptions:
        marks = Counter(about["options"]["decimal"] for about in self.about.values())
        del marks[None]
        first = next(iter(self.about.values()))["options"]
        return ReadOptions(**first | {"decimal": marks.most_common(1)[0][0] if marks else None})

    def mixtures(self) -> dict[str, Problem]:
        """Return a warning for each column whose currencies or units differ, in or between shards."""
        found: dict[str, Problem] = {}
        units: dict[str, dict[str, None]] = {}
        for about in self.about.values():
            warnings = [Problem(**one) for one in about["warnings"]]
            found |= {one.facts["column"]: one for one in warnings if one.code == "mixed_units"}
            for name, unit in about["units"].items():
                units.setdefault(name, {})[unit] = None
        for name, own in units.items():
            if not all(is_same_unit(one, other) for one in own for other in own):
                found.setdefault(name, in_cells.mixed_units(column=name, units=list(own)))
        return found

    def shelf(self) -> Shelf:
        shards, reports = list[Shard](), list(self.about.values())
        for index, about in self.about.items():
            first = shards[-1].first + shards[-1].rows if shards else 0
            shards.append(Shard(first=first, rows=about["rows"], folder=self._folders[index]))
        derived = list(dict.fromkeys(name for about in reports for name in about["derived"]))
        names = sorted(self.dtypes, key=lambda name: name in derived)
        schema = {name: types.common_type(list(self.dtypes[name].values())) or pl.String for name in names}
        meanings: dict[str, Meaning] = {}
        for about in reports:
            for name, meaning in about["meanings"].items():
                if schema[name] != pl.String and meanings.get(name) != "padded":
                    meanings[name] = meaning
        schema |= dict.fromkeys(meanings, pl.String)
        return Shelf(
            meanings=meanings,
            units={name: unit for about in reports for name, unit in about["units"].items()},
            shards=shards,
            columns=as_arrow(pl.DataFrame(schema=schema)),
            weight=sum(about["weight"] for about in reports),
            format=reports[0]["format"],
            options=self.options(),
            records=any(about["records"] for about in reports),
            categories=list(dict.fromkeys(name for about in reports for name in about["categories"])),
            derived=derived,
            counters=[
                name
                for name in reports[0]["counters"]
                if all(name in about["counters"] or about["rows"] < 20 for about in reports)
            ],
        )

    def warnings(self) -> list[Problem]:
        reports = list(self.about.values())
        found = merge_warnings(
            ((one["rows"], [Problem(**w) for w in one["warnings"]]) for one in reports), []
        )
        lacking = sum(
            width < len(self.dtypes) and not one["records"]
            for width, one in zip(self._widths, reports, strict=True)
        )
        if lacking and all(one.code != "columns_differ" for one in found):
            found.append(in_files.shards_differ())
        return found


def _warns(about: dict[str, list[Any]], code: str) -> bool:
    return any(Problem(**notice).code == code for notice in about["warnings"])


def _counters(frame: pl.DataFrame) -> list[str]:
    """A sample of a row number would look like any other number."""
    return [
        column.name
        for at, column in enumerate(frame.get_columns()[:_MOST_COUNTERS])
        if column.dtype.is_integer()
        and len(column) > 1
        and not column.has_nulls()
        and column.is_sorted()
        and classify(column, first=at == 0 or column[-1] - column[0] == len(column) - 1, unnamed=False)
        in (ROW_NUMBER, IDENTIFIER)
    ]
