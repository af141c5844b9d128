"""What the tests of events share: OCSF's published schema, and a series with findings."""

import json
from functools import cache

import jsonschema_rs
import polars as pl
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from tests.engine.series.logs import logins


@cache
def validator(version):
    schemas = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=version))
    name = schemas.lookup_class_name_from_uid(class_uid=2004)
    return jsonschema_rs.validator_for(schemas.get_class_schema(class_name=name, profiles=[]))


def faults_of(event):
    return [error.message for error in validator(event["metadata"]["version"]).iter_errors(event)]


def records_in(answer):
    """Return the lines of an answer, split wherever any reader might split them."""
    assert answer.status_code == 200, answer.text
    assert answer.headers["content-type"] == "application/x-ndjson"
    assert answer.text == "" or answer.text.endswith("\n")
    return [json.loads(line) for line in answer.content.decode().splitlines()]


def events_of(api, job):
    """Return the job's events, each of which is valid."""
    events = records_in(api.get(job["links"]["findings"]))
    assert [fault for event in events for fault in faults_of(event)] == []
    return events


def with_intruder(day, user="mallory", rows=40, usual_rows=600):
    """Return a day's logins, of which the last are an intruder's, and none is on the host `cedar`."""
    usual = logins(day, usual_rows).filter(pl.col("host") != "cedar")
    intruder = usual.head(rows).with_columns(
        user=pl.lit(user), src_ip=pl.lit("203.0.113.9"), host=pl.lit("alder"), app=pl.lit("shell")
    )
    return pl.concat([usual, intruder])


def night_runner(api, finish):
    def run(frame, series="dmz", **fields):
        return finish(api.submit(frame.write_csv().encode(), series=series, k=2, restarts=1, **fields))

    return run
