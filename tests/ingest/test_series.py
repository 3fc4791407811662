"""Batches that name their streams by number, while the catalog changes under them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.admission import admit
from monitor.engine.batch import Batch, Names, Run
from monitor.engine.catalog import Catalog
from monitor.engine.commands import apply
from monitor.engine.records import Delete
from monitor.engine.settings import Rule, Rules
from monitor.ingest import series
from monitor.ingest.line_protocol import LineProtocol

BODY = b"a v=1\nb v=2"


class Left:
    """Knows the deleted streams by the catalog's events."""

    def find(self, name):
        return None

    def definition(self, number):
        return next(event for event in self.events if getattr(event, "number", None) == number)


class Numbering:
    def __init__(self, catalog):
        self.catalog = catalog

    @property
    def revision(self):
        return self.catalog.revision

    def numbers(self, names):
        return [self.catalog.admitting.get(name, -1) for name in names]


@pytest.fixture
def known():
    """A catalog, and a decoder that has learned the numbers of its two streams."""
    catalog = Catalog(archives := Left())
    archives.events = catalog.events
    decoder = LineProtocol(Numbering(catalog))
    for _ in range(2):
        admit(catalog, decoder.decode(BODY).batch)
    return catalog, decoder


def samples(catalog):
    return {name: int(catalog.row(number)["samples"]) for name, number in catalog.numbers.items()}


def test_only_new_streams_go_by_name(known):
    catalog, decoder = known
    batch = decoder.decode(b"new v=3\n" + BODY).batch
    assert batch.names == ["new_v"]
    assert {catalog.name_of(batch, run): batch.values[run, 0] for run in range(3)} == {
        "a_v": 1,
        "b_v": 2,
        "new_v": 3,
    }


def test_samples_decoded_before_a_deletion_start_a_new_stream(known):
    catalog, decoder = known
    early = decoder.decode(BODY).batch
    apply(catalog, Delete("a_v"))
    admit(catalog, early)
    assert samples(catalog) == {"a_v": 1, "b_v": 3}
    decoder.decode(BODY)
    assert decoder.decode(BODY).batch.streams.tolist() == [2, 1]


def test_samples_decoded_before_a_rule_that_ignores_them_do_not_revive_their_stream(known):
    catalog, decoder = known
    early = decoder.decode(BODY).batch
    apply(catalog, Rules(rules=(Rule(stream="a_v", ignore=True),)))
    assert admit(catalog, early).skipped()["ignored"] == 1
    assert catalog.table["admission"]["ended"][:2].tolist() == [True, False]
    decoder.decode(BODY)
    assert decoder.decode(BODY).batch.names == ["a_v"]
    apply(catalog, Rules())
    admit(catalog, decoder.decode(BODY).batch)
    assert samples(catalog) == {"a_v": 3, "b_v": 4}


names = st.sampled_from(["a", "ab", "é", "pump" * 20, ".."])
rules = st.builds(lambda name: Rules(rules=(Rule(stream=name, ignore=True),)), names)


@given(st.lists(st.lists(names, min_size=1) | names | rules, min_size=10))
def test_names_get_the_catalogs_own_numbers_through_deletions_and_new_rules(steps):
    catalog = Catalog()
    table = series.SeriesTable(Numbering(catalog))
    for step in steps:
        if isinstance(step, Rules):
            apply(catalog, step)
        elif isinstance(step, list):
            batch = Batch.of(0, [Run(name, np.ones((1, 1))) for name in step])
            batch.names = Names.of(step)
            found = table.numbered(batch)
            assert [catalog.name_of(found, run) for run in range(len(step))] == step
            assert found.streams.clip(-1).tolist() == [catalog.admitting.get(name, -1) for name in step]
            admit(catalog, found)
        elif step in catalog.numbers:
            apply(catalog, Delete(step))


def test_series_that_have_gone_leave_the_table_in_time(monkeypatch):
    table = series.SeriesTable(None)
    table.rows([Names.of(["gone"])])
    table.begin()
    assert table.names == ["gone"]
    monkeypatch.setattr(series, "MAX_AGE", -1)
    table.begin()
    assert table.names == []
