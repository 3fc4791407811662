"""A shard whose journal is a partition, whose files are in the store, and whose alerts go to a topic."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from monitor.cluster.announcer import Announcer
from monitor.cluster.checkpoints import SNAPSHOTS, Checkpoints
from monitor.cluster.journal import Host, KafkaJournal
from monitor.cluster.membership import NotOwnerError
from monitor.cluster.snapshots import SharedSnapshots
from monitor.cluster.store import open_store
from monitor.shard.clock import Clock
from monitor.shard.errors import UnconfirmedError
from monitor.shard.shard import Shard
from monitor.storage.folder import Folder
from monitor.storage.store import Store

# How old a checkpoint may get: readers of the store see no further, and a new owner starts there. Since it
# holds a row for each stream, a large partition takes longer.
PUBLISH_SECONDS = 10.0
STREAMS_A_SECOND = 500
# Partitions that scored without a break would take the cores that requests need. So no backlog would form,
# and a step would fetch each stream's state from memory for a single sample.
REST = 0.05  # seconds after a step


def open_copy(uri: str, number: int, folder: Path) -> Folder:
    """A partition's log, read-only, from its owner's working copy and the store."""
    return Folder(Store(folder, open_store(uri).section("scores", number), writable=False))


class Partition:
    """Creating one blocks, as for its shard. `commit` takes a position and the name of its checkpoint."""

    def __init__(
        self,
        host: Host,
        number: int,
        checkpoints: Checkpoints,
        commit: Callable[[int, str], None],
        announcer: Announcer,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.number, self._checkpoints, self._commit = number, checkpoints, commit
        self.folder = checkpoints.folder
        self.requests = 0  # being answered
        self._published: int | None = None  # the last checkpoint's position, unless publishing it failed
        self.journal = KafkaJournal(host, number, self._publish)
        store = Store(checkpoints.folder, checkpoints.scores)
        snapshots = SharedSnapshots(checkpoints.folder / SNAPSHOTS, checkpoints.snapshots)
        self.shard = Shard(self.journal, store, snapshots, loop, Clock(), [announcer], REST)

    def _publish(self, position: int) -> None:
        self._published = None
        with suppress(NotOwnerError):  # the new owner makes its own
            self._checkpoints.publish(lambda name: self._commit(position, name))
            self._published = position

    async def maintain(self) -> None:
        age = 0 if self.shard.overfull else max(PUBLISH_SECONDS, self.shard.view.active / STREAMS_A_SECOND)
        always = self._checkpoints.scores.untidy or self.shard.overfull  # then no record would start one
        await asyncio.to_thread(self.shard.checkpoint, age, always)

    @contextmanager
    def serving(self) -> Iterator[Shard]:
        """Around a request, which a handover waits for."""
        self.requests += 1
        try:
            yield self.shard
        except (sqlite3.Error, OSError) as error:
            if self.shard.closed:
                raise UnconfirmedError(f"partition {self.number} went to another node meanwhile") from error
            raise
        finally:
            self.requests -= 1

    def hand_over(self, orderly: bool) -> None:
        """Close. The next owner gets to work sooner if this one does not first upload every snapshot."""
        if not orderly:
            self.journal.stop()
        self.shard.close(save=orderly, snapshots=False)
        if orderly and self._published is not None and self._checkpoints.scores.untidy:
            self._publish(self._published)  # files were merged during the last checkpoint
