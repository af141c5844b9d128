"""A job's findings as events, and in its webhook."""

import json
from contextlib import closing
from datetime import datetime

import pytest
from pydantic import ValidationError

from shark_engine.result import Backtest, Context, Evidence, Example, Rule, Silence, Tally
from shark_service.events.observables import observables_of
from shark_service.routes import findings as route
from shark_store import jobs
from shark_store.migrations import upgrade
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker import steps
from shark_worker.work import run_next
from tests import findings
from tests.engine.series.logs import logins
from tests.events import events_of, faults_of, night_runner, records_in, with_intruder
from tests.formats.folders import FROZEN, unpack
from tests.formats.freeze import OWNER
from tests.receiver import SECRET, receiver
from tests.servers import eventually

pytestmark = pytest.mark.usefixtures("no_request_workers")

AWKWARD = 'a\0b\r\nc\u2028d\x85e"\\ {{x}} é😀'


@pytest.fixture
def run(api, finish):
    return night_runner(api, finish)


@pytest.fixture
def job(run):
    """One with a novelty and a silence."""
    run(logins(0))
    return run(with_intruder(1))


@pytest.fixture
def pretend(monkeypatch):
    """Gives the function that changes fields of the result which the route reads."""
    read = route.read_result

    def change(**fields):
        monkeypatch.setattr(route, "read_result", lambda *of: read(*of).model_copy(update=fields))

    return change


def observed(event):
    return {(one["name"], one["type"], one["value"]) for one in event["observables"]}


def uids(events):
    return [event["metadata"]["uid"] for event in events]


def keys(events):
    return [event["finding_info"]["uid"] for event in events]


def test_an_event_says_who_when_and_why_and_links_to_its_rows(api, job):
    (novelty,) = job["result"]["novelties"]
    event, silence = events_of(api, job)
    times = with_intruder(1).tail(40)["ts"]
    assert (event["start_time"], event["end_time"]) == (1000 * times.min(), 1000 * times.max())
    assert datetime.fromisoformat(event["unmapped"]["timestamp"]).timestamp() == event["time"] / 1000
    assert (event["time"], event["count"], event["message"]) == (event["end_time"], 40, novelty["summary"])
    assert (event["severity"], event["status"], event["type_uid"]) == ("Low", "New", 200401)
    assert observed(event) >= {
        ("src_ip", "IP Address", "203.0.113.9"),
        ("user", "User Name", "mallory"),
        ("host", "Hostname", "alder"),
    }
    evidence = [one["data"] | {"where": json.loads(one["data"]["where"])} for one in event["evidences"]]
    assert evidence == novelty["evidence"]
    assert json.loads(event["unmapped"]["rule"]["where"]) == novelty["rule"]["where"]
    assert {json.loads(row)["app"] for row in event["raw_data"].splitlines()} == {"shell"}
    assert event["finding_info"]["src_url"].startswith(f"{api.base_url}/v1/")
    rows = api.get(event["finding_info"]["src_url"]).json()
    assert [row["values"]["user"] for row in rows] == ["mallory"] * 40

    assert (silence["finding_info"]["types"], silence["count"]) == (["silence"], 0)
    assert observed(silence) == {("host", "Hostname", "cedar")}
    assert silence["time"] == 1000 * with_intruder(1)["ts"].max()
    page, _, anchor = silence["finding_info"]["src_url"].partition("#")
    assert f'id="{anchor}"' in api.get(page).text
    assert faults_of(event | {"severity_id": 17}) and faults_of(event | {"host": "alder"})


def test_the_other_formats_wrap_the_same_events(api, job):
    def body(**query):
        return records_in(api.get(job["links"]["findings"], params=query))

    events = events_of(api, job)
    assert body(format="bulk")[1::2] == events
    assert body(format="bulk")[::2] == [{"index": {"_id": uid}} for uid in uids(events)]
    assert body(format="bulk", index="soc")[0]["index"]["_index"] == "soc"
    assert body(format="hec") == [
        {"time": event["time"] / 1000, "source": "shark", "sourcetype": "shark:finding", "event": event}
        for event in events
    ]
    assert body(format="hec", index="soc")[0]["index"] == "soc"


@pytest.mark.slow
def test_a_repeated_table_keeps_its_ids_and_the_next_night_only_its_keys(api, run, job):
    events = events_of(api, job)
    assert len(set(uids(events))) == 2
    api.delete(job["links"]["self"])
    for _ in range(2):
        again = events_of(api, run(with_intruder(1).reverse()))
        assert uids(again) == uids(events)
        assert [event["activity_name"] for event in again] == ["Create", "Create"]
    (recurring,) = events_of(api, run(with_intruder(2)))
    assert keys([recurring]) == keys(events)[:1] and recurring["metadata"]["uid"] not in uids(events)
    assert (recurring["finding_info"]["types"], recurring["activity_name"]) == (["recurring"], "Update")
    run(logins(0), series="other")
    assert not set(uids(events_of(api, run(with_intruder(1), series="other")))) & set(uids(events))


