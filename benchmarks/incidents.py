"""How well incidents group alerts and name their cause, and how quickly they are listed.

    python -m benchmarks.incidents [--sock-shop sock-shop.zip] [--chains 100] [--seed 0] [--scale]

Settings are the defaults, but that a sock shop's normal run is its warm-up. The chains are simulated.
"""

import io
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

import monitor
from monitor.alerts.episode import AT_PEAK, SEVERITIES
from monitor.alerts.notes import KINDS
from monitor.detectors.times import SECOND
from monitor.engine.names import labels_of, series_name
from monitor.incidents import Book, Changes, Cursor, IncidentFilter
from monitor.incidents.changes import ALERT, Source
from monitor.jit.arrays import Floats, Ints, Records

START = 1_700_000_000
ONSET, LENGTH = 1100, 1160  # samples of a chain
Case = dict[str, Floats]


def _book(names: list[str], alerts: Records) -> Book:
    book = Book()
    book.take(0, Changes(Cursor("run"), dict(enumerate(map(Source, names))), alerts))
    return book


def incidents_of(case: Case, seconds: Ints, train: int | None = None) -> list[dict[str, Any]]:
    """The largest first."""
    rows = []
    for number, values in enumerate(case.values()):
        for alert in monitor.score(values, train, timestamps=seconds).alerts:
            row = np.zeros(1, ALERT)
            fields = {name: getattr(alert, name) for name in ("fired", "peak", *AT_PEAK)} | {
                "stream": number,
                "threshold": 1.0,
                "kind": KINDS.index(alert.kind),
                "severity": SEVERITIES.index(alert.severity),
                "fired_at": seconds[alert.fired] * SECOND,
                "end_at": seconds[-1 if alert.end is None else alert.end] * SECOND,
            }
            for name, value in fields.items():
                row[name] = value
            rows.append(row)
    found, _ = (
        _book(list(case), np.concatenate([np.empty(0, ALERT), *rows])).incidents().page(IncidentFilter())
    )
    return sorted(found, key=lambda incident: -len(incident["streams"]))


def _services(incident: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(labels_of(name)["service"] for name in incident["streams"]))


def sock_shop(path: Path) -> Iterator[tuple[bool, bool]]:
    """For each fault: whether it is the only incident, and whether the faulty service comes first in it."""
    with zipfile.ZipFile(path) as archive:
        for file in sorted(name for name in archive.namelist() if name.endswith("/normal.csv")):
            texts = [archive.read(name).decode() for name in (file, file.replace("normal", "anomalous"))]
            normal, faulty = (
                np.genfromtxt(io.StringIO(text), delimiter=",", names=True, deletechars="") for text in texts
            )
            case = {}
            for column in sorted({*normal.dtype.names} & {*faulty.dtype.names} - {"time"}):
                service, _, metric = column.partition("_")
                name = series_name(metric, [("namespace", "sock-shop"), ("service", service)])
                case[name] = np.append(normal[column], faulty[column])
            found = incidents_of(case, START + np.arange(len(normal) + len(faulty)), len(normal))
            yield (
                len(found) == 1,
                bool(found) and _services(found[0])[0] == file.split("/")[-3].rpartition("-")[0],
            )


def chain(rng: Generator, namespace: str, faulty: bool = True) -> tuple[Case, str]:
    """Three to eight services, each calling the next, and the one that slows down and fails.

    Each caller waits for it and fails with it, up to two samples later, and from half to 1.5 times as much.
    """
    services = [f"service-{k}" for k in rng.permutation(rng.integers(3, 9))]
    origin, ramp = rng.integers(2, len(services)), rng.choice([1, 1, 10])
    own = rng.lognormal(-3, 0.7, len(services))
    latencies = np.cumsum(own[::-1])[::-1]
    slower, failing, onset = latencies[origin] * rng.uniform(1, 8), rng.uniform(0, 20), ONSET
    case = {}
    for k, service in reversed(list(enumerate(services))):
        if k < origin:
            gain = rng.uniform(0.5, 1.5)
            slower, failing, onset = slower * gain, failing * gain, onset + rng.integers(3)
        fault = np.clip((np.arange(LENGTH) - onset + 1) / ramp, 0, 1) * (faulty and k <= origin)
        noise = lfilter([0.8], [1, -0.6], rng.normal(size=(3, LENGTH))) * rng.uniform(0.02, 0.12, (3, 1))
        metrics = {
            "latency_seconds": (latencies[k] + slower * fault) * np.exp(noise[0]),
            "errors": 1.0 * rng.poisson(rng.uniform(0.5, 5) + failing * fault),
            "requests": rng.uniform(50, 500) * np.exp(noise[1]) * (1 - rng.uniform(0, 0.3) * fault),
            "cpu": rng.uniform(0.1, 0.4)
            * np.exp(noise[2])
            * (1 + (k == origin and rng.random() < 0.5) * fault),
        }
        labels = [("job", "apps"), ("namespace", namespace), ("service", service)]
        case |= {series_name(metric, labels): values for metric, values in metrics.items()}
    return case, services[origin]


