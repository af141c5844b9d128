"""The errors that bad input raises."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher, get_close_matches
from heapq import nlargest
from typing import TypeVar

from shark_engine.problem import Facts, Problem, register


class SharkError(Exception):
    """A failure with a stable `code`, and a `detail` that names the cause and the remedy."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem

    @property
    def code(self) -> str:
        return self.problem.code

    @property
    def detail(self) -> str:
        return self.problem.message

    @property
    def row(self) -> int | None:
        return self.problem.row

    @property
    def column(self) -> str | None:
        return self.problem.column

    def __str__(self) -> str:
        return self.detail

    def __reduce__(self) -> tuple[type["SharkError"], tuple[Problem]]:
        return type(self), (self.problem,)


class InputError(SharkError, ValueError):
    """The file or the spec cannot be used as it is."""


class LimitError(InputError):
    """The input is larger than a configured limit allows."""


Error = TypeVar("Error", bound=SharkError)


def error(kind: type[Error], code: str) -> Callable[[Callable[Facts, str]], Callable[Facts, Error]]:
    """Decorate the wording of an error, whose parameters are its facts and are keyword-only."""

    def decorate(wording: Callable[Facts, str]) -> Callable[Facts, Error]:
        problem_of = register(code, wording)

        def make(*args: Facts.args, **facts: Facts.kwargs) -> Error:
            return kind(problem_of(*args, **facts))

        make.__name__ = wording.__name__
        return make

    return decorate


@contextmanager
def errors_in_file(name: str) -> Iterator[None]:
    """Have an error of the block name the file that is at fault."""
    try:
        yield
    except SharkError as failure:
        failure.problem = failure.problem.in_file(name)
        raise


@contextmanager
def errors_at_rows(place: Callable[[int], int]) -> Iterator[None]:
    """Have an error of the block name its row by its `place` in a larger table."""
    try:
        yield
    except SharkError as failure:
        failure.problem = failure.problem.with_row(place)
        raise


#: Comparing two names is slow, so only those with the most characters in common are, and only their starts.
_COMPARED_NAMES = 200
_COMPARED_CHARACTERS = 200


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean ...?' for the known name nearest to `name`, or '' when none is near."""
    wanted = name.casefold()[:_COMPARED_CHARACTERS]
    by_folded = {candidate.casefold()[:_COMPARED_CHARACTERS]: candidate for candidate in known}
    matcher = SequenceMatcher(b=wanted)

    def shared_characters(candidate: str) -> float:
        matcher.set_seq1(candidate)
        return matcher.quick_ratio()

    nearest = get_close_matches(wanted, nlargest(_COMPARED_NAMES, by_folded, key=shared_characters), n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
