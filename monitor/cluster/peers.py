"""Who owns each partition, as its last commit tells, and requests to those nodes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import aiohttp
import msgspec
from confluent_kafka import KafkaException
from multidict import CIMultiDictProxy
from yarl import URL

from monitor.cluster.kafka import Kafka
from monitor.shard.errors import UnavailableError, UnconfirmedError

FORWARDED = "Sigmawatch-Cluster"  # the header of a request from another node
MOVED = 421
HERE = "here"
HOLD = 10.0  # seconds that a request waits for its partition to get an owner
LAST_WORD = 2.0  # seconds for a former owner to answer, unless it hangs or is cut off
OUT_OF_TOUCH = 6.0  # seconds without a word from Kafka
TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=2)

Answer = TypeVar("Answer")


class MovedError(Exception):
    """The request did not reach the partition's owner, so it can be sent again whatever it is."""


class Reply(NamedTuple):
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes

    @property
    def error(self) -> str:
        try:
            return msgspec.json.decode(self.body)["error"]
        except (msgspec.DecodeError, LookupError, TypeError):
            return f"HTTP {self.status}"


class Peers:
    """`unsettled` is called whenever a partition changes hands, or is found to lack an owner."""

    def __init__(
        self,
        kafka: Kafka,
        partitions: int,
        is_here: Callable[[int], bool],
        token: Callable[[], str | None],
        unsettled: Callable[[], None],
    ) -> None:
        self._kafka, self.partitions, self._is_here = kafka, partitions, is_here
        self._token, self._unsettled = token, unsettled
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=TIMEOUT)
        self._owners: dict[int, str] = {}
        self.forwarded = 0
        self._heard = time.monotonic()
        self._failure: str | None = None
        self._wanted = False  # whether a request waits for an owner
        self._calls: dict[asyncio.Timeout, tuple[str, list[int]]] = {}

    async def close(self) -> None:
        await self._session.close()

    def trouble(self) -> str | None:
        return self._failure if self._failure and time.monotonic() - self._heard > OUT_OF_TOUCH else None

    async def watch(self) -> None:
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "owners")
        while True:
            try:
                commits = await loop.run_in_executor(thread, self._kafka.commits, range(self.partitions))
                self._learn({number: commit.owner for number, commit in commits.items() if commit.owner})
            except KafkaException as error:
                self._failure = f"Kafka does not answer: {error.args[0].str()}"
                self._unsettled()
            hurried, self._wanted = self._wanted, False
            await asyncio.sleep(0.1 if hurried else 0.5)

    def _learn(self, owners: dict[int, str]) -> None:
        self._heard, self._failure = time.monotonic(), None
        if owners != self._owners:
            self._owners = owners
            self._unsettled()
        for call, (address, share) in list(self._calls.items()):
            if any(owners.get(number, address) != address for number in share):
                del self._calls[call]
                call.reschedule(asyncio.get_running_loop().time() + LAST_WORD)

    async def ask(
        self,
        partitions: Iterable[int],
        call: Callable[[str, list[int]], Awaitable[Answer]],
        deadline: float = 0,
    ) -> list[Answer | Exception]:
        """Call each owner of some partitions, or `HERE`, with its share of them, following any that move."""
        deadline = deadline or time.monotonic() + HOLD
        shares: dict[str | None, list[int]] = defaultdict(list)
        for number in partitions:
            shares[HERE if self._is_here(number) else self._owners.get(number)].append(number)

        async def ask_one(address: str | None, share: list[int]) -> list[Answer | Exception]:
            try:
                if address is None:
                    raise MovedError(f"partition {share[0]} has no owner just now")
                return [await call(address, share)]
            except MovedError as error:
                if time.monotonic() >= deadline or self.trouble():
                    return [UnavailableError(self.trouble() or str(error))]
            except Exception as error:
                return [error]
            self._wanted = True
            self._unsettled()
            await asyncio.sleep(0.1)
            return await self.ask(share, call, deadline)

        if len(shares) == 1:
            return await ask_one(*shares.popitem())
        return [
            answer for some in await asyncio.gather(*map(ask_one, shares, shares.values())) for answer in some
        ]

    async def send(
        self, address: str, share: list[int], method: str, path: str, body: bytes, repeatable: bool
    ) -> Reply:
        """A request that may have arrived is sent again only if it is `repeatable`."""
        headers = {FORWARDED: self._kafka.group}
        if token := self._token():
            headers["Authorization"] = f"Bearer {token}"
        try:
            async with asyncio.timeout(None) as call:
                self._calls[call] = address, share
                url = URL(address + path, encoded=True)
                async with self._session.request(method, url, data=body, headers=headers) as response:
                    reply = Reply(response.status, response.headers, await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise MovedError(f"the node {address} cannot be reached: {error}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            if repeatable:
                raise MovedError(f"the node {address} did not answer") from error
            raise UnconfirmedError(f"the node {address} did not answer") from error
        finally:
            self._calls.pop(call, None)
        if reply.status == MOVED:
            raise MovedError(f"the node {address} says: {reply.error}")
        return reply
