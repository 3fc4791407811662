import numpy as np
from numpy.testing import assert_array_equal

import monitor
from tests.clustering import STEADY, Cluster

OWN = "examples.robust_z:RobustZ"


def test_late_samples_and_a_users_detector_go_through_either_node_and_outlast_a_handover(broker, tmp_path):
    values, seconds = np.random.default_rng(0).normal(size=400), 1_700_000_000 + 10 * np.arange(400)
    config = f'detector = "{OWN}"\ntrain = 100'
    with Cluster(tmp_path, broker.address, partitions=2, config=config, properties=STEADY) as cluster:
        nodes = [cluster.add(), cluster.add()]
        cluster.balanced()

        def send_old(node):
            reply = node.post(
                "pump", [values[5], 7], timestamps=[int(seconds[5]), int(seconds[5]) + 1]
            ).json()
            return reply["accepted"], reply["late"], reply["skipped"]

        nodes[0].post("pump", values[:300], timestamps=seconds[:300].tolist())
        nodes[0].settled("pump")
        nodes.remove(owner := cluster.owner("pump"))
        assert [send_old(node) for node in (*nodes, owner)] == [(1, 1, 1), (0, 0, 2)]
        assert owner.stop() == 0
        (heir,) = cluster.nodes = nodes
        cluster.balanced()
        assert send_old(heir) == (0, 0, 2)
        heir.post("pump", values[300:], timestamps=seconds[300:].tolist())
        assert_array_equal(heir.logged("pump")[1], monitor.score(values, train=100, detector=OWN).score)
