"""A group's rule is copied in every language, with its backtest and its caution."""

from playwright.sync_api import expect

from tests.browser.steps import card, copy_rule, open_rule, visit

QUERIES = {
    "Splunk": {"format": "spl"},
    "Sigma": {"format": "sigma"},
    "Kusto": {"format": "kql"},
    "OpenSearch": {"format": "dsl"},
    "SQL": {"format": "sql"},
    "SQL for MySQL": {"format": "sql", "dialect": "mysql"},
    "SQL for ClickHouse": {"format": "sql", "dialect": "clickhouse"},
    "SQL for Spark": {"format": "sql", "dialect": "spark"},
    "JSON": {"format": "json"},
}


def test_the_copy_is_the_apis_text_in_every_language(page, site, week_on):
    tuesday = week_on(site)[1]
    key = tuesday["result"]["novelties"][0]["key"]
    visit(page, site, tuesday["links"]["self"])
    finding = card(page, key)
    open_rule(finding)
    language = finding.get_by_label("Language")
    assert sorted(language.get_by_role("option").all_inner_texts()) == sorted(QUERIES)
    for label, query in QUERIES.items():
        language.select_option(label=label)
        expected = site.get(tuesday["links"]["rules"], params={"cluster": key, **query}).raise_for_status()
        assert copy_rule(finding) == expected.text
        assert finding.locator("pre").text_content() == expected.text


def test_each_rule_shows_its_backtest_and_its_caution(page, server, week_on):
    wednesday = week_on(server)[2]
    visit(page, server, wednesday["links"]["self"])
    groups = [*wednesday["result"]["recurring"], *wednesday["result"]["clusters"]]
    assert any(group["rule"]["caution"] for group in groups)
    for group in groups:
        group_card = card(page, group["key"])
        open_rule(group_card)
        backtest = group["rule"]["backtest"]
        words = f"Backtest: it finds {backtest['hits']:,} of {backtest['rows']:,} rows in 2 earlier jobs."
        expect(group_card.get_by_text(words, exact=True)).to_be_visible()
        caution = group["rule"]["caution"]
        shown_cautions = group_card.get_by_role("paragraph").filter(has_text="Caution:")
        expect(shown_cautions).to_have_text([f"Caution: {caution}"] if caution else [])


def test_the_chosen_language_is_remembered(page, server, week_on):
    visit(page, server, week_on(server)[0]["links"]["self"])
    first = page.get_by_role("article").first
    open_rule(first)
    first.get_by_label("Language").select_option(label="Kusto")
    visit(page, server, "/v1/series/browser-week")
    open_rule(first)
    expect(first.get_by_label("Language")).to_have_value("format=kql")
