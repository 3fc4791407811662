import importlib.util
import os
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import settings

from tests.clustering import SecuredBroker
from tests.serving import Served

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

DATA = Path(os.environ.get("MONITOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _require(present, reason):
    """Skip for want of something outside the project; CI installs everything, so there it is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def require():
    return _require


@pytest.fixture(scope="session")
def data():
    """The folder with ucr.zip, nab.zip, tsb-ad-u.zip, skab.zip and smd.zip."""
    if not DATA.is_dir():  # in CI too, which cannot install them
        pytest.skip("needs the labelled data sets: name their folder in MONITOR_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def program():
    """Finds an outside program on PATH by name."""

    def find(name):
        _require(shutil.which(name), f"needs {name} on PATH")
        return shutil.which(name)

    return find


@pytest.fixture(scope="session")
def broker(program, tmp_path_factory):
    """A real Kafka broker."""
    _require(importlib.util.find_spec("confluent_kafka"), "needs the extra sigmawatch[kafka]")
    for name in ("java", "mvn", "openssl"):
        program(name)
    with SecuredBroker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def name(request):
    """A stream's name that is this test's own, and falls in the same partition in every run."""
    return f"stream-{zlib.crc32(request.node.name.encode()):08x}"


@pytest.fixture
def served(tmp_path):
    """A service of this test's own, with the default settings."""
    with Served(tmp_path / "served") as service:
        yield service
