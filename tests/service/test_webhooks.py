import time
from email.utils import formatdate

import pytest
from pydantic import ValidationError

from shark_service import webhooks
from shark_store import schema
from shark_store.settings import Settings
from tests.receiver import SECRET, receiver
from tests.servers import eventually

JOB = {"data": [[0, 1], [0, 2], [9, 8], [9, 9]], "k": 2}
OWN_SECRET = "whsec_" + "A" * 32


def configure(store, **settings):
    store.settings = store.settings.model_copy(update=settings)


def drained(store):
    with store.db.read() as connection:
        return not connection.execute(schema.outbox.select()).all()


@pytest.fixture
def hook(store, monkeypatch):
    monkeypatch.setattr(webhooks, "PAUSES", (0, 0))
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.02)
    with receiver() as hook:
        configure(store, webhook_allow=hook.host, webhook_secret=SECRET)
        yield hook


def cancel_one(api, url):
    api.post(api.post("/v1/jobs", json=JOB | {"webhook": url}).json()["links"]["cancel"])


def test_every_ending_is_announced_once_and_signed(hook, api, store, work):
    job = JOB | {"webhook": hook.url}
    batch = api.post("/v1/batches", json={"jobs": [job, job | {"k": 9}, job], "webhook": hook.url}).json()
    api.delete(f"/v1/jobs/{batch['job_ids'][2]}")
    work()
    eventually(lambda: drained(store))
    assert sorted(call.type for call in hook.calls) == [
        "batch.done",
        "job.canceled",
        "job.failed",
        "job.succeeded",
    ]
    data = {call.type: call.data for call in hook.calls}
    assert data["batch.done"] == api.get(batch["links"]["self"]).json()
    assert data["job.succeeded"] == api.get("/v1/jobs", params={"status": "succeeded"}).json()["items"][0]


def test_a_repeated_attempt_for_a_deleted_job_has_nothing_of_its_request(hook, api, store, work):
    hook.status = 503
    hook.release.clear()
    job = api.post("/v1/jobs", json=JOB | {"k": 9, "webhook": hook.url, "metadata": {"host": "a"}}).json()
    work()
    eventually(lambda: hook.calls)
    api.delete(job["links"]["self"])
    hook.release.set()
    eventually(lambda: drained(store))
    first, *_, last = [call.data for call in hook.calls]
    assert (first["metadata"], last["metadata"], last["id"]) == ({"host": "a"}, {}, job["id"])
    assert (last["error"]["code"], last["error"]["detail"]) == (
        first["error"]["code"],
        "The job has been deleted.",
    )


def test_a_redirect_is_a_failure_and_attempts_run_out(hook, api, store):
    hook.status = 307
    cancel_one(api, hook.url)
    eventually(lambda: drained(store))
    assert [(call.path, call.id) for call in hook.calls] == [("/hook", hook.calls[0].id)] * 3


def test_a_receiver_that_is_gone_is_not_tried_again(hook, api, store):
    hook.status = 410
    cancel_one(api, hook.url)
    eventually(lambda: drained(store))
    assert len(hook.calls) == 1


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [("3600", 3600), ("date", 3600), ("9" * 400, 86400), ("Fri Jan  1 00:00:00 9999", 86400)],
    ids=["seconds", "date", "too many", "too late"],
)
def test_retry_after_puts_the_next_attempt_off(hook, api, store, asked, seconds):
    start = time.time()
    hook.status = 429
    hook.headers["Retry-After"] = asked.replace("date", formatdate(start + 3601, usegmt=True))

    def put_off():
        with store.db.read() as connection:
            message = connection.execute(schema.outbox.select()).one()
        return message.due_at > start + seconds - 1 and message

    cancel_one(api, hook.url)
    assert eventually(put_off).due_at < time.time() + 1.21 * seconds
    assert len(hook.calls) == 1


