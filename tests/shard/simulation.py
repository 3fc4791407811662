"""The real shard against a plain model, through months of simulated time.

python -m tests.shard.simulation [--seeds 20] [--days 365]
"""

import logging
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
from numpy.testing import assert_array_equal

HOUR, DAY, SECOND = 3600, 86_400, 10**9
BEGINNING = 1_750_000_000
ROUND = 8 * HOUR
TRAIN = 30
RETENTION = 5 * DAY
SLACK = 4 * DAY  # files are merged, and a row goes only after a snapshot and a checkpoint
PINNED = 30 * DAY  # for which a warm-up may keep rows past the retention
EXPIRED = 15 * DAY  # by when a stream that has left is out of memory
# How often each event comes in a round.
EVENTS = {
    "arrive": 0.25,
    "leave": 0.2,
    "come_back": 0.1,
    "delete": 0.02,
    "relearn": 0.03,
    "repeat": 0.2,
    "backlog": 0.15,
    "wrong_timestamp": 0.1,
    "step_clock": 0.08,
    "restart": 0.05,
    "crash": 0.08,
    "damage_file": 0.015,
    "damage_snapshots": 0.012,
}


@dataclass
class Sample:
    time: int
    value: tuple
    sent: int  # the simulated second
    index: int = -1  # stays so for a late one
    damaged: bool = False


@dataclass
class Stream:
    """The model: all that was acknowledged, in a list."""

    name: str
    interval: int
    channels: int = 1
    missing: bool = False  # every value is NaN, so it never leaves its warm-up
    samples: list[Sample] = field(default_factory=list)
    start: int = 0  # of its generation
    exact: bool = True  # False once rows that its detector needs may be gone
    left: int | None = None
    back: int = 0

    @property
    def ordered(self):
        return sorted(
            (sample for sample in self.samples if sample.index >= 0), key=lambda sample: sample.index
        )

    @property
    def warming(self):
        return self.missing or len(self.ordered) - self.start < TRAIN


