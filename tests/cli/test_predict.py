"""`shark predict`."""

import json
from pathlib import Path

import polars as pl
import pytest


def test_a_saved_model_gives_the_rows_their_clusters_again(shark):
    shark("cluster in.csv --k 3 --model model.json --labels fitted.csv")
    fitted = pl.read_csv("fitted.csv")["cluster"].to_list()
    assert [label["cluster"] for label in json.loads(shark("predict model.json in.csv").stdout)] == fitted
    rows = pl.read_csv("in.csv")
    rows.head(30).write_csv("first.csv", separator="|")
    shark(
        "predict model.json first.csv - --delimiter | -o out.parquet", rows.tail(30).write_csv(separator="|")
    )
    assert pl.read_parquet("out.parquet")["cluster"].to_list() == fitted


def test_a_table_counts_the_rows_and_sets_odd_ones_apart(shark):
    shark("cluster in.csv --k 3 --features x --features y --model model.json")
    lines = shark("predict model.json - --table", "x,y\n1000,1000\n1001,1000\n").stdout.splitlines()
    assert lines[1].split() == ["cluster", "novel", "unusual", "rows", "first", "rows"]
    assert [line.split()[1:] for line in lines[3:]] == [["true", "true", "2", "0", "1"]]


@pytest.mark.parametrize("options", ["--id-column host", "--group-by host"])
def test_a_job_and_its_saved_model_agree(shark, client, server, options):
    pl.read_csv("in.csv").with_columns(host="=" + pl.col("host")).write_csv("in.csv")
    ran = shark(f"cluster in.csv --k 3 {options} --server {server.base_url} --model model.json")
    job_id = json.loads(ran.stdout)["job_id"]
    there, here = (json.loads(shark(f"predict {model} in.csv").stdout) for model in (job_id, "model.json"))
    assert here == there == client.job(job_id).predict_rows("in.csv").labels
    shark(f"predict {job_id} in.csv -o there.csv")
    shark("predict model.json in.csv -o here.csv")
    assert Path("here.csv").read_text() == Path("there.csv").read_text()
    assert pl.read_csv("here.csv")["id"].str.starts_with("'=").all()


def test_a_job_and_its_saved_model_write_the_same_types(shark, client):
    job = client.cluster("in.csv", k=3)
    Path("model.json").write_text(json.dumps(job.model()))
    shark(f"predict {job.id} in.csv -o there.parquet")
    shark("predict model.json in.csv -o here.parquet")
    assert pl.read_parquet_schema("there.parquet") == pl.read_parquet_schema("here.parquet")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.json in.csv", "no file absent.json"),
        ("in.csv in.csv", "model"),
        ("model.json other.csv", "'x'"),
        ("model.json in.csv --delimiter ab", "delimiter"),
        ("model.json in.csv -o in.csv", "overwrite"),
        ("model.json in.csv -o model.json", "overwrite"),
        ("job_none in.csv", "job_none"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(shark, job, line, cause):
    Path("model.json").write_text(json.dumps(job.model()))
    Path("other.csv").write_text("a,b\n1,2\n")
    ran = shark(f"predict {line}")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr
