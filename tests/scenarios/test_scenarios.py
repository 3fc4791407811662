"""One variant of each row. `python -m benchmarks.cases` runs many, and all the cases."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scenarios import ROWS, scenario
from benchmarks.scenarios.clock import MINUTE


def by_the_minute(row, case):
    return next(
        drawn for variant in range(3) if (drawn := scenario(row, case, variant)).clock.step in (MINUTE, 3600)
    )


@pytest.mark.parametrize(("row", "case"), [(row, next(iter(cases))) for row, cases in ROWS.items()])
def test_the_default_detector_gets_the_right_outcome(row, case, request):
    if row == "no-backup":
        request.applymarker(pytest.mark.xfail(reason="the default detector misses this variant", strict=True))
    assert by_the_minute(row, case).failure() is None


@pytest.mark.parametrize("row", ["outage", "no-traffic", "no-backup", "up"])
def test_a_fault_that_cannot_be_seen_fails_its_check(row):
    drawn = by_the_minute(row, next(iter(ROWS[row])))
    assert replace(drawn, values=np.ones(len(drawn.values))).failure()


def test_a_page_fails_a_healthy_row():
    drawn = by_the_minute("healthy", "requests")
    assert "after day nine" in replace(drawn, values=drawn.values * (drawn.seconds < 20 * 86_400)).failure()
