"""What the rounds of a job are given to work with."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, Self, TypeVar, cast

from pydantic import BaseModel

from shark_engine.job.parent import OpenedCluster
from shark_engine.packing import Record, pack, unpack
from shark_engine.progress import SILENT, Progress
from shark_engine.results.rows import Fetch
from shark_engine.series.past import Past
from shark_engine.spec import Limits, Spec
from shark_engine.tables import ReadOptions
from shark_engine.time_slice import UNLIMITED, TimeSlice
from shark_engine.transform.settled import Settled


class Folder(NamedTuple):
    """A local folder whose files are stored under `key` when the unit of work ends."""

    path: Path
    key: str

    def file(self, name: str) -> tuple[Path, str]:
        """Return where to write a file, and the key by which later units will find it."""
        return self.path / name, f"{self.key}/{name}"


class Inputs(NamedTuple):
    """The caller's files, and how they are read."""

    files: Sequence[tuple[str, int]]  # the name and size of each. A lone file has no name
    skipped: Sequence[str]  # the names of what a source's listing left out
    options: ReadOptions
    limits: Limits
    total_limits: Limits  # on all that a packed file holds


class Storage(Protocol):
    """What a worker lends to one unit of work."""

    @property
    def shard_bytes(self) -> int: ...

    @property
    def inputs(self) -> Inputs: ...

    @property
    def work_key(self) -> str:
        """The key of this unit's work folder."""

    def work_folder(self, name: str = "") -> Folder:
        """Return this unit's folder, or one within it, for files that last until the job ends."""

    def result_folder(self) -> Folder:
        """Return this unit's folder for files that the result will refer to."""

    def scratch_folder(self) -> Path:
        """Return an empty folder that lasts as long as this unit. Its files can be moved to the others."""

    def open(self, where: int | str) -> AbstractContextManager[BinaryIO]:
        """Open an input by its place, or a stored file by its key. Only what is read is fetched."""

    def fetch(self, key: str) -> Path:
        """Return a local copy of a stored file."""

    def opened_cluster(self) -> AbstractContextManager[OpenedCluster]:
        """Return the cluster that a child job opens. Its parent's files are read within the block."""


class Storable(Protocol):
    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, fetch: Fetch) -> Self: ...


class StorableModel(BaseModel):
    """A value that is stored as one file of JSON."""

    def save(self, folder: Path) -> None:
        (folder / "value.json").write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        return cls.model_validate_json(fetch("value.json").read_bytes())


@dataclass
class DonePieces:
    """The outcomes of a time slice, for the unit that goes on with the work."""

    outcomes: dict[str, Record]

    def save(self, folder: Path) -> None:
        (folder / "pieces").write_bytes(pack([{"keys": list(self.outcomes)}, *self.outcomes.values()]))

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        heading, *records = unpack(fetch("pieces").read_bytes())
        return cls(dict(zip(heading["keys"], records, strict=True)))


Held = TypeVar("Held", bound=Storable)


@dataclass(frozen=True)
class Job:
    """A job, as one unit of work sees it. Without `shared_storage`, all of it runs in this process."""

    spec: Spec
    progress: Progress = SILENT
    id: str = ""
    created: float | None = None  # in seconds since the epoch
    past: Callable[[], Past | None] = lambda: None  # gives None for a job that follows no other
    usual_k: Callable[[], int | None] = lambda: None  # gives the k of its series' last job
    settled: Callable[[], Settled | None] = lambda: None  # gives how its series reads its columns
    memory_limit: int | None = None
    shared_storage: Storage | None = None
    time_slice: TimeSlice = UNLIMITED  # only a job with shared storage can stop and go on
    _made: dict[str, Storable] = field(default_factory=dict)
    _loaded: dict[str, Storable] = field(default_factory=dict)

    @property
    def storage(self) -> Storage:
        assert self.shared_storage
        return self.shared_storage

    def settled_so_far(self) -> Settled | None:
        """Return how the jobs before it read their columns, or None if it is no part of a series."""
        settled = self.settled()
        if settled is not None:
            return settled
        past = self.past()
        return None if past is None else past.memory.info.settled

    def hold(self, value: Storable) -> str:
        """Return a key for a value that a later round needs. It is stored only with a checkpoint."""
        folder = self.shared_storage.work_key if self.shared_storage else ""
        key = f"{folder}/{type(value).__name__}"
        self._made[key] = value
        return key

    def held(self, kind: type[Held], key: str) -> Held:
        if key in self._made:
            return cast(Held, self._made[key])
        if key not in self._loaded:
            self._loaded[key] = kind.load(lambda name: self.storage.fetch(f"{key}/{name}"))
        return cast(Held, self._loaded[key])

    def restore_pieces(self, keys: Sequence[str]) -> None:
        for key in keys:
            self.time_slice.restore(self.held(DonePieces, key).outcomes)

    def store_held(self) -> None:
        for value in self._made.values():
            value.save(self.storage.work_folder(type(value).__name__).path)
