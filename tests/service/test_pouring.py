"""An upload's pieces are stored by a thread while the next ones arrive."""

import asyncio
import time

import pytest

from shark_service.intake.receiving import _store_pieces

PIECES = [bytes([number]) * 2**14 for number in range(5)] + [b"end"]


async def arriving(error=None):
    for piece in PIECES:
        yield piece
    if error:
        raise error


def test_all_that_arrived_is_stored_in_order_before_a_break_is_raised():
    stored = []

    def slowly(piece):
        time.sleep(0.01 * (len(stored) % 2))
        stored.append(piece)

    with pytest.raises(ConnectionError):
        asyncio.run(_store_pieces("caller", arriving(ConnectionError), slowly))
    assert stored == PIECES


@pytest.mark.parametrize("failing", [0, len(PIECES) - 1])
def test_nothing_is_stored_after_a_failure(failing):
    stored = []

    def store(piece):
        if piece == PIECES[failing]:
            raise OSError
        stored.append(piece)

    with pytest.raises(OSError):
        asyncio.run(_store_pieces("caller", arriving(), store))
    assert stored == PIECES[:failing]
