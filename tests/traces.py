"""Looks for a marker in files, and in whatever they pack, compress or encode."""

import gzip
import io
import os
import re
import subprocess
import zipfile
from base64 import b64decode
from pathlib import Path

import polars as pl
import pyarrow as pa

_BASE64 = re.compile(rb'"([A-Za-z0-9+/]{64,}={0,2})"')


def _cells(frame):
    return [repr((frame.columns, frame.rows())).encode()]


def _members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [archive.read(name) for name in archive.namelist()]


#: By the bytes that a format begins with, what gives its contents.
_UNPACKERS = {
    b"PAR1": lambda data: _cells(pl.read_parquet(data)),
    b"ARROW1": lambda data: _cells(pl.read_ipc(data)),
    b"\x1f\x8b": lambda data: [gzip.decompress(data)],
    b"\x28\xb5\x2f\xfd": lambda data: [pa.input_stream(pa.py_buffer(data), compression="zstd").read()],
    b"PK\x03\x04": _members,
    b"{": lambda data: [b64decode(text) for text in _BASE64.findall(data) if len(text) % 4 == 0],
}


def holds(data, marker):
    """In any letter case. NumPy stores text as UTF-32."""
    lowered = data.lower()
    if any(marker.lower().encode(encoding) in lowered for encoding in ("utf-8", "utf-16-le", "utf-32-le")):
        return True
    unpackers = [unpack for start, unpack in _UNPACKERS.items() if data.startswith(start)]
    return any(holds(part, marker) for unpack in unpackers for part in unpack(data))


def holders(folder, marker):
    """The files below `folder` that have the marker in their name or their contents."""
    found = []
    for top, _, names in os.walk(folder):
        for name in names:
            path = Path(top, name)
            if holds(str(path.relative_to(folder)).encode(), marker) or _file_holds(path, marker):
                found.append(str(path.relative_to(folder)))
    return sorted(found)


def _file_holds(path, marker):
    if path.name.startswith("shark.db"):  # closing it here would release this process's locks on it
        return holds(subprocess.run(["cat", path], capture_output=True, check=False).stdout, marker)
    try:
        return holds(path.read_bytes(), marker)
    except FileNotFoundError:
        return False
