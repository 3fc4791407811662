"""Silence, the end of a stream, and the memory that it takes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import monitor
from monitor.alerts.episode import CRITICAL, WARNING
from monitor.engine.admission_state import ADMITTED, ENDED, FULL
from monitor.engine.catalog import OVERHEAD
from monitor.engine.records import Accept, Delete, End, Mark
from monitor.engine.scorer import NO_ROOM
from monitor.engine.settings import Rule, Rules
from tests.engine.engines import NOW, Engine, nanoseconds

HOUR, DAY = 3600, 86_400
HOST = ['cpu{instance="a"}', 'disk{device="x",instance="a"}']


def sending(seconds, names=("a",), **settings):
    engine = Engine(**settings)
    for second in seconds:
        engine.send(second, names=names)
    return engine


def silence(engine, at, since=0, name="a"):
    """The severity of the stream's open `silent` alert, or None."""
    engine.tick(at, since)
    return next((alert["severity"] for alert in engine.alerts(name) if alert["open"]), None)


@pytest.fixture
def every_minute():
    return sending(range(0, 901, 60))


def test_a_stream_is_silent_after_five_of_its_intervals_until_data_returns(every_minute):
    assert (silence(every_minute, 1190), silence(every_minute, 1210)) == (None, CRITICAL)
    every_minute.send(5000)
    assert [(alert["open"], alert["fired"]) for alert in every_minute.alerts()] == [(False, 15)]


def test_the_services_own_downtime_is_no_silence(every_minute):
    assert silence(every_minute, 9000, since=8900) is None


@pytest.mark.parametrize("resumed", [1, 40])
def test_a_gap_is_no_interval(resumed):
    engine = sending([*np.arange(40) / 4, *(HOUR + np.arange(resumed) / 4)])
    last = HOUR + resumed / 4
    assert (silence(engine, last + 9, since=HOUR), silence(engine, last + 11, since=HOUR)) == (None, CRITICAL)


@pytest.mark.parametrize("wrong", [-NOW, 8 * HOUR])
def test_a_wrong_first_timestamp_does_not_hide_silence(wrong):
    engine = Engine()
    for second in range(20):
        engine.send(second, second or wrong)
    assert silence(engine, 31) == CRITICAL


def test_a_clock_that_steps_back_does_not_hide_silence():
    engine = sending(range(20))
    assert (silence(engine, -600, since=-600), silence(engine, -589, since=-600)) == (None, CRITICAL)


def test_an_ended_stream_is_not_silent(every_minute):
    every_minute.apply(End("a", int(nanoseconds(900))))
    assert silence(every_minute, 2000) is None


def test_a_stream_that_stays_silent_for_a_day_has_ended(every_minute):
    assert (silence(every_minute, 1300), silence(every_minute, 90_000)) == (CRITICAL, None)
    assert every_minute.catalog.row(0)["ended"]


def test_posted_history_is_not_watched_for_silence():
    engine = Engine()
    for second in range(20):
        engine.send(second, second - DAY)
    assert silence(engine, 500) is None


def test_a_sender_of_hourly_bursts_soon_stops_being_silent():
    engine, silences = Engine(), []
    for hour in range(10):
        for second in range(20):
            engine.send(HOUR * hour + second)
        silences.append(silence(engine, HOUR * hour + 3590))
    assert silences[0] == CRITICAL
    assert silences[5:] == [None] * 5


def test_one_series_of_a_live_source_warns_until_the_source_falls_silent_too():
    engine = sending(range(20), HOST)
    for second in range(20, 60):
        engine.send(second, names=HOST[:1])
    assert silence(engine, 60, name=HOST[1]) == WARNING
    assert [silence(engine, 75, name=name) for name in HOST] == [CRITICAL] * 2
    assert engine.scorer.progress_of(1)["alerts"] == 1


def test_another_live_source_does_not_soften_a_silence():
    engine = sending(range(20), HOST)
    for second in range(20, 60):
        engine.send(second, names=['cpu{instance="b"}'])
    assert silence(engine, 60, name=HOST[0]) == CRITICAL


def test_a_stream_in_its_warm_up_only_warns():
    assert silence(sending(range(6)), 60) == WARNING


@pytest.mark.parametrize(
    ("limit", "expected"), [("2h", [None, CRITICAL]), (5, [CRITICAL] * 2), (False, [None] * 2)]
)
def test_silence_after_sets_the_limit_or_turns_it_off(limit, expected):
    engine = sending(range(20), silence_after=limit)
    assert [silence(engine, at) for at in (26, 2 * HOUR + 30)] == expected