def chains(count: int, seed: int) -> Iterator[tuple[bool, ...]]:
    """Two chains fail at once beside a healthy one, all in one job.

    For each of the two: whether its origin is first, and among the first three; and whether each fault has
    one incident of its own. Incidents of severity `info` do not count for that. Last, whether any incident
    spans chains.
    """
    for number in range(count // 2):
        rng = np.random.default_rng([seed, number])
        (a, origin_a), (b, origin_b), (c, _) = (chain(rng, name, name != "c") for name in "abc")
        seconds = START + rng.choice([15, 60]) * np.arange(LENGTH)
        found = [each for each in incidents_of(a | b | c, seconds) if each["last_time"] >= seconds[ONSET]]
        homes = [each["labels"].get("namespace") for each in found]
        for namespace, origin in (("a", origin_a), ("b", origin_b)):
            ranked = _services(found[homes.index(namespace)]) if namespace in homes else []
            serious = [each["labels"].get("namespace") for each in found if each["severity"] != "info"]
            are_two = serious.count("a") == serious.count("b") == 1 and None not in serious
            yield origin in ranked[:1], origin in ranked[:3], are_two, None in homes


def scale() -> None:
    """100,000 streams on 1,000 hosts, with a million alerts at random times in 30 days."""
    rng, alerts = np.random.default_rng(0), np.zeros(1_000_000, ALERT)
    names = [f'metric_{k % 100}{{instance="host-{k // 100}:9100",job="node"}}' for k in range(100_000)]
    seconds = START + rng.integers(30 * 86_400, size=len(alerts))
    alerts[["observed", "expected", "lower", "upper", "peak", "threshold"]] = 41, 235, 210, 260, 2, 1
    alerts["stream"], alerts["severity"] = rng.integers([[len(names)], [3]], size=(2, len(alerts)))
    alerts["fired"], alerts["fired_at"], alerts["end_at"] = seconds, seconds * SECOND, (seconds + 60) * SECOND
    alerts["open"] = seconds > seconds.max() - 600
    book, end = _book(names, alerts), int(alerts["fired_at"].max())
    found = book.incidents()
    jobs = {
        "Grouping all alerts anew": book.incidents,
        "A page of 1,000": lambda: found.page(IncidentFilter()),
        "A page of 50, by search": lambda: found.page(IncidentFilter(search='instance="host-7:9100"'), 0, 50),
        "Totals and a day's timeline": lambda: (
            found.totals(),
            found.timeline(end - 86_400 * SECOND, end, 96),
        ),
    }
    print(f"\n{found}\n\n| Job | CPU time |\n|---|---|")
    for name, job in jobs.items():
        began = time.process_time()
        job()
        print(f"| {name} | {1000 * (time.process_time() - began):,.0f} ms |")


@click.command()
@click.option(
    "--sock-shop", "shop", type=click.Path(exists=True, path_type=Path), help="Ikram et al.'s faults."
)
@click.option("--chains", "count", default=100)
@click.option("--seed", default=0)
@click.option("--scale", "scaled", is_flag=True, help="Time the queries.")
def main(shop: Path | None, count: int, seed: int, scaled: bool) -> None:
    if shop:
        single, first = np.array([*sock_shop(shop)]).T
        print(
            f"Sock shop, {len(first)} faults: one incident {single.sum()}, cause first {first.sum()}", end=""
        )
        print(f", both {(single & first).sum()}")
    if count:
        first, early, apart, mixed = np.mean([*chains(count, seed)], axis=0)
        print(f"{count} chains: origin first {first:.0%}, in three {early:.0%}", end="")
        print(f"; two incidents {apart:.0%}, mixed in one {mixed:.0%}")
    if scaled:
        scale()


if __name__ == "__main__":
    main()
