"""A job that is not done yet: its progress, cancelling it, and the pages that wait for it."""

from playwright.sync_api import expect

from tests.browser.steps import button, choose_and_preview, heading, post_job, shown_job, visit


def test_a_job_is_canceled_and_the_form_can_start_it_again(page, idle_site, work):
    choose_and_preview(page)
    page.get_by_label("Number of clusters").fill("3")
    button(page, "Start the job").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Cancel").click()

    expect(page.get_by_text("The job was canceled.")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    assert [job["status"] for job in idle_site.get("/v1/jobs").json()["items"]] == ["canceled"]

    button(page, "Start the job").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    work()
    assert shown_job(page, idle_site)["result"]["k"] == 3


def test_a_double_click_starts_one_job(page, idle_site):
    choose_and_preview(page)
    button(page, "Start the job").dblclick()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    assert [job["status"] for job in idle_site.get("/v1/jobs").json()["items"]] == ["queued"]


def test_a_waiting_job_is_canceled_from_its_own_page(page, idle_site):
    job = post_job(idle_site)
    visit(page, idle_site, job["links"]["self"])
    button(page, "Cancel").click()
    expect(heading(page, "The job was canceled")).to_be_visible()
    assert idle_site.job(job)["status"] == "canceled"


def test_the_report_of_a_queued_job_waits_and_then_appears(page, idle_site, work):
    job = post_job(idle_site, k=3)
    visit(page, idle_site, job["links"]["report"])
    expect(heading(page, "The job is not done yet")).to_be_visible()
    work()
    expect(page).to_have_title("flows.csv · SHARK report")
    expect(page.get_by_role("article")).to_have_count(3)
