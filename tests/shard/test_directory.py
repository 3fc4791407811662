import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine import admission
from monitor.engine.batch import Batch, Names, Run
from monitor.engine.catalog import Catalog
from monitor.engine.commands import apply
from monitor.engine.records import Delete, Record
from monitor.engine.settings import Rule, Rules
from monitor.shard.directory import Directory
from monitor.storage.codec import decode, encode

names = st.sampled_from(["a", "ab", "é", "pump" * 20, ".."])
rules = st.builds(lambda name: Rules(rules=(Rule(stream=name, ignore=True),)), names)


def journalled(some):
    batch = Batch.of(0, [Run(name, np.ones((1, 1))) for name in some])
    batch.names = Names.of(some)
    return decode(encode(batch), Record)


@given(st.lists(st.lists(names, min_size=1) | names | rules, min_size=10))
def test_names_get_the_catalogs_own_numbers_through_deletions_and_new_rules(steps):
    catalog = Catalog()
    directory = Directory(catalog)
    for step in steps:
        if isinstance(step, Rules):
            apply(catalog, step)
        elif isinstance(step, list):
            found = directory.numbered(journalled(step))
            assert [catalog.name_of(found, run) for run in range(len(step))] == step
            assert found.streams.clip(-1).tolist() == [catalog.admitting.get(name, -1) for name in step]
            admission.admit(catalog, found)
        elif step in catalog.numbers:
            apply(catalog, Delete(step))
