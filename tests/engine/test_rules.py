import numpy as np
import polars as pl
import pytest

from shark_engine.job.run import cluster
from shark_engine.progress import SILENT
from shark_engine.rules.learning import learn_conditions
from shark_engine.rules.measuring import count_matches
from shark_engine.rules.rounding import roundest
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, from_frame
from shark_engine.transform.conditions import Matcher
from tests.samples import night

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "bytes": RNG.integers(0, 5000, 3000),
        "ratio": pl.Series(RNG.random(3000), dtype=pl.Float32).scatter(range(200), None),
        "proto": RNG.choice(["tcp", "udp", "icmp", "TCP"], 3000),
        "^ok.*$": RNG.random(3000) < 0.5,
        "line": [
            f"run {tool} -x {n}" for n, tool in enumerate(RNG.choice(["certutil", "net", "ping"], 3000))
        ],
        "tags": [list(RNG.choice(list("abcdef"), 2)) for _ in range(3000)],
    }
)
USES = dict(zip(FRAME.columns, ["number", "number", "category", "boolean", "text", "list"], strict=True))


@pytest.mark.parametrize(
    "where",
    [
        {"bytes": {"gte": 1000, "lt": 2500}},
        {"proto": ["tcp", "udp"], "ratio": {"lt": 0.3}},
        {"ratio": {"missing": True}},
        {"^ok.*$": True, "line": {"contains": "certutil"}},
        {"tags": "c", "proto": "TCP"},
        [{"proto": "icmp"}, {"bytes": {"lt": 400}}],
    ],
)
def test_the_condition_that_made_a_group_is_found_again(where):
    rows = Matcher(FRAME, ReadOptions())
    labels = (~rows.rows(where)).cast(pl.Int32).to_numpy()
    assert learn_conditions(rows, USES, labels, 1) == [where]
    assert count_matches(rows, [where], labels, SILENT) == [((labels == 0).sum(),) * 2]


@pytest.mark.parametrize(
    ("low", "high", "wanted"),
    [(99, 5000, 1000), (0.231, 0.274, 0.25), (-3, 8, 0), (1203, 1204, 1204), (0, 1, 1), (-80, -61, -70)],
)
def test_thresholds_are_round(low, high, wanted):
    assert roundest(float(low), float(high)) == wanted


def test_a_rule_sent_back_as_a_filter_gives_its_cluster_without_the_rows_left_out():
    frame = night(0).with_columns(zone=pl.Series(["in", "out"] * 300))
    outcome = cluster(from_frame(frame), Spec(k=3, where={"zone": "in"}))
    for one in outcome.result.clusters:
        again = cluster(from_frame(frame), Spec(k=1, where=one.rule.where)).labels["cluster"]
        assert again.is_not_null().equals((outcome.labels["cluster"] == one.id).fill_null(False))
