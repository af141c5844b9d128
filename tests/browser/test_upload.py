"""From a file to a job, on the first page."""

from playwright.sync_api import expect

from tests.browser.steps import (
    FLOWS,
    button,
    choose_and_preview,
    follow,
    heading,
    link,
    start_job,
    unique,
)


def drop(page, path):
    """Drag a file in from outside the browser, which raises trusted events."""
    box = page.get_by_text("Drop a file here").bounding_box()
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    chromium = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"], "y": box["y"], "data": dragged}
        )


def test_a_dropped_file_is_shown_as_the_api_reads_it_and_stored_only_when_started(page, site, tmp_path):
    path = tmp_path / f"{unique('dropped')}.csv"
    path.write_bytes(FLOWS)
    drop(page, path)

    expect(page.get_by_text(f"{path.name}: 300 rows and 11 columns, read as csv.")).to_be_visible()
    plan = site.post("/v1/jobs?dry_run=true", files={"file": FLOWS}).json()
    for column in plan["columns"]:
        row = page.get_by_role("row").filter(has=page.get_by_label(f"Role of {column['name']}", exact=True))
        expect(row).to_contain_text(column["reason"])
        expect(row).to_contain_text(plan["examples"][column["name"]][0])
    assert site.get("/v1/jobs", params={"search": path.name}).json()["items"] == []

    job = start_job(page, site)
    expect(heading(page, path.name)).to_be_visible()
    assert job["result"]["series"] is None
    expect(page.get_by_role("article")).to_have_count(job["result"]["k"])


def test_the_example_runs_in_two_clicks(page, site):
    button(page, "Try an example").click()
    job = start_job(page, site)
    assert job["result"]["rows"] == 300
    expect(page.get_by_role("article").first).to_contain_text(job["result"]["clusters"][0]["summary"])


def test_changed_roles_and_typed_fields_reach_the_spec(page, site):
    choose_and_preview(page, FLOWS.replace(b"jitter", b'"[jitter, ms]"'))
    page.get_by_label("Role of [jitter, ms]").select_option(label="Ignore it")
    page.get_by_label("Role of ttl").select_option(label="Feature: a category")
    page.get_by_label("Role of label").select_option(label="Known classes")
    page.get_by_label("Number of clusters").fill("4")
    page.get_by_text("How the file is read").click()
    page.get_by_label("Any other job fields").fill('seed = 7\nignore=src_ip\ncategorical=["proto"]')

    spec = start_job(page, site)["spec"]
    assert spec["ignore"] == ["src_ip", "[jitter, ms]"]
    assert spec["categorical"] == ["proto", "ttl"]
    assert (spec["label_column"], spec["k"], spec["seed"]) == ("label", 4, 7)


def test_a_reader_option_reads_the_file_again_and_reaches_the_job(page, site):
    choose_and_preview(page)
    page.get_by_text("How the file is read").click()
    page.get_by_label("First row").select_option(label="Is data")
    expect(page.get_by_text("301 rows and 11 columns")).to_be_visible()
    expect(page.get_by_label("Role of ttl")).to_have_count(0)
    assert start_job(page, site)["result"]["rows"] == 301


def test_a_role_outlives_a_new_preview_but_not_a_new_file(page, site):
    choose_and_preview(page)
    page.get_by_label("Role of ttl").select_option(label="Ignore it")
    page.get_by_text("How the file is read").click()
    with page.expect_response("**/v1/jobs?dry_run=true"):
        page.get_by_label("Format").select_option("csv")
    expect(page.get_by_text("read as csv")).to_be_visible()
    expect(page.get_by_label("Role of ttl")).to_have_value("ignore")

    choose_and_preview(page, name="other.csv")
    expect(page.get_by_label("Role of ttl")).to_have_value("")


def test_a_series_is_started_and_given_its_next_file(page, site, nights):
    series = unique("uploads")
    choose_and_preview(page, nights[0].read_bytes(), "monday.log")
    page.get_by_label("Series, to learn").fill(series)
    monday = start_job(page, site)

    follow(page, link(page, "Add the next file"))
    choose_and_preview(page, nights[1].read_bytes(), "tuesday.log")
    expect(page.get_by_label("Series, to learn")).to_have_value(series)
    tuesday = start_job(page, site)

    expect(heading(page, "What is new")).to_be_visible()
    assert site.get(f"/v1/series/{series}").json()["job_ids"] == [monday["id"], tuesday["id"]]
