"""The same jobs twice: undisturbed, then in waves that each meet one fault."""

import hashlib
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import httpx

from tests.chaos.analyst import Analyst
from tests.chaos.stack import Stack
from tests.samples import night, shapeless
from tests.servers import Api, eventually

SMALL = shapeless(200, 4), {"k": 5}
SEVERAL_UNITS = shapeless(), {"k": 30, "protocol": "paper", "restarts": 16}
#: What a run must not show.
HARMS = (
    "lost",
    "duplicated",
    "committed_twice",
    "labels_differ",
    "nights_lost_or_doubled",
    "verdicts_lost_or_doubled",
)
#: The default of SHARK_SERIES_JOBS.
REMEMBERED_JOBS = 30


def trial(runner, folder, jobs, faults=None, outage_seconds=10, seeds=None):
    """Counts of what happened. `faults` defaults to one of each kind, and `seeds` to one a job."""
    with (
        Stack(runner, folder, outage_seconds) as stack,
        Api(stack.port) as api,
        ThreadPoolExecutor(4) as callers,
    ):
        stack.start()
        eventually(lambda: _answer(api, "GET", "/readyz"), 300)
        kinds = stack.faults()
        plan = list(itertools.islice(itertools.cycle(kinds), faults or len(kinds)))
        # Each wave begins with a long job, so that its fault finds work in flight.
        work = [(number < len(plan), number % (seeds or jobs)) for number in range(jobs)]
        calm = list({one: number for number, one in enumerate(work)}.values())

        def submit(run, number):
            long, seed = work[number]
            table, spec = SEVERAL_UNITS if long else SMALL
            request = {"files": {"file": table}, "data": spec | {"seed": seed}}
            key = {"Idempotency-Key": f"{run}-{number}"}
            return _answer(api, "POST", "/v1/jobs", headers=key, **request).json()

        def labels(job):
            path = f"/v1/jobs/{job['id']}"
            if _answer(api, "GET", path, headers={"Prefer": "wait=60"}).json().get("status") != "succeeded":
                return None
            return hashlib.sha256(_answer(api, "GET", f"{path}/labels").raise_for_status().content).digest()

        def met_full_disk(job):
            ended = _answer(api, "GET", f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}).json()
            return (ended.get("error") or {}).get("code") == "storage_full"

        def join_series(number):
            table = night(number).write_csv().encode()  # each differs, as a repeated table would count once
            request = {"files": {"file": table}, "data": {"series": "chaos", "k": 3, "restarts": 1}}
            return _answer(
                api, "POST", "/v1/jobs", headers={"Idempotency-Key": f"night-{number}"}, **request
            ).json()

        digests = callers.map(labels, list(callers.map(submit, ["calm"] * len(calm), calm)))
        expected = {work[number]: digest for number, digest in zip(calm, digests, strict=True)}
        assert all(expected.values()), "a job failed without any fault"
        stack.sql("DELETE FROM events")

        nights = [join_series(0)]
        assert labels(nights[0]), "the series has nothing to judge"
        analyst = Analyst(partial(_answer, api))
        found = {}
        pauses = random.Random(0)
        no_room = []  # jobs that ended with `storage_full`, as is documented
        for wave, fault in enumerate(plan):
            with _meanwhile(analyst.work_until):
                numbers = range(wave, jobs, len(plan))
                nights += [join_series(2 * wave + more) for more in (1, 2)]
                accepted = callers.map(submit, ["chaos"] * len(numbers), numbers)
                time.sleep(pauses.uniform(0, 0.2))
                kinds[fault]()
                accepted = dict(zip(numbers, accepted, strict=True))
                if fault == "fill disk":
                    no_room += filter(met_full_disk, [*nights[-2:], *accepted.values()])
                    nights = [job for job in nights if job not in no_room]
                    accepted |= {n: submit("again", n) for n, job in accepted.items() if job in no_room}
                found |= zip(numbers, callers.map(labels, accepted.values()), strict=True)

        assert all(map(labels, nights)), "a job of the series failed"
        ids, series = [job["id"] for job in nights], _answer(api, "GET", "/v1/series/chaos").json()
        remembered = analyst.check()
        events = Counter(stack.sql("SELECT kind, subject FROM events"))
        totals = Counter(kind for kind, _ in events.elements())
        [(recorded,)] = stack.sql("SELECT count(*) FROM jobs")
        return {
            "faults": dict(Counter(plan)),
            **{kind: totals[kind] for kind in ("ended", "fitted", "requeued", "expired")},
            "lost": sum(digest is None for digest in found.values()),
            "duplicated": recorded - len(calm) - jobs - len(nights) - len(no_room),
            "no_room": len(no_room),
            "nights": len(nights),
            "nights_lost_or_doubled": _nights_lost_or_doubled(ids, series, remembered),
            **analyst.counts,
            "committed_twice": sum(
                n > 1 for (kind, _), n in events.items() if kind in ("ended", "committed")
            ),
            "labels_differ": sum(digest != expected[work[number]] for number, digest in found.items()),
        }


def _nights_lost_or_doubled(ids, series, remembered):
    """Count the faults in the series' record of these jobs. Each cluster occurs in every one."""
    faults = abs(series["jobs"] - len(ids))
    faults += series["job_ids"] != ids[-REMEMBERED_JOBS:]
    for group in remembered:
        history = [seen["job_id"] for seen in group["history"]]
        if group["kind"] == "cluster":
            faults += history != ids[-REMEMBERED_JOBS:]
        else:
            faults += history != [job_id for job_id in ids if job_id in history]
    return faults


@contextmanager
def _meanwhile(work_until):
    """Run `work_until` in a thread, with an event that is set when the block ends."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work_until, stop)
        try:
            yield
        finally:
            stop.set()
        working.result()


def _answer(api, method, path, also=None, **options):
    """Try again after no answer, a 503 or a 507. Any other error is a fault, but for the status `also`."""
    give_up = time.monotonic() + 120
    while time.monotonic() < give_up:
        with suppress(httpx.TransportError):
            if (response := api.request(method, path, **options)).status_code not in (503, 507):
                assert response.is_success or response.status_code == also, response.text
                return response
        time.sleep(0.1)
    raise TimeoutError(f"{method} {path} got no answer")
