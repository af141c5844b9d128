"""The file store on a real SeaweedFS."""

import os
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from itertools import islice
from operator import methodcaller
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from shark_store.blobs import Blobs
from shark_store.errors import UnavailableError
from tests.buckets import use_s3

pytestmark = pytest.mark.xdist_group("s3")

CONTENT = os.urandom(2**20)


@pytest.fixture
def connect(s3_port, tmp_path_factory, monkeypatch):
    """Gives a store with no local copies."""

    def connect(bucket="shark", key="admin", port=s3_port, **variables):
        use_s3(monkeypatch, port, key, **variables)
        return Blobs(f"s3://{bucket}", tmp_path_factory.mktemp("data"))

    return connect


def put(blobs):
    with blobs.scratch() as folder:
        (folder / "file").write_bytes(CONTENT)
        blobs.put("folder", folder)


@pytest.fixture
def stored(connect):
    with suppress(UnavailableError):  # there is no bucket yet
        if connect().find("folder/file"):
            return
    put(connect())


@contextmanager
def slow_link(port, pause=0.0, pieces=sys.maxsize):
    """Leads a GET to `port`. The answer comes in pieces of up to 16 KB, and stalls after so many."""

    class Link(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port), 10) as server, suppress(OSError):
                server.sendall(self.request.recv(2**16))
                for piece in islice(iter(lambda: server.recv(2**14), b""), pieces):
                    self.request.sendall(piece)
                    time.sleep(pause)
                self.request.recv(1)  # until the client leaves

    with ThreadingTCPServer(("127.0.0.1", 0), Link) as link:
        link.daemon_threads = True
        threading.Thread(target=link.serve_forever, args=(0.02,)).start()
        try:
            yield link.server_address[1]
        finally:
            link.shutdown()


def test_a_download_may_outlast_the_timeout_while_it_moves(connect, stored, s3_port):
    with slow_link(s3_port, pause=0.04) as port:
        assert connect(port=port, timeout="400ms").file("folder/file").read_bytes() == CONTENT


def test_a_download_that_stalls_is_given_up(connect, stored, s3_port):
    with slow_link(s3_port, pieces=1) as port:
        blobs = connect(port=port, timeout="50ms")
        with pytest.raises(UnavailableError):
            blobs.file("folder/file")


@pytest.mark.parametrize(
    "use",
    [put, Blobs.check, *(methodcaller(name, "folder/file") for name in ("file", "find", "size"))],
    ids=["put", "check", "file", "find", "size"],
)
def test_a_missing_bucket_is_an_outage(connect, use):
    with pytest.raises(UnavailableError) as caught:
        use(connect("missing", "user"))
    assert caught.value.code == "storage_unavailable"


def test_a_missing_key_is_not(connect, stored):
    assert connect(key="user").find("folder/other") is None


def test_keys_that_are_limited_to_a_prefix(connect, stored):
    blobs = connect("shark/team/own", "team")
    blobs.check()
    put(blobs)
    other = connect("shark/team/own", "team")
    assert other.size("folder/file") == len(CONTENT)
    assert other.file("folder/file").read_bytes() == CONTENT
    assert other.find("folder/other") is None
    other.delete("folder")
    assert connect("shark/team/own", "team").find("folder/file") is None
    with pytest.raises(UnavailableError, match="no right"):
        connect("shark", "team").file("folder/file")
