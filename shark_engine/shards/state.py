"""What the steps of a sharded job are given, and what one leaves for the next."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, Protocol

from pydantic import BaseModel

from shark_engine.columns.kinds import Use
from shark_engine.job.follow import Past
from shark_engine.problem import Problem
from shark_engine.progress import Progress
from shark_engine.result import KTried
from shark_engine.shards.packs import Pack
from shark_engine.shards.parent import OpenedCluster
from shark_engine.shards.shelf import Shelf
from shark_engine.spec import Limits, Spec
from shark_engine.tables import ReadOptions
from shark_engine.tables.pieces.cutting import Piece
from shark_engine.transform.recipe import Recipe

Stage = Literal["open", "cut", "read", "draw", "divide", "roll", "sum", "label", "mark"]
REPORT_FILE = "report"  # a unit's pack


class Files(Protocol):
    @property
    def inputs(self) -> Sequence[tuple[str, int]]:
        """The name and size of each of the caller's files."""

    @property
    def skipped(self) -> Sequence[str]:
        """The names of what a source's listing left out."""

    def open(self, where: int | str) -> AbstractContextManager[BinaryIO]:
        """An input by its place, or a stored file by its key. Only what is read is fetched."""

    def fetch(self, key: str) -> Path:
        """A local copy of a stored file."""

    def kept(self, output: str) -> str:
        """The key of a unit's folder that outlasts the job, from that of its other one."""


@dataclass(frozen=True)
class Step:
    """One unit's, or that of the lead between two rounds."""

    job_id: str
    spec: Spec
    options: ReadOptions
    limits: Limits
    total_limits: Limits  # on all that a packed file holds
    files: Files
    progress: Progress
    folder: Path  # for what later steps need
    key: str  # under which they will find that
    kept: Path  # for what the result needs
    past: Callable[[], Past | None]
    usual_k: Callable[[], int | None]
    opened: OpenedCluster | None = None  # of a child job, until it has copied its parent's shards
    created: float | None = None  # when the job was, in epoch seconds

    def packs(self, outputs: Sequence[str], name: str = REPORT_FILE) -> Iterator[Pack]:
        for output in outputs:
            self.progress()
            with self.files.open(f"{output}/{name}") as file:
                yield Pack(file)

    def fetcher(self, folder: str) -> Callable[[str], Path]:
        return lambda name: self.files.fetch(f"{folder}/{name}")


class State(BaseModel):
    """A field that ends in `_at` is the key of an earlier step's folder."""

    shard_bytes: int
    stage: Stage = "cut"
    tasks: list[int] = []  # of the round under way
    seconds: float = 0
    warnings: list[Problem] = []  # counted on all the rows
    batches: list[list[int]] = []  # of inputs, to be cut
    pieces: list[list[Piece]] = []  # of each shard, until it is read
    several: bool = False  # files
    uses: dict[str, Use] = {}  # of the columns whose shards disagreed
    decimal: Literal[".", ","] | None = None
    reads_at: list[str] = []
    shelf: Shelf | None = None  # of the rows that get labels
    events: Shelf | None = None  # once they have been rolled up
    rates: tuple[float, float] = (0, 0)  # of drawing any row, and one that passes the filter
    events_at: str = ""  # their sample
    recipe: Recipe = Recipe()
    parent_recipe: Recipe | None = None  # of a child job
    first_groups: list[int] = []  # of its parent's shards, if it keeps the parent's groups
    event_id: str | None = None
    partitions: int = 0
    divided_at: list[str] = []
    empty_at: str = ""  # the windows without events
    empty_partition: int | None = None  # which takes those
    prepared_at: str = ""
    whole: bool = False  # the sample has every row that passes the filter
    k: int = 0
    sweep: list[KTried] = []
    search_warnings: list[Problem] = []
    rounds: int = 0
    followed: bool = False  # by a series or a previous job
    marked_at: str = ""
    fitted_at: str = ""  # the winning runs and their model, and later the outcome

    @property
    def rows(self) -> Shelf:
        assert self.shelf
        return self.shelf


class Round(NamedTuple):
    stage: Stage
    tasks: Sequence[int]
