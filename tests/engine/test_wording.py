"""The words of summaries, cautions and warnings."""

import re

import numpy as np
import polars as pl
import pytest

from shark_engine.explain.ranges import _range
from shark_engine.features.categories import Category
from shark_engine.features.phrases import describe
from shark_engine.job.run import cluster
from shark_engine.messages import in_csv, in_fitting
from shark_engine.result import Rule, new_key
from shark_engine.rules.cautions import add_from_figures
from shark_engine.series.distant.wording import _clause
from shark_engine.series.wording import condition_text
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_engine.wording import number_text, plain_text, shown, truncate
from tests.engine.series.logs import Series, logins, plus

ROWS = np.arange(3000)
IS_LARGE = ROWS < 2000
#: They differ only in the middle.
TWINS = [f"{'start.' * 90}{middle}{'.end' * 90}" for middle in ("one", "two")]


def clusters_of(columns, **spec):
    frame = pl.DataFrame({"size": np.where(IS_LARGE, 10.0, 500.0) + ROWS % 7} | columns)
    return cluster(from_frame(frame), Spec(k=2, restarts=1, **spec)).result.clusters


def defining(found, name):
    return next(feature for feature in found.defining if feature.name == name)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (5e-06, "0.000005"),
        (-1.25e-12, "-0.00000000000125"),
        (1.3e6, "1,300,000"),
        (2e15, "2,000,000,000,000,000"),
        (0.1 + 0.2, "0.3"),
        (-0.0, "0"),
        (1e-30, "1e-30"),
        (10**306, "1e+306"),
    ],
)
def test_a_number_has_an_exponent_only_if_it_is_too_long_without(number, text):
    assert number_text(number) == text


def test_small_amounts_have_no_exponent_in_any_sentence():
    large, _ = clusters_of({"duration": np.where(IS_LARGE, 5e-06, 9e-05)}, numeric=["duration"])
    assert "duration about 0.000005 against 0.00009" in large.summary
    assert condition_text({"a": {"lt": 5e-06}, "b": 2e-07}) == "a below 0.000005 with b 0.0000002"
    assert _range(3e-06, 63.494328, 1e-06, 60) == "0.000003 to 63.49"


@pytest.mark.parametrize("longest", [24, 40, 300])
def test_texts_that_differ_only_where_they_are_cut_stay_different(longest):
    texts = [f"{'a' * 400}{middle}{'z' * 400}" for middle in range(100)]
    cut = {truncate(text, longest) for text in texts}
    assert len(cut) == len(texts)
    assert all(len(text) == longest and re.fullmatch("a+…#[0-9a-f]{5}…z+", text) for text in cut)


@pytest.mark.parametrize("longest", range(1, 30))
def test_a_text_is_cut_only_if_it_is_too_long(longest):
    assert truncate("x" * longest, longest) == "x" * longest
    assert len(truncate("\ud800" * (longest + 1), longest)) == longest


@pytest.mark.parametrize(
    "worded",
    [
        lambda text: condition_text({text: 1}),
        lambda text: condition_text({"url": text}),
        lambda text: plain_text(["item"] * 200 + [text]),
        lambda text: in_fitting.copied_features(column=None, names=[text]).message,
    ],
)
def test_long_names_and_values_stay_different_in_sentences(worded):
    assert worded(TWINS[0]) != worded(TWINS[1])


def test_long_levels_stay_different_in_a_result():
    clusters = clusters_of({"user": np.where(IS_LARGE, *TWINS)}, categorical=["user"])
    assert len({re.search(r"user is (\S+)", found.summary)[1] for found in clusters}) == 2
    assert len({found.context[0].top[0].value for found in clusters}) == 2


def test_a_key_does_not_depend_on_how_a_centre_is_cut():
    clusters = clusters_of({"note": np.where(IS_LARGE, "a" * 400, "b " * 400)}, text=["note"])
    large = clusters[0]
    assert large.key == new_key(0, large.center | {"note": "a" * 299 + "…"})


def test_commands_that_differ_in_a_folder_stay_different_and_keep_their_program():
    commands = [rf"C:\Users\{user}\{'Folder' * 9}\{'Folder' * 9}\tool.exe -q" for user in ("ann", "bob")]
    cells = pl.Series(commands * 10)
    said = {describe(cells, None, (cells == one).to_numpy(), np.ones(20)).description for one in commands}
    assert len(said) == 2 and all("tool.exe -q" in description for description in said)


@pytest.mark.parametrize(("common", "pooled"), [("web", "(other)"), ("(other)", "((other))")])
def test_pooled_levels_are_told_by_the_clusters_own_examples(common, pooled):
    apps = [common] * 1990 + [f"a{row // 2}" for row in range(10)] + [f"z{row // 2}" for row in range(1000)]
    large, small = clusters_of({"app": apps}, categorical=["app"])
    description = defining(small, "app").description
    assert re.fullmatch(r"has rare values \(such as z\d+, z\d+\) in 100% against [01]%", description)
    assert f"app {description}" in small.summary
    assert f"app is {shown(common)} in" in large.summary
    assert (large.center["app"], small.center["app"]) == (common, pooled)


def test_an_oddity_has_words_for_the_pooled_levels():
    category = Category(name="app", levels=["web"], pooled=["a", "b"])
    assert [category.usual(point) for point in np.eye(2)] == ["web", "(rare values)"]


def test_a_value_that_reads_like_our_own_words_is_in_quotes():
    cells = [None, "missing", "(other)", "", "a\nb", "tcp"]
    assert [shown(cell) for cell in cells] == ["missing", "“missing”", "“(other)”", "“”", r"a\nb", "tcp"]


def test_a_distant_groups_example_is_no_known_value_if_it_has_others():
    cells = pl.Series(["/", "/", "/shell", "/a", "/a"])
    earlier = pl.Series(["/", "/a", "/b"])
    assert _clause("url", cells, earlier[2:], earlier) == "url has various values, such as /shell"
    assert _clause("url", cells[:3], earlier[2:], earlier) == "url is mostly / (/b in the nearest ones)"


def test_a_finding_is_a_first_sighting_only_in_its_first_job_and_in_repeats_of_that():
    series = Series(logins(0), logins(1))
    first = plus(logins(2), 12, app="shell")
    for _ in range(3):
        assert series.on(first).novelties[0].summary.startswith("First sighting of app shell")
    series.on(logins(3))
    later = plus(logins(4), 12, app="shell")
    for _ in range(2):
        assert series.on(later).novelties[0].summary.startswith("Another sighting of app shell")


@pytest.mark.parametrize(("recall", "words"), [(0, "none"), (0.0002, "under 0.1%"), (0.25, "only 25.0%")])
def test_a_caution_does_not_round_a_share_to_nothing(recall, words):
    rule = Rule(where={"a": 1}, precision=1, recall=recall)
    add_from_figures(rule)
    assert rule.caution == f"It finds {words} of the group's rows."


def test_a_warning_counts_one_and_many():
    assert in_csv.blank_rows(count=1).message == "Skipped 1 blank row."
    assert in_csv.blank_rows(count=1200).message == "Skipped 1,200 blank rows."
