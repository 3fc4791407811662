import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.admission import admit
from monitor.engine.admission_state import ADMITTED, COUNTER, FULL, IGNORED, SECOND
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.commands import apply
from monitor.engine.events import Alerts
from monitor.engine.records import End, Tick
from monitor.engine.rows import Rows
from monitor.engine.settings import Overrides, Rule, Rules

NOW = 1_800_000_000 * SECOND


def new_catalog(**rules):
    catalog = Catalog()
    apply(catalog, Rules(Overrides(detector="spc"), **rules))
    return catalog


def naive(runs):
    """The values that each stream keeps, of runs that have an offset or no timestamps."""
    kept = {}
    for run in runs:
        stream = kept.get(run.name, [])
        if (run.offset or 0) <= len(stream):
            for value in run.values[0 if run.offset is None else len(stream) - run.offset :, 0]:
                kept.setdefault(run.name, stream).append(value)
    return kept


@st.composite
def runs(draw):
    times = draw(st.lists(st.integers(0, 12), max_size=5))
    values = np.array([draw(st.floats(0, 1)) for _ in times]).reshape(-1, 1)
    timed = np.array(times, np.int64) if draw(st.booleans()) else None
    offsets = st.integers(0, 6) | (st.none() if timed is None else st.nothing())
    return Run(draw(st.sampled_from("ab")), values, timed, draw(offsets))


@given(st.lists(st.lists(runs(), min_size=1, max_size=4), max_size=5))
def test_admission_equals_a_plain_version_however_runs_are_batched(batches):
    catalog, kept = new_catalog(), {}
    for batch in batches:
        admit(catalog, Batch.of(NOW, batch))
    for rows in (event for event in catalog.events if isinstance(event, Rows)):
        for number, index, (value,) in zip(rows.streams, rows.indices, rows.values, strict=True):
            stream = kept.setdefault(catalog.definitions[number].name, [])
            assert index == len(stream)
            stream.append(value)
    assert kept == naive([run for batch in batches for run in batch])


def send(catalog, second, names=("a",), flags=0, behind=0):
    batch = Batch.of(
        NOW + second * SECOND,
        [Run(n, np.ones((1, 1)), np.array([NOW + (second - behind) * SECOND])) for n in names],
    )
    batch.flags |= flags
    return admit(catalog, batch).receipts["status"].tolist()


def is_silent(catalog, second, since=0):
    apply(catalog, Tick(NOW + second * SECOND, NOW + since * SECOND))
    return bool(catalog.table["admission"]["silent_since"][0])


@pytest.fixture
def every_minute():
    catalog = new_catalog()
    for second in range(0, 601, 60):
        send(catalog, second)
    return catalog


def test_a_stream_is_silent_after_five_of_its_intervals_until_data_returns(every_minute):
    assert not is_silent(every_minute, 890)
    assert is_silent(every_minute, 910)
    send(every_minute, 5000)
    alerts = [event.episodes for event in every_minute.events if isinstance(event, Alerts)]
    assert [(bool(a["open"][0]), a["fired"][0]) for a in alerts] == [(True, 10), (False, 10)]


def test_the_services_own_downtime_is_no_silence(every_minute):
    assert not is_silent(every_minute, 9000, since=8900)


def test_an_ended_stream_is_not_silent(every_minute):
    apply(every_minute, End("a", NOW))
    assert not is_silent(every_minute, 9000)


def test_a_stream_that_stays_silent_for_a_day_has_ended(every_minute):
    assert is_silent(every_minute, 1000)
    assert not is_silent(every_minute, 90_000)
    assert every_minute.table["admission"]["ended"][0]


def test_posted_history_is_not_watched_for_silence():
    catalog = new_catalog()
    for second in range(20):
        send(catalog, second, behind=86_400)
    assert not is_silent(catalog, 5000)


def test_a_sender_of_hourly_bursts_soon_stops_being_silent():
    catalog, silences = new_catalog(), []
    for hour in range(10):
        for second in range(20):
            send(catalog, 3600 * hour + second)
        silences.append(any(is_silent(catalog, 3600 * hour + second) for second in range(30, 3600, 10)))
    assert silences[0]
    assert not any(silences[5:])


@pytest.mark.parametrize("limit", [{"max_streams": 2}, {"max_memory": 5000}])
def test_streams_past_a_limit_are_refused_and_the_others_go_on(limit):
    catalog = new_catalog(**limit)
    assert send(catalog, 0, "abcd") == send(catalog, 1, "abcd") == [ADMITTED, ADMITTED, FULL, FULL]


def test_a_new_rule_can_ignore_a_stream_that_exists(every_minute):
    apply(every_minute, Rules(Overrides(detector="spc"), (Rule(ignore=True), Rule(stream="b", ignore=False))))
    assert send(every_minute, 700, "abc") == [IGNORED, ADMITTED, IGNORED]
    assert not is_silent(every_minute, 2000)


def test_a_stream_that_turns_out_to_be_a_counter_relearns_once(every_minute):
    for second, flags in ((700, COUNTER), (760, 0), (820, COUNTER)):
        send(every_minute, second, flags=flags)
    stream = every_minute.find("a")
    assert (stream.settings.counter, stream.generation, stream.generation_start) == (True, 1, 11)


def test_a_counter_starts_over_when_an_offset_takes_it_back_in_time():
    catalog = new_catalog()
    catalog.create("a", Overrides(counter=True))
    values, seconds = np.array([[90.0], [10], [16], [96]]), np.array([50, 1, 3, 43])
    admit(catalog, Batch.of(NOW, [Run("a", values, seconds * SECOND, offset=0)]))
    np.testing.assert_array_equal(catalog.events[-1].values[:, 0], [np.nan, np.nan, 3, 2])


def test_other_channels_are_refused_in_a_run_that_follows_on_from_one_in_its_batch():
    catalog, row = new_catalog(), np.array([[1.0, 2.0]])
    runs = [Run("pump", row, None, k, names) for k, names in enumerate([["flow", "heat"], ["heat", "flow"]])]
    outcome = admit(catalog, Batch.of(NOW, runs))
    assert outcome.receipts["accepted"].tolist() == [1, 0]
    assert "the stream's channels are ['flow', 'heat']" in outcome.reasons[1]
