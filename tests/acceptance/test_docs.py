"""The commands in the pages' console blocks, run against a real server, print what the pages show."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import program

ROOT = Path(__file__).parents[2]
NUMBER = r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?"


@pytest.fixture
def bash(server, tmp_path):
    address = f"127.0.0.1:{server.base_url.port}"
    for name in ("curl", "jq"):
        program(name, name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SHARK_URL": address, "no_proxy": "*"}

    def run(script):
        command = ["bash", "-eo", "pipefail", "-c", re.sub(r"(localhost|127\.0\.0\.1):8000", address, script)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def transcript(page):
    """Each `$ ` command, with its continuation lines, and the output that is shown under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    return re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)


def agrees(shown, printed):
    """`...` stands for anything and an id for any id. Decimals may differ in their last places."""
    pattern, numbers = "", []
    pieces = re.split(rf"(\.\.\.|{NUMBER}|(?<=_)[0-9a-f]{{30}})", shown.strip())
    for text, special in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        pattern += re.escape(text)
        if re.fullmatch(NUMBER, special):
            pattern += r"(-?\d[\d.e+-]*)"
            numbers.append(float(special))
        elif special:
            pattern += "(?s:.*?)" if special == "..." else "[0-9a-f]{30}"
    found = re.fullmatch(pattern, printed.strip())
    return bool(found) and [float(text.rstrip(".")) for text in found.groups()] == pytest.approx(
        numbers, 1e-3
    )


def test_a_different_output_is_noticed():
    assert agrees("a 0.50001 ...\nb", "a 0.5 and\nmore\nb\n")
    assert not any(agrees("a 0.5 3", printed) for printed in ("a 0.6 3", "a 0.5 4", "a 0.5 3 b", ""))


@pytest.mark.parametrize("page", ["README.md", "docs/recipe.md", "docs/grouping.md"])
def test_the_commands_print_what_is_shown(bash, page):
    steps = transcript(page)
    assert steps
    ran = bash("".join(f"{command}\nprintf '\\0'\n" for command, _ in steps))
    assert ran.returncode == 0, ran.stderr
    for (command, shown), printed in zip(steps, ran.stdout.split("\0")[:-1], strict=True):
        assert agrees(shown, printed), f"$ {command}\n{printed}"


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    names = {}
    exec(code, names)
    assert len(capsys.readouterr().out.splitlines()) == names["frame"]["cluster"].nunique() > 1
    assert (tmp_path / "model.json").exists()


def test_the_recipe_shows_the_script_that_runs():
    assert (ROOT / "examples/tonight.sh").read_text() in (ROOT / "docs/recipe.md").read_text()


def test_the_script_with_a_state_file_tracks_two_nights(bash):
    ran = bash(
        "python3 examples/make_conn_logs.py; cd examples; ./nightly.sh ../mon* >&2; ./nightly.sh ../tue*"
    )
    assert agrees(
        "2183 connections in 4 clusters\nnew c-..., 400 rows: ...\ngone c-..., 200 rows"
        + "\nanomaly Codd..." * 3,
        ran.stdout,
    )


def test_a_bad_night_gives_its_reason_and_keeps_the_state(bash, tmp_path):
    (tmp_path / "last-job").write_text("")
    ran = bash("examples/nightly.sh <(printf 'a,b\\n1,2\\n3,4\\n')")
    assert (ran.returncode, ran.stdout, (tmp_path / "last-job").read_text()) == (1, "", "")
    assert "'uid'" in ran.stderr
