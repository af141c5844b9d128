"""An open page, its session and its job outlive the service's process."""

import psutil
from playwright.sync_api import expect

from tests.browser.steps import (
    API_KEYS,
    KEY,
    button,
    choose_and_preview,
    shown_job,
    sign_in,
    unique,
    visit,
)
from tests.servers import free_port, shark_serve, workers_of


def test_a_followed_job_and_a_half_made_verdict_outlive_restarts(page, has_keys, tmp_path):
    series = unique("restarted")
    settings = {"port": free_port(), "workers": 1, "lease_seconds": 5}
    if has_keys:
        settings["api_keys"] = API_KEYS

    with shark_serve(tmp_path, **settings) as api:
        visit(page, api.until_ready(), f"/?series={series}")
        if has_keys:
            sign_in(page)
        choose_and_preview(page)
        for worker in workers_of(api):
            worker.suspend()  # so that the job cannot end before the crash
        button(page, "Start the job").click()
        expect(page.get_by_text("Waiting for its turn")).to_be_visible()
        family = [api.process, *api.process.children(recursive=True)]
        for process in family:
            process.kill()
        psutil.wait_procs(family[:1])
    expect(page.get_by_text("The service is not answering")).to_be_visible()

    with shark_serve(tmp_path, **settings) as api:
        api.until_ready().headers["Authorization"] = f"Bearer {KEY}"
        job = shown_job(page, api)
        assert [listed["id"] for listed in api.get("/v1/jobs").json()["items"]] == [job["id"]]

    first = page.get_by_role("article").first
    first.get_by_text("Name and verdict").click()
    first.get_by_role("textbox", name="Name").fill("Web")
    button(first, "Benign").click()
    expect(first.get_by_role("alert")).to_contain_text("The service did not answer.")

    with shark_serve(tmp_path, **settings):
        button(first, "Benign").click()
        expect(first.get_by_text("Saved as benign.")).to_be_visible()
        page.reload()
        expect(first.get_by_role("heading")).to_contain_text("Web")
        expect(first.get_by_role("heading")).to_contain_text("benign")
