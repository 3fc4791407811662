import subprocess
import time

from monitor.cluster.reader import StoreReader
from monitor.cluster.routing import partitions_of
from tests.clustering import STEADY, Cluster
from tests.serving import wait_until

MACHINES = '[[machines]]\nname = "pump"\nmatch = "pump_*"\nby = ["asset"]\ninterval = "1m"\n'
FIELDS = ["flow", "heat", "speed", "vibration"]
MEMBERS, MACHINE = [f'pump_{field}{{asset="P101"}}' for field in FIELDS], 'pump{asset="P101"}'


def test_a_machines_members_meet_in_one_partition_and_are_never_parted_from_their_past(broker, tmp_path):
    assert len(set(partitions_of(MEMBERS, 3).tolist())) > 1
    with Cluster(tmp_path, broker.address, config=MACHINES, properties=STEADY) as cluster:
        node = cluster.add()
        cluster.balanced()
        start, fields = int(time.time()) // 60 * 60 - 600, ",".join(f"{field}=1" for field in FIELDS)
        lines = "\n".join(f"pump,asset=P101 {fields} {start + 60 * k}" for k in range(10))
        assert node.request("POST", "/write?precision=s", data=lines).ok
        wait_until(lambda: node.request("GET", node.path(MACHINE)).json().get("samples"))
        assert node.stream(MACHINE)["channels"] == len(MEMBERS)
        assert [node.settled(name)["samples"] for name in MEMBERS] == [10] * len(MEMBERS)
        assert node.stop() == 0
        with StoreReader(cluster.store) as store:
            assert [len(store.rows(name)) for name in MEMBERS] == [10] * len(MEMBERS)
        node.config.write_text("")
        assert (
            "from their past"
            in subprocess.run(node.command, capture_output=True, text=True, timeout=120).stderr
        )
