"""A fault of 50 series that ends now, and a webhook that keeps what it gets."""

import json
import threading
import time
from contextlib import contextmanager

from tests.programs import answering

NAMES = [f'latency_{k}{{service="checkout"}}' for k in range(50)]
CONFIG = 'detector = "spc"\ntrain = 100\nsilence_after = false\n'
QUICK = "from monitor.notify import notifications\nnotifications.SETTLE = 2.0\n"


class Fault:
    """Samples are a minute apart: the first 120 are normal, and the 10 after them end now."""

    def __init__(self):
        self._time = int(time.time()) - 60 * 130

    def play(self, service, *levels):
        lines = []
        for level, samples in levels:
            for step in range(samples):
                self._time += 60
                fields = ",".join(f"{k}={level + (-1) ** step}" for k in range(len(NAMES)))
                lines.append(f"latency,service=checkout {fields} {self._time}")
        response = service.request("POST", "/write?precision=s", data="\n".join(lines))
        assert response.ok, response.text

    def begin(self, service):
        self.play(service, (0, 120), (50, 10))

    def end(self, service):
        self.play(service, (0, 60))


@contextmanager
def webhook(hangs=False):
    """Its URL, and the bodies so far."""
    bodies, over = [], threading.Event()

    def take(body):
        bodies.append(json.loads(body))
        if hangs:
            over.wait()

    with answering(take) as url:
        try:
            yield url, bodies
        finally:
            over.set()
