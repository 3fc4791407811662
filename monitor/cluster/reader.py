"""Reads a cluster's score log from its store, without Kafka, whether or not the nodes run."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import pyarrow as pa

from monitor.cluster.checkpoints import Checkpoints
from monitor.cluster.routing import partitions_of
from monitor.cluster.store import MANIFEST, POINTER, open_store
from monitor.storage.folder import Folder
from monitor.storage.store import LOG, Store

ATTEMPTS = 5

Answer = TypeVar("Answer")


def store_of(folder: str) -> str | None:
    """The store that a folder or URI is, or that the node with this data folder uses."""
    if "://" in folder or Path(folder, MANIFEST).is_file():
        return folder
    if Path(folder, LOG).is_file():
        return None
    return Path(folder, POINTER).read_text("utf-8") if Path(folder, POINTER).is_file() else None


class StoreReader:
    """The methods of a `Folder`, each as of the latest checkpoint of the stream's partition."""

    def __init__(self, uri: str) -> None:
        self._store = open_store(uri)
        manifest = self._store.manifest()
        if manifest is None:
            raise ValueError(f"{self._store.root} is not the store of a cluster: it has no {MANIFEST}")
        self._partitions, self._machines = manifest.partitions, manifest.machines
        self._copies = tempfile.TemporaryDirectory(prefix="sigmawatch-")
        self._folders: dict[int, Folder] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders.values():
            folder.store.close()
        self._copies.cleanup()

    def _ask(self, partition: int, question: Callable[[Folder], Answer], attempts: int = ATTEMPTS) -> Answer:
        """A file that is gone was replaced meanwhile, and a newer checkpoint names its successor."""
        try:
            if partition not in self._folders:
                copy = Checkpoints(self._store, partition, Path(tempfile.mkdtemp(dir=self._copies.name)))
                copy.restore()
                self._folders[partition] = Folder(Store(copy.folder, copy.scores))
                self._folders[partition].store.log.outdated = copy.outdated
            return question(self._folders[partition])
        except FileNotFoundError:
            if attempts == 1:
                raise
            if stale := self._folders.pop(partition, None):
                stale.store.close()
            return self._ask(partition, question, attempts - 1)

    def _about(self, name: str, question: Callable[[Folder], Answer]) -> Answer:
        (partition,) = self._by_partition([name])
        return self._ask(partition, question)

    def streams(self) -> list[str]:
        return sorted(
            name for number in range(self._partitions) for name in self._ask(number, Folder.streams)
        )

    def describe(self, name: str) -> dict[str, Any]:
        return self.describe_all([name])[0] | {"muted": self._ask(0, lambda folder: folder.muted(name))}

    def _by_partition(self, names: Sequence[str]) -> dict[int, list[str]]:
        homes = defaultdict(list)
        for name, partition in zip(
            names, partitions_of(list(names), self._partitions, self._machines).tolist(), strict=True
        ):
            homes[partition].append(name)
        return homes

    def describe_all(self, names: Sequence[str]) -> list[dict[str, Any]]:
        homes = self._by_partition(names).items()
        found = (self._ask(partition, partial(Folder.describe_all, names=some)) for partition, some in homes)
        by_name = {described["id"]: described for described in chain.from_iterable(found)}
        return [by_name[name] for name in names]

    def samples(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for partition, some in self._by_partition(names).items():
            for portion in self._ask(partition, partial(Folder.portions, names=some)):
                yield self._ask(partition, partial(Folder.portion, portion=portion))

    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table:
        return self._about(name, lambda folder: folder.rows(name, start, limit))

    def alerts(self, stream: str) -> list[dict[str, Any]]:
        return self._about(stream, lambda folder: folder.alerts(stream))
