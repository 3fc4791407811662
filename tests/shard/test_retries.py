import numpy as np
import pytest
from numpy.testing import assert_array_equal

from monitor.shard import retries
from monitor.shard.retries import FIRST, LONGEST, Retries
from tests.shard.bench import TRAIN, expected, noise


@pytest.fixture
def faults(bench, monkeypatch):
    """A read for a fit fails once for each item of this list."""
    log, left = bench.view.folder.store.log, []
    read = log.read

    def faulty(*arguments, **options):
        if options.get("strict") and left:
            raise left.pop()
        return read(*arguments, **options)

    monkeypatch.setattr(log, "read", faulty)
    monkeypatch.setattr(retries, "DELAYS", (0.01, 0.02))
    return left


def test_a_brief_error_in_reading_costs_no_score(bench, faults):
    faults += [OSError("input/output error")] * 2
    bench.send("pump", noise(300))
    assert_array_equal(bench.scores("pump"), expected(noise(300)))
    assert not faults


@pytest.mark.parametrize("restart", [False, True])
def test_a_lasting_one_fails_the_stream_until_a_later_attempt_or_a_restart(bench, faults, restart):
    faults += [OSError("input/output error")] * 3
    bench.send("pump", noise(300)[:200])
    bench.reaches("pump", state="failed", error="input/output error", scored=200)
    if restart:
        bench.restart()
    else:
        for bench.ahead in (0, int(FIRST)):
            bench.maintain()
    bench.reaches("pump", state="scoring", error=None)
    bench.send("pump", noise(300)[200:])
    assert_array_equal(bench.scores("pump"), np.r_[np.full(200, np.nan), expected(noise(300))[200:]])


def test_a_stream_whose_rows_are_gone_learns_anew(bench):
    bench.send("pump", noise(300))
    bench.checkpoint()
    bench.shard.close(snapshots=False)
    for path in [*bench.folder.glob("scores/*/*.parquet"), *bench.folder.glob("snapshots.db*")]:
        path.unlink()
    bench.start()
    bench.send("pump", [1])
    bench.reaches("pump", state="failed")
    bench.maintain()
    bench.send("pump", noise(300))
    assert_array_equal(bench.scores("pump")[1:], expected(noise(300), TRAIN))
    assert bench.view.totals().files_damaged == 1


def test_the_delay_between_attempts_doubles_up_to_a_limit():
    plan = Retries()
    attempts = [second for second in range(20_000) if plan.due([7], second)]
    assert np.diff([0, *attempts]).tolist()[:3] == [FIRST, 2 * FIRST, 4 * FIRST]
    assert np.diff(attempts)[-1] == LONGEST
