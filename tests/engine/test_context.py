"""Who and when, beside each cluster."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import from_frame, read_table

ROWS = np.arange(3000)
SIZES = {"size": np.where(ROWS < 2000, 10.0, 500.0) + ROWS % 7}


def result_of(columns, **spec):
    return cluster(from_frame(pl.DataFrame(SIZES | columns)), Spec(k=2, **spec)).result


def test_context_times_and_classes_are_counted_on_all_the_rows():
    columns = {
        "ts": 1_700_000_000_000 + 1000 * ROWS,
        "src": [f"10.0.0.{row % 8}" if row < 2000 else "10.9.9.9" for row in ROWS],
        "dst": ["10.1.1.1"] * 3000,
        "label": ["a"] * 1999 + ["b"] * 1001,
    }
    result = result_of(columns)
    large, small = result.clusters
    assert [(one.name, one.distinct) for one in large.context] == [("src", 8), ("dst", 1)]
    assert [(one.value, one.count) for one in large.context[0].top] == [
        (f"10.0.0.{n}", 250) for n in range(5)
    ]
    assert [(one.value, one.count) for one in small.context[0].top] == [("10.9.9.9", 1000)]
    assert [(one.value, one.count) for one in large.classes] == [("a", 1999), ("b", 1)]
    assert (small.first_seen, small.last_seen) == tuple(
        datetime.fromtimestamp(1_700_000_000 + row, UTC) for row in (2000, 2999)
    )
    assert (sum(large.timeline), sum(small.timeline), result.timeline.step_seconds) == (2000, 1000, 60)
    row = small.examples[0].row
    assert small.examples[0].values == {name: cells[row] for name, cells in (SIZES | columns).items()}


@pytest.mark.parametrize(
    ("name", "pattern", "is_context"),
    [
        ("TargetUserName", "u{}", True),
        ("host.name", "pc-{}", True),
        ("Computer", "pc-{}", True),
        ("who", "u{}@example.org", True),
        ("who", "CORP\\u{}", True),
        ("peer", "fe80::{}", True),
        ("DestinationPort", "{}", True),
        ("host_count", "{}", False),
        ("colour", "c{}", False),
    ],
)
def test_columns_that_say_who_are_known_by_name_or_by_value(name, pattern, is_context):
    result = result_of({name: [pattern.format(row % 9) for row in ROWS]})
    assert [one.name for one in result.clusters[0].context] == [name] * is_context
    assert (result.clusters[0].first_seen, result.clusters[0].classes, result.timeline) == (None, None, None)


def test_the_events_time_is_preferred_and_a_date_joins_its_time_of_day():
    clock = [f"10:{row // 60:02}:{row % 60:02}" for row in ROWS]
    result = result_of({"last_updated": 1_600_000_000 + ROWS, "date": ["2024-03-01"] * 3000, "time": clock})
    assert result.clusters[0].last_seen == datetime(2024, 3, 1, 10, 33, 19, tzinfo=UTC)
    assert "time_zone_assumed" in [notice.code for notice in result.warnings]
    named = result_of({"ts": 1_700_000_000 + ROWS, "other": 1_600_000_000 + ROWS}, time_column="other")
    assert named.clusters[0].first_seen.timestamp() == 1_600_000_000


def test_a_flag_is_a_share_and_a_long_value_is_cut_in_the_middle():
    columns = {"admin": (ROWS >= 2200) * 1, "agent": np.where(ROWS < 2000, "a", "b" * 900)}
    small = result_of(columns, features=["size", "admin", "agent"]).clusters[1]
    assert "admin is 1 in 80% against 0%" in small.summary
    assert re.search("agent is b{31}…#[0-9a-f]{5}…b{21} in 100%", small.summary)
    assert re.fullmatch("b{175}…#[0-9a-f]{5}…b{117}", small.examples[0].values["agent"])


@pytest.mark.parametrize("dtype", [pl.Datetime("us"), pl.Datetime("ms", "UTC")])
def test_a_time_that_means_never_is_no_time(dtype):
    never = pl.Series(np.where(ROWS % 2999, 2**63 - 1, ROWS)).cast(dtype)
    assert result_of({"expires": never}).clusters[0].examples[0].values["expires"] is None


def test_a_remote_access_tools_cluster_names_both_hosts(data_folder):
    result = cluster(read_table(data_folder / "security/ctu_sme11_conn.log.labeled"), Spec()).result
    named = [{top.value for one in found.context for top in one.top} for found in result.clusters]
    assert any({"192.168.1.107", "66.63.168.35"} <= values for values in named)
