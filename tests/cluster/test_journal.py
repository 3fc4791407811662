import json
from itertools import pairwise
from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st

from monitor.cluster.journal import KafkaJournal
from monitor.cluster.sequencer import Sequencer
from monitor.engine.admission import admit
from monitor.engine.catalog import Catalog

bodies = st.fixed_dictionaries(
    {"values": st.lists(st.integers(0, 9), max_size=2)},
    optional={"offset": st.integers(0, 3), "channels": st.sampled_from([["flow"], ["heat"]])},
)


def message(offset, body):
    """They all reached the broker together."""
    fields = {"offset": offset, "key": b"pump", "value": json.dumps(body).encode(), "timestamp": (1, 1000)}
    return SimpleNamespace(headers=list, **{key: lambda got=got: got for key, got in fields.items()})


def read(messages, cuts):
    """The streams, their samples and the offsets set aside, for a node that fetches in these portions."""
    catalog, aside = Catalog(), []
    host = SimpleNamespace(
        partitions=1, machines=(), set_aside=lambda message, _: aside.append(message.offset())
    )
    journal = KafkaJournal(host, 0, trim=None)
    journal._position, journal._sequencer = 0, Sequencer(0, None)
    journal._apply = lambda _, record: admit(catalog, record)
    for start, stop in pairwise(cuts):
        journal._take_json(messages[start:stop])
    return catalog.definitions, catalog.table["admission"]["samples"].tolist(), sorted(aside)


@given(st.lists(bodies, min_size=1, max_size=6))
@example(
    [{"values": [1], "offset": k, "channels": names} for k, names in enumerate([None, ["flow"], ["heat"]])]
)
def test_producers_messages_fare_the_same_however_they_are_fetched(some):
    messages = [message(offset, body) for offset, body in enumerate(some)]
    assert read(messages, [0, len(some)]) == read(messages, range(len(some) + 1))
