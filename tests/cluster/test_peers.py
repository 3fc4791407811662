import asyncio
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from monitor.cluster import peers
from monitor.shard.errors import UnconfirmedError


async def post_during_a_move(hangs):
    """The partition is seen to have a new owner while the old one still holds the request."""
    ours = peers.Peers(SimpleNamespace(group="plant"), 1, lambda _: False, lambda: None, lambda: None)
    over = asyncio.Event()

    async def old_owner(_request):
        ours._learn({0: "http://new-owner"})
        await (over.wait() if hangs else asyncio.sleep(0.05))
        return web.Response()

    async with RawTestServer(old_owner) as server:
        try:
            return await ours.send(str(server.make_url("")), [0], "POST", "/", b"", repeatable=False)
        finally:
            over.set()
            await ours.close()


def test_a_node_that_hands_a_partition_over_may_still_answer(monkeypatch):
    monkeypatch.setattr(peers, "LAST_WORD", 60)
    assert asyncio.run(post_during_a_move(hangs=False)).status == 200


def test_a_node_that_hangs_is_given_up_once_its_partition_has_moved(monkeypatch):
    monkeypatch.setattr(peers, "LAST_WORD", 0.01)
    with pytest.raises(UnconfirmedError):
        asyncio.run(post_during_a_move(hangs=True))
