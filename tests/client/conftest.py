import pytest
from click.testing import CliRunner

from monitor.cli import main
from monitor.client.http import Client
from tests.serving import Served


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("replay"), "--detector", "spc", "--train", "100") as served:
        yield served


@pytest.fixture(scope="package")
def untouched(tmp_path_factory):
    """The client of a service with default settings."""
    with Served(tmp_path_factory.mktemp("defaults")) as served, Client(served.url) as client:
        yield client


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture
def run(service):
    """Runs a command against the service, checks its exit status, and gives what it printed."""

    def invoke(command, *arguments, status=0):
        result = CliRunner().invoke(
            main, [command, "--url", service.url, *map(str, arguments)], catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    return invoke