def test_the_verdict_is_the_present_one_until_the_series_is_gone(api, job):
    before = events_of(api, job)
    for verdict, severity, status in [
        ("malicious", "High", "In Progress"),
        ("suspicious", "Medium", "In Progress"),
        ("benign", "Informational", "Suppressed"),
    ]:
        marks = {"verdict": verdict, "name": "Mallory", "note": "Ticket 7"}
        api.patch(f"/v1/series/dmz/clusters/{keys(before)[0]}", json=marks)
        event, _ = events = events_of(api, job)
        assert uids(events) == uids(before)
        assert (event["unmapped"]["verdict"], event["severity"], event["status"]) == (
            verdict,
            severity,
            status,
        )
        assert (event["finding_info"]["title"], event["comment"]) == ("Mallory", "Ticket 7")
        assert event["activity_name"] == "Update"
    assert api.delete("/v1/series/dmz").is_success
    assert events_of(api, job) == before


def test_a_job_without_findings_has_an_empty_body(api, run, finish):
    alone = finish(api.submit(logins(0).write_csv().encode(), k=2))
    for job in (alone, run(logins(0))):
        for format in ("ocsf", "bulk", "hec"):
            assert records_in(api.get(job["links"]["findings"], params={"format": format})) == []
    following = run(with_intruder(1), series=None, previous_job_id=alone["id"])
    assert events_of(api, following)[0]["count"] == 40


def test_bad_requests_are_refused(api, job, new_job, work):
    refused = api.get(job["links"]["findings"], params={"format": "cef"})
    assert refused.status_code == 422
    assert all(name in refused.json()["detail"] for name in ("ocsf", "bulk", "hec"))
    assert api.get(job["links"]["findings"], params={"index": "a\nb"}).status_code == 422
    assert api.get("/v1/jobs/job_0/findings").status_code == 404
    assert api.get(f"/v1/jobs/{new_job().id}/findings").status_code == 409


def test_links_begin_with_the_public_url(api, job, store):
    public = Settings(public_url="https://soc.example.com:8443/shark/").public_url
    store.settings = store.settings.model_copy(update={"public_url": public})
    link = events_of(api, job)[0]["finding_info"]["src_url"]
    assert link.startswith(f"https://soc.example.com:8443/shark{job['links']['labels']}?")
    with pytest.raises(ValidationError, match="https://HOST"):
        Settings(public_url="soc.example.com")


def test_every_kind_of_finding_is_valid_without_times_and_has_its_rules_figures(api, job, pretend):
    backtest = Backtest(jobs=3, rows=900, hits=12)
    rule = Rule(where={"port": 23}, precision=0.5, recall=1, backtest=backtest, caution="It is noisy.")
    novelties = [findings.CONDITION.model_copy(update={"rule": rule}), findings.RETURNED]
    pretend(**findings.EVERY_KIND | {"novelties": novelties, "clusters": []})
    events = events_of(api, job)
    kinds = [kind for event in events for kind in event["finding_info"]["types"]]
    assert kinds == ["known_bad", "returned", "recurring", "silence"]
    assert events[0]["unmapped"]["rule"] == rule.model_dump(exclude_none=True) | {"where": '{"port": 23}'}
    for event in events:
        assert "start_time" not in event
        assert event["time"] == pytest.approx(
            1000 * datetime.fromisoformat(job["finished_at"]).timestamp(), abs=1
        )


def test_no_text_breaks_a_line_or_makes_it_huge(api, job, pretend):
    def with_text(text):
        evidence = Evidence.model_construct(kind="new", where={text: text}, count=1, usual=0)
        novelty = findings.NEW.model_copy(update={"summary": text, "evidence": [evidence] * 30})
        pretend(novelties=[novelty], silences=[findings.SILENCE.model_copy(update={"where": {text: text}})])
        return events_of(api, job)

    event, silence = with_text(AWKWARD)
    assert event["message"] == AWKWARD
    assert json.loads(silence["evidences"][0]["data"]["where"]) == {AWKWARD: AWKWARD}
    assert with_text("a\ud800b")[0]["message"] == "a?b"
    assert len(json.dumps(with_text("x" * 10**6))) < 30_000


@pytest.mark.parametrize(
    ("column", "value", "type_name"),
    [
        ("message.ip", "2001:db8::1", "IP Address"),
        ("host", "192.0.2.1", "IP Address"),
        ("DeviceName", "pc-7", "Hostname"),
        ("host.top", "pc-7", "Hostname"),
        ("TargetUserName", "ann", "User Name"),
        ("from", "ann@example.org", "Email Address"),
        ("eth", "00:00:5e:00:53:01", "MAC Address"),
        ("id.resp_p", 443, "Port"),
        ("Image", "C:\\a.exe", "Process Name"),
        ("FileVersion", "1.0.0.1", "Other"),
        ("user_agent", "curl", "Other"),
    ],
)
def test_an_observable_is_typed_by_its_value_or_its_column(column, value, type_name):
    context = Context(name=column, distinct=1, top=[Tally(value=value, count=1)])
    (observable,) = observables_of(findings.RETURNED.model_copy(update={"context": [context]}))
    assert (observable["name"], observable["type"], observable["value"]) == (column, type_name, str(value))


