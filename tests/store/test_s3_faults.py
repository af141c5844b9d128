"""The file store under the errors that AWS has, and SeaweedFS has not."""

import pytest

from shark_store import s3_client
from shark_store.blobs import Blobs
from shark_store.errors import UnavailableError
from tests.buckets import LASTING_FAULTS, THROTTLED, Fault, bucket_server

FAULTS = LASTING_FAULTS | {THROTTLED: "fewer requests", Fault(404, "NoSuchBucket"): "does not exist"}


@pytest.mark.parametrize("use", [Blobs.file, Blobs.size, Blobs.delete])
def test_the_cause_is_named(use, monkeypatch, tmp_path):
    monkeypatch.setitem(s3_client.RETRIES, "max_retries", 0)
    with bucket_server(monkeypatch) as bucket:
        blobs = Blobs("s3://shark", tmp_path)
        for bucket.fault, words in FAULTS.items():
            with pytest.raises(UnavailableError) as caught:
                use(blobs, "jobs/1")
            assert caught.value.code == "storage_unavailable"
            assert words in caught.value.detail and "arn:" not in caught.value.detail
