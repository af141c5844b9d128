import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from shark_client import Client


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def client(server):
    with Client(str(server.base_url)) as client:
        yield client


@pytest.fixture
def relay(server):
    """Passes requests on to the server, then spoils an answer for each of `faults`: "drop", or a status."""
    state = SimpleNamespace(faults=[], headers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.headers.append(self.headers)
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            answer = server.request(self.command, self.path, content=body, headers=dict(self.headers))
            status, content = answer.status_code, answer.content
            if state.faults:
                if (status := state.faults.pop(0)) == "drop":
                    return
                content = b'{"status": %d, "code": "spoiled", "detail": "No."}' % status
            with suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=[0.02])
        thread.start()
        state.url = f"http://127.0.0.1:{proxy.server_port}"
        yield state
        proxy.shutdown()
        thread.join()


@pytest.fixture
def uninstall(monkeypatch):
    """Gives the function that makes libraries impossible to import until the test ends."""

    def hide(*libraries):
        for library in libraries:
            monkeypatch.setitem(sys.modules, library, None)

    return hide
