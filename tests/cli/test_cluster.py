import json

import polars as pl
import pytest

from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions


def test_json_and_labels(shark):
    ran = shark(
        "cluster in.csv --k 3 --label-column kind --ignore host --ignore noise --json --labels out.parquet"
    )
    result = json.loads(ran.stdout)
    assert (ran.exit_code, result["metrics"]["ari"]) == (0, 1)
    assert {feature["name"] for feature in result["features"]} == {"x", "y"}
    assert pl.read_parquet("out.parquet")["row"].to_list() == list(range(60))


def test_the_summary_is_readable(shark):
    assert "60 rows in 3 clusters" in (text := shark("cluster in.csv --k 3 --table").stdout)
    assert "Choice of k" not in text and "Comparison" not in text
    line = "cluster in.csv --features x --features y --compare kmeans"
    text, result = shark(f"{line} --table").stdout, json.loads(shark(f"{line} --json").stdout)
    assert all(word in text for word in ("silhouette", "Choice of k", "chosen", "kmeans"))
    assert all(cluster["summary"][:30] in text for cluster in result["clusters"])


def test_a_pipe_gets_json_and_no_progress_bar(shark):
    ran = shark("cluster in.csv --k 3")
    assert json.loads(ran.stdout)["k"] == 3
    assert "reading" not in ran.stderr


def test_every_option_has_a_flag(shark):
    words = shark("cluster --help").stdout.split()
    assert all(
        f"--{name.replace('_', '-')}" in words for name in Spec.model_fields | ReadOptions.model_fields
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster in.csv --k 0", "k = '0'"),
        ("cluster in.csv --k 3 --id-column hots", "Did you mean 'host'"),
        ("cluster in.csv --k 3 --labels in.csv", "overwrite"),
        ("cluster in.csv --label-columns x", "Add --labels"),
        ("cluster in.csv --labels out --label-unit row", "'event'"),
        ("cluster in.csv --k 3 --labels out --label-columns nois", "'noise'"),
        ("cluster in.csv --labels out --report ./out", "overwrite the labels"),
        ("cluster in.csv --model in.csv", "overwrite the input"),
        ("cluster in.csv --rules out.txt", ".sql"),
        ("cluster in.csv --report absent/out.html", "no folder"),
        ("cluster in.csv --previous-job-id job_1", "--server"),
        ("cluster in.csv --server ftp://127.0.0.1", "URL"),
        ("cluster absent.csv --k 3", "does not exist"),
        ("worker", "SHARK_BROKER_URL"),
        ("worker --workers 0", "SHARK_WORKERS"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(shark, line, cause):
    ran = shark(line)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr


def test_several_paths_a_folder_and_standard_input(shark, tmp_path):
    (tmp_path / "night").mkdir()
    assert shark("cluster night").exit_code == 2
    for hour, part in enumerate(pl.read_csv("in.csv").iter_slices(30)):
        part.write_csv(f"night/{hour}.csv")
    last, results = (tmp_path / "night/1.csv").read_bytes(), []
    for paths in ("in.csv", "night", "night/0.csv night/1.csv", "night/0.csv -"):
        ran = shark(f"cluster {paths} --k 3 --labels out.csv", last)
        results.append((ran.exit_code, pl.read_csv("out.csv")["cluster"].to_list()))
    assert results == [(0, results[0][1])] * 4
    assert "overwrite the input" in shark("cluster night --labels night/1.csv").stderr
