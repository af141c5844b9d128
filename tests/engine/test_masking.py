from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from shark_engine.job.run import cluster
from shark_engine.kernels.masking import mask_values
from shark_engine.kernels.strings import utf8
from shark_engine.spec import Spec
from shark_engine.tables import from_frame

FORMS = [
    "connection from {address} ({host}) at {date}",
    "Receiving block blk_{number} from /{address}:50010",
    "instance {id} was destroyed after {number} ms",
    "authentication failure for root, rhost={host}",
    "lease {id} renewed until {date}",
]


def masked(*cells):
    data, starts = utf8(pl.Series(cells))
    out = np.empty_like(data)
    ends = np.zeros_like(starts)
    mask_values(data, starts, out, ends)
    return [out[start:stop].tobytes().decode() for start, stop in pairwise(ends)]


def messages(rows, seed):
    """Messages whose values come in bursts, as in a real log, and the form of each."""
    rng = np.random.default_rng(seed)
    bursts = [
        {
            "address": ".".join(map(str, rng.integers(256, size=4))),
            "host": f"{name}-{rng.integers(999)}.{name}net.example",
            "date": (datetime(2024, 1, 1) + timedelta(hours=int(rng.integers(9000)))).ctime(),
        }
        for name in ("dsl", "cable", "mail", "static", "pool", "gw")
    ]
    forms = rng.choice(len(FORMS), rows, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    cells = [
        FORMS[form].format(**rng.choice(bursts), number=rng.integers(-9999, 9999), id=rng.bytes(8).hex())
        for form in forms
    ]
    return pl.DataFrame({"message": cells}), forms


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("from 10.0.0.1:22 at Fri Jun 17 07:07:00 2005 ok", "from 0 at 0 ok"),
        ("due Monday, 3 September 2024", "due 0"),
        ("at 9:15 PM CEST on the 2nd, 05Jan2024", "at 0 on the 0"),
        ("I am on pm duty", "I am on pm duty"),
        ("you may march in the sun", "you may march in the sun"),
        ("blk_-123 blk_45 job-7", "blk_0 blk_0 job-0"),
        ("id=ab12cdef-face-4e40-ed93-35e4c35a9e00;", "id=0;"),
        ("ec2 rundll32.exe 0x7FED added deadbeefcafe", "ec0 rundll0.exe 0 added 0"),
        ("peer 1.2.3.4 (dsl-7.pool.example.net) or ()", "peer 0 () or ()"),
        ("mail.example.net", "mail.example.net"),
        ("get http://www.example.net/a.min.js", "get http://www.example.net/a.min.js"),
        ("threw java.io.IOException", "threw java.io.IOException"),
        ("run " + "4f12" * 20, "run " + "4f12" * 20),
        ("接続 12 回", "接続 0 回"),
        ("", ""),
    ],
)
def test_values_are_masked_and_words_are_kept(cell, expected):
    assert masked(cell) == [expected]


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_is_masked_alike_beside_any_other_and_never_grows(seed):
    rng = np.random.default_rng(seed)
    parts = [*"0a-.:( )=", "12", "Jun", "net", "é"]
    cells = ["".join(rng.choice(parts, rng.integers(12))) for _ in range(300)]
    together = masked(*cells)
    assert together == [masked(cell)[0] for cell in cells]
    assert all(len(after) <= len(before) for after, before in zip(together, cells, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("k", ["auto", len(FORMS)])
@pytest.mark.parametrize(("rows", "seed"), [(150, 0), (1000, 1), (6000, 2)])
def test_dates_numbers_ids_and_hosts_do_not_split_a_message(rows, seed, k):
    frame, forms = messages(rows, seed)
    labels = cluster(from_frame(frame), Spec(k=k, seed=seed)).labels["cluster"]
    assert adjusted_rand_score(forms, labels) == 1


def test_more_clusters_than_forms_can_be_asked_for_and_each_has_its_own_summary():
    clusters = cluster(from_frame(messages(600, 0)[0]), Spec(k=9)).result.clusters
    assert len({one.summary for one in clusters}) == 9


def test_a_flood_of_one_message_is_not_split_by_its_dates():
    frame, forms = messages(3000, 0)
    kept = (forms == 0) | (np.arange(3000) < 80)
    outcome = cluster(from_frame(frame.filter(kept)), Spec())
    assert outcome.labels["cluster"].filter(forms[kept] == 0).n_unique() == 1
    assert "no_structure" not in [warning.code for warning in outcome.result.warnings]


def test_the_values_in_one_message_do_not_hide_the_other_columns():
    frame, forms = messages(1200, 1)
    frame = frame.filter(forms == 0)
    truth = np.arange(frame.height) % 2
    amounts = pl.DataFrame(5 * truth[:, None] + np.random.default_rng(0).normal(size=(frame.height, 2)))
    labels = cluster(from_frame(frame.hstack(amounts)), Spec(text=["message"])).labels["cluster"]
    assert adjusted_rand_score(truth, labels) > 0.98
