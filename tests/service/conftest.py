from contextlib import ExitStack

import pytest

from tests.clustering import STEADY, Cluster
from tests.serving import Served


@pytest.fixture(scope="module", params=["embedded", "kafka"])
def serve(request, tmp_path_factory):
    """Starts a service on each journal in turn. On Kafka it is one node of two, with the metrics of both."""
    with ExitStack() as stack:

        def start(*arguments, token=None, **options):
            folder = tmp_path_factory.mktemp("service")
            if request.param == "embedded":
                served = Served(folder, *arguments, *(["--token", token] if token else []), **options)
                served.session.headers["Authorization"] = token and f"Bearer {token}"
                return stack.enter_context(served)
            brokers = request.getfixturevalue("broker").address
            cluster = Cluster(folder, brokers, *arguments, token=token, properties=STEADY, **options)
            stack.enter_context(cluster)
            node, _ = cluster.add(), cluster.add()
            cluster.balanced()
            node.metric = cluster.metric
            return node

        yield start


@pytest.fixture(scope="module")
def service(serve):
    """One service for a module's tests, which keep apart by the names of their streams."""
    return serve("--detector", "spc", "--train", 100)