@pytest.mark.parametrize("asked", ["soon", "-5", "inf", "Sun, 06 Nov 1994 08:49:37 GMT"])
def test_a_retry_after_that_is_past_or_no_time_changes_nothing(hook, api, store, asked):
    hook.status, hook.headers["Retry-After"] = 503, asked
    cancel_one(api, hook.url)
    eventually(lambda: drained(store))
    assert len(hook.calls) == 3


def test_a_caller_may_have_a_secret_of_its_own(hook, store, request):
    configure(store, api_keys="soc:one,ops:two", webhook_secrets=f"soc:{OWN_SECRET}")
    api = request.getfixturevalue("api")
    for key, hook.secret in (("two", SECRET), ("one", OWN_SECRET)):
        api.headers["Authorization"] = f"Bearer {key}"
        batch = api.post("/v1/batches", json={"jobs": [JOB | {"webhook": hook.url}], "webhook": hook.url})
        api.post(batch.json()["links"]["cancel"])
        eventually(lambda: drained(store))
    assert len(hook.calls) == 4

    configure(store, webhook_secret=None)
    assert api.post("/v1/jobs", json=JOB | {"webhook": hook.url}).status_code == 202
    api.headers["Authorization"] = "Bearer two"
    assert api.post("/v1/jobs", json=JOB | {"webhook": hook.url}).json()["code"] == "webhooks_disabled"


def test_a_slow_receiver_holds_up_no_other_and_no_proxy_is_used(hook, store, monkeypatch, request):
    with receiver() as other:
        monkeypatch.setenv("http_proxy", f"http://{hook.host}")
        monkeypatch.setenv("no_proxy", "")
        configure(store, webhook_allow=f"{hook.host}, {other.host}")
        api = request.getfixturevalue("api")
        hook.release.clear()
        cancel_one(api, hook.url)
        eventually(lambda: hook.calls)
        cancel_one(api, other.url)
        eventually(lambda: other.calls, 8)
        hook.release.set()
        eventually(lambda: drained(store))
    assert len(hook.calls) == 1


def test_the_list_is_checked_again_at_delivery(hook, api, store, work):
    assert api.post("/v1/jobs", json=JOB | {"webhook": hook.url}).status_code == 202
    configure(store, webhook_allow=None)
    work()
    eventually(lambda: drained(store))
    assert hook.calls == []


def test_other_urls_are_refused(hook, api, store):
    def codes(url):
        job, batch = JOB | {"webhook": url}, {"jobs": [JOB], "webhook": url}
        return {
            api.post("/v1/jobs", json=job).json()["code"],
            api.post("/v1/batches", json=batch).json()["code"],
        }

    with receiver() as unlisted:
        for url in (unlisted.url, hook.url.replace("127.0.0.1", "localhost")):
            assert codes(url) == {"webhook_not_allowed"}
        for url in ("", "hook", f"ftp://{hook.host}", f"http://{hook.host}@{unlisted.host}", f"{hook.url}\n"):
            assert codes(url) == {"invalid_spec"}
    configure(store, webhook_secret=None)
    assert codes(hook.url) == {"webhooks_disabled"}


@pytest.mark.parametrize(
    "setting",
    [
        {"webhook_secret": "short"},
        {"webhook_allow": "*"},
        {"webhook_allow": "http://a"},
        {"webhook_secrets": "soc:short"},
        {"webhook_secrets": SECRET},
        {"webhook_secrets": f"soc:{SECRET},soc:{OWN_SECRET}"},
        {"webhook_secrets": f"sco:{SECRET}", "api_keys": "soc:one"},
    ],
)
def test_a_setting_that_cannot_work_is_refused(setting):
    with pytest.raises(ValidationError, match="it must be"):
        Settings(**setting)


def test_a_receiver_that_hangs_holds_up_no_other(hook, api, store):
    with receiver() as slow:
        configure(store, webhook_allow=f"{hook.host},{slow.host}")
        slow.release.clear()
        batch = api.post("/v1/batches", json={"jobs": [JOB | {"webhook": slow.url}] * 100}).json()
        api.post(batch["links"]["cancel"])
        cancel_one(api, hook.url)
        eventually(lambda: hook.calls)
        assert len(slow.calls) < 2 * webhooks.BUSY
