import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.engine.batch import Names
from monitor.ingest.keys import LONGEST, KeyTable

keys = st.builds(bytes.__mul__, st.sampled_from([b"\0", b"a", b"ab"]), st.integers(0, 40)) | st.binary()


@pytest.mark.parametrize("colliding", [False, True])
@given(st.lists(st.lists(keys)))
def test_a_table_answers_as_a_dict_does_and_learns_each_key_once(colliding, requests):
    learned = []
    table = KeyTable(lambda key: learned.append(key) or len(learned) - 1)
    table._factors *= not colliding
    for some in requests * 2:
        assert [learned[number] for number in table.numbers(Names.joined(some))] == some
    assert len(set(learned)) == len(learned)


def test_a_key_too_long_to_keep_still_gets_its_number():
    table, long = KeyTable(len), Names.joined([b"x" * (LONGEST + 1)])
    assert np.r_[table.numbers(long), table.numbers(long)].tolist() == [LONGEST + 1] * 2
    assert not table._stored
