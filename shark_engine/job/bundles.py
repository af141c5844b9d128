"""Several frames in one file, any of which can be read without the others."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import polars as pl

from shark_engine.tables.frame_field import as_arrow


def write_bundle(path: Path, frames: Mapping[str, pl.DataFrame]) -> None:
    """Write a line of JSON with each frame's start and size, and then the frames as Arrow."""
    parts = {name: as_arrow(frame) for name, frame in frames.items()}
    spans = {}
    start = 0
    for name, part in parts.items():
        spans[name] = (start, len(part))
        start += len(part)
    with path.open("wb") as file:
        file.writelines([json.dumps(spans).encode(), b"\n", *parts.values()])


class FrameBundle:
    def __init__(self, file: BinaryIO) -> None:
        line = file.readline()
        self._spans = json.loads(line)
        self._file = file
        self._start = len(line)

    def __contains__(self, name: str) -> bool:
        return name in self._spans

    def __getitem__(self, name: str) -> pl.DataFrame:
        start, size = self._spans[name]
        self._file.seek(self._start + start)
        return pl.read_ipc(self._file.read(size))
