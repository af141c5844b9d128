"""A workbook's shared strings. Each is stored once, but the parser copies it into every cell that has it."""

import re
from collections.abc import Iterable, Iterator, Mapping

_LONG_BYTES = 256  # a shorter string takes only a few times what the XML of its cell does
_END = re.compile(rb"</(?:\w{1,32}:)?si>")
_LONGEST_END = 40
_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s{0,200}<((?:\w{1,32}:)?v)>([0-9]{1,10})</\1>""")
_DOTS = rb't="str"><\1>...</\1>'


def long_strings(xml_chunks: Iterable[bytes]) -> dict[int, int]:
    """Return about the length of each long string, by its index."""
    lengths = {}
    index = 0
    start = 0  # of the string, from the start of `xml`
    xml = b""
    for chunk in xml_chunks:
        xml += chunk
        for end in _END.finditer(xml, max(start, 0)):
            if end.start() - start > _LONG_BYTES:
                lengths[index] = end.start() - start
            index += 1
            start = end.end()
        tail = xml[-_LONGEST_END:]
        start -= len(xml) - len(tail)
        xml = tail
    return lengths


def copies_in(sheet_xml: bytes, lengths: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Yield the place in a sheet of each cell that has a long string, and that string's length."""
    if not lengths:
        return
    for cell in _CELL.finditer(sheet_xml):
        if int(cell[2]) in lengths:
            yield cell.start(), lengths[int(cell[2])]


def without_later_strings(sheet_xml: bytes, kept: int) -> bytes:
    """Return a sheet with dots in the cells whose shared string was cut off."""
    return _CELL.sub(lambda cell: cell[0] if int(cell[2]) < kept else cell.expand(_DOTS), sheet_xml)
