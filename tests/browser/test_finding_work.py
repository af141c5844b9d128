"""Earlier jobs and series are found by name and date."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.browser.steps import button, follow, heading, link, post_job, shown_job, visit, words_of


def find(page, name="", since="", until=""):
    page.get_by_label("File or series name").fill(name)
    page.get_by_label("From", exact=True).fill(str(since))
    page.get_by_label("To", exact=True).fill(str(until))
    follow(page, button(page, "Find"))


def listed_files(page):
    return page.get_by_role("link", name=".csv").all_inner_texts()


def test_a_job_and_its_series_are_found_by_file_name(page, site, week_on):
    tuesday = week_on(site)[1]
    page.reload()
    find(page, "TUESDAY.l")
    expect(link(page, "monday.log")).to_have_count(0)
    expect(link(page.locator("#series"), "browser-week")).to_be_visible()
    expect(page.get_by_label("File or series name")).to_have_value("TUESDAY.l")

    follow(page, link(page.get_by_role("row").filter(has_text="browser-week"), "tuesday.log"))
    assert shown_job(page, site)["id"] == tuesday["id"]

    follow(page, link(page, "Series"))
    find(page, "browser-we")
    follow(page, link(page, "browser-week"))
    expect(heading(page, "Series browser-week")).to_be_visible()


def test_a_job_is_found_by_date(page, idle_site):
    day = date.fromisoformat(post_job(idle_site)["created_at"][:10])
    follow(page, link(page, "Jobs"))
    find(page, since=day, until=day)
    assert listed_files(page) == ["flows.csv"]
    for period in ({"since": day + timedelta(days=1)}, {"until": day - timedelta(days=1)}):
        find(page, **period)
        expect(page.get_by_text("No job matches")).to_be_visible()


def test_older_jobs_keep_the_search(page, idle_site):
    names = ["other.csv", *(f"night-{number}.csv" for number in range(52))]
    for name in names:
        post_job(idle_site, b"x\n1\n2\n3\n", name)
    follow(page, link(page, "Jobs"))
    find(page, "night-")
    first_page = listed_files(page)
    follow(page, link(page, "Older jobs"))
    assert first_page + listed_files(page) == names[:0:-1]
    expect(link(page, "Older jobs")).to_have_count(0)


def test_a_bad_date_is_refused_in_the_apis_words(page, server):
    visit(page, server, "/v1/jobs")
    find(page, "monday", since="20260-01-05")  # a date field takes a year of up to six digits
    assert words_of(page.get_by_role("alert")) == server.get(page.url).json()["detail"]
    expect(page.get_by_label("File or series name")).to_have_value("monday")
    expect(page.get_by_label("From", exact=True)).to_have_value("20260-01-05")
