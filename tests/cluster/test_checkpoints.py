import threading

import numpy as np
import pytest
import requests
from numpy.testing import assert_array_equal

from monitor.cluster.checkpoints import SNAPSHOTS, Checkpoints
from monitor.cluster.reader import StoreReader
from monitor.cluster.snapshots import SharedSnapshots
from monitor.cluster.store import MANIFEST, SharedShelf, open_store
from monitor.engine.catalog import Catalog
from monitor.engine.definition import Definition
from monitor.engine.orders import Fit
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Settings
from monitor.shard.fitter import Fitter
from monitor.storage.compaction import FAN_IN
from monitor.storage.snapshots import Snapshot
from monitor.storage.store import Checkpoint, Store
from tests.serving import wait_until

PUMP = Definition(0, "pump", Settings("spc", train=10), channels=1)


class Owner:
    """A partition's storage, restored from the store. Each step logs one sample, equal to its index."""

    def __init__(self, store, folder, committed):
        self.checkpoints = Checkpoints(open_store(str(store)), 0, folder)
        self.checkpoints.restore(committed)
        self.store = Store(folder, self.checkpoints.scores)
        self.snapshots = SharedSnapshots(folder / SNAPSHOTS, self.checkpoints.snapshots)
        checkpoint, _ = self.store.recover()
        self.step = checkpoint.step if checkpoint else 0

    def log(self, steps):
        for index in range(self.step, self.step + steps):
            self.step += 1
            zero, indices, values = np.zeros(1, np.int32), np.array([index]), np.array([[float(index)]])
            self.store.commit(self.step, [Rows(zero, zero, indices, indices, values, values[0])], [], [PUMP])
            checkpoint = Checkpoint(self.step, self.step, Catalog().image(), Scorer().image())
            self.store.log.recent.cut()
            self.store.checkpoint(self.step, checkpoint.packed())
        return self

    def merge(self):
        assert self.store.merge(np.inf)

    def publish(self, commit=lambda _name: None):
        self.checkpoints.publish(commit)


@pytest.fixture
def store(tmp_path):
    manifest = b'{"cluster": "plant", "journal": "id", "partitions": 1}'
    open_store(str(tmp_path / "store")).put(MANIFEST, manifest)
    return tmp_path / "store"


@pytest.fixture
def take_over(store, tmp_path):
    owners = []
    yield (
        lambda committed="": owners.append(Owner(store, tmp_path / str(len(owners)), committed)) or owners[-1]
    )
    for owner in owners:
        owner.store.close()
        owner.snapshots.close()


def indices(store):
    with StoreReader(str(store)) as reader:
        return reader.rows("pump")["index"].to_pylist()


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def refuse(_name):
    raise PermissionError


def test_merged_files_stay_until_a_checkpoint_does_without_them(store, take_over):
    owner = take_over().log(FAN_IN)
    owner.publish()
    owner.merge()
    assert indices(store) == list(range(FAN_IN))
    with StoreReader(str(store)) as early:
        assert early.streams() == ["pump"]
        owner.publish()
        assert len(files(store / "scores")) == 1
        assert early.rows("pump")["index"].to_pylist() == list(range(FAN_IN))


def test_a_reader_that_lists_the_store_just_as_a_checkpoint_replaces_another_sees_the_new_one(
    store, take_over, monkeypatch
):
    owner = take_over().log(1)
    owner.publish()

    def overtaken(shelf):
        """A folder is read first, and then each of its files is looked at."""
        monkeypatch.undo()
        listed = shelf.names()
        owner.log(1).publish()
        return [name for name in shelf.names() if name in listed]

    monkeypatch.setattr(SharedShelf, "names", overtaken)
    assert indices(store) == [0, 1]


def test_a_former_owner_can_neither_publish_nor_delete(store, take_over):
    former = take_over().log(FAN_IN)
    former.publish()
    current = take_over().log(1)
    current.publish()
    former.log(5).merge()
    with pytest.raises(PermissionError):
        former.publish(refuse)
    assert indices(store) == list(range(FAN_IN + 1))
    assert take_over().step == FAN_IN + 1
    current.publish()
    assert len(files(store / "scores")) == FAN_IN + 1


