import asyncio

import pytest

from tests.shard.bench import Bench


@pytest.fixture
def bench(tmp_path):
    with asyncio.Runner() as runner:
        running = Bench(tmp_path, runner)
        yield running
        running.shard.close()
