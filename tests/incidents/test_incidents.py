import numpy as np
import pytest

from monitor.alerts.episode import CRITICAL, INFO, WARNING, blank
from monitor.detectors.times import SECOND
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.names import series_name
from monitor.engine.settings import Settings
from monitor.incidents import Book, Changes, IncidentFilter, Mute
from monitor.storage.codec import decode, encode
from tests.storage.logs import Logged

ANY = IncidentFilter()


def named(metric, **labels):
    return series_name(metric, labels.items())


class Fleet:
    """Streams shared out among the stores of two partitions, and one book of both."""

    def __init__(self, path):
        for k in "01":
            (path / k).mkdir()
        self.partitions, self.names, self.book = [Logged(path / k) for k in "01"], {}, Book()

    def add(self, names, **fields):
        for name in names:
            self.names.setdefault(name, len(self.names))
        for home, logged in enumerate(self.partitions):
            own = [name for name in names if self.names[name] % 2 == home]
            logged.commit(
                definitions=[Definition(self.names[n] // 2, n, Settings("spc"), **fields) for n in own]
            )
        return names

    def alert(self, name, time, size=20, lasting=60, severity=WARNING, **fields):
        """With `lasting` None it is open."""
        episode = blank(1)
        episode[["fired", "fired_at", "end_at", "open"]] = (
            time,
            time * SECOND,
            (time + (lasting or 0)) * SECOND,
            lasting is None,
        )
        episode[["observed", "expected", "lower", "upper", "severity"]] = 10 + size, 10, 6, 14, severity
        for key, value in fields.items():
            episode[key] = value
        number, home = divmod(self.names[name], 2)
        self.partitions[home].commit(alerts=[Alerts(np.array([number], np.int32), episode)])

    def pull(self, book):
        sent = [encode(each.store.changes(book.cursor(k))) for k, each in enumerate(self.partitions)]
        return any([book.take(k, decode(data, Changes)) for k, data in enumerate(sent)])  # noqa: C419

    def incidents(self, *mutes):
        """They must be those of a book that hears of everything at once."""
        self.pull(self.book), self.pull(fresh := Book())
        assert not self.pull(self.book)
        found = self.book.incidents(mutes)
        assert found.page(ANY) == fresh.incidents(mutes).page(ANY)
        return found

    def groups(self):
        return sorted(sorted(incident["streams"]) for incident in self.incidents().page(ANY)[0])


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    yield made
    for logged in made.partitions:
        logged.store.close()


def cpu(host, mode="idle"):
    return named("cpu", instance=f"host-{host}", job="node", mode=mode)


def test_no_alerts_are_no_incidents(fleet):
    fleet.add(["pump"])
    found = fleet.incidents()
    assert (found.page(IncidentFilter(search="pump")), found.find("0"), found.totals()["info"]) == (
        ([], 0),
        None,
        0,
    )


def test_alerts_of_one_host_that_begin_close_together_are_one_incident(fleet):
    fleet.add([cpu(host, mode) for host in range(4) for mode in ("idle", "user", "steal")] + ["a", "b"])
    for name, time in (
        (cpu(0), 0),
        (cpu(0, "user"), 200),
        (cpu(0, "steal"), 600),
        (cpu(1), 0),
        ("a", 0),
        ("b", 0),
    ):
        fleet.alert(name, time)
    assert fleet.groups() == [["a"], ["b"], [cpu(0), cpu(0, "user")], [cpu(0, "steal")], [cpu(1)]]


def test_a_stream_that_alerts_again_soon_after_its_last_alert_ended_stays_in_its_incident(fleet):
    fleet.add(["pump"])
    for time in (0, 3700, 9000):
        fleet.alert("pump", time, lasting=3600)
    assert [(each["start_time"], each["end_time"]) for each in fleet.incidents().page(ANY)[0]] == [
        (9000, 12_600),
        (0, 7300),
    ]


def test_a_fault_that_lasts_takes_in_its_hosts_alerts_for_half_an_hour(fleet):
    idle, user, steal = fleet.add([cpu(0, mode) for mode in ("idle", "user", "steal")])
    fleet.alert(idle, 0, lasting=None)
    fleet.alert(user, 1500)
    fleet.alert(steal, 2500)
    assert fleet.groups() == [[idle, user], [steal]]


def test_an_incident_lasts_until_the_values_are_back(fleet):
    fleet.add(["pump"])
    fleet.alert("pump", 0, away=True)
    fleet.partitions[0].time += 100
    fleet.partitions[0].store.apply_retention(60, np.zeros(1, np.int64))
    assert [each["end_time"] for each in fleet.incidents().page(ANY)[0]] == [None]
    fleet.alert("pump", 0, back_at=9000 * SECOND)
    fleet.alert("pump", 5000)
    assert [each["end_time"] for each in fleet.incidents().page(ANY)[0]] == [9000]


def test_a_large_job_is_one_incident_only_in_a_burst(fleet):
    names = fleet.add([cpu(host) for host in range(1000)])
    for k, name in enumerate(names[:100]):
        fleet.alert(name, 100 * k)
    assert len(fleet.groups()) == 100
    for k, name in enumerate(names[100:150]):
        fleet.alert(name, 20_000 + k)
    assert sorted(map(len, fleet.groups())) == [1] * 100 + [50]


def test_two_faults_at_once_in_namespaces_with_the_same_services_are_two_incidents(fleet):
    def shop(namespace):
        labels = {"env": "prod", "job": "apps", "namespace": namespace}
        return [
            named(metric, service=s, **labels)
            for metric in ("errors", "latency")
            for s in ("api", "db", "web")
        ]

    fleet.add([name for namespace in "abc" for name in shop(namespace)])
    for name in [*shop("a"), *shop("b"), shop("c")[0]]:
        fleet.alert(name, 0)
    assert fleet.groups() == sorted([shop("a"), shop("b"), shop("c")[:1]])


def test_mild_alerts_join_a_fault_nearby_but_make_no_incident_of_several_services(fleet):
    names = fleet.add([named(metric, app="shop", service=s) for s in "abcd" for metric in ("load", "queue")])[
        ::2
    ]
    for name in names:
        fleet.alert(name, 0, size=5, severity=INFO)
    assert len(fleet.groups()) == 4
    fleet.alert(names[3], 100, size=50)
    assert fleet.groups() == [names]
    assert fleet.incidents().page(ANY)[0][0]["streams"][0] == names[3]


def test_an_incident_names_its_cause_first_and_is_found_by_each_id_that_it_had(fleet):
    web, db, api = fleet.add([named("latency_seconds", service=s, app='a"b') for s in ("web", "db", "api")])
    fleet.alert(api, 130, lasting=None)
    first = fleet.incidents().page(ANY)[0][0]["id"]
    fleet.alert(web, 160, severity=CRITICAL)
    assert fleet.incidents().page(ANY)[0][0]["id"] == first
    fleet.alert(db, 100, size=30)
    incident = fleet.incidents().find(first)
    assert incident["streams"] == [alert["stream"] for alert in incident["alerts"]] == [db, api, web]
    assert incident["summary"] == f"{db}: 40 s, where 6 to 14 is usual; 2 more streams affected"
    assert (incident["severity"], incident["end_time"], incident["labels"]) == (
        "critical",
        None,
        {"app": 'a"b'},
    )
    fleet.alert(api, 130, lasting=500)
    assert fleet.incidents().find(first)["end_time"] == 630
    assert [fleet.incidents().find(id_) for id_ in ("", "junk", "-1", "f" * 20)] == [None] * 4


def test_open_incidents_come_first_and_filters_choose(fleet):
    fleet.add([cpu(host) for host in range(4)])
    fleet.alert(cpu(0), 1000, lasting=None, severity=CRITICAL)
    fleet.alert(cpu(1), 2000, lasting=None)
    fleet.alert(cpu(2), 3000, severity=CRITICAL)
    fleet.alert(cpu(3), 4000)
    found = fleet.incidents()

    def starts(**conditions):
        return [each["start_time"] // 1000 for each in found.page(IncidentFilter(**conditions))[0]]

    assert (starts(), starts(active=True), starts(severities=[CRITICAL])) == ([1, 2, 4, 3], [1, 2], [1, 3])
    assert (starts(since=3500 * SECOND), starts(until=3000 * SECOND)) == ([1, 2, 4], [1, 2, 3])
    assert starts(search='CPU instance="host-2"') == [3]
    assert found.totals() == {"info": 0, "warning": 1, "critical": 1}
    assert found.timeline(0, 5000 * SECOND, 2)["critical"] == [1, 1]


def test_a_mute_covers_the_alerts_that_fire_in_its_time(fleet):
    fleet.add([cpu(0), cpu(0, "user")])
    fleet.alert(cpu(0), 100, severity=CRITICAL)
    fleet.alert(cpu(0, "user"), 200)

    def outcome(end_time, **labels):
        (incident,) = fleet.incidents(Mute(labels=labels, start_time=0, end_time=end_time)).page(ANY)[0]
        return incident["muted"], incident["notify_severity"]

    assert outcome(300, instance="host-*") == (True, None)
    assert outcome(150, instance="host-*") == outcome(300, mode="idle") == (False, "warning")
    assert outcome(300, instance="other") == (False, "critical")


def test_the_book_follows_deletion_retention_and_a_restart(fleet):
    fleet.add(list("abcdef"))
    for name in "abc":
        fleet.alert(name, 0, lasting=None if name == "c" else 60)
    for logged in fleet.partitions:
        logged.checkpoint()
    fleet.alert("d", 0)
    assert fleet.groups() == [["a"], ["b"], ["c"], ["d"]]
    fleet.partitions[1].restart()
    assert fleet.groups() == [["a"], ["b"], ["c"]]
    fleet.add(["b"], deleted=True)
    fleet.partitions[0].time += 100
    fleet.partitions[0].store.apply_retention(60, np.zeros(3, np.int64))
    assert fleet.groups() == [["c"]]
