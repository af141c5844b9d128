"""The source of a job, in memory and stored, and the options that ask for an export."""

import pytest

from shark_engine.errors import InputError
from shark_engine.exports import query_of
from shark_engine.job import run
from shark_engine.results import rule_source
from shark_engine.results.rule_files import RuleOptions
from shark_engine.results.rule_source import source_of_job, source_of_rows, source_of_rules
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import read_table
from tests.exports import reference, values


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{}, {"group_by": ["host name", "user"]}])
def test_a_stored_job_has_the_source_that_it_had_in_memory(tmp_path, fields):
    frame = values.events()
    frame.write_csv(tmp_path / "events.csv")
    outcome = run.cluster(read_table(tmp_path / "events.csv"), Spec(k=2, text=["message"], **fields))
    outcome.save(tmp_path)
    source = source_of_job(StoredJob(tmp_path.joinpath))
    where = {"message.template": "cache flushed", "size": {"gt": 2000}}
    query = query_of(where, source)
    assert query == query_of(where, source_of_rows(outcome.kept, outcome.model.recipe))
    expected = (frame["message"] == "cache flushed") & frame["size"].is_in(["2 MB", "3KB"])
    assert reference.picked(query, frame) == expected.fill_null(False).to_list()


@pytest.mark.slow
def test_a_large_table_is_described_a_column_at_a_time(tmp_path, monkeypatch):
    values.events().write_csv(tmp_path / "events.csv")
    outcome = run.cluster(read_table(tmp_path / "events.csv"), Spec(k=4, text=["message"]))
    outcome.save(tmp_path)
    job = StoredJob(tmp_path.joinpath)
    whole = source_of_job(job)
    monkeypatch.setattr(rule_source, "_CELLS_AT_ONCE", 1)
    assert source_of_job(job).model_dump_json() == whole.model_dump_json()
    assert source_of_job(job, []).columns != whole.columns
    for cluster in job.result.clusters:
        assert query_of(cluster.rule.where, source_of_rules(job)) == query_of(cluster.rule.where, whole)

    monkeypatch.setattr(rule_source, "_ROWS_READ", 1)
    few, every = (source.derived["message.template"].examples for source in (source_of_job(job), whole))
    assert few.height < every.height and set(few["value"]) == set(every["value"])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"format": "eql"}, "'sigma' or 'dsl'"),
        ({"format": "sql", "dialect": "oracle"}, "'standard', 'mysql', 'clickhouse' or 'spark'"),
        ({"format": "kql", "dialect": "standard"}, "only the format `sql`"),
        ({"dialect": "mysql"}, "only the format `sql`"),
    ],
)
def test_an_unknown_format_or_dialect_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        parse_options(RuleOptions, fields)
