"""What each release's user docs offered to programs is still offered. `offer` makes the records."""

import asyncio
import base64
import json
import lzma
import pickle
import pkgutil
from math import inf
from pathlib import Path

import numpy as np
import pytest

from shark_engine import SHARK
from shark_service import webhooks
from shark_store import outbox
from tests.formats import offer
from tests.receiver import SECRET, receiver
from tests.servers import eventually

RECORDS = sorted(Path(__file__).parent.glob("offered-*.json"))


@pytest.fixture(params=RECORDS, ids=lambda path: path.stem)
def offered(request):
    return json.loads(request.param.read_text())


def broken(old, new):
    """Yield each broken promise. A later version may add, but not remove, narrow or newly require."""
    for place, was in old.items():
        if place not in new:
            yield f"{place} is gone"
            continue
        now = new[place]
        for kind in lost_types(was, now):
            yield f"{place} has lost {kind}"
        for name in stricter_facts(was, now):
            yield f"{place}: {name} was {was.get(name)}, and is {now.get(name)}"
    for place in new.keys() - old.keys():
        parent = place.rpartition(" ")[0]
        if new[place].get("required") and parent in old:
            yield f"{place} is new and required"


def lost_types(was, now):
    for kind in was.get("types", ()):
        wide_enough = {kind, kind.partition("=")[0], "any"}
        if wide_enough.isdisjoint(now.get("types", ())):
            yield kind


def stricter_facts(was, now):
    for name in ("default", "position", "always"):
        if name in was and (name not in now or now[name] != was[name]):
            yield name
    for name in offer.LOWER_BOUNDS:
        if now.get(name, -inf) > was.get(name, -inf):
            yield name
    for name in offer.UPPER_BOUNDS:
        if now.get(name, inf) < was.get(name, inf):
            yield name
    for name in ("required", "pattern"):
        if name in now and now[name] != was.get(name):
            yield name


def test_every_release_is_recorded():
    assert [path.stem for path in RECORDS] == [f"offered-{release}" for release in offer.PYTHON_NAMES]


def test_routes_fields_flags_settings_and_names_are_kept(offered):
    assert list(broken(offered["interface"], offer.interface(offered["release"]))) == []


@pytest.mark.parametrize(
    ("place", "facts", "allowed"),
    [
        ("shark cluster --json", None, False),
        ("JobRequest scaling", {"types": ["string=auto"]}, False),
        ("JobRequest scaling", {"types": ["string"]}, True),
        ("JobRequest seed", {"minimum": 1}, False),
        ("JobRequest max_iter", {"maximum": 10}, False),
        ("JobRequest k", {"required": True}, False),
        ("Job id", {"always": False}, False),
        ("setting port", {"default": 80}, False),
        ("shark_engine.SHARK.fit y", {"position": 3}, False),
        ("shark_engine.SHARK.fit weights", {"required": True}, False),
        ("shark_engine.SHARK.fit weights", {"default": None}, True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(offered, place, facts, allowed):
    old = offered["interface"]
    new = dict(old)
    if facts is None:
        del new[place]
    else:
        new[place] = old.get(place, {}) | facts
    faults = list(broken(old, new))
    if allowed:
        assert faults == []
    else:
        assert faults[0].startswith(place)


def test_a_fitted_estimator_keeps_its_attributes(offered):
    fitted = SHARK("auto", random_state=0).fit(offer.training_table())
    assert [name for name in offered["estimators"]["attributes"] if not hasattr(fitted, name)] == []


def test_the_classes_that_pickles_name_keep_their_paths(offered, subtests):
    for path in offered["estimators"]["classes"]:
        with subtests.test(path):
            assert pkgutil.resolve_name(path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_estimators_answer_as_they_did(offered, subtests):
    record = offered["estimators"]
    fitted = pickle.loads(lzma.decompress(base64.b64decode(record["pickled"])))
    for name, expected in record["answers"].items():
        with subtests.test(name):
            for method, answer in offer.answers(fitted[name], np.array(record["rows"])).items():
                np.testing.assert_allclose(answer, expected[method], rtol=1e-4, err_msg=method)


def test_webhooks_left_in_the_outbox_are_delivered(offered, store):
    async def deliver(hook):
        sending = asyncio.create_task(webhooks.deliver(store))
        await asyncio.to_thread(eventually, lambda: len(hook.calls) == len(offered["outbox"]), 10)
        sending.cancel()

    with receiver() as hook:
        store.settings = store.settings.model_copy(
            update={"webhook_allow": hook.host, "webhook_secret": SECRET}
        )
        with store.db.write() as connection:
            for event, subject in offered["outbox"].items():
                outbox.add(connection, hook.url, event, subject)
        asyncio.run(deliver(hook))
    sent = {call.type: (call.data["id"], call.data["metadata"]) for call in hook.calls}
    assert sent == {event: (left["id"], left["metadata"]) for event, left in offered["outbox"].items()}
