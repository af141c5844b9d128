"""The round that cuts the caller's files into pieces, and puts neighbouring pieces together as shards."""

from collections.abc import Iterator

from shark_engine.job.context import Job
from shark_engine.job.state import ReadRound, SplitRound, TaskReport
from shark_engine.tables.io.skipped import skipped_warnings
from shark_engine.tables.pieces.cutting import cut
from shark_engine.tables.pieces.piece import Piece
from shark_engine.tables.pieces.shards import plan

#: A plain file is cut in little time, so that one task takes many.
_FILES_PER_TASK = 64
_NEVER_PACKED = (".parquet", ".csv", ".log", ".json", ".jsonl")
#: Any other file may have to be unpacked, to about so many times its size.
_EXPANSION = 8


class SplitReport(TaskReport):
    pieces: list[Piece]
    skipped: list[str]  # the names of archives' members that hold no data


def begin(job: Job) -> SplitRound:
    """Give each task some dozens of files, or as many as may unpack to one shard."""
    batches: list[list[int]] = []
    unpacked_bytes = 0
    for index, (name, size) in enumerate(job.storage.inputs.files):
        cost = 0 if name.lower().endswith(_NEVER_PACKED) else _EXPANSION * size
        is_too_much = unpacked_bytes + cost >= job.storage.shard_bytes
        if not batches or is_too_much or len(batches[-1]) == _FILES_PER_TASK:
            batches.append([])
            unpacked_bytes = 0
        batches[-1].append(index)
        unpacked_bytes += cost
    return SplitRound(tasks=list(range(len(batches))), batches=batches)


def cut_files(job: Job, current: SplitRound, batch: int) -> SplitReport:
    storage = job.storage
    inputs = storage.inputs
    folder = storage.work_folder()
    report = SplitReport(pieces=[], skipped=[])
    for index in current.batches[batch]:
        name, size = inputs.files[index]
        whole = Piece(name=name, where=index, first=0, end=size)
        skipped: list[str] = []
        with storage.open(index) as file:
            pieces = cut(
                file, whole, storage.shard_bytes, inputs.options, inputs.total_limits, folder.path, skipped
            )
            for piece in pieces:
                job.progress()
                if isinstance(piece.where, str):  # it was unpacked into the folder
                    _, piece.where = folder.file(piece.where)
                report.pieces.append(piece)
        report.skipped += [f"{name}/{member}" if name else member for member in skipped]
    return report


def join(job: Job, current: SplitRound, reports: Iterator[SplitReport]) -> ReadRound:
    pieces = []
    skipped = []
    for report in reports:
        pieces += report.pieces
        skipped += report.skipped
    shards, decisions = plan(pieces, job.storage.shard_bytes)
    warnings = skipped_warnings(job.storage.inputs.skipped) + skipped_warnings(skipped)
    return ReadRound(tasks=list(range(len(shards))), pieces=shards, decisions=decisions, warnings=warnings)
