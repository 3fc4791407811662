"""Reads from the HTTP API of a Prometheus server."""

import json
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
import requests

from monitor.client.http import bearer, first_cause

TIMEOUT = (5, 300)  # seconds to connect, and for a reply


class Prometheus:
    """A refusal raises ValueError with Prometheus' reason; no answer raises OSError."""

    def __init__(self, url: str, token: str | None = None) -> None:
        parts = urlsplit(url.rstrip("/") if "://" in url else f"http://{url.rstrip('/')}")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # errors show no password
        self._session = requests.Session()
        if token:
            self._session.headers["Authorization"] = bearer(token)
        elif parts.username:
            self._session.auth = requests.utils.get_auth_from_url(parts.geturl())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.close()

    def config(self) -> str:
        return self._get("status/config")["yaml"]

    def counters(self) -> set[str]:
        """The metrics that their exporters declare as counters."""
        metadata = self._get("metadata").items()
        return {metric for metric, entries in metadata if any(one["type"] == "counter" for one in entries)}

    def current_series(self, selector: str) -> list[dict[str, str]]:
        """The labels of the series that match and have not ended."""
        found = self._get("query", query=selector)
        if found["resultType"] != "vector" or not all("__name__" in one["metric"] for one in found["result"]):
            raise ValueError(f"""{selector!r} is no selector of series, such as '{{job="node"}}'""")
        return [one["metric"] for one in found["result"]]

    def history(self, labels: dict[str, str], duration: str) -> list[tuple[int, float]]:
        """One series' samples as they were scraped: (Unix milliseconds, value), oldest first."""
        matchers = ",".join(f"{_label(name)}={_quoted(value)}" for name, value in labels.items())
        for series in self._get("query", query=f"{{{matchers}}}[{duration}]")["result"]:
            if series["metric"] == labels:  # series with further labels match too
                return [(round(1000 * time), float(value)) for time, value in series.get("values", [])]
        return []

    def _get(self, route: str, **query: str) -> Any:
        url = f"{self.url}/api/v1/{route}"
        try:
            reply = self._session.get(url, params=query, timeout=TIMEOUT)
        except requests.RequestException as error:
            cause = first_cause(error)
            raise OSError(f"no answer from {self.url}: is Prometheus running there? ({cause})") from error
        try:
            answer = msgspec.json.decode(reply.content, type=_Answer)
        except msgspec.DecodeError:
            raise ValueError(
                f"{url} answered {reply.status_code} {reply.reason}, not as Prometheus does"
            ) from None
        if answer.status != "success":
            raise ValueError(f"Prometheus refused {query.get('query', route)!r}: {answer.error}")
        return answer.data


class _Answer(msgspec.Struct):
    status: str
    data: Any = None
    error: str = ""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _label(name: str) -> str:
    """Only Prometheus 3 has other names, and only it takes them quoted."""
    return name if name.isascii() and name.isidentifier() else _quoted(name)
