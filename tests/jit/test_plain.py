import os
import subprocess
import sys

import numpy as np
import pytest

import monitor
from monitor.detectors import DETECTORS
from tests.remote_writing import HEADERS, body
from tests.serving import Served, wait_until

PLAIN = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "error::RuntimeWarning"}


def outcome(name, channels):
    values = np.random.default_rng(0).normal(size=(300, channels)) + np.sin(np.arange(300) / 3)[:, None]
    values[240:250, -1] += 30
    values[220] = np.nan
    times, options = 600.0 * np.arange(300), {"epochs": 1} if name == "usad" else {}
    result = monitor.score(
        values, 200, name, timestamps=times, wraps_at=360 * (channels > 1) or None, **options
    )
    detector = monitor.detector(name, **options).fit(values[:200], times[:200])
    one = detector.update(values[200] if channels > 1 else values[200, 0], times[200])
    return np.r_[result.score, result.bands.ravel(), one, [alert.fired for alert in result.alerts]]


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_scores_alike_without_the_jit(name, tmp_path):
    saving = f"np.savez({str(tmp_path / 'plain')!r}, outcome({name!r}, 1), outcome({name!r}, 2))"
    program = f"from tests.jit.test_plain import np, outcome; {saving}"
    subprocess.run([sys.executable, "-c", program], env=PLAIN, check=True)
    with np.load(tmp_path / "plain.npz") as plain:
        for channels, found in enumerate(plain.values(), 1):
            np.testing.assert_allclose(found, outcome(name, channels), rtol=0.01, atol=0.01)


def test_the_service_runs_without_the_jit(tmp_path):
    with Served(tmp_path, "--train", 20, "--detector", "spc", env=PLAIN) as service:
        assert service.post("pump", [9, 11] * 10 + [50]).ok
        assert service.request("POST", "/write", data="cpu,host=a idle=1.5,user=-2i").ok
        series = body([("up", [(1_700_000_000_000, 1)])])
        assert service.request("POST", "/api/v1/write", data=series, headers=HEADERS).ok
        [alert] = wait_until(lambda: service.request("GET", "/v1/alerts").json()["alerts"])
        assert (alert["stream"], alert["observed"]) == ("pump", 50)
        assert len(service.request("GET", "/v1/streams").json()["streams"]) == 4
        assert service.request("GET", "/metrics").ok
    assert "Traceback" not in service.log.read_text()
