"""The derived column `NAME.ip`."""

import polars as pl
import pytest

from shark_engine.job.context import Job
from shark_engine.job.prepare import prepare
from shark_engine.job.run import run_here
from shark_engine.model import Model
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_engine.transform.addresses import first_addresses

CELLS = {
    "GET http://203.0.113.7/a": "203.0.113.7",
    "src: /10.0.0.1:5050 dest: /10.0.0.2:5050": "10.0.0.1",
    "Built for outside:10.0.0.1/443": "10.0.0.1",
    "user= rhost=1.2.3.4": "1.2.3.4",
    "Refused 192.0.2.1.": "192.0.2.1",
    "Refused 192.0.2.1. Next": "192.0.2.1",
    "at node1/10.0.0.1:5050": "10.0.0.1",
    "200 HIER_DIRECT/192.0.2.9 text/html": "192.0.2.9",
    "GET /hosts/192.0.2.9": "192.0.2.9",
    r"net use \\192.0.2.9\c$": "192.0.2.9",
    "来自192.0.2.9的连接": "192.0.2.9",
    "Chrome/120.0.0.0 from 192.0.2.9": "192.0.2.9",
    "999.1.1.1 then 192.0.2.9": "192.0.2.9",
    "from ::ffff:192.0.2.9 port 22": "192.0.2.9",
    "to [2001:db8::1]:443": "2001:db8::1",
    "to 2001:0DB8:0:0:0:0:0:1.": "2001:db8::1",
    "outside:2001:db8::1/443 to 10.0.0.1": "2001:db8::1",
    "10.0.0.1 to 2001:db8::1": "10.0.0.1",
    "from fe80::1%eth0": "fe80::1",
    "from ::1: refused": "::1",
    "Mozilla/5.0 (X11) Chrome/120.0.0.0 Safari/537.36 OPR/105.0.0.0": None,
    "Chrome/120.0.0.0": None,
    "oid 1.2.3.4.5": None,
    "agent v1.2.3.4": None,
    "System.Core, Version=4.0.0.0": None,
    "libfoo-1.2.3.4 installed": None,
    r"C:\App\1.2.3.4\a.exe": None,
    "at 10:11:12 on 2024:01:02:10:11:12": None,
    "00:1a:2b:3c:4d:5e and 20:00:00:25:b5:00:00:0f": None,
    "std::map, feed::add and a :: b": None,
    "1.2.3.256": None,
    "": None,
    None: None,
}


def logins() -> pl.DataFrame:
    failed = [f"Failed password for user{n} from 192.0.2.{n % 5} port {4000 + n}" for n in range(60)]
    closed = [f"session {n} closed for user{n} after a while" for n in range(40)]
    return pl.DataFrame({"message": failed + closed, "host": [f"h{n % 7}" for n in range(100)]})


def test_the_first_address_of_each_cell():
    found = first_addresses(pl.Series(list(CELLS)))
    assert dict(zip(CELLS, found, strict=True)) == CELLS


def test_text_with_addresses_has_them_as_context_and_not_as_a_feature():
    outcome = run_here(Job(Spec(k=2)), from_frame(logins()))
    assert outcome.model.recipe.derived == ["message.template", "message.ip"]
    assert "message.ip" not in outcome.model.uses
    assert "message.ip" in [context.name for context in outcome.result.clusters[0].context]


def test_text_without_addresses_has_no_such_column():
    assert prepare(from_frame(logins().tail(40)), Spec()).description.recipe.addresses == []


def test_a_sent_column_of_that_name_wins():
    frame = logins().with_columns(pl.lit("198.51.100.1").alias("message.ip"))
    prepared = prepare(from_frame(frame), Spec(where={"message.ip": "198.51.100.1"}))
    assert prepared.description.recipe.addresses == []


@pytest.mark.parametrize(
    ("fields", "labelled"),
    [
        ({"where": {"message.ip": ["192.0.2.1", "192.0.2.2"]}}, 24),
        ({"exclude": {"message.ip": "192.0.2.1"}}, 88),
        ({"features": ["message.ip"]}, 100),
        ({"group_by": ["message.ip"]}, 6),
        ({"group_by": ["host"], "features": ["message.ip.distinct", "events"]}, 7),
    ],
)
def test_it_can_be_named_and_a_model_replays_it(fields, labelled):
    outcome = run_here(Job(Spec(k=2, **fields)), from_frame(logins()))
    assert outcome.labels["cluster"].count() == labelled
    model = Model.model_validate_json(outcome.model.model_dump_json())
    assert model.predict(logins()).labels["cluster"].to_list() == outcome.labels["cluster"].to_list()


def test_groups_get_no_feature_from_addresses_that_nobody_named():
    frame = logins().with_columns(host=pl.Series([f"h{n % (3 + n // 20)}" for n in range(100)]))
    description = prepare(from_frame(frame), Spec(k=2, group_by=["host"])).description
    assert "message.ip.top" in description.actors
    assert not [column for column in description.columns if ".ip" in column.name and column.role == "feature"]
