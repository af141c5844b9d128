"""A real Chromium, which can reach nothing but loopback, and the services that it visits."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import API_KEYS, KEY, run_series, sign_in
from tests.servers import program, shark_serve
from tests.service.conftest import api, request_workers, work  # noqa: F401

OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"]
#: Chromium would draw its own toolbar anew for each profile, which takes longer than most tests. The option
#: replaces Playwright's, so it repeats those that bear on input, navigation and the network.
LEAN = [
    "--disable-gpu",
    "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,SpareRendererForSitePerProcess",
]
#: A job may have to wait for a core, since the tests run side by side.
PATIENCE_MILLISECONDS = 60_000
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def browser():
    """It lasts only a module, as Playwright keeps an event loop running and other tests start their own."""
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        path = program("chromium", "chromium")
        chromium = playwright.chromium.launch(executable_path=path, args=[*OFFLINE, *LEAN])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab of a new profile. A script's error or a breach of the content security policy fails the test."""
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport={"width": 1280, "height": 800}, permissions=permissions) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        faults = []
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda message: faults.extend([message.text] * _is_fault(message)))
        yield context.new_page()
    assert faults == []


def _is_fault(message):
    """Chromium also logs each refused request as an error, and the tests provoke those."""
    return message.type == "error" and not message.text.startswith("Failed to load resource")


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory):
    """`shark serve` with API keys, and a client that sends Ann's."""
    with shark_serve(tmp_path_factory.mktemp("keyed"), api_keys=API_KEYS, workers=1) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        yield client.until_ready()


@pytest.fixture(params=[False, True], ids=["keys off", "keys on"])
def has_keys(request):
    return request.param


@pytest.fixture
def site(has_keys, page, server, keyed_server):
    """A client of the service whose first page is open, for the caller that is signed in there."""
    return _entered(page, keyed_server if has_keys else server, has_keys)


@pytest.fixture
def idle_site(has_keys, page, store, request):
    """The same, but the service is empty, and its jobs wait until the test calls `work`."""
    store.settings = store.settings.model_copy(update={"api_keys": API_KEYS if has_keys else None})
    client = request.getfixturevalue("api")
    if has_keys:
        client.headers["Authorization"] = f"Bearer {KEY}"
    return _entered(page, client, has_keys)


def _entered(page, client, has_keys):
    page.goto(str(client.base_url))
    if has_keys:
        sign_in(page)
    return client


@pytest.fixture(scope="session")
def nights(tmp_path_factory):
    """Three Zeek logs. Tuesday has a scan and three odd uploads, and Wednesday has two more such uploads."""
    folder = tmp_path_factory.mktemp("nights")
    subprocess.run([sys.executable, EXAMPLES / "make_conn_logs.py"], cwd=folder, check=True)
    return [folder / f"{day}.log" for day in ("monday", "tuesday", "wednesday")]


@pytest.fixture(scope="session")
def week_on(nights):
    """Gives the jobs of a service's series `browser-week`, which the tests share and do not judge."""
    return cache(lambda client: run_series(client, "browser-week", nights))
