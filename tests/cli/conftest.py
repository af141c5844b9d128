import pytest
from typer.testing import CliRunner

from shark_cli.main import app
from shark_client import Client
from tests.samples import three_groups


@pytest.fixture
def shark(tmp_path, monkeypatch):
    """Runs a line in this process, as if into a pipe, in a folder that holds in.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_bytes(three_groups())
    return lambda line, stdin=None: CliRunner().invoke(app, line.split(), stdin, catch_exceptions=False)


@pytest.fixture
def client(server, monkeypatch):
    """A client of the shared server, at which the command is pointed too."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("SHARK_URL", str(server.base_url))
    with Client(str(server.base_url)) as client:
        yield client


@pytest.fixture
def job(client):
    return client.cluster(three_groups(), k=3, id_column="host")
