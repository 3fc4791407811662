from contextlib import ExitStack

import msgspec
import pytest
import requests

from monitor.notify.receivers import Notify
from tests import programs
from tests.notify.faults import CONFIG, NAMES, QUICK, Fault, webhook
from tests.serving import Served, wait_until

SECRET = "s3cret-token"


def test_one_fault_is_one_notification_for_each_kind_of_receiver_beside_two_that_fail(program, tmp_path):
    program("prometheus-alertmanager")
    (routing := tmp_path / "alertmanager.yml").write_text(
        "route: {receiver: none}\nreceivers: [{name: none}]"
    )
    with ExitStack() as stack:
        (hook, calls), (apprise, messages), (hanging, held) = (
            stack.enter_context(webhook(hangs)) for hangs in (False, False, True)
        )
        alertmanager = stack.enter_context(programs.alertmanager(tmp_path, routing))
        receivers = [
            f'webhook = "{hanging}/{SECRET}"',
            f'webhook = "http://me:{SECRET}@{programs.free_address()}/{SECRET}"',
            f'webhook = "{hook}"',
            f'apprise = "{apprise.replace("http", "json")}"',
            f'alertmanager = "{alertmanager}"',
        ]
        config = CONFIG + "".join(f"[[notify]]\n{receiver}\n" for receiver in receivers)
        service, fault = stack.enter_context(Served(tmp_path, config=config, prelude=QUICK)), Fault()

        def firing():
            return requests.get(f"{alertmanager}/api/v2/alerts", timeout=10).json()

        fault.begin(service)
        (opened,), (alert,) = wait_until(lambda: messages and held and calls[:]), wait_until(firing)
        assert (opened["event"], sorted(opened["streams"])) == ("opened", sorted(NAMES))
        assert opened["url"] == f"{service.url}/?incident={opened['id']}"
        assert opened["summary"] in messages[0]["message"]
        assert alert["labels"] == {
            "alertname": "SigmawatchIncident",
            "incident": opened["id"],
            "severity": "critical",
            "service": "checkout",
        }
        fault.end(service)
        wait_until(lambda: len(calls) > 1 and len(messages) > 1 and not firing())
        assert [(call["event"], call["id"]) for call in calls] == [
            (e, opened["id"]) for e in ("opened", "closed")
        ]
        assert service.stop() == 0
    assert "cannot be reached" in service.log.read_text()
    for path in [service.log, *service.data_dir.glob("*.db*")]:
        assert SECRET.encode() not in path.read_bytes()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:apprise")
@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({}, "exactly one"),
        ({"webhook": f"http://a/{SECRET}", "apprise": "json://a"}, "exactly one"),
        ({"webhook": f"ftp://a/{SECRET}"}, "webhook"),
        ({"apprise": f"nothing://{SECRET}"}, "does not understand"),
    ],
)
def test_a_wrong_receiver_is_refused_without_its_address(table, cause):
    with pytest.raises(msgspec.ValidationError, match=cause) as refusal:
        msgspec.convert(table, Notify)
    assert SECRET not in str(refusal.value)
