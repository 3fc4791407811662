"""The `[[notify]]` tables of the configuration, and one delivery to each kind of receiver."""

import asyncio
import hashlib
import importlib.util
import logging
import re
from concurrent.futures import Executor
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import aiohttp
import msgspec
from msgspec import Meta, Struct

from monitor.alerts.episode import SEVERITIES
from monitor.notify.notifications import Notification

TIMEOUT = 10.0  # seconds for one delivery
EXPIRES = 3600.0  # seconds after which Alertmanager resolves an alert that it has not been sent again

Url = Annotated[str, Meta(pattern=r"^https?://[^/\s]+\S*\Z")]


class DeliveryError(Exception):
    """Its message holds no part of the receiver's address, which is often a secret."""


class Notify(Struct, frozen=True, forbid_unknown_fields=True):
    """A receiver, of the incidents of `severity` and above."""

    webhook: Url | None = None
    alertmanager: Url | None = None
    apprise: str | None = None
    severity: Literal["info", "warning", "critical"] = "critical"
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if [self.webhook, self.alertmanager, self.apprise].count(None) != 2:
            raise ValueError("a receiver has exactly one of `webhook`, `alertmanager` and `apprise`")
        if self.apprise is not None:
            if importlib.util.find_spec("apprise") is None:
                raise ValueError('`apprise` needs the extra sigmawatch[apprise]: pip install ".[apprise]"')
            if not _apprise(self.apprise):
                raise ValueError("Apprise does not understand this URL")

    def __repr__(self) -> str:
        return "webhook" if self.webhook else "alertmanager" if self.alertmanager else "apprise"

    @property
    def key(self) -> str:
        """Names it in the journal."""
        address = self.webhook or self.alertmanager or self.apprise
        return hashlib.sha256(f"{self!r} {self.severity} {address}".encode()).hexdigest()[:16]


def _apprise(url: str) -> Any:
    import apprise

    logging.getLogger("apprise").disabled = True  # its lines hold addresses
    return apprise.Apprise(url, apprise.AppriseAsset(app_id="sigmawatch"))


def _through_apprise(url: str, told: Notification) -> bool:
    kind = "success" if told.event == "closed" else "failure" if told.severity == "critical" else "warning"
    title = f"{told.severity.capitalize()} incident {told.event}"
    return bool(_apprise(url).notify(f"{told.summary}\n{told.url}", title, kind, body_format="text"))


def _alerts(told: Notification, now: float) -> list[dict[str, Any]]:
    """For Alertmanager's API. Another severity makes another alert there, so the lower ones are resolved."""
    labels = {
        re.sub(r"^(?=\d)|[^A-Za-z0-9_]", "_", key): value for key, value in told.labels.items() if value
    }
    return [
        {
            "labels": labels | {"alertname": "SigmawatchIncident", "incident": told.id, "severity": severity},
            "annotations": {
                "summary": told.summary,
                "streams": "\n".join(told.streams),
                "dashboard": told.url,
            },
            "startsAt": datetime.fromtimestamp(min(max(told.start_time, 0), now - 1), UTC),
            "endsAt": datetime.fromtimestamp(
                now + EXPIRES if severity == told.severity and told.event != "closed" else now - 1, UTC
            ),
            "generatorURL": told.url,
        }
        for severity in SEVERITIES[: SEVERITIES.index(told.severity) + 1]
    ]


async def deliver(
    receiver: Notify, told: Notification, now: float, session: aiohttp.ClientSession, thread: Executor
) -> None:
    """Raises `DeliveryError` unless the receiver has taken it."""
    try:
        async with asyncio.timeout(TIMEOUT):
            if receiver.apprise:
                loop = asyncio.get_running_loop()
                if not await loop.run_in_executor(thread, _through_apprise, receiver.apprise, told):
                    raise DeliveryError("Apprise could not deliver it")
                return
            url = receiver.webhook or f"{str(receiver.alertmanager).rstrip('/')}/api/v2/alerts"
            body = msgspec.json.encode(told if receiver.webhook else _alerts(told, now))
            headers = {"Content-Type": "application/json"} | receiver.headers
            async with session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                if response.status >= 300:
                    raise DeliveryError(f"it answered {response.status}")
    except TimeoutError:
        raise DeliveryError(f"it did not answer in {TIMEOUT:g} seconds") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DeliveryError(f"it cannot be reached ({type(error).__name__})") from None
