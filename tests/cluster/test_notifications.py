from tests.clustering import Cluster
from tests.notify.faults import CONFIG, NAMES, QUICK, Fault, webhook
from tests.serving import wait_until


def test_a_fault_is_one_webhook_call_though_the_node_that_made_it_dies(broker, tmp_path):
    with webhook() as (url, calls):
        config = f'{CONFIG}[[notify]]\nwebhook = "{url}"'
        with Cluster(tmp_path, broker.address, partitions=2, config=config, prelude=QUICK) as cluster:
            first, second, fault = cluster.add(), cluster.add(), Fault()
            cluster.balanced()
            if first.metric("monitor_consumer_lag", partition="0") is None:
                first, second = second, first
            fault.begin(second)
            wait_until(lambda: first.metric("monitor_notifications_sent_total"))
            first.kill()
            cluster.nodes.remove(first)
            cluster.balanced()
            fault.play(second, (50, 5))
            fault.end(second)
            wait_until(lambda: calls[-1]["event"] == "closed")
    assert [(call["event"], call["id"]) for call in calls] == [
        (e, calls[0]["id"]) for e in ("opened", "closed")
    ]
    assert sorted(calls[0]["streams"]) == sorted(NAMES)