def test_blanks_process_ids_and_random_ports_are_no_observables():
    ports = Context(name="src_port", distinct=40, top=[Tally(value=50123, count=1)])
    processes = Context(name="ParentProcessId", distinct=1, top=[Tally(value=4, count=1)])
    assert observables_of(findings.RETURNED.model_copy(update={"context": [ports, processes]})) == []
    assert observables_of(Silence(where={"user": "-", "proto": "tcp"}, usual=1, count=0, summary="")) == []


def test_a_host_that_the_context_lacks_comes_from_the_typical_rows():
    example = Example(row=0, id=None, values={"ComputerDnsName": "pc-7", "action": "start", "user": None})
    (observable,) = observables_of(findings.RETURNED.model_copy(update={"examples": [example]}))
    assert (observable["type"], observable["value"]) == ("Hostname", "pc-7")


def test_a_grouped_job_counts_groups(api, run):
    grouping = {"group_by": "src_ip", "window": "6h"}
    run(logins(0), **grouping)
    event = events_of(api, run(with_intruder(1), **grouping))[0]
    groups = api.get(event["finding_info"]["src_url"]).json()
    addresses = {value for _, type_name, value in observed(event) if type_name == "IP Address"}
    assert addresses and addresses <= {group["values"]["src_ip"] for group in groups}
    assert event["unmapped"]["unit"] == "groups"
    assert len(groups) == event["count"]


@pytest.mark.slow
def test_a_sharded_job_has_the_same_events(api, run, store):
    run(logins(0, 6000))
    job = run(with_intruder(1, usual_rows=6000))
    store.settings = store.settings.model_copy(update={"shard_bytes": 2**16})
    run(logins(0, 6000), series="sharded")
    sharded = run(with_intruder(1, usual_rows=6000), series="sharded")
    assert sharded["result"]["sharding"]["shards"] > 1
    for ours, theirs in zip(events_of(api, sharded), events_of(api, job), strict=True):
        assert (ours["time"], ours["count"], observed(ours)) == (
            theirs["time"],
            theirs["count"],
            observed(theirs),
        )
    assert uids(events_of(api, run(with_intruder(1, usual_rows=6000), series="sharded"))) == uids(
        events_of(api, sharded)
    )


def test_the_jobs_of_released_formats_give_events(tmp_path):
    counts = []
    for frozen in FROZEN[:2]:
        unpack(frozen, tmp_path / frozen.name)
        with closing(Store(Settings(data_dir=tmp_path / frozen.name))) as store:
            upgrade(store.db)
            for job in jobs.page(store, cursor=None, limit=100, owner=OWNER, status="succeeded")[0]:
                reply = route._findings(store, job.id, route.FindingOptions(), "http://shark")
                events = [json.loads(line) for line in reply.body.splitlines()]
                assert [fault for event in events for fault in faults_of(event)] == []
                assert len(events) == (job.novelties or 0)
                counts.append(len(events))
    assert min(counts) == 0 < max(counts)


def test_the_webhook_has_the_first_findings_even_if_the_job_is_deleted(api, run, store, monkeypatch):
    succeed = steps.succeed

    def with_many_then_deleted(store, claim, outcome, afterwards):
        long = findings.CONDITION.model_copy(update={"summary": AWKWARD * 1000})
        outcome.result.novelties += [long] * 30
        succeed(store, claim, outcome, afterwards)
        jobs.delete(store, claim.job.id)

    with receiver() as hook:
        store.settings = store.settings.model_copy(
            update={"webhook_allow": hook.host, "webhook_secret": SECRET}
        )
        run(logins(0), webhook=hook.url)
        assert eventually(lambda: hook.calls)[0].data["findings"] == []
        job = run(with_intruder(1), webhook=hook.url)
        data = eventually(lambda: hook.calls[1:])[0].data
        (novelty,) = job["result"]["novelties"]
        assert data["findings"] == [{name: novelty[name] for name in ("key", "summary", "size", "verdict")}]
        assert (data["novelties"], data["recurring"], data["silences"]) == (1, 0, 1)

        monkeypatch.setattr(steps, "succeed", with_many_then_deleted)
        api.submit(logins(2).write_csv().encode(), series="dmz", k=2, webhook=hook.url)
        run_next(store, "test", lambda count: None)
        data = eventually(lambda: hook.calls[2:])[0].data
    assert len(data["findings"]) == 20 < data["novelties"]
    last = data["findings"][-1]
    assert (last["verdict"], len(last["summary"])) == ("malicious", 500) and last["summary"].startswith(
        AWKWARD
    )
