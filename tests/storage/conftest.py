import pytest

from tests.storage.logs import Logged


@pytest.fixture
def logged(tmp_path):
    """A store with three streams of one channel."""
    made = Logged(tmp_path)
    made.define(range(3))
    yield made
    made.store.close()
