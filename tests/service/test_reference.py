"""Relearning from a past time."""

import numpy as np
from numpy.testing import assert_array_equal

import monitor

TIMES = 1_700_000_000 + 60 * np.arange(1000)


def test_a_stream_learns_from_a_past_time_without_its_incidents_and_keeps_that_through_a_crash(served):
    values = np.random.default_rng(0).normal(size=1000) + 10 * (np.arange(1000) >= 500)
    values[200:250] += 4
    served.put("pump", detector="spc", train=100)
    served.post("pump", values[:800], timestamps=TIMES[:800].tolist(), scores=True)
    served.request("PUT", served.path("pump", "/marks"), json={"start": 200, "end": 249, "label": "real"})

    def relearn(**period):
        return served.request("POST", served.path("pump", "/relearn"), json=period)

    assert "has 0 logged samples outside" in relearn(since=int(TIMES[210]), until=int(TIMES[240])).text
    assert "start" in relearn(start=5).json()["error"]
    stream = relearn(since=int(TIMES[100]), until=int(TIMES[399])).json()
    assert (stream["generation"], stream["reference"]) == (1, {"start": 100, "end": 399})
    served.post("pump", values[800:900], timestamps=TIMES[800:900].tolist())
    served.kill()
    served.start().post("pump", values[900:], timestamps=TIMES[900:].tolist())
    normal = np.where((np.arange(1000) // 50 == 4), np.nan, values)[100:400]
    assert_array_equal(
        served.logged("pump")[1][800:], monitor.detector("spc").fit(normal).update(values[800:])
    )
    assert relearn().json()["reference"] is None
