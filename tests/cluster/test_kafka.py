from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, KafkaException

from monitor.cluster.kafka import _replicas

KEY = "offsets.topic.replication.factor"
DENIED = KafkaException(KafkaError(KafkaError.CLUSTER_AUTHORIZATION_FAILED))


@pytest.mark.parametrize(
    ("answer", "brokers", "replicas"),
    [
        ({KEY: SimpleNamespace(value="2")}, 5, 2),
        ({KEY: SimpleNamespace(value=None)}, 5, 3),
        ({}, 1, 1),
        (DENIED, 3, 3),
    ],
)
def test_topics_get_replicas_even_from_brokers_that_hide_their_settings(answer, brokers, replicas):
    described = Future()
    (described.set_exception if answer is DENIED else described.set_result)(answer)
    admin = SimpleNamespace(describe_configs=lambda asked, **_: {asked[0]: described})
    assert _replicas(admin, list(range(brokers))) == replicas
