"""A real shard, tracker and outbox, on a clock that jumps, with a list for a receiver."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.engine.records import UnknownStreamError
from monitor.incidents import Mute, Selector
from monitor.notify.notifications import SETTLE_GONE
from monitor.notify.outbox import Outbox
from monitor.notify.receivers import DeliveryError, Notify
from monitor.service.questions import answer
from monitor.service.tracker import Tracker
from tests.shard.bench import Bench

NAMES = [f'latency_{k}{{service="checkout"}}' for k in range(5)]
STEP = 60  # seconds between samples


class Watched(Bench):
    severity, down = "critical", False

    def start(self):
        super().start()

        async def ask(question, partitions, patient):
            return [await answer(question, 0, self.shard)]

        async def deliver(told):
            if self.down:
                raise DeliveryError("it is down")
            self.told.append(told)

        self.tracker = Tracker(SimpleNamespace(partitions=1, shards={0: self.shard}, ask=ask))
        receiver = Notify("http://receiver", severity=self.severity)
        self.outbox = Outbox(receiver, "http://dashboard", self.tracker, deliver, self.clock, Counter())

    def play(self, level, samples, ago=0):
        """So many more minutes of all streams, around a level."""
        self.ahead += STEP * samples
        seconds = self.clock.now() // 10**9 - ago + STEP * np.arange(-samples, 0)
        for name in NAMES:
            self.send(name, level + np.resize([-1, 1], samples), seconds)
        return self.events()

    def events(self):
        """What the receiver is told from now until all has settled."""
        self.told = []
        self.shard.drain(60)
        for _ in range(2):
            self.run(self.tracker.refresh())
            self.run(self.outbox.step())
            self.ahead += int(SETTLE_GONE)
        return [(told.event, told.severity) for told in self.told]


@pytest.fixture
def watched(tmp_path):
    with asyncio.Runner() as runner:
        running = Watched(tmp_path, runner)
        yield running
        running.shard.close()


@pytest.mark.parametrize("crash", [False, True])
def test_a_fault_of_many_streams_is_told_once_as_it_opens_and_once_as_it_closes(watched, crash):
    assert watched.play(0, 120) == []
    assert watched.play(50, 10) == [("opened", "critical")]
    (opened,) = watched.told
    assert (sorted(opened.streams), opened.labels) == (NAMES, {"service": "checkout"})
    assert opened.url == f"http://dashboard/?incident={opened.id}"
    watched.restart(crash)
    assert watched.play(50, 2) == []
    assert watched.play(0, 60) == [("closed", "critical")]
    assert watched.told[0].id == opened.id
    watched.restart(crash)
    assert watched.events() == []


def test_a_receiver_of_milder_incidents_is_told_of_their_escalation(watched):
    watched.severity = "warning"
    watched.restart()
    watched.play(0, 120)
    assert watched.play(50, 1) == [("opened", "warning")]
    assert watched.play(50, 10) == [("escalated", "critical")]


def test_posted_history_is_not_told_even_if_it_ends_in_a_fault(watched):
    assert watched.play(0, 120, ago=7200) + watched.play(50, 10, ago=7200) == []
    assert watched.tracker.incidents.totals()["critical"] == 1


def test_what_a_receiver_missed_reaches_it_in_order_even_after_a_crash(watched):
    watched.down = True
    assert watched.play(0, 120) + watched.play(50, 10) + watched.play(0, 60) == []
    assert watched.outbox.trouble == "it is down"
    watched.down = False
    watched.restart(crash=True)
    assert watched.events() == [("opened", "critical"), ("closed", "critical")]


def test_a_mute_outlasts_a_crash_and_holds_notifications_back_until_it_is_removed(watched):
    watched.play(0, 120)
    now = watched.clock.now() / 1e9
    mute = watched.run(
        watched.tracker.add_mute(
            Mute(labels={"service": "check*"}, start_time=now - STEP, end_time=now + 3600)
        )
    )
    watched.restart(crash=True)
    assert watched.play(50, 10) == []
    assert watched.tracker.mutes == [mute]
    watched.run(watched.tracker.remove_mute(mute.id))
    assert watched.events() == [("opened", "critical")]
    with pytest.raises(UnknownStreamError, match="no mute"):
        watched.run(watched.tracker.remove_mute(mute.id))


def test_deleting_its_streams_by_their_labels_closes_an_incident(watched):
    watched.send("other", [1])
    assert watched.play(0, 120) + watched.play(50, 10) == [("opened", "critical")]
    assert watched.run(watched.tracker.delete(Selector(labels={"service": "checkout"}))) == len(NAMES)
    watched.checkpoint()  # a deletion has no rows to wait for
    assert watched.events() == [("closed", "critical")]
    assert watched.view.names() == ["other"]
