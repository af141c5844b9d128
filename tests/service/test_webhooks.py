import pytest
from pydantic import ValidationError

from shark_service import webhooks
from shark_store import schema
from shark_store.settings import Settings
from tests.receiver import SECRET, receiver
from tests.servers import eventually

JOB = {"data": [[0, 1], [0, 2], [9, 8], [9, 9]], "k": 2}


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


def test_a_redirect_is_a_failure_and_attempts_run_out(hook, api, store):
    hook.status = 307
    cancel_one(api, hook.url)
    eventually(lambda: drained(store))
    assert [(call.path, call.id) for call in hook.calls] == [("/hook", hook.calls[0].id)] * 3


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
    "setting", [{"webhook_secret": "short"}, {"webhook_allow": "*"}, {"webhook_allow": "http://a"}]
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
