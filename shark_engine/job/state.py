"""What a job knows between two rounds, with a type for each round.

A field that ends in `_key` or `_keys` names a value that `Job.hold` took.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from shark_engine.job.starts import StartBatch
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.result import Cluster, KTried, Novelty
from shark_engine.results.shards import ShardedTable
from shark_engine.series.job_rows import ComparedColumns
from shark_engine.series.marking import Watch
from shark_engine.series.memory import MemoryInfo
from shark_engine.series.rare_rows import CommonRows
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.pieces.reports import Decisions
from shark_engine.transform.recipe import Recipe


class TaskReport(BaseModel):
    """What a task tells the join of its round."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    seconds: float = 0


class Grouping(BaseModel):
    """How a large table's events become groups."""

    recipe: Recipe
    id_column: str | None  # of the events
    sample_key: str  # of the events on which that was settled
    warnings: list[Problem] = []  # counted on all the events


class Shards(BaseModel):
    """A table that is too large for one worker, as far as the job has got with it."""

    rows: ShardedTable  # those that get labels: the source rows, until they are rolled up
    events: ShardedTable | None = None  # the source rows, from then on
    warnings: list[Problem] = []  # of reading it
    grouping: Grouping | None = None
    parent_recipe: Recipe | None = None  # of a child job
    parent_group_starts: list[int] = []  # the first group of each of its parent's shards, if it keeps those
    sample_is_whole: bool = False  # whether the sample has every row that passes the filter
    passes: int = 0  # over all the rows, which moved the centres

    @property
    def source(self) -> ShardedTable:
        return self.events or self.rows


class Round(BaseModel):
    """Tasks that may run in any order and on any worker. Their reports are joined in the tasks' order."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    #: What callers see as the job's stage.
    stage: ClassVar[str]
    #: The part of the job's progress that the tasks fill.
    span: tuple[float, float]
    #: A number for each task. In most rounds, it is the index of a shard.
    tasks: list[int]

    @property
    def in_memory(self) -> bool:
        """Whether its one task needs no stored file, and so runs in the unit that began the round."""
        return False


class SplitRound(Round):
    stage = "reading"
    kind: Literal["split"] = "split"
    span: tuple[float, float] = (0, 0.02)
    batches: list[list[int]]  # of inputs, one for each task


class ReadRound(Round):
    stage = "reading"
    kind: Literal["read"] = "read"
    span: tuple[float, float] = (0.02, 0.35)
    pieces: list[list[Piece]]  # of each shard
    decisions: Decisions
    warnings: list[Problem]  # about files that were left out
    reports_key: str = ""  # of the earlier reports, if some shards are being read again


class CopyRound(Round):
    stage = "reading"
    kind: Literal["copy"] = "copy"
    span: tuple[float, float] = (0, 0.35)
    shards: Shards


class SampleRound(Round):
    stage = "preparing"
    kind: Literal["sample"] = "sample"
    span: tuple[float, float] = (0.35, 0.4)
    shards: Shards
    passing_rate: float  # at which rows that pass the job's filter are drawn
    other_rate: float


class DivideRound(Round):
    stage = "preparing"
    kind: Literal["divide"] = "divide"
    span: tuple[float, float] = (0.4, 0.5)
    shards: Shards
    partitions: int


class RollUpRound(Round):
    """Each task is a partition of the events."""

    stage = "preparing"
    kind: Literal["roll_up"] = "roll_up"
    span: tuple[float, float] = (0.5, 0.6)
    shards: Shards
    bundles: list[str]  # the key of each shard's divided events
    empty_windows: Frame | None = None  # the starts of the windows without events
    empty_partition: int | None = None  # which takes those


class SearchRound(Round):
    """Each task is a batch of starts. A search whose time slice is over has none, and goes on in the join."""

    stage = "fitting"
    kind: Literal["search"] = "search"
    shards: Shards | None  # None if the table is one shard
    prepared_key: str
    runs_keys: list[str]  # of those that are finished, as each earlier step added them
    pieces_keys: list[str]
    batches: list[StartBatch]


class ChosenK(BaseModel):
    k: int
    sweep: list[KTried]
    warnings: list[Problem]


class RefineRound(Round):
    stage = "fitting"
    kind: Literal["refine"] = "refine"
    span: tuple[float, float] = (0.4, 0.65)
    shards: Shards
    prepared_key: str
    chosen: ChosenK
    winners: bytes  # the runs of the main algorithm and of each compared one
    model: Model  # of the first


class FinishRound(Round):
    """Measuring and describing the clusters has taken a time slice, and goes on in the join."""

    stage = "finishing"
    kind: Literal["finish"] = "finish"
    tasks: list[int] = []
    shards: Shards | None
    prepared_key: str
    chosen: ChosenK
    winners: bytes  # with their labels
    pieces_keys: list[str]


class SummaryRound(Round):
    """A round that takes the summaries of some groups in every shard."""

    stage = "finishing"
    shards: Shards | None  # None if the table is one shard
    prepared_key: str
    outcome_key: str
    model: Model
    actors: list[str]

    @property
    def in_memory(self) -> bool:
        return self.shards is None


class LabelRound(SummaryRound):
    kind: Literal["label"] = "label"
    span: tuple[float, float] = (0.65, 0.93)
    clusters: list[Cluster]
    label_column: str | None
    compared: list[Model]
    common: CommonRows | None = None  # for a series, if the sample lacks rows


class Lookout(BaseModel):
    """What a shard needs to mark the rows that the sample lacks."""

    columns: ComparedColumns
    info: MemoryInfo
    known: Frame
    samples: Frame  # of the groups that are looked for
    harmless: list[str]
    paired: list[str]
    watch: Watch
    accepted: list[str]  # the findings whose rows this job makes known


class MatchRound(SummaryRound):
    kind: Literal["match"] = "match"
    span: tuple[float, float] = (0.93, 0.98)
    groups: list[Novelty]
    #: Of the sample's own rows: each one's `row` in the whole table, its `novelty` and its `verdict`.
    marks: Frame
    cluster_ids: list[int] | None
    memory_key: str
    unfinished_key: str
    lookout: Lookout | None = None


AnyRound = (
    SplitRound
    | ReadRound
    | CopyRound
    | SampleRound
    | DivideRound
    | RollUpRound
    | SearchRound
    | RefineRound
    | FinishRound
    | LabelRound
    | MatchRound
)


class Checkpoint(BaseModel):
    """A job whose next round is to be shared among workers."""

    round: Annotated[AnyRound, Field(discriminator="kind")]
    seconds: float  # of computing so far
