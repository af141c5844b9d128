"""A warning or an error as data. It is put into words last, by its entry in a catalogue of messages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ParamSpec, Self

from shark_engine.wording import quoted

Facts = ParamSpec("Facts")

#: By a problem's kind, the function that words its facts.
WORDINGS: dict[str, Callable[..., str]] = {}
#: By a problem's kind, its public code. Several kinds may share a code.
CODES: dict[str, str] = {}


@dataclass(frozen=True)
class Problem:
    """Something that is wrong with a request or its data.

    The facts are plain JSON values. Four of their names mean the same in every problem: `column`; `count`,
    which adds up over the parts of a table; `row`, from 0 in the table; and `line`, from 1 in the file.
    """

    kind: str
    facts: dict[str, Any] = field(default_factory=dict)
    #: The file that it is in, where there are several, and the `row` as counted in that file.
    file: str | None = None
    row_in_file: int | None = None
    #: The count in each further file that has the same problem.
    other_files: dict[str, int] = field(default_factory=dict)
    #: In a batch, the place of the job that it is in, from 0.
    batch_index: int | None = None

    @property
    def code(self) -> str:
        return CODES[self.kind]

    @property
    def column(self) -> str | None:
        return self.facts.get("column")

    @property
    def row(self) -> int | None:
        return self.facts.get("row")

    @property
    def line(self) -> int | None:
        return self.facts.get("line")

    @property
    def count(self) -> int | None:
        """How many lines, rows or cells it concerns, in all files."""
        own: int | None = self.facts.get("count")
        return None if own is None else own + sum(self.other_files.values())

    @property
    def message(self) -> str:
        if self.batch_index is not None:
            return f"jobs[{self.batch_index}]: {replace(self, batch_index=None).message}"
        words = WORDINGS[self.kind](**self.facts)
        if self.row_in_file is not None:
            return f"{words} That is row {self.row_in_file} of file {self.file!r}."
        if self.file:
            words = f"In file {self.file!r}: {words}"
        if self.other_files:
            words += f" Likewise in {some_names(list(self.other_files))}."
        return words

    def is_a(self, entry: Callable[..., object]) -> bool:
        """Return whether it was made by this entry of a catalogue."""
        return self.kind == entry.__name__

    def with_facts(self, **facts: Any) -> Self:
        return replace(self, facts=self.facts | facts)

    def with_row(self, place: Callable[[int], int]) -> Self:
        """Return the problem with the row that it names, if any, moved to its `place` in a larger table."""
        return self if self.row is None else self.with_facts(row=int(place(self.row)))

    def in_file(self, name: str) -> Self:
        """Return the problem as one of this file, unless it names a file already."""
        return self if self.file or not name else replace(self, file=name)

    def joined(self, later: Self) -> Self:
        """Return one problem for this and a later one of its kind. The first example stays."""
        counts = [(later.file, later.facts.get("count") or 0), *later.other_files.items()]
        other_files = dict(self.other_files)
        joined = self
        for name, count in counts:
            if name and name != self.file and self.row_in_file is None:
                other_files[name] = other_files.get(name, 0) + count
            elif self.count is not None:
                joined = joined.with_facts(count=joined.facts["count"] + count)
        return replace(joined, other_files=other_files)


def without_repeats(problems: Iterable[Problem], given: Iterable[Problem] = ()) -> list[Problem]:
    """Return each of the problems once, unless it is among those `given` already."""
    seen: dict[tuple[str, str | None], list[Problem]] = {}  # a problem's facts cannot be hashed
    for problem in given:
        seen.setdefault((problem.kind, problem.column), []).append(problem)
    new = []
    for problem in problems:
        alike = seen.setdefault((problem.kind, problem.column), [])
        if problem not in alike:
            alike.append(problem)
            new.append(problem)
    return new


def merge_problems(problems: Iterable[Problem]) -> list[Problem]:
    """Return one problem for each kind and column, in the order in which they were first met."""
    merged: dict[tuple[str, str | None], Problem] = {}
    for problem in problems:
        key = (problem.kind, problem.column)
        merged[key] = merged[key].joined(problem) if key in merged else problem
    return list(merged.values())


def register(code: str, wording: Callable[Facts, str]) -> Callable[Facts, Problem]:
    """Enter a wording in the catalogue, and return the function that makes its problem from the facts."""
    kind = wording.__name__
    if kind in WORDINGS:
        raise ValueError(f"Two messages are named {kind}.")
    WORDINGS[kind] = wording
    CODES[kind] = code

    def make(*_: Facts.args, **facts: Facts.kwargs) -> Problem:
        return Problem(kind, facts)

    make.__name__ = kind
    return make


def warning(code: str) -> Callable[[Callable[Facts, str]], Callable[Facts, Problem]]:
    """Decorate the wording of a warning, whose parameters are its facts and are keyword-only."""
    return lambda wording: register(code, wording)


def some_names(names: list[str], most: int = 3) -> str:
    """Return the first few names in quotes, and how many more there are."""
    shown = ", ".join(quoted(name) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