@pytest.mark.parametrize("stale", [True, False])
def test_an_open_alert_closes_when_its_stream_ends(stale):
    engine = Engine()
    engine.send(40, range(40), [*np.sin(range(38)), 100, 100], flags=ENDED * stale)
    if not stale:
        engine.apply(End("a", int(nanoseconds(40))))
    assert [(alert["open"], alert["interrupted"], alert["end"]) for alert in engine.alerts()] == [
        (False, True, 39)
    ]


def test_streams_in_their_warm_up_take_no_memory_for_a_detector():
    names = [f"s{k:03}" for k in range(100)]
    engine = sending(range(6), names, detector="auto", train=1000)
    engine.tick(7)
    assert engine.catalog.memory == 100 * (OVERHEAD + 4)


def test_a_detector_that_does_not_fit_in_memory_fails_and_new_streams_are_refused():
    size = monitor.detector("matrix_profile").state_size(1) * 8
    limits = {"max_memory": 3 * (OVERHEAD + 1) + 2 * size + 100}
    engine = sending(range(50), "abc", detector="matrix_profile", train=40, limits=limits)
    engine.tick(50)
    assert [(stream.name, error) for stream, error in engine.scorer.failures()] == [("c", NO_ROOM)]
    assert engine.send(51, names="acd").receipts["status"].tolist() == [ADMITTED, ADMITTED, FULL]


def test_series_that_come_and_go_leave_memory():
    engine = Engine(limits={"max_streams": 100})
    for hour in range(30):
        names = [f"s{hour}-{k}" for k in range(50)]
        assert engine.send(hour * HOUR, hour * HOUR - np.arange(6), names=names).accepted == 300
        engine.tick(hour * HOUR + 900)
        engine.tick(hour * HOUR + 1800)
    assert (engine.catalog.memory, engine.catalog.definitions, engine.scorer.definitions) == (0, {}, {})
    assert len(engine.catalog.table.numbers) == len(engine.scorer.table.numbers) < 100


@pytest.fixture
def archived():
    engine = Engine()
    engine.send(30, range(30), flags=ENDED)
    engine.tick(2 * HOUR)
    assert not engine.catalog.definitions
    return engine


def test_a_stream_that_has_left_memory_goes_on_where_it_was(archived):
    archived.send(3 * HOUR, range(20, 60))
    assert_array_equal(archived.logged().indices, range(60))
    assert_array_equal(archived.logged().scores, monitor.score(np.sin(range(60)), 10, "spc").score)


def test_a_stream_that_has_left_memory_follows_new_rules_and_takes_commands(archived):
    archived.apply(Rules(archived.catalog.rules.defaults, (Rule(stream="a", threshold=3),)))
    archived.apply(Mark("a", 3, 29, "real"))
    archived.tick(3 * HOUR)
    assert (archived.find("a").settings.threshold, len(archived.find("a").marks)) == (3, 1)
    archived.apply(Delete("a"))
    assert archived.send(3 * HOUR).receipts["samples"].tolist() == [1]


@pytest.mark.parametrize("first", [-NOW, -40 * DAY])
def test_one_long_gap_does_not_keep_a_dead_stream_for_long(first):
    engine = sending([first, *range(20)])
    assert (silence(engine, 100), silence(engine, 2 * DAY + 100)) == (CRITICAL, None)


@pytest.fixture
def away():
    """A step that `spc` has learned, so that its critical alert has closed."""
    engine = Engine(train=100, accept_after="1d")
    engine.send(2000, range(2000), np.sin(range(2000)) + 50 * (np.arange(2000) >= 1000))
    assert [(alert["open"], alert["away"]) for alert in engine.alerts()] == [(False, True)]
    return engine


@pytest.mark.parametrize("how", ["returns", "is accepted", "lasts"])
def test_a_page_outlasts_its_alert_until(away, how):
    if how == "is accepted":
        away.apply(Accept("a", int(nanoseconds(2002))))
    else:
        later = 2000 + DAY * (how == "lasts")
        away.send(later, later + np.arange(3), [50 * (how == "lasts")] * 3)
    assert not away.alerts()[0]["away"]
    assert away.alerts()[0]["back_at"] == nanoseconds(2002 + DAY * (how == "lasts"))
    assert away.scorer.progress_of(0)["alerts"] == len(away.alerts())
