"""The command that reproduces the paper, at its smallest."""

import pytest

from benchmarks.paper import __main__ as command
from benchmarks.paper.tables import Published, standard_errors


def run(capsys, cache, *arguments):
    command.main(["--quick", "--cache", str(cache), *arguments])
    return capsys.readouterr().out


def row(output, name):
    line = next(line for line in output.splitlines() if line.startswith(f"| {name} |"))
    return [text.strip() for text in line.split("|")[2:-1]]


def test_shark_ignores_the_noise_that_defeats_k_means(capsys, tmp_path):
    output = run(capsys, tmp_path, "--parts", "noisy", "weights", "--algorithms", "shark", "kmeans")
    shark, kmeans, weights = (block for block in output.split("\n\n") if block.startswith("|"))
    published, paper, _, default, truth = row(shark, "Mean")
    assert published == "0.787"
    assert min(float(paper), float(default)) > float(truth) - 0.05
    assert float(row(kmeans, "Mean")[0].split(" / ")[1]) < float(paper) - 0.3
    assert float(row(weights, "1000x10-10")[3]) < 0.15
    assert (tmp_path / "paper-weights.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_repeats_only_the_trial_that_it_lost(capsys, tmp_path):
    arguments = ("--parts", "clean", "--algorithms", "shark")
    first = run(capsys, tmp_path, *arguments)
    journal = tmp_path / "trials.jsonl"
    kept = journal.read_text()[:-20]
    journal.write_text(kept)
    assert run(capsys, tmp_path, *arguments) == first
    assert journal.read_text().count("\n") == kept.count("\n") + 1


def test_real_tables_and_the_case_study(capsys, tmp_path, data_folder):
    output = run(capsys, tmp_path, "--parts", "real", "case", "--algorithms", "shark")
    published, paper, *_ = row(output, "Mean")
    assert published == "0.458"
    assert float(paper) == pytest.approx(0.458, abs=0.03)
    assert len(list(tmp_path.glob("paper-case-*.png"))) == 2


def test_missing_data_is_named(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("SHARK_TEST_DATA", str(tmp_path))
    with pytest.raises(SystemExit):
        run(capsys, tmp_path, "--parts", "real")
    assert "general/blood.csv" in capsys.readouterr().err


def test_standard_errors_by_hand():
    # Our mean's error is 0.03 and the paper's 0.04, so that of the difference is 0.05.
    theirs = Published(ari=0.6005, deviation=0.04 * 50**0.5, seconds=0)
    assert standard_errors([0.47, 0.53], theirs) == pytest.approx(-2)
