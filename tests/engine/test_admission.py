import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.admission import admit
from monitor.engine.admission_state import ADMITTED, COUNTER, FULL, IGNORED, SECOND
from monitor.engine.batch import Batch, Run
from monitor.engine.catalog import Catalog
from monitor.engine.commands import apply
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


def send(catalog, second, names=("a",), flags=0):
    batch = Batch.of(
        NOW + second * SECOND,
        [Run(n, np.ones((1, 1)), np.array([NOW + second * SECOND])) for n in names],
    )
    batch.flags |= flags
    return admit(catalog, batch).receipts["status"].tolist()


@pytest.fixture
def every_minute():
    catalog = new_catalog()
    for second in range(0, 601, 60):
        send(catalog, second)
    return catalog


@pytest.mark.parametrize("limit", [{"max_streams": 2}, {"max_memory": 5000}])
def test_streams_past_a_limit_are_refused_and_the_others_go_on(limit):
    catalog = new_catalog(**limit)
    assert send(catalog, 0, "abcd") == send(catalog, 1, "abcd") == [ADMITTED, ADMITTED, FULL, FULL]


def test_a_new_rule_can_ignore_a_stream_that_exists(every_minute):
    apply(every_minute, Rules(Overrides(detector="spc"), (Rule(ignore=True), Rule(stream="b", ignore=False))))
    assert send(every_minute, 700, "abc") == [IGNORED, ADMITTED, IGNORED]
    assert every_minute.row(0)["ended"]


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