def test_a_commit_counts_though_its_node_died_right_after(store, take_over):
    owner, named = take_over().log(1), []
    owner.publish()
    with pytest.raises(PermissionError):
        owner.log(1).publish(lambda name: refuse(named.append(name)))
    assert (take_over().step, take_over(*named).step) == (1, 2)


def test_a_snapshot_is_uploaded_once_and_read_by_the_next_owner(store, take_over):
    owner = take_over().log(1)
    for position in (1, 2):
        owner.snapshots.save([Snapshot(0, 0, position, np.full(4, float(position)))])
        owner.publish()
    (file,) = files(store / "snapshots")
    successor = take_over()
    successor.publish()
    assert_array_equal(successor.snapshots.restore(PUMP, 2).state, [2, 2, 2, 2])
    file.unlink()
    assert (successor.snapshots.restore(PUMP, 2), successor.snapshots.damaged) == (None, 1)


@pytest.fixture
def prefix(monkeypatch):
    """The URI of a prefix in a local S3 server, which refuses what a policy for that prefix does."""
    from moto.server import create_backend_app
    from werkzeug import Request, Response
    from werkzeug.serving import make_server

    s3 = create_backend_app("s3")
    s3.test_client().put("/scores")

    @Request.application
    def limited(request):
        is_listing = request.path == "/scores" and request.args.get("prefix", "").startswith("plant/")
        if not (is_listing or request.path.startswith("/scores/plant/")):
            return Response(status=403)
        response = Response.from_app(s3, request.environ)
        return Response(status=403) if response.status_code == 404 else response

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = make_server("127.0.0.1", 0, limited, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    assert requests.head(f"http://127.0.0.1:{server.port}/scores", timeout=60).status_code == 403
    yield f"s3://key:secret@scores/plant?endpoint_override=127.0.0.1:{server.port}&scheme=http&region=us-east-1"
    server.shutdown()


def test_a_policy_for_the_stores_prefix_is_enough(prefix, tmp_path):
    shelf = open_store(prefix)
    assert shelf.manifest() is None
    shelf.put(MANIFEST, b'{"cluster": "plant", "journal": "id", "partitions": 1}')
    owner = Owner(prefix, tmp_path, "").log(FAN_IN)
    owner.snapshots.save([Snapshot(0, 0, 1, np.ones(4))])
    owner.publish()
    owner.merge()
    owner.publish()
    assert indices(prefix) == list(range(FAN_IN))
    assert_array_equal(owner.snapshots.restore(PUMP, 1).state, np.ones(4))
    assert len(owner.checkpoints.scores.names()) == 1
    owner.store.close()
    owner.snapshots.close()


def test_a_damaged_checkpoint_is_an_error_and_not_an_empty_partition(store, take_over):
    take_over().log(1).publish()
    min(files(store / "checkpoints")).write_bytes(b"junk")
    with pytest.raises(OSError, match="damaged"):
        take_over()


def test_rows_are_not_written_where_an_unmounted_store_was(store, take_over):
    owner = take_over().log(1)
    away = store.rename(store.with_name("unmounted"))
    with pytest.raises(OSError, match="cannot be reached"):
        owner.log(1)
    away.rename(store)
    owner.log(1).publish()
    assert indices(store) == [0, 1, 2]


def test_a_fit_waits_while_the_store_is_out_of_reach(store, take_over, caplog):
    owner, finished = take_over().log(12), []
    away = store.rename(store.with_name("unmounted"))
    fitter = Fitter(owner.store.log, owner.snapshots, finished.extend)
    fitter.order([Fit(PUMP, 10, 12)])
    wait_until(lambda: "cannot be reached" in caplog.text)
    assert not finished
    away.rename(store)
    (fitted,) = wait_until(lambda: finished)
    fitter.close()
    assert isinstance(fitted.state, np.ndarray)
