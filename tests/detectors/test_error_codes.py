import numpy as np
import pytest

from monitor.detectors.error_codes import without_error_codes

NOISE = np.random.default_rng(0).normal(size=1000)
STEPS = np.arange(1000)
RUN, CYCLE = STEPS // 200 == 2, STEPS // 50 % 3 == 0


def dropped(values, minimum=60):
    return np.isnan(without_error_codes(values[:, None], minimum)[:, 0])


@pytest.mark.parametrize(
    ("usual", "where", "errors"),
    [
        (NOISE, RUN, -9999),
        (NOISE, CYCLE, 65535),
        (NOISE, ~RUN, -np.finfo(float).max),
        (NOISE, CYCLE, np.where(STEPS < 500, -9999, 1e9)),
        (NOISE, RUN, 1e9 + NOISE),
        (500 + 100 * NOISE, RUN, -9999),
        (STEPS % 2, RUN, -9999),
    ],
)
def test_error_codes_are_dropped(usual, where, errors):
    np.testing.assert_array_equal(dropped(np.where(where, errors, usual)), where)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.where(RUN, 0, 1500 + NOISE), id="a stop"),
        pytest.param(np.where(RUN, 100.0, 0), id="a valve"),
        pytest.param(np.where(CYCLE, 1, 1e-16 * NOISE), id="a valve with rounding errors"),
        pytest.param(np.where(CYCLE, 1e6 + NOISE, NOISE), id="a job"),
        pytest.param(np.where(CYCLE, 100, 1 + NOISE / 10), id="a job at full load"),
        pytest.param(np.where(STEPS > 700, 1e6 + NOISE, NOISE), id="a step"),
        pytest.param(np.where(RUN, 0.2, 0.066 + STEPS % 2 / 500), id="a coarse sensor"),
        pytest.param(np.where(STEPS > 50, -9999, NOISE), id="too few others"),
    ],
)
def test_a_streams_own_levels_are_kept(values):
    assert not dropped(values).any()
