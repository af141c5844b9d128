import os
import subprocess
from datetime import UTC, datetime, timedelta

from tests.samples import three_groups
from tests.servers import SHARK


def test_a_path_is_sent_under_its_name_and_found_by_it(client, tmp_path):
    path = tmp_path / "Zählung.csv"
    path.write_bytes(three_groups())
    job = client.cluster(path, k=3, series="counted")
    assert job.state["file_name"] == client.upload(str(path))["file_name"] == "Zählung.csv"
    assert client.upload(path.read_bytes())["file_name"] is None

    yesterday = datetime.now(UTC) - timedelta(days=1)
    (found,) = client.jobs(search="ZÄHL", since=yesterday, until=None)
    assert found.id == job.id and found.result()["k"] == 3
    assert client.jobs(search="ZÄHL", until=yesterday.date()) == []
    assert [series.name for series in client.all_series(search="zähl")] == ["counted"]
    client.series("counted").delete()


def test_a_folder_is_named_by_the_files_that_are_read(client, tmp_path):
    odd = tmp_path / os.fsdecode(b"a\xff.csv")
    for path in (odd, tmp_path / "b.csv", tmp_path / "_SUCCESS"):
        path.write_bytes(three_groups())
    assert client.upload(odd)["file_name"] == "a\ufffd.csv"
    assert client.upload(tmp_path)["file_name"] == "a\ufffd.csv and 1 more"


def test_the_command_sends_the_name(client, server, tmp_path):
    path = tmp_path / "by-command.csv"
    path.write_bytes(three_groups())
    command = [*SHARK, "cluster", path, "--k", "3", "--server", str(server.base_url)]
    subprocess.run(command, check=True, capture_output=True)
    assert [job.state["file_name"] for job in client.jobs(search="by-command")] == ["by-command.csv"]
