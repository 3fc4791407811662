import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from monitor.cluster import routing
from monitor.engine.admission import admit
from monitor.engine.batch import Batch, Names, Run
from monitor.engine.catalog import Catalog

rows = st.lists(st.integers(0, 9), max_size=3)
runs = st.builds(
    lambda name, times, timed, offset, named: Run(
        name,
        np.array(times, float).reshape(-1, 1),
        np.array(times, np.int64) if timed else None,
        offset,
        [named] if named else None,
    ),
    st.sampled_from(["a", "b", "c", "dé", "eeee", "f" * 70, ""]),
    rows,
    st.booleans(),
    st.none() | st.integers(0, 2),
    st.sampled_from([None, "flow", "heat"]),
)


def catalog():
    return Catalog()


@given(st.lists(runs, min_size=1, max_size=12))
def test_a_batch_fares_the_same_in_parts_as_whole(some):
    batch = Batch.of(0, some)
    parts = routing.split(batch, 3)
    for number, part in parts.items():
        routing.check(part.batch)
        assert set(routing.partitions_of(part.batch.names, 3)) == {number}
    joined = routing.joined(batch, parts, {n: admit(catalog(), part.batch) for n, part in parts.items()})
    whole = admit(catalog(), batch)
    assert_array_equal(joined.receipts, whole.receipts)
    assert_array_equal(joined.indices, whole.indices)
    assert joined.reasons == whole.reasons


@pytest.mark.parametrize(
    "change",
    [
        {"bounds": np.array([0, 1, 900], np.int32)},
        {"bounds": np.array([0, 3, 2], np.int32)},
        {"streams": np.array([0, -1], np.int32)},
        {"names": ["a"]},
        {"names": Names.of(["a"])},
        {"names": Names(np.zeros(2, np.uint8), np.array([1, 900], np.int32))},
        {"names": Names(np.zeros(2, np.uint8), np.array([900, -898], np.int32))},
        {"names": Names(np.zeros(2, np.int64), np.array([1, 1], np.int32))},
        {"flags": np.zeros(1, np.uint8)},
        {"times": np.zeros(0, np.int64)},
        {"offsets": np.zeros(1, np.int64)},
        {"values": np.zeros((2, 1), np.float32)},
        {"values": np.zeros((2, 0))},
        {"channel_names": {2: ["flow"]}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_batch_whose_columns_disagree_is_refused(change):
    batch = Batch.of(0, [Run(name, np.ones((1, 1)), np.ones(1, np.int64)) for name in "ab"])
    routing.check(batch)
    with pytest.raises(ValueError, match="columns"):
        routing.check(msgspec.structs.replace(batch, **change))