class Simulation:
    """`service` makes the system under test from a folder and this, whose `wall` and `now` are its clocks."""

    def __init__(self, service, folder, seed, events=EVENTS, retention=RETENTION):
        self.rng, self.events, self.retention = np.random.default_rng(seed), events, retention
        self.now, self.skew, self.made, self.history, self.crashes = BEGINNING, 0, 0, [], []
        streams = Stream("steady", HOUR), Stream("slow", ROUND), Stream("quantile", HOUR, missing=True)
        self.streams = {stream.name: stream for stream in streams}
        self.service = service(folder, self, TRAIN)

    def wall(self):
        return (self.now + self.skew) * SECOND

    def run(self, days):
        try:
            for count in range(1, days * DAY // ROUND + 1):
                self.now += ROUND
                self.send_round([stream for stream in self.streams.values() if stream.left is None])
                for event, chance in self.events.items():
                    if self.rng.random() < chance:
                        self.history.append((count, event, []))
                        getattr(self, event)()
                self.service.settle()
                self.follow_relearning()
                if count % 12 == 0:
                    self.verify()
            self.verify()
        except AssertionError as error:
            error.add_note(f"on day {(self.now - BEGINNING) / DAY:.1f}, after {self.history[-25:]}")
            raise
        finally:
            self.service.close()

    def sample(self, stream, time):
        value = self.rng.normal(size=stream.channels) + 20 * (self.rng.random() < 0.01)
        return Sample(time, tuple(np.full_like(value, np.nan) if stream.missing else value), self.now)

    def send(self, parts, in_order=False):
        """New samples, each stream's in one request. All must be stored."""
        for (stream, samples), (accepted, indices) in zip(parts, self.service.send(parts), strict=True):
            assert accepted == len(samples), f"{stream.name}: {accepted} of {len(samples)} were stored"
            assert not (in_order and -1 in indices), f"{stream.name}: a sample in order counts as late"
            for sample, index in zip(samples, indices, strict=True):
                sample.index = index
            stream.samples += samples

    def send_round(self, streams):
        times = {each.name: range(self.now - ROUND, self.now, each.interval) for each in streams}
        parts = [
            (each, [self.sample(each, (t + each.interval) * SECOND) for t in times[each.name]])
            for each in streams
        ]
        self.send(parts, in_order=True)

    def choose(self, wanted=lambda stream: stream.left is None and stream.samples):
        """One such stream, or None."""
        some = [stream for stream in self.streams.values() if wanted(stream)]
        if not some:
            return None
        self.history[-1][2].append((stream := some[self.rng.integers(len(some))]).name)
        return stream

    def arrive(self):
        self.made += 1
        name, interval = f"pod-{self.made}", int(self.rng.choice([HOUR // 2, HOUR, 4 * HOUR]))
        self.streams[name] = Stream(name, interval, channels=int(self.rng.choice([1, 1, 2])))

    def leave(self):
        if stream := self.choose(lambda each: each.name.startswith("pod") and each.samples and not each.left):
            stream.left = self.now
            stream.exact &= not stream.warming  # once it has expired, its warm-up's rows go like any others
            if self.rng.random() < 0.5:
                self.service.end(stream.name)

    def come_back(self):
        if stream := self.choose(lambda each: each.left and each.left < self.now):
            stream.left, stream.back = None, self.now
            self.send_round([stream])

    def delete(self):
        if stream := self.choose(lambda each: each.name.startswith("pod") and each.samples):
            self.service.delete(stream.name)
            self.streams[stream.name] = Stream(stream.name, stream.interval)  # the name is used again

    def relearn(self):
        if stream := self.choose():
            self.service.relearn(stream.name)
            stream.start, stream.exact = len(stream.ordered), True

    def repeat(self):
        if stream := self.choose():
            kept = [each for each in stream.samples if self.must_be_kept(each)]
            again = kept[self.rng.integers(len(kept)) :] if kept else []
            for accepted, _ in self.service.send([(stream, again)] if again else []):
                assert accepted == 0, f"{stream.name}: {accepted} repeats were stored"

    def backlog(self):
        """A gateway's buffer, or other values under timestamps that have been seen."""
        if stream := self.choose():
            offset = int(self.rng.integers(1, SECOND)) * (stream.missing or self.rng.random() < 0.7)
            seconds = range(
                self.now - int(self.rng.integers(1, 40)) * stream.interval, self.now, stream.interval
            )
            self.send([(stream, [self.sample(stream, second * SECOND + offset) for second in seconds])])

    def wrong_timestamp(self):
        if stream := self.choose(lambda each: each.left is None):
            second = int(self.rng.choice([0, self.now + 540, self.now + 12 * HOUR]))
            self.send([(stream, [self.sample(stream, second * SECOND + int(self.rng.integers(1, SECOND)))])])

    def step_clock(self):
        """By more than a round at times, so that later files are written at earlier times of day."""
        self.skew = int(self.rng.choice([0, -600, -10 * HOUR, 600, 10 * HOUR]))

    def restart(self):
        self.service.restart(crash=False)

    def crash(self):
        self.crashes.append(self.now)  # the store does not count the time since its last checkpoint
        self.service.restart(crash=True)

    def damage_file(self):
        self.service.restart(crash=False, meanwhile=self._damage_file)

    def _damage_file(self, folder):
        tables = {}
        for path in folder.glob("scores/*/*.parquet"):
            if path.stat().st_size > 100:
                table = pq.read_table(path, columns=["stream", "timestamp"], partitioning=None)
                tables[path] = set(zip(table[0].to_pylist(), table[1].cast("int64").to_pylist(), strict=True))
        if tables:
            path = sorted(tables, key=lambda path: sorted(tables[path]))[self.rng.integers(len(tables))]
            for stream in self.streams.values():
                for sample in stream.samples:
                    if (stream.name, sample.time) in tables[path]:
                        sample.damaged = True
                        stream.exact &= not (stream.warming and sample.index >= stream.start)
            path.unlink() if self.rng.random() < 0.5 else path.write_bytes(path.read_bytes()[:100])

    def damage_snapshots(self):
        self.service.restart(False, lambda folder: (folder / "snapshots.db").write_bytes(b"junk" * 999))
        for stream in self.streams.values():
            stream.exact &= stream.warming or all(map(self.must_be_kept, stream.ordered[stream.start :]))
            stream.exact &= stream.left is None

    def must_be_kept(self, sample):
        return not sample.damaged and (self.retention is None or self.now - sample.sent < self.retention)

    def follow_relearning(self):
        """A stream whose detector is lost must learn anew, and no other may."""
        for stream in self.streams.values():
            if not stream.exact and stream.samples and stream.left is None:
                described = self.service.describe(stream.name)
                assert described["state"] != "failed", described
                if described["generation_start"] > stream.start:
                    stream.start, stream.exact = described["generation_start"], True

    def verify(self):
        for stream in filter(lambda each: each.samples, self.streams.values()):
            described, ordered = self.service.describe(stream.name), stream.ordered
            assert [sample.index for sample in ordered] == list(range(len(ordered))), stream.name
            assert described["samples"] == described["scored"] == len(ordered), described
            if stream.left is None:
                # A step of the clock can make a young stream expire, until it next sends.
                assert described["state"] in (("warming", "expired") if stream.warming else ("scoring",)), (
                    described
                )
            elif self.now - stream.left > EXPIRED:
                assert described["state"] == "expired", described
                assert not self.service.in_memory(stream.name), stream.name
            logged = self.service.rows(stream.name)
            self.verify_rows(stream, logged)
            if stream.exact:
                assert described["generation_start"] == stream.start, described
                self.verify_scores(stream, logged)

    def verify_rows(self, stream, logged):
        keys = [(index, time, repr(list(value))) for index, time, value, _ in logged]
        sent = {(each.index, each.time, repr(list(map(float, each.value)))): each for each in stream.samples}
        found = set(keys)
        assert len(found) == len(keys), f"{stream.name} has a row twice"
        wrong = found - set(sent)
        assert not wrong, f"{stream.name} has rows that were not sent so: {min(wrong)}"
        lost = [sample for key, sample in sent.items() if key not in found and self.must_be_kept(sample)]
        assert not lost, f"{stream.name} has lost {len(lost)} rows, such as {lost[0]}"
        if self.retention and keys:
            oldest = min(sent[key].sent for key in keys)
            age = self.now - oldest - ROUND * sum(crash >= oldest for crash in self.crashes)
            fitted = stream.ordered[stream.start + TRAIN - 1 :][:1]
            pinning = stream.missing or not (stream.exact and fitted) or self.now - fitted[0].sent < SLACK
            # After a crash, a stream gets its next snapshot when it sends or expires.
            pinning |= self.now - (stream.left + EXPIRED if stream.left else stream.back) < SLACK
            most = self.retention + SLACK + PINNED * pinning
            assert age <= most, f"{stream.name} has a row that is {age / DAY:.0f} days old"

    def verify_scores(self, stream, logged):
        learned, expected = stream.ordered[stream.start :], np.full(len(stream.ordered), np.nan)
        if len(learned) > TRAIN and not stream.missing:
            expected[stream.start :] = self.service.expected(learned)
        rows = [(index, score) for index, _, _, score in logged if index >= stream.start]
        assert_array_equal([score for _, score in rows], expected[[index for index, _ in rows]], stream.name)


@click.command()
@click.option("--seeds", default=20)
@click.option("--first", default=0, help="The first seed.")
@click.option("--days", default=365)
def main(seeds, first, days):
    from tests.shard.simulated_service import SimulatedService

    logging.disable()  # of the damage that is done
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder:
            (simulation := Simulation(SimulatedService, Path(folder), seed)).run(days)
        print(f"seed {seed}: {len(simulation.history)} events in {days} days, and all as the model has it")


if __name__ == "__main__":
    main()
