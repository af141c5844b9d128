"""The worker's errors."""

import pytest

from shark_store import messages as store_messages
from shark_store.errors import record_of
from shark_worker.messages import outage_on_last_try


@pytest.mark.parametrize(
    "outage",
    [
        store_messages.database_locked(),
        store_messages.file_store_not_answering(),
        store_messages.source_not_answering(location="s3://logs/a"),
    ],
)
def test_an_outage_on_the_last_try_keeps_its_code_and_status(outage):
    expected = record_of(outage) | {"detail": f"The job was tried 3 times. {outage.detail}"}
    assert record_of(outage_on_last_try(outage, tries=3)) == expected
