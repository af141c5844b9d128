"""Regularity tells beacons from chance."""

import numpy as np
import polars as pl
import pytest

from shark_engine.transform.grouping import Rollup, roll_up

ROLLUP = Rollup(keys=["pair"], window=None, timed=True, eased=True, amounts=[], levels=[], carried=[])
LENGTHS = [20, 50, 200, 2000]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores(series, tick=1e-6, rollup=ROLLUP):
    """Of each series of seconds, on a clock that cuts them to `tick`."""
    pairs = np.repeat(np.arange(len(series)), [len(times) for times in series])
    ticks = ((np.concatenate(series) + 1_700_000_017.25) // tick).astype(np.int64)
    times = pl.Series(ticks * round(tick * 1e6)).cast(pl.Datetime("us"))
    return roll_up(pl.DataFrame({"pair": pairs}), times, rollup).frame["regularity"].to_numpy()


def poisson(rng, length, gap=60):
    return rng.exponential(gap, (min(2000, 200_000 // length), length)).cumsum(axis=1)


def beacon(rng, length, jitter, scheduled=False):
    """So many calls are seen, and a tenth are missed."""
    calls = round(length / 0.9)
    shifts = rng.uniform(-jitter, jitter, calls)
    times = 60 * (np.arange(calls) + (shifts if scheduled else shifts.cumsum()))
    return rng.choice(times, length, replace=False)


def with_retries(rng, starts, longest):
    return np.concatenate(
        [start + rng.uniform(0, longest, rng.integers(1, 6)).cumsum() for start in starts] + [starts]
    )


@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize("length", LENGTHS)
def test_a_jittered_beacon_with_misses_beats_chance(rng, length, scheduled):
    chance = scores(poisson(rng, length))
    beacons = scores([beacon(rng, length, 0.3, scheduled) for _ in range(100)])
    assert np.mean(beacons > np.quantile(chance, 0.99)) >= 0.95
    assert np.median(chance) == 0 and chance.mean() < 0.03


@pytest.mark.parametrize("tick, period", [(1e-6, 0.25), (1, 1), (1, 2), (1, 60), (60, 60), (60, 300)])
def test_clockwork_scores_one_on_any_clock(tick, period):
    series = [period * np.arange(length).repeat(lines) for length in (6, *LENGTHS) for lines in (1, 2)]
    assert scores(series, tick) == pytest.approx(1)


@pytest.mark.parametrize("tick", [1, 60])
@pytest.mark.parametrize("per_tick", [0.1, 0.3, 0.5, 1, 2, 5, 30])
def test_chance_on_a_coarse_clock_is_not_clockwork(rng, tick, per_tick):
    for length in (50, 1000):
        assert scores(poisson(rng, length, tick / per_tick), tick).mean() < 0.05


@pytest.mark.parametrize("least, most", [(0.5, 1.5), (0.5, 1), (0.7, 1.3)])
def test_a_sleep_with_much_jitter_is_regular(rng, least, most):
    assert scores(rng.uniform(45 * least, 45 * most, (50, 400)).cumsum(axis=1)).min() >= 0.7


@pytest.mark.parametrize("length", LENGTHS)
def test_chance_is_not_regular(rng, length):
    assert np.mean(scores(poisson(rng, length)) >= 0.7) <= 0.002


def test_a_stored_rollup_keeps_its_scale():
    stored = Rollup.model_validate(ROLLUP.model_dump(exclude={"eased"}))
    series = [np.tile([36.0, 60, 84], 100).cumsum()]
    assert scores(series, rollup=stored)[0] == pytest.approx(0.8711692)
    assert scores(series)[0] == pytest.approx(0.9544846)


def test_too_few_events_score_nothing():
    assert not scores([np.arange(length) * 60.0 for length in range(1, 6)] + [np.zeros(50)]).any()


@pytest.mark.parametrize("longest", [0.01, 1, 5])
@pytest.mark.parametrize("length", [20, 500])
def test_a_burst_of_retries_is_one_arrival(rng, length, longest):
    assert scores([with_retries(rng, 60.0 * np.arange(length), longest) for _ in range(20)]).min() > 0.95
    jittered = scores([with_retries(rng, beacon(rng, length, 0.3), longest) for _ in range(20)])
    assert np.median(jittered) > 0.5
    chance = scores([with_retries(rng, starts, longest) for starts in poisson(rng, length)[:50]])
    assert chance.mean() < 0.05


def test_misses_and_an_outage_cost_little(rng):
    times = beacon(rng, 200, 0)
    assert scores([times + 86_417 * (times > 5000)])[0] > 0.9


def test_a_real_bot_is_regular(data_folder):
    log = pl.read_csv(data_folder / "events/iot23_8_hakai.csv", separator="|", infer_schema=False)
    log = log.filter(pl.col("id.orig_h") == "192.168.100.113")
    targets = ("178.128.185.250", "128.185.250.50")
    series = [log.filter(pl.col("id.resp_h") == host)["ts"].cast(float).to_numpy() for host in targets]
    assert scores(series).min() >= 0.9
