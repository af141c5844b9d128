"""What the tests of sources in folders and in buckets share."""

import numpy as np
import polars as pl
import pytest

from shark_engine.errors import SharkError
from shark_store.inputs import open_input
from shark_store.sources import listing

ROWS = pl.DataFrame(np.random.default_rng(0).normal(size=(200_000, 4)), schema=list("abcd"))
CSV = ROWS[:40].write_csv().encode()


def allow(store, prefixes, **settings):
    store.settings = store.settings.model_copy(update={"source_allow": str(prefixes), **settings})


def code(function, *arguments):
    with pytest.raises(SharkError) as caught:
        function(*arguments)
    return caught.value.code


def list_source(store, owner, source):
    return listing.list_source(store, owner, source).files


def read(store, one, owner=""):
    with open_input(store, owner, one) as file:
        return file.read()


def dry_run(api, *source):
    return api.post("/v1/jobs?dry_run=true", json={"source": [str(one) for one in source]}).json()


def names_in(store, location):
    return [one.name for one in list_source(store, "", [str(location)])]


def finished(api, work, **fields):
    job = api.post("/v1/jobs", json={"k": 2, "restarts": 1, **fields}).json()
    work()
    return api.job(job)


def skipped_in(report):
    found = [one["message"] for one in report["warnings"] if one["code"] == "skipped_files"]
    return [message.split(": ")[1] for message in found]
